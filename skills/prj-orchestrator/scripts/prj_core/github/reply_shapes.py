"""The structure of GitHub's replies, for a bug report. Anything not known to be harmless is left out."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any

from ..errors import PrjError
from ..text import one_line
from .replies import Reply
from .transport import Transport

_HEADERS = re.compile(
    r"content-type|retry-after|x-ratelimit-.*|x-(accepted-)?oauth-scopes|x-accepted-github-\w+|x-github-enterprise-version"
)
_PATH_WORDS = """graphql rate_limit user repos labels pulls issues comments replies reviews merge merge-upstream forks commits
check-runs status actions runs jobs logs git refs rules branches protection collaborators permission""".split()  # noqa: SIM905
# Quoted words, addresses, and anything with a slash, a dot or an at sign inside it.
_IDENTIFYING = re.compile(r"""(?<!\w)'[^']*'|"[^"]*"|`[^`]*`|[^\s(]*\w[/.@:]+\w[^\s)]*""")


class Recorder:
    """A transport that notes the shape of each exchange."""

    def __init__(self, transport: Transport, names: Collection[str]) -> None:
        self.exchanges: list[dict[str, Any]] = []
        self._transport = transport
        self._names = names

    def __call__(self, method: str, path: str, body: Any) -> Reply:
        self.exchanges.append(noted := {"request": f"{method} {route(path)}"})
        try:
            reply = self._transport(method, path, body)
        except PrjError as error:
            noted["failure"] = anonymous(str(error), self._names)
            raise
        noted.update(_outline(reply, self._names))
        return reply


def route(path: str) -> str:
    parts = path.partition("?")[0].split("/")
    return "/".join(part if part in _PATH_WORDS and index not in (1, 2) else "_" for index, part in enumerate(parts))


def anonymous(message: str, names: Collection[str]) -> str:
    line = _IDENTIFYING.sub(
        lambda found: route(found[0]) if found[0].startswith("repos/") else "_", one_line(message, 400)
    )
    return re.sub("|".join(rf"\b{re.escape(name)}\b" for name in names), "_", line, flags=re.I) if names else line


def shape(value: Any) -> Any:
    """Keys and types. A list gives each distinct shape once, and no more than a few."""
    if isinstance(value, dict):
        return {key if re.fullmatch(r"[A-Za-z_]\w*", key) else "_": shape(each) for key, each in value.items()}
    if isinstance(value, list):
        return list({repr(each): each for each in map(shape, value)}.values())[:3]
    return None if value is None else type(value).__name__


def _outline(reply: Reply, names: Collection[str]) -> dict[str, Any]:
    body = reply.body if isinstance(reply.body, dict) else {}
    errors = [body] if reply.code >= 300 else [each for each in body.get("errors") or () if isinstance(each, dict)]
    return {
        "status": reply.code,
        "headers": {name: value for name, value in reply.headers.items() if _HEADERS.fullmatch(name)},
        "shape": shape(reply.body),
        "errors": [
            {
                "type": each.get("type"),
                "path": each.get("path"),
                "message": anonymous(str(each.get("message", "")), names),
            }
            for each in errors[:10]
        ],
    }
