"""What a run of `prj feedback` found, as a result for programs, which is validated before any reply is posted."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from prj_core.agent import schemas
from prj_core.errors import PrjError
from prj_core.model.pulls import PullRequest
from prj_core.records import to_json
from prj_core.text import plural

from ..comment_verdicts import CommentVerdict
from ..wording import ASSETS
from .analysis import Entry, Weight
from .collection import Filtered
from .flow import Flow
from .plan import FeedbackPlan
from .replies import DEPRIORITISED, Reply

SCHEMA_FILE = ASSETS / "feedback-result.schema.json"


class Status(StrEnum):
    DONE = "DONE"
    WITH_CONCERNS = "DONE_WITH_CONCERNS"
    NEEDS_CONTEXT = "NEEDS_CONTEXT"
    BLOCKED = "BLOCKED"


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
    def status(self) -> Status:
        if self.blocker:
            return Status.BLOCKED
        if self.unconfirmed or (not self.flow and any(entry.awaits_operator for entry in self.entries)):
            return Status.NEEDS_CONTEXT
        is_doubtful = any(entry.remark.flag or entry.verdict is CommentVerdict.UNVERIFIED for entry in self.entries)
        is_unfixed = any(not item.commit for item in self.plan.items)
        was_merged_unclean = self.flow and self.flow.rounds and self.flow.rounds[-1].holding  # by someone else
        has_concerns = is_doubtful or is_unfixed or was_merged_unclean or self.backlog or self.escalated
        return Status.WITH_CONCERNS if has_concerns else Status.DONE


def machine_result(found: Findings) -> dict[str, Any]:
    entries, posted = found.entries, sum(bool(reply.url) for reply in found.replies)
    is_merged = bool(found.flow and found.flow.merge_sha)
    fixed = {name for item in found.plan.items if is_merged and item.commit for name in item.answers}
    counts = Counter("fixed" if name in fixed else "to fix" for item in found.plan.items for name in item.answers)
    tally = " and ".join(f"{count} {word}" for word, count in counts.items()) or "0 to fix"
    summary = f"{plural(len(entries), 'comment')}: {tally}, in {plural(len(found.plan.items), 'plan item')}."
    claims = (entry.judgement.claim for entry in entries if entry.judgement and entry.id in fixed)
    offers = (claim.offer.url for claim in claims if claim)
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
        "filtered": found.filtered,
        "summary": " ".join(filter(None, [found.blocker, summary, found.unconfirmed])),
    }
    if found.flow:
        result["fix"] = _fix_block(found.flow)
    if found.is_fix:
        result["replies"] = {"posted": posted, "escalated": found.escalated, "backlog": found.backlog}
    return dict(to_json(result))


def per_comment(found: Findings) -> list[dict[str, Any]]:
    """The details of each comment. They are printed beside the result, whose schema has only totals."""
    replies = {reply.comment: reply for reply in found.replies}
    return [
        {
            "id": entry.id,
            "author": entry.comment.author.name,
            "url": entry.comment.url,
            "intent": entry.intent,
            "severity": entry.severity,
            "verdict": entry.verdict,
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


def count_verdicts(entries: Sequence[Entry]) -> dict[str, int]:
    counts = Counter(entry.verdict for entry in entries)
    return {verdict.value: counts[verdict] for verdict in CommentVerdict}


def _fix_block(flow: Flow) -> dict[str, Any]:
    remaining = Counter(note.severity for note in (flow.rounds[-1].notes if flow.rounds else ()))
    return {
        "flow_id": flow.digest,
        "flow_status": flow.status,
        "fix_pr_url": flow.fix_url or None,
        "merged_into": flow.into if flow.merge_sha else None,
        "merge_sha": flow.merge_sha or None,
        "review_rounds": len(flow.rounds),
        "remaining_findings": {weight.value: remaining[weight] for weight in Weight},
        "operator_confirmed": {
            "confirmed_by": flow.confirmed_by,
            "confirmed_at": flow.confirmed_at,
            "plan_digest": flow.digest,
        },
    }


def validate(result: Mapping[str, Any]) -> None:
    if problem := schemas.violation(result, json.loads(SCHEMA_FILE.read_bytes())) or _contradiction(result):
        raise PrjError(
            f"The result contradicts its schema ({problem}), so nothing more was posted. Please report this."
        )


def _contradiction(result: Mapping[str, Any]) -> str | None:
    fix = result.get("fix", {})
    problems = {
        "an analysis reports a fix or replies": result["mode"] == "analyze" and bool({"fix", "replies"} & set(result)),
        "replies were posted with no confirmation": result.get("replies", {}).get("posted") and not fix,
        "a screen that did not run has results": result["screen_status"] == "unavailable"
        and (result["screened"] or result["excluded_for_injection"]),
        "not every comment was screened": result["screen_status"] == "ran"
        and result["screened"] != result["collected"],
        "there are more verdicts than comments": sum(result["verdicts"].values()) > result["collected"],
        "a merge names no branch": fix.get("merge_sha") and not fix["merged_into"],
    }
    return next((problem for problem, applies in problems.items() if applies), None)
