"""Requests to GitHub, with their retries and limits. Only the outbox, the modes and setup write with it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from .. import clock
from ..config import Config
from ..config.values import Repo
from ..errors import Misconfigured
from ..text import one_line
from ..workspace import Workspace
from .gaps import Gap
from .queries import in_repository
from .replies import REMEDY, Outage, RateLimited, Redirected, Refused, Reply, raise_for
from .repository_moves import current_name
from .throttle import Throttle
from .transport import GhTransport, Transport

_PAGE = 100
_REPOSITORY_PATH = re.compile(r"repos/([^/]+)/([^/?]+)(.*)", re.S)
_ONE_PR = re.compile(r"repository/(pr\d+|pullRequest|pullRequestTemplates|\w+/nodes/\d+)(/|$)|node(/|$)")

IsMade = Callable[[Any], object]


def has(key: str) -> IsMade:
    return lambda body: isinstance(body, dict) and body.get(key)


class GitHub:
    def __init__(self, config: Config, workspace: Workspace, transport: Transport | None = None) -> None:
        self.repo = current_name(workspace, config.repo)
        self.on_move: Callable[[Repo, Repo], None] = lambda old, new: None
        self.folder = workspace.scratch / "github"  # for readers' caches
        self.throttle = Throttle(config, workspace)
        self.spent: Counter[str] = Counter()  # requests and writes, for the run log
        self._transport = transport or GhTransport(config.repo.host)

    def get(self, path: str) -> Any:
        return self._send("GET", path, None, retries=1).body

    def headers_of(self, path: str) -> dict[str, str]:
        return self._send("GET", path, None, retries=1).headers

    def get_optional(self, path: str) -> Any:
        """Returns None on 403, 404 or 410. The resource may still exist, hidden from this token."""
        try:
            return self.get(path)
        except Refused as refusal:
            if refusal.code not in (403, 404, 410):
                raise
            return None

    def get_all(self, path: str) -> Iterator[Any]:
        page = 1
        while True:
            items = self.get(f"{path}{'&' if '?' in path else '?'}per_page={_PAGE}&page={page}")
            yield from items
            if len(items) < _PAGE:
                return
            page += 1

    def query(self, document: str, /, **variables: Any) -> dict[str, Any]:
        """`$owner` and `$name` are filled in. Something that does not exist comes back as null."""
        data, gaps = self.query_partly(document, **variables)
        _raise_for_gaps(gaps)
        return data

    def query_partly(self, document: str, /, *, retries: int = 1, **variables: Any) -> tuple[dict[str, Any], list[Gap]]:
        """Returns the data, and the gaps that GitHub's errors left in it.

        A gap is allowed inside one PR, in the PR templates or in another repository. Any other gap raises Refused.
        """
        ours = {"owner": self.repo.owner, "name": self.repo.name} if "$owner" in document else {}
        reply = self._send("POST", "graphql", {"query": document, "variables": ours | variables}, retries=retries)
        gaps = [gap for gap in _gaps(reply) if gap.kind != "NOT_FOUND"]
        _raise_for_gaps(
            [gap for gap in gaps if not gap.path or (ours and not _ONE_PR.match("/".join(map(str, gap.path))))]
        )
        data = _data(reply)
        if ours and "owner" not in variables:
            if not data.get("repository"):
                _raise_for_gaps(gaps)
                raise Misconfigured(
                    f"GitHub has no repository {self.repo} that this token can see. Check prj_repo and `gh auth status`."
                )
            self._notice_move(_named(self.repo, data["repository"]))
        return data, gaps

    def name_of(self, repo: Repo) -> Repo | None:
        """Returns the repository's current name, or None if it is not found. GraphQL follows renames."""
        found = self.query(in_repository(""), owner=repo.owner, name=repo.name)["repository"]
        return _named(repo, found) if found else None

    def write(
        self, method: str, path: str, body: Any = None, *, urgent: bool = False, is_made: IsMade | None = None
    ) -> Any:
        """Sends one write, with no retry. After an `Outage`, check whether it took effect before repeating it.

        A 200 can also be a proxy's page, or a POST that a 301 turned into a GET, so `is_made` must confirm the effect
        from the body.
        """
        self.throttle.check()
        self.throttle.pace_write(urgent=urgent)
        self.spent["writes"] += 1
        try:
            answer = self._send(method, path, body, retries=0).body
        except Redirected:
            if not (moved := self._new_path(path)):
                raise
            answer = self._send(method, moved, body, retries=0).body
        if isinstance(answer, str) or (is_made and not is_made(answer)):
            raise Outage(f"GitHub's answer to {method} {path} does not show that it was done. It will be tried again.")
        return answer

    def mutate(self, document: str, /, **variables: Any) -> dict[str, Any]:
        reply = Reply(200, body=self.write("POST", "graphql", {"query": document, "variables": variables}))
        _raise_for_gaps(_gaps(reply))
        if not any((data := _data(reply)).values()):
            raise Outage("GitHub's answer to a mutation does not show that it was done. It will be tried again.")
        return data

    def check_quotas(self) -> None:
        """Raises RateLimited if a quota is nearly used up. The request is free; a server without limits answers 404."""
        quotas = (self.get_optional("rate_limit") or {}).get("resources", {})
        for quota in filter(None, map(quotas.get, ("core", "graphql"))):
            self.throttle.note_quota(quota["remaining"], quota["reset"])
        self.throttle.check()

    def _send(self, method: str, path: str, body: Any, *, retries: int) -> Reply:
        self.throttle.check()
        self.spent["requests"] += 1
        try:
            reply = self._transport(method, path, body)
            raise_for(reply, f"{method} {path}", clock.now())
        except RateLimited as limit:
            self.throttle.block(limit.until or clock.stamp(60))
            raise
        except Outage:
            if not retries:
                raise
            return self._send(method, path, body, retries=retries - 1)
        remaining, reset = (reply.headers.get(f"x-ratelimit-{name}", "") for name in ("remaining", "reset"))
        if remaining.isdigit() and reset.isdigit():
            self.throttle.note_quota(int(remaining), int(reset))
        return reply

    def _new_path(self, path: str) -> str:
        if not (found := _REPOSITORY_PATH.fullmatch(path)):
            return ""
        old = Repo(self.repo.host, found[1], found[2])
        if (new := self.name_of(old)) is None or new == old:
            return ""
        if old == self.repo:
            self._notice_move(new)
        return f"repos/{new.slug}{found[3]}"

    def _notice_move(self, new: Repo) -> None:
        if new != (old := self.repo):
            self.repo = new
            self.on_move(old, new)


def _named(asked: Repo, node: dict[str, Any]) -> Repo:
    slug = node.get("nameWithOwner") or asked.slug
    return asked if slug.lower() == asked.slug.lower() else Repo(asked.host, *slug.split("/"))


def _gaps(reply: Reply) -> list[Gap]:
    errors = (reply.body.get("errors") if isinstance(reply.body, dict) else None) or ()
    return [
        Gap(tuple(each.get("path") or ()), each.get("type", ""), one_line(each.get("message", ""), 200).rstrip("."))
        for each in errors
    ]


def _data(reply: Reply) -> dict[str, Any]:
    if not (isinstance(reply.body, dict) and isinstance(data := reply.body.get("data"), dict)):
        raise Outage("GitHub answered a query with no data. It will be tried again.")
    return data


def _raise_for_gaps(gaps: list[Gap]) -> None:
    """Raises if there is any gap, so that a partial result is never taken for a complete one."""
    for gap in gaps:
        is_forbidden = gap.kind in ("FORBIDDEN", "INSUFFICIENT_SCOPES")
        raise Refused(403 if is_forbidden else 422, f"GitHub refused a query ({gap.message}). {REMEDY}")
