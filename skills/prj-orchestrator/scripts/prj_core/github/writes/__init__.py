"""The GitHub writes that an outcome can ask for.

Each is recorded before it is made, and may be repeated after a crash, so `perform` first looks for its own effect.
To add a kind, subclass `Write` and list it in kinds.py.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Protocol

from ...config import limits
from ...model.pulls import PullRequest, Source, marker
from ...queue.phases import Action
from ...text import cut, redact
from ..client import GitHub, has

if TYPE_CHECKING:
    from ...git.mirror import Mirror
    from ...runlog import RunLog

RECEIPTS_FILE = "receipts.json"
_FOOTER = "\n\n<sub>"


class WriteContext(Protocol):
    """The parts of the Context that a write uses."""

    @property
    def github(self) -> GitHub: ...
    @property
    def mirror(self) -> Mirror: ...
    @property
    def bot_login(self) -> str: ...
    @property
    def log(self) -> RunLog: ...


@dataclass(frozen=True)
class Receipt:
    """The result of a write. prs/<n>/receipts.json keeps the latest for each key."""

    url: str = ""
    repo: str = ""
    number: int | None = None
    sha: str = ""
    state: str = ""
    refused: str = ""  # why an optional write was not made


@dataclass(frozen=True)
class Write:
    key: str  # unique within its PR; letters, digits and `-_.:`

    is_optional: ClassVar[bool] = False  # if true, a refusal is recorded in the receipt and is not a failure
    follow_up: ClassVar[Action | None] = None  # an action to run after this write, before any further write

    def perform(self, ctx: WriteContext, pull: PullRequest) -> Receipt:
        """Makes the write. `pull` is freshly fetched, open, and still at the head that the write was prepared for."""
        raise NotImplementedError


@dataclass(frozen=True)
class PostComment(Write):
    """One comment, found again by its marker and its author."""

    body: str
    footer: str = ""  # such as a run id: a change to it alone is not worth an edit
    thread_root: int | None = None  # reply in this review thread, not in the discussion
    editable: bool = False
    only_edits: bool = False  # edit an existing comment, but never post a new one

    def perform(self, ctx: WriteContext, pull: PullRequest) -> Receipt:
        text = marked(self.key, self.body)
        body = {"body": f"{text}{_FOOTER}{self.footer}</sub>" if self.footer else text}
        repo = f"repos/{ctx.github.repo.slug}"
        if existing := pull.our_comment(self.key):
            shown = existing.body.replace("\r\n", "\n").strip()
            if self.editable and text != (shown.rpartition(_FOOTER)[0] if self.footer else shown):
                family = "pulls" if existing.source is Source.INLINE else "issues"
                ctx.github.write("PATCH", f"{repo}/{family}/comments/{existing.database_id}", body, is_made=has("id"))
            return Receipt(existing.url)
        if self.only_edits:
            return Receipt()
        if self.thread_root and any(comment.thread_root == self.thread_root for comment in pull.comments):
            path = f"{repo}/pulls/{pull.number}/comments/{self.thread_root}/replies"
        else:
            path = f"{repo}/issues/{pull.number}/comments"
        return Receipt(ctx.github.write("POST", path, body, is_made=has("html_url"))["html_url"])


def marked(key: str, body: str) -> str:
    """The text to post: the marker by which we find it again, then the body without secrets and within the limit."""
    return f"{marker(key)}\n{fit_comment(redact(body).strip())}"


def fit_comment(body: str) -> str:
    """Cuts the end off a body that exceeds GitHub's limit, and closes any code fence left open."""
    room = limits.COMMENT_CHARS - 1500
    if len(body) <= room:
        return body
    kept, fence = body[:room].rpartition("\n")[0] or cut(body, room), ""
    for line in kept.split("\n"):
        ticks = "`" * (len(line) - len(line.lstrip("`")))
        if len(ticks) >= 3 and (not fence or (line == ticks and len(ticks) >= len(fence))):
            fence = "" if fence else ticks
    return f"{kept}\n{fence[:1000]}\n\n_The rest was cut to fit GitHub's limit._"
