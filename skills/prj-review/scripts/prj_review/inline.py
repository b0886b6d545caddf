"""Findings as one inline review, for prj_post_review_comment. No I/O but its templates."""

from __future__ import annotations

from collections.abc import Sequence

from prj_core.git.diffs import FileDiff
from prj_core.github.writes.reviews import LineNote, PostReview
from prj_core.model.artifacts import Finding
from prj_core.records import digest
from prj_core.text import templates

from .diff_budget import is_in_a_hunk

_MOST_NOTES = 30
_NUMBERED_ELSEWHERE = ("conflict", "deleted-test", "lost-tests")  # their line numbers are not the head's


def inline_review(head_sha: str, files: Sequence[FileDiff], findings: Sequence[Finding]) -> PostReview:
    by_path = {file.path: file for file in files}
    numbered = [each for each in findings if each.category not in _NUMBERED_ELSEWHERE]
    on_lines = [each for each in numbered if each.file in by_path and is_in_a_hunk(by_path[each.file], each.line or 0)]
    on_lines = on_lines[:_MOST_NOTES]
    assets = templates.assets_of(__file__)

    def body(listed: Sequence[Finding]) -> str:
        return templates.render(assets, "inline-review.md", head_sha=head_sha, total=len(findings), listed=listed)

    # The key leaves out the line, so that a push that only moves a finding does not repeat it.
    notes = {
        (key := f"finding:{digest(each.file, each.claim)}"): LineNote(
            key, each.file or "", each.line or 1, templates.render(assets, "inline-note.md", finding=each)
        )
        for each in on_lines
    }
    placed = {(note.path, note.line) for note in notes.values()}
    elsewhere = [each for each in findings if each not in on_lines or (each.file, each.line) not in placed]
    return PostReview(
        f"review:{head_sha[:12]}", body(elsewhere), tuple(notes.values()), body(findings), bool(elsewhere)
    )
