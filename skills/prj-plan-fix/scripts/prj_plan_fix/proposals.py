"""The fixes that people have proposed for a claim: suggestion and diff blocks in its comment, or in replies to it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from prj_core.claims import Claim
from prj_core.claims.comments import Block, parse_comment
from prj_core.git.changes import Change
from prj_core.github.pulls import Comment, Person, PullRequest
from prj_core.text.source import SourceText

from .editing import Draft, Unusable, apply_diff, replace_lines

_MOST_BLOCKS = 10


@dataclass(frozen=True)
class Proposal:
    source: str  # suggestion, diff or model
    apply: Callable[[Draft], None]
    author: Person | None = None
    rationale: str = ""
    risks: str = ""


def proposals(claim: Claim, pull: PullRequest, change: Change, trusts: Callable[[Person], bool]) -> Iterator[Proposal]:
    """A stranger cannot slip a fix into someone else's thread: only the reporter's and trusted people's replies count."""
    if (first := claim.comment) is None:
        return
    replies = [
        comment
        for comment in pull.comments_to_triage
        if first.thread_id
        and comment.thread_id == first.thread_id
        and comment.id != first.id
        and (trusts(comment.author) or (first.author.login and comment.author.login == first.author.login))
    ]
    for comment in (first, *replies):
        text = parse_comment(comment.body)
        blocks = () if text.flag else text.blocks[:_MOST_BLOCKS]
        for block in blocks:
            if block.language == "suggestion":
                yield Proposal("suggestion", partial(_apply_suggestion, change, comment, block), comment.author)
        diffs = [block for block in blocks if block.language in ("diff", "patch")]
        likely = [comment.path] if comment.path else [file.path for file in change.files[:200]]
        # Several blocks are parts of one fix, or else alternatives.
        for group in ([diffs] if len(diffs) > 1 else []) + [[block] for block in diffs]:
            yield Proposal("diff", partial(_apply_diffs, group, likely, comment.line), comment.author)


def _apply_diffs(blocks: Sequence[Block], likely_paths: Sequence[str], line: int | None, draft: Draft) -> None:
    for block in blocks:
        apply_diff(draft, block.lines, likely_paths, line)


def _apply_suggestion(change: Change, comment: Comment, block: Block, draft: Draft) -> None:
    if not comment.path or comment.side != "RIGHT" or not (comment.line or comment.original_line):
        raise Unusable("it is not attached to lines of the PR")
    if comment.line and not comment.outdated:
        if comment.line > len(draft.existing(comment.path).lines):
            raise Unusable(f"{comment.path} has no line {comment.line}")
        draft.splice(comment.path, (comment.start_line or comment.line) - 1, comment.line, block.lines)
        return
    # Outdated: its line numbers are of an earlier commit, so the lines are looked for by their text.
    then = change.mirror.read_file(comment.commit, comment.path) if comment.commit else None
    if then is None or not comment.original_line:
        raise Unusable("it is outdated, and the commit that it was written on is gone")
    old = SourceText.of(then).lines[(comment.original_start_line or comment.original_line) - 1 : comment.original_line]
    try:
        replace_lines(draft, comment.path, old, block.lines)
    except Unusable as problem:
        raise Unusable(f"it is outdated, and {problem}") from None
