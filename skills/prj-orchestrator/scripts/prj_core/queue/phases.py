"""Phases, the actions that move a PR between them, and the one table of legal moves."""

from __future__ import annotations

from enum import StrEnum
from typing import NamedTuple


class Phase(StrEnum):
    DISCOVERED = "Discovered"
    TRIAGED = "Triaged"
    REVIEWING = "Reviewing"
    VERIFY_CLAIM = "VerifyClaim"
    FIX_PLAN = "FixPlan"
    ADVERSARIAL_CHECK = "AdversarialCheck"
    FIX_IMPL = "FixImpl"
    REVIEWED = "Reviewed"
    READY_TO_MERGE = "ReadyToMerge"
    BLOCKED = "Blocked"
    REJECTED = "Rejected"
    ARCHIVED = "Archived"
    PLEASE_ADVISE = "PleaseAdvise"

    @property
    def label(self) -> str:
        return f"prj/phase:{'Decision' if self is Phase.REVIEWED else self.value}"


class Decision(StrEnum):
    READY_TO_MERGE = "ready-to-merge"
    REQUEST_CHANGES = "request-changes"
    CLOSE_AS_NOT_NOW = "close-as-not-now"

    @property
    def label(self) -> str:
        return f"prj/decision:{self.value}"


class Action(NamedTuple):
    skill: str
    mode: str | None = None

    def __str__(self) -> str:
        return f"{self.skill} ({self.mode})" if self.mode else self.skill


class Step(NamedTuple):
    """A phase and the action due in it. The action is None when nothing is due."""

    phase: Phase
    action: Action | None = None


DISCOVER = Action("prj-discover")
REPORT = Action("prj-report-daily")
ADVISE = Action("prj-orchestrator", "advise")
PUBLISH = Action("prj-orchestrator", "publish")
OBEY = Action("prj-orchestrator", "commands")  # a trusted person has written `/prj …`
TOGETHER = Action("prj-orchestrator", "together")  # tests the waiting or the ready PRs, merged into one tree
TRIAGE_PR = Action("prj-triage", "pr")
TRIAGE_COMMENTS = Action("prj-triage", "comment")
REVIEW_PR = Action("prj-review")
RETEST = Action("prj-review", "retest")  # the base has moved under a verdict
REFRESH = Action("prj-review", "refresh")  # checks or reviews have changed on the same head
COMPARE = Action("prj-detect-overlap", "rivals")  # compares after the review, whose test runs it reuses
SETTLE_FIX = Action("prj-implement-fix", "settle")  # one of our fix PRs was opened, refused, merged or closed

TO_TRIAGE = Step(Phase.DISCOVERED, TRIAGE_PR)
TO_OVERLAP = Step(Phase.TRIAGED, Action("prj-detect-overlap"))
TO_REVIEW = Step(Phase.REVIEWING, REVIEW_PR)
TO_VERIFY = Step(Phase.VERIFY_CLAIM, Action("prj-verify-claim"))
TO_PLAN = Step(Phase.FIX_PLAN, Action("prj-plan-fix"))
TO_VALIDATE = Step(Phase.ADVERSARIAL_CHECK, Action("prj-validate-adversarial"))
TO_IMPLEMENT = Step(Phase.FIX_IMPL, Action("prj-implement-fix"))
TO_DECISION = Step(Phase.REVIEWED, Action("prj-decision"))

CLAIM_WORK = frozenset({Phase.VERIFY_CLAIM, Phase.FIX_PLAN, Phase.ADVERSARIAL_CHECK, Phase.FIX_IMPL})
VERDICT_PHASES = frozenset({Phase.READY_TO_MERGE, Phase.BLOCKED, Phase.REJECTED})
RETESTED_PHASES = frozenset({Phase.READY_TO_MERGE, Phase.REVIEWED})  # when the base moves
AFTER_REVIEW = CLAIM_WORK | VERDICT_PHASES | {Phase.REVIEWED}

_FROM_ANY_OPEN_PHASE = {Phase.DISCOVERED, Phase.PLEASE_ADVISE, Phase.ARCHIVED}
_NEW_EVIDENCE = CLAIM_WORK | {Phase.TRIAGED, Phase.REVIEWING, Phase.REVIEWED}

TRANSITIONS: dict[Phase, frozenset[Phase]] = {
    source: frozenset({source, *targets, *_FROM_ANY_OPEN_PHASE})
    for source, targets in {
        Phase.DISCOVERED: {Phase.TRIAGED, Phase.REVIEWING},
        Phase.TRIAGED: {Phase.REVIEWING},
        Phase.REVIEWING: _NEW_EVIDENCE,
        Phase.VERIFY_CLAIM: _NEW_EVIDENCE,
        Phase.FIX_PLAN: _NEW_EVIDENCE,
        Phase.ADVERSARIAL_CHECK: _NEW_EVIDENCE,
        Phase.FIX_IMPL: _NEW_EVIDENCE | {Phase.READY_TO_MERGE, Phase.REJECTED, Phase.BLOCKED},
        Phase.REVIEWED: _NEW_EVIDENCE | {Phase.READY_TO_MERGE, Phase.REJECTED, Phase.BLOCKED},
        Phase.READY_TO_MERGE: _NEW_EVIDENCE,
        Phase.BLOCKED: _NEW_EVIDENCE | {Phase.REJECTED},
        Phase.REJECTED: _NEW_EVIDENCE,
        Phase.PLEASE_ADVISE: _NEW_EVIDENCE,
    }.items()
} | {Phase.ARCHIVED: frozenset({Phase.ARCHIVED, Phase.DISCOVERED})}
