"""The write that posts findings as one review, with comments on their lines. It never approves or requests changes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from ...model.pulls import PullRequest
from ..client import has
from ..replies import Refused
from . import Receipt, Write, WriteContext, marked


@dataclass(frozen=True)
class LineNote:
    key: str  # used to skip a note that one of our earlier reviews already made
    path: str
    line: int
    body: str


@dataclass(frozen=True)
class PostReview(Write):
    body: str
    notes: tuple[LineNote, ...]
    body_without_notes: str  # lists every finding, for when GitHub rejects the inline comments
    body_has_findings: bool = True

    is_optional: ClassVar[bool] = True  # the verdict lists the findings too, and must not wait behind a refusal

    def perform(self, ctx: WriteContext, pull: PullRequest) -> Receipt:
        if existing := pull.our_comment(self.key):
            return Receipt(existing.url)
        notes = [note for note in self.notes if not pull.our_comment(note.key)]
        if self.notes and not notes and not self.body_has_findings:
            return Receipt(refused="an earlier review already makes each of these points")
        try:
            return self._post(ctx, pull, self.body, notes)
        except Refused as refusal:
            if refusal.code != 422 or not notes:
                raise
            # GitHub rejects the whole review if one line is outside its diff, which differs from git's for large files.
            return self._post(ctx, pull, self.body_without_notes, [])

    def _post(self, ctx: WriteContext, pull: PullRequest, body: str, notes: list[LineNote]) -> Receipt:
        comments = [
            {"path": note.path, "line": note.line, "side": "RIGHT", "body": marked(note.key, note.body)}
            for note in notes
        ]
        review = {"commit_id": pull.head_sha, "event": "COMMENT", "body": marked(self.key, body), "comments": comments}
        path = f"repos/{ctx.github.repo.slug}/pulls/{pull.number}/reviews"
        return Receipt(ctx.github.write("POST", path, review, is_made=has("html_url"))["html_url"])
