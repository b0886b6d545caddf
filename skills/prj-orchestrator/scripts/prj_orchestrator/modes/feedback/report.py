"""What a run of `prj feedback` found, as a report for people."""

from __future__ import annotations

from collections import Counter

from prj_core.claims.comments import Intent
from prj_core.model.pulls import Source

from ..session import Session
from ..wording import render
from .analysis import Entry
from .result import Findings, count_verdicts

_REVIEW_VERDICTS = {"CHANGES_REQUESTED": "REQUEST_CHANGES", "APPROVED": "APPROVE", "DISMISSED": "COMMENT"}


def markdown_report(session: Session, found: Findings) -> str:
    last_word = {
        comment.author.name: _REVIEW_VERDICTS[comment.review_state]
        for comment in found.pull.comments
        if comment.source is Source.REVIEW and comment.review_state in _REVIEW_VERDICTS
    }
    authors: dict[str, list[Entry]] = {}
    for entry in found.entries:
        authors.setdefault(entry.comment.author.name, []).append(entry)
    return render(
        "feedback-report.md",
        found=found,
        pull=found.pull,
        authors=authors,
        patches={
            item.id: session.ctx.mirror.diff_text(f"{item.commit}^", item.commit)
            for item in found.plan.items
            if item.commit
        },
        last_word=last_word,
        overall=next((each for each in _REVIEW_VERDICTS.values() if each in last_word.values()), "COMMENT"),
        severities=Counter("praise" if entry.intent is Intent.PRAISE else entry.severity for entry in found.entries),
        verdicts=count_verdicts(found.entries),
        replies={reply.comment: reply for reply in found.replies},
    )


def propose_learning(session: Session, found: Findings) -> str | None:
    """Saves a proposal from the configured authors' unflagged comments, and returns its path. A person applies it."""
    authors = session.ctx.config.learning_authors
    lessons = [
        entry for entry in found.entries if any(map(entry.comment.author.is_login, authors)) and not entry.remark.flag
    ]
    if not lessons or session.ctx.dry_run:
        return None
    proposal = render("feedback-learning.md", found=found, lessons=lessons)
    return str(session.save_text("feedback/learning-proposal.md", proposal))
