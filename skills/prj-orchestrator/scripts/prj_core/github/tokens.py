"""What kind of token gh holds and what it may do, found out without changing anything."""

from __future__ import annotations

from enum import StrEnum
from typing import NamedTuple
from urllib.parse import quote

from .client import GitHub
from .replies import Refused

# By permission, as a workflow names it: the cheapest request that needs it.
_READS = {
    "checks": "commits/{branch}/check-runs",
    "statuses": "commits/{branch}/status",
    "actions": "actions/runs",
    "issues": "issues",
}
_WRITES = {"pull-requests": "pulls", "contents": "git/refs"}


class TokenKind(StrEnum):
    CLASSIC = "a classic token, or gh's own login"
    FINE_GRAINED = "a fine-grained token"
    APP = "an app's token"
    ACTIONS = "the token of GitHub Actions"


class Token(NamedTuple):
    kind: TokenKind
    scopes: tuple[str, ...] = ()


def read_token(github: GitHub, login: str) -> Token:
    """Detects the token's kind: only a classic token gets a scopes header, and only an app's is refused /user."""
    try:
        scopes = github.headers_of("user").get("x-oauth-scopes")
    except Refused:
        return Token(TokenKind.ACTIONS if login == "github-actions" else TokenKind.APP)
    if scopes is None:
        return Token(TokenKind.FINE_GRAINED)
    return Token(TokenKind.CLASSIC, tuple(scopes.replace(",", " ").split()))


def may_read(github: GitHub, permission: str, branch: str) -> bool:
    try:
        github.get(f"repos/{github.repo.slug}/{_READS[permission].format(branch=quote(branch, safe=''))}?per_page=1")
    except Refused as refusal:
        return refusal.code != 403  # an empty repository, or one with issues turned off, is no fault of the token
    return True


def may_write(github: GitHub, permission: str) -> bool:
    """Whether the token has this write permission. Sends an empty request, which gets a 422 if it is allowed."""
    try:
        github.write("POST", f"repos/{github.repo.slug}/{_WRITES[permission]}", {}, urgent=True)
    except Refused as refusal:
        return refusal.code not in (403, 404)
    return True
