"""For each collected comment: what it means, whether it is true of the code, and whether to act on it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum

from prj_core.claims import suggestions
from prj_core.claims.comments import Intent, intent_of
from prj_core.errors import BadArgs
from prj_core.model.pulls import Comment
from prj_core.model.steps import ClaimVerdict
from prj_core.text.comments import parse_comment

from ..comment_verdicts import CommentVerdict, Judgement, judge
from ..pipeline import Pipeline
from .collection import Remark
from .decisions import DEFER, DISMISS, Decision
from .premises import Premise, check_premise, readings_in
from .prompts import explain


class Weight(StrEnum):
    """A comment's severity, gravest first."""

    BLOCKER = "blocker"
    MAJOR = "major"
    MINOR = "minor"
    INFO = "info"

    @property
    def rank(self) -> int:
        return list(Weight).index(self)


_WEIGHTS = {Intent.BLOCKER: Weight.BLOCKER, Intent.CONCERN: Weight.MAJOR, Intent.NITPICK: Weight.INFO}
_REQUESTS = (Intent.BLOCKER, Intent.SUGGESTION, Intent.NITPICK)
_NO_CODE = "The PR's commits are not on this machine, so no code was read."


@dataclass(frozen=True)
class Entry:
    remark: Remark
    intent: Intent
    severity: Weight
    judgement: Judgement | None = None  # None for praise and flagged comments
    explanation: str = ""  # written by a model
    readings: tuple[str, ...] = ()  # the possible interpretations of an ambiguous comment
    premise: Premise | None = None
    decision: Decision | None = None
    escalate: bool = False  # it blocks the PR, but names no problem that we can work on
    is_request: bool = False  # it has nothing to test, but the model may be able to make the change
    chosen_reading: str = ""

    @property
    def comment(self) -> Comment:
        return self.remark.comment

    @property
    def id(self) -> str:
        return self.comment.id

    @property
    def verdict(self) -> CommentVerdict | None:
        return self.judgement.verdict if self.judgement else None

    @property
    def is_deferred(self) -> bool:
        return self.decision is not None and self.decision.choice == DEFER

    @property
    def awaits_operator(self) -> bool:
        needs_decision = self.premise is not None and not self.premise.is_upheld and self.decision is None
        return needs_decision or (self.verdict is CommentVerdict.NEEDS_CLARIFICATION and not self.is_deferred)

    @property
    def is_to_fix(self) -> bool:
        return bool(self.judgement and self.judgement.is_valid) and not (self.awaits_operator or self.is_deferred)


@dataclass(frozen=True)
class Analyst:
    pipeline: Pipeline
    decisions: Mapping[str, Decision]
    context: str
    has_code: bool

    def analyse(self, remark: Remark) -> Entry:
        comment = remark.comment
        text = parse_comment(comment.body)
        if remark.flag:  # a possible injection must not influence what we read or run
            return _entry(remark, intent_of(text))
        is_claim = self.has_code and comment.id in self.pipeline.triage.claims
        intent = intent_of(text, is_claim=is_claim)
        if intent is Intent.PRAISE:
            return _entry(remark, intent)
        model = explain(self.pipeline, comment, self.context) if self.has_code else None
        if model and not is_claim and not text.blocks and intent is not Intent.BLOCKER:
            intent = model.intent
        entry = replace(_entry(remark, intent), explanation=model.text if model else "")
        if intent is Intent.PRAISE:
            return entry
        entry = self._with_verdict(entry, model.readings if model else readings_in(text.prose))
        objection = model.contrary_decision if model else ""
        premise = check_premise(comment, self.pipeline.pull, self.context, model_objects=objection)
        if entry.judgement and entry.judgement.is_valid and entry.severity is not Weight.INFO:
            entry = replace(entry, premise=premise)
        entry = _with_decision(entry)
        is_unanswerable = entry.verdict is CommentVerdict.UNVERIFIED and not is_claim and not text.blocks
        blocks_progress = intent is Intent.BLOCKER and (comment.path is None or "?" in text.prose)
        entry = replace(entry, escalate=blocks_progress and is_unanswerable and entry.decision is None)
        if not (model and intent in _REQUESTS and entry.verdict is CommentVerdict.UNVERIFIED) or is_claim:
            return entry
        is_wanted = not entry.is_deferred if entry.decision else premise.is_upheld and not entry.escalate
        return replace(entry, is_request=is_wanted and not suggestions.offered(comment))

    def _with_verdict(self, entry: Entry, readings: tuple[str, ...]) -> Entry:
        comment, decision = entry.comment, self.decisions.get(entry.id)
        offered = suggestions.offered(comment)
        if len(offered) > 1:
            readings = tuple(f"its suggestion block {number}" for number, _ in enumerate(offered, 1))
        choice = decision.reading if decision else None
        if choice is not None and choice >= len(readings):
            raise BadArgs(f"Comment {entry.id} has no reading {choice + 1}. Give --decide {entry.id}=… another answer.")
        judged = Judgement(entry.id, CommentVerdict.UNVERIFIED, _NO_CODE, comment=comment)
        if self.has_code:
            judged = self._against_own_tests(judge(self.pipeline, comment, choice=choice if len(offered) > 1 else None))
        if judged.verdict is CommentVerdict.UNVERIFIED and len(readings) > 1 and choice is None:
            judged = replace(judged, verdict=CommentVerdict.NEEDS_CLARIFICATION, evidence="It leaves two changes open.")
        is_open = judged.verdict is CommentVerdict.NEEDS_CLARIFICATION
        entry = replace(entry, chosen_reading="" if choice is None else readings[choice])
        return replace(entry, judgement=judged, readings=readings if is_open else (), decision=decision)

    def _against_own_tests(self, judged: Judgement) -> Judgement:
        """Changes the verdict to `disagree` if the comment's fixes break one of the PR's own tests."""
        tried = self.pipeline.fix(judged.claim) if judged.is_valid and judged.claim else None
        if tried and tried.verdict is ClaimVerdict.AMBIGUOUS:
            pinned = next((test for rejection in tried.validation.rejections for test in rejection.opposed_by), "")
            verdict = CommentVerdict.DISAGREE if pinned else CommentVerdict.UNVERIFIED
            return judged.revised(verdict, tried.note, pinned)
        return judged


def _entry(remark: Remark, intent: Intent) -> Entry:
    """Builds an entry whose severity follows the intent. In a request for changes, all but praise is major or worse."""
    if intent is Intent.PRAISE:
        return Entry(remark, intent, Weight.INFO)
    is_raised = remark.severity == Weight.MAJOR and intent is not Intent.BLOCKER
    return Entry(remark, intent, Weight.MAJOR if is_raised else _WEIGHTS.get(intent, Weight.MINOR))


def _with_decision(entry: Entry) -> Entry:
    if not (entry.judgement and entry.decision and entry.decision.choice == DISMISS):
        return entry
    evidence = f"The operator decided, at {entry.decision.at}: {entry.decision.words}"
    return replace(entry, judgement=entry.judgement.revised(CommentVerdict.DISAGREE, evidence))
