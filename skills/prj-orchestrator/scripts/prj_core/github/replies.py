"""From what `gh api -i` printed to data or a typed error. No I/O."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from ..clock import iso
from ..errors import Deferred, Misconfigured, PrjError
from ..text import one_line

REMEDY = "Check the token's permissions, with `prj doctor`."
_LOGGED_OUT_EXIT = 4
_LOGIN_REMEDY = "Run `gh auth login`, or set GH_TOKEN; cron cannot open a keyring."


class Outage(Deferred):
    """GitHub gave no usable answer. A write may still have taken effect."""


class RateLimited(Deferred):
    """GitHub has said when to come back, and `--retry-now` does not override that."""


class Refused(PrjError):
    """GitHub rejected the request with a 4xx status or a GraphQL error."""

    def __init__(self, code: int, reason: str) -> None:
        super().__init__(reason)
        self.code = code


class Redirected(Outage):
    """GitHub redirected the request, so it was not carried out. gh follows no redirect that must resend a body."""


@dataclass(frozen=True)
class Reply:
    code: int
    headers: dict[str, str] = field(default_factory=dict)  # names in lower case
    body: Any = None


def parse_reply(exit_code: int, stdout: str, stderr: str) -> Reply:
    """Parses gh's output. Goes by the HTTP status, since gh also exits 1 on a 304 and on partial GraphQL errors."""
    head, *rest = re.split(r"\r?\n\r?\n", stdout, maxsplit=1)
    status = re.match(r"HTTP/[\d.]+ (\d{3})", head)
    if status is None:
        if exit_code == _LOGGED_OUT_EXIT or "gh auth login" in stderr:
            raise Misconfigured(f"gh is not logged in. {_LOGIN_REMEDY}")
        raise Outage(f"GitHub could not be reached ({one_line(stderr, 200) or 'no answer'}). It will be tried again.")
    headers = {
        name.lower(): value.strip() for name, _, value in (line.partition(":") for line in head.splitlines()[1:])
    }
    text = rest[0] if rest else ""
    try:
        return Reply(int(status[1]), headers, json.loads(text) if text.strip() else None)
    except ValueError:
        if int(status[1]) < 300 and "json" in headers.get("content-type", ""):
            raise Outage("GitHub's answer was cut short. It will be tried again.") from None
        return Reply(int(status[1]), headers, text)


def raise_for(reply: Reply, request: str, now: datetime) -> None:
    body = reply.body if isinstance(reply.body, dict) else {}
    errors = [error for error in body.get("errors") or () if isinstance(error, dict)]
    message = one_line("; ".join(str(part["message"]) for part in (body, *errors) if "message" in part), 200)
    if until := _limited_until(reply, message, errors, now):
        raise RateLimited(f"GitHub's rate limit holds until {until}. Work resumes then.", until)
    if reply.code == 401:
        raise Misconfigured(f"GitHub rejected gh's token. {_LOGIN_REMEDY}")
    if 300 <= reply.code < 400:
        raise Redirected(f"GitHub redirected {request} ({reply.code}). If this lasts, check prj_repo.")
    if reply.code >= 500 or (reply.code == 200 and re.search("timeout|something went wrong", message, re.I)):
        raise Outage(f"GitHub answered {reply.code} to {request}. It will be tried again.")
    if any(error.get("type") == "RESOURCE_LIMITS_EXCEEDED" for error in errors):  # a smaller page will do
        raise Outage("GitHub found a query too costly. It will be tried again.")
    scopes = reply.headers.get("x-oauth-scopes")
    if reply.code == 404 and not request.startswith("GET") and scopes is not None and "repo" not in scopes:
        raise Refused(403, f"GitHub refused {request}: the token does not have permission, for want of the repo scope.")
    if reply.code >= 400 and re.search(r"\b(?:is|been) locked|lock prevents", message, re.I):
        raise Refused(reply.code, f"The PR's conversation is locked, so GitHub refused {request}. Unlock it, then ack.")
    if reply.code >= 400:
        raise Refused(reply.code, f"GitHub refused {request} ({reply.code}: {message}). {REMEDY}")


def _limited_until(reply: Reply, message: str, errors: list[dict[str, Any]], now: datetime) -> str | None:
    wait = reply.headers.get("retry-after", "")
    exhausted = reply.headers.get("x-ratelimit-remaining") == "0"
    is_limited = any(error.get("type") in ("RATE_LIMITED", "RATE_LIMIT") for error in errors) or (
        reply.code == 429
        or (reply.code == 403 and (wait or exhausted or re.search("rate limit|abuse", message, re.I)))
        or (reply.code == 200 and errors and "rate limit" in message.lower())
    )
    if not is_limited:
        return None
    if wait.isdigit():
        return iso(now + timedelta(seconds=int(wait) + 1))
    reset = reply.headers.get("x-ratelimit-reset", "")
    if exhausted and reset.isdigit():
        return iso(datetime.fromtimestamp(int(reset) + 1, UTC))
    return iso(now + timedelta(minutes=1))
