"""The fixes that people have proposed for a claim: suggestion and diff blocks in its comment, or in replies to it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from ...model.pulls import Person
from ...review.case import Case
from ...text.comments import Block, parse_comment
from .. import Claim, FixSource
from ..edits import Draft
from ..suggestions import apply_suggestion
from ..typed_diffs import apply_diff

_MOST_BLOCKS = 10


@dataclass(frozen=True)
class Proposal:
    source: FixSource
    apply: Callable[[Draft], None]
    author: Person | None = None
    rationale: str = ""
    risks: str = ""


def proposals(case: Case, claim: Claim) -> Iterator[Proposal]:
    """Yields the fixes in the claim's comment, then those in replies by the reporter or by trusted people.

    Other replies are ignored, so that a stranger cannot slip a fix into a thread.
    """
    if (first := claim.report.comment) is None:
        return
    replies = [
        comment
        for comment in case.pull.comments_to_triage
        if first.thread_id
        and comment.thread_id == first.thread_id
        and comment.id != first.id
        and (case.trusts(comment.author) or (first.author.login and comment.author.login == first.author.login))
    ]
    for comment in (first, *replies):
        text = parse_comment(comment.body)
        blocks = () if text.flag else text.blocks[:_MOST_BLOCKS]
        for block in blocks:
            if block.language == "suggestion":
                apply = partial(apply_suggestion, case.mirror, comment, block.lines)
                yield Proposal(FixSource.SUGGESTION, apply, comment.author)
        diffs = [block for block in blocks if block.language in ("diff", "patch")]
        likely = [comment.path] if comment.path else [file.path for file in case.change.files[:200]]
        # Several blocks may be parts of one fix or alternatives, so try them together and then singly.
        for group in ([diffs] if len(diffs) > 1 else []) + [[block] for block in diffs]:
            yield Proposal(FixSource.DIFF, partial(_apply_diffs, group, likely, comment.line), comment.author)


def _apply_diffs(blocks: Sequence[Block], likely_paths: Sequence[str], line: int | None, draft: Draft) -> None:
    for block in blocks:
        apply_diff(draft, block.lines, likely_paths, line)
