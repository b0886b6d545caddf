"""The fixes that people have proposed for a claim: suggestion and diff blocks in its comment, or in replies to it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from prj_core.claims import Claim
from prj_core.claims.edits import Draft
from prj_core.claims.suggestions import apply_suggestion
from prj_core.claims.typed_diffs import apply_diff
from prj_core.git.changes import Change
from prj_core.model.pulls import Person, PullRequest
from prj_core.text.comments import Block, parse_comment

_MOST_BLOCKS = 10


@dataclass(frozen=True)
class Proposal:
    source: str  # suggestion, diff or model
    apply: Callable[[Draft], None]
    author: Person | None = None
    rationale: str = ""
    risks: str = ""


def proposals(claim: Claim, pull: PullRequest, change: Change, trusts: Callable[[Person], bool]) -> Iterator[Proposal]:
    """Only replies by the reporter or trusted people count, so a stranger cannot slip a fix into a thread."""
    if (first := claim.report.comment) is None:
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
                yield Proposal(
                    "suggestion", partial(apply_suggestion, change.mirror, comment, block.lines), comment.author
                )
        diffs = [block for block in blocks if block.language in ("diff", "patch")]
        likely = [comment.path] if comment.path else [file.path for file in change.files[:200]]
        # Several blocks may be parts of one fix or alternatives, so try them together and then singly.
        for group in ([diffs] if len(diffs) > 1 else []) + [[block] for block in diffs]:
            yield Proposal("diff", partial(_apply_diffs, group, likely, comment.line), comment.author)


def _apply_diffs(blocks: Sequence[Block], likely_paths: Sequence[str], line: int | None, draft: Draft) -> None:
    for block in blocks:
        apply_diff(draft, block.lines, likely_paths, line)
