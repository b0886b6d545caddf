"""The gate: chooses the next move from a PR's blockers. No I/O."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from prj_core.model.pulls import Comment, PullRequest
from prj_core.policy import blockers as reasons
from prj_core.policy.blockers import Blocker, BlockerKind

GRACE_WAIT = "codex_review_grace_wait"
GRACE_SECONDS = 600
REPAIRS = {"merge_conflicts": "fix-merge-conflicts", "ci_failures": "fix-ci", "actionable_comments": "fix-comments"}
_STOP_BEFORE_REPAIR = (
    "pr_not_open",
    "incomplete_reading",
    reasons.NATIVE_STACK,
    "draft",
    *reasons.HOLDS,
    reasons.DUPLICATE,
    reasons.NEEDS_OTHER,
    reasons.MERGE_OTHER_FIRST,
)
_FIRST_REVIEW_BOT = "gemini-code-assist"


class Move(StrEnum):
    MERGE = "merge"
    REPAIR = "repair"
    WAIT = "wait"
    STOP = "stop"


class NextMove(NamedTuple):
    move: Move
    reason: str
    detail: str
    until: str = ""  # when a wait ends by itself


def rule(blockers: Sequence[Blocker], grace_until: str = "") -> NextMove:
    """Picks the next move. Unlike watch, resolve counts every check, required or not."""
    blockers = [each for each in blockers if each.required or each.reason != reasons.CLASH]
    waits = [each for each in blockers if each.kind is BlockerKind.WAIT]
    first = {blocker.reason: blocker for blocker in reversed(blockers)}
    order = (
        *((reason, Move.STOP) for reason in _STOP_BEFORE_REPAIR),
        ("merge_queued", Move.WAIT),  # a push would take it out of the queue
        *((reason, Move.REPAIR) for reason in REPAIRS),
        *((each.reason, Move.STOP) for each in blockers if each not in waits and each.reason != reasons.UNTESTED),
        *((each.reason, Move.WAIT) for each in waits),
        (reasons.UNTESTED, Move.STOP),  # last, since a running check may still provide test evidence
    )
    for reason, move in order:
        if reason in first:
            return NextMove(move, reason, first[reason].detail)
    if grace_until:
        return NextMove(Move.WAIT, GRACE_WAIT, f"A second review may still come, until {grace_until}.", grace_until)
    return NextMove(Move.MERGE, "ready", "Nothing stands in the way.")


def lone_first_review(pull: PullRequest) -> Comment | None:
    """Returns `_FIRST_REVIEW_BOT`'s comment if it is the only one. Slower reviewers then get a grace period."""
    visible = [comment for comment in pull.comments if not comment.ours]
    return visible[0] if len(visible) == 1 and visible[0].author.is_login(_FIRST_REVIEW_BOT) else None
