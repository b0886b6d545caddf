"""What a run of `prj feedback` found, as a result for programs and a report for people."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from prj_core.claims.comments import Intent
from prj_core.model.pulls import PullRequest, Source
from prj_core.records import to_json
from prj_core.text import plural

from ..comment_verdicts import CommentVerdict
from ..session import Session, render
from .analysis import Entry
from .collection import Filtered
from .flow import Flow
from .planning import FeedbackPlan
from .replies import DEPRIORITISED, Reply
from .result import BLOCKED, DONE, NEEDS_CONTEXT, WITH_CONCERNS, count_verdicts, fix_block

_REVIEW_VERDICTS = {"CHANGES_REQUESTED": "REQUEST_CHANGES", "APPROVED": "APPROVE", "DISMISSED": "COMMENT"}


@dataclass
class Findings:
    repo: str
    pull: PullRequest
    is_fix: bool
    entries: tuple[Entry, ...] = ()
    filtered: tuple[Filtered, ...] = ()
    plan: FeedbackPlan = field(default_factory=FeedbackPlan)
    flow: Flow | None = None
    replies: list[Reply] = field(default_factory=list)
    blocker: str = ""
    unconfirmed: str = ""
    learning_proposal: str | None = None

    @property
    def backlog(self) -> list[str]:
        """Comments that still need a reply or a change after --fix."""
        return [
            reply.comment
            for reply in (self.replies if self.flow else ())
            if (reply.is_queued and not reply.url) or reply.disposition == DEPRIORITISED
        ]

    @property
    def escalated(self) -> list[str]:
        late = [reply.comment for reply in self.replies if reply.escalate]
        return list(dict.fromkeys([*(entry.id for entry in self.entries if entry.escalate), *late]))

    @property
    def status(self) -> str:
        if self.blocker:
            return BLOCKED
        if self.unconfirmed or (not self.flow and any(entry.awaits_operator for entry in self.entries)):
            return NEEDS_CONTEXT
        is_doubtful = any(entry.remark.flag or entry.verdict is CommentVerdict.UNVERIFIED for entry in self.entries)
        is_unfixed = any(not item.commit for item in self.plan.items)
        was_merged_unclean = self.flow and self.flow.rounds and self.flow.rounds[-1].holding  # by someone else
        has_concerns = is_doubtful or is_unfixed or was_merged_unclean or self.backlog or self.escalated
        return WITH_CONCERNS if has_concerns else DONE


def machine_result(found: Findings) -> dict[str, Any]:
    entries, posted = found.entries, sum(bool(reply.url) for reply in found.replies)
    is_merged = bool(found.flow and found.flow.merge_sha)
    fixed = {name for item in found.plan.items if is_merged and item.commit for name in item.answers}
    counts = Counter("fixed" if name in fixed else "to fix" for item in found.plan.items for name in item.answers)
    tally = " and ".join(f"{count} {word}" for word, count in counts.items()) or "0 to fix"
    summary = f"{plural(len(entries), 'comment')}: {tally}, in {plural(len(found.plan.items), 'plan item')}."
    offers = (
        entry.judgement.claim.offer.url
        for entry in entries
        if entry.judgement and entry.judgement.claim and entry.id in fixed
    )
    summary += "".join(f" {url} holds the same fix, and can be closed." for url in dict.fromkeys(offers) if url)
    result: dict[str, Any] = {
        "status": found.status,
        "mode": "fix" if found.is_fix else "analyze",
        "pr": f"{found.repo}#{found.pull.number}",
        "head_sha": found.pull.head_sha,
        "collected": len(entries),
        "verdicts": count_verdicts(entries),
        "plan_items": len(found.plan.items),
        "action_items": [line for entry in entries if (line := _action(found, entry))],
        "learning_proposal": found.learning_proposal,
        "screen_status": "ran",
        "screened": len(entries),
        "excluded_for_injection": [entry.id for entry in entries if entry.remark.flag],
        "filtered": to_json(found.filtered),
        "summary": " ".join(filter(None, [found.blocker, summary, found.unconfirmed])),
    }
    if found.flow:
        result["fix"] = fix_block(found.flow)
    if found.is_fix:
        result["replies"] = {"posted": posted, "escalated": found.escalated, "backlog": found.backlog}
    return result


def per_comment(found: Findings) -> list[dict[str, Any]]:
    """The details of each comment. They are printed beside the result, whose schema has only totals."""
    replies = {reply.comment: reply for reply in found.replies}
    return [
        {
            "id": entry.id,
            "author": entry.comment.author.name,
            "url": entry.comment.url,
            "intent": entry.intent.value,
            "severity": entry.severity,
            "verdict": entry.verdict and entry.verdict.value,
            "evidence": entry.judgement and entry.judgement.evidence,
            "premise": entry.premise and entry.premise.verdict,
            "reply": to_json(replies.get(entry.id)),
        }
        for entry in found.entries
    ]


def _action(found: Findings, entry: Entry) -> str:
    item, comment = found.plan.item_for(entry.id), entry.comment
    if entry.awaits_operator or entry.escalate:
        return f"answer {entry.id}: {comment.url}"
    if item and not (item.commit and found.flow and found.flow.merge_sha):
        return f"fix {item.id} for {entry.id}{f' in {item.sites[0]}' if item.sites else ''}"
    if entry.verdict is CommentVerdict.OUT_OF_SCOPE or entry.id in found.backlog:
        return f"follow up {entry.id}: {comment.url}"
    return f"read {entry.id}: {comment.url}" if entry.verdict is CommentVerdict.UNVERIFIED or entry.remark.flag else ""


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
    teachers = session.ctx.config.learning_authors
    lessons = [
        entry for entry in found.entries if any(map(entry.comment.author.is_login, teachers)) and not entry.remark.flag
    ]
    if not lessons or session.ctx.dry_run:
        return None
    return str(
        session.save_text("feedback/learning-proposal.md", render("feedback-learning.md", found=found, lessons=lessons))
    )
