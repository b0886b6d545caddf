"""Which claims a maintainer must be asked about. No I/O."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..model.pulls import PullRequest
from ..model.steps import ClaimVerdict, Gate
from ..text import one_line
from . import Claim
from .comments import is_dropped

AMBIGUITY, ESCALATION = "ambiguous-claim", "escalation"


class Question(NamedTuple):
    cause: str
    text: str


def open_questions(claims: Sequence[Claim], pull: PullRequest | None) -> list[Question]:
    dropped = {comment.id for comment in pull.comments if is_dropped(comment, pull)} if pull else set()
    questions = []
    for claim in claims:
        is_ambiguous = claim.verdict is ClaimVerdict.AMBIGUOUS
        if _is_shown_in_its_thread(claim, claims) or (is_ambiguous and claim.id in dropped):
            continue
        reporter = claim.reporter.name if claim.reporter else "The review"
        said = f'{reporter} reported: "{one_line(claim.report.summary, 120)}" {claim.note}'
        if claim.validation.gate is Gate.ESCALATE:
            questions.append(Question(ESCALATION, said))
        elif is_ambiguous and claim.report.comment and claim.report.trusted:
            questions.append(Question(AMBIGUITY, said))
    return questions


def _is_shown_in_its_thread(claim: Claim, claims: Sequence[Claim]) -> bool:
    """Whether another claim in the same thread was verified. A report often gets its test in a reply."""
    thread = claim.report.comment.thread_id if claim.report.comment and not claim.test.command else ""
    proven = (each.report.comment for each in claims if each.report.trusted and each.verdict is ClaimVerdict.VERIFIED)
    return bool(thread) and any(comment and comment.thread_id == thread for comment in proven)
