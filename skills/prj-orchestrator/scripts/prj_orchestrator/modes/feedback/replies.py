"""One reply to each comment: its disposition, and at most two sentences. No I/O but the template."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from prj_core.errors import PrjError

from ..comment_verdicts import CommentVerdict
from ..wording import render
from .analysis import Entry
from .decisions import DISMISS
from .plan import FeedbackPlan

MOST_REPLIES, MOST_SENTENCES = 30, 2
ACTED_ON, DISAGREED = "acted-on", "answered-disagree"
OUT_OF_SCOPE, DEPRIORITISED = "dismissed-out-of-scope", "dismissed-deprioritised"
_DISPOSITIONS = {
    "fixed": ACTED_ON,
    CommentVerdict.ALREADY_FIXED: ACTED_ON,
    "deferred": DEPRIORITISED,
    "unfixed": DEPRIORITISED,
    CommentVerdict.OUT_OF_SCOPE: OUT_OF_SCOPE,
    "praise": OUT_OF_SCOPE,  # a poor fit, but the nearest disposition
}
_CODE_SPAN = re.compile(r"(`+) ?.{1,400}? ?\1")
_SENTENCE_END = re.compile(r"[.!?]+(?:\s+|$)")


@dataclass(frozen=True)
class Reply:
    comment: str
    disposition: str
    text: str
    thread_root: int | None = None
    escalate: bool = False  # the comment needs the operator
    is_queued: bool = True
    url: str = ""


def draft_replies(plan: FeedbackPlan, entries: Sequence[Entry], head: str, merge_sha: str, fix_url: str) -> list[Reply]:
    """Drafts a reply to each entry. An entry that is not in the confirmed `plan` was posted or edited later."""
    planned = {entry.id: entry.comment.body for entry in plan.entries}
    replies = []
    for entry in entries:
        is_late = planned.get(entry.id) != entry.comment.body
        item = None if is_late else plan.item_for(entry.id)
        case = _case(entry, is_fixed=bool(item and item.commit and merge_sha))
        why = _SENTENCE_END.sub("; ", entry.decision.words).rstrip("; ") if entry.decision else ""
        facts = {"head": head, "merge_sha": merge_sha, "fix_url": fix_url, "why": why}
        text = render("feedback-reply.md", case=case, entry=entry, judged=entry.judgement, item=item, **facts)
        text = " ".join(text.split())
        if problem := breach(text):
            raise PrjError(f"The reply to {entry.id} {problem}, so no reply was posted. Please report this.")
        escalate = entry.escalate or (is_late and entry.awaits_operator)
        disposition = _DISPOSITIONS.get(case, DISAGREED)
        replies.append(Reply(entry.id, disposition, text, entry.comment.thread_root, escalate, not entry.escalate))
    return replies


def breach(text: str) -> str:
    prose = _CODE_SPAN.sub("code", text)
    if "```" in prose or "\n" in text:
        return "holds a code block"
    return "is over two sentences" if len(_SENTENCE_END.findall(prose)) > MOST_SENTENCES else ""


def _case(entry: Entry, *, is_fixed: bool) -> str:
    if entry.remark.flag:
        return "flagged"
    if entry.judgement is None:
        return "praise"
    if entry.is_deferred:
        return "deferred"
    if entry.judgement.is_valid:
        return "fixed" if is_fixed else "unfixed"
    return "dismissed" if entry.decision and entry.decision.choice == DISMISS else entry.judgement.verdict
