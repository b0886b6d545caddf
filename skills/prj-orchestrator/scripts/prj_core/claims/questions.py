"""Which claims a maintainer must be asked about. No I/O."""

from __future__ import annotations

from collections.abc import Sequence

from ..model.pulls import PullRequest
from ..text import one_line
from . import Claim, ClaimVerdict, Gate
from .comments import is_dropped

AMBIGUITY, ESCALATION = "ambiguous-claim", "escalation"


def open_questions(claims: Sequence[Claim], pull: PullRequest | None) -> list[tuple[str, str]]:
    """Returns each open question as (cause, text)."""
    dropped = {comment.id for comment in pull.comments if is_dropped(comment, pull)} if pull else set()
    unanswered = (
        claim
        for claim in claims
        if not _is_shown_in_its_thread(claim, claims)
        and not (claim.id in dropped and claim.verdict is ClaimVerdict.AMBIGUOUS)
    )
    return list(filter(None, map(_question, unanswered)))


def _is_shown_in_its_thread(claim: Claim, claims: Sequence[Claim]) -> bool:
    """Whether another claim in the same thread was verified. A report often gets its test in a reply."""
    thread = claim.report.comment.thread_id if claim.report.comment and not claim.test.command else ""
    proven = (each.report.comment for each in claims if each.report.trusted and each.verdict is ClaimVerdict.VERIFIED)
    return bool(thread) and any(comment and comment.thread_id == thread for comment in proven)


def _question(claim: Claim) -> tuple[str, str] | None:
    said = f'{claim.reporter.name if claim.reporter else "The review"} reported: "{one_line(claim.report.summary, 120)}" {claim.note}'
    if claim.validation.gate is Gate.ESCALATE:
        return ESCALATION, said
    return (
        (AMBIGUITY, said)
        if claim.verdict is ClaimVerdict.AMBIGUOUS and claim.report.comment and claim.report.trusted
        else None
    )
