"""The rubric and the transition matrix. No I/O."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from prj_core.model.artifacts import ALREADY_ON_BASE, Finding, Severity, gravest_first
from prj_core.model.overlaps import OverlapVerdict
from prj_core.model.steps import Classification, Gate
from prj_core.policy.blockers import DUPLICATE, HOLDS, NEEDS_OTHER, REJECTED, UNTESTED
from prj_core.queue import entries
from prj_core.queue.lifecycle import maintainers_are_silent
from prj_core.queue.phases import Decision, Phase

from .evidence import CANCELLED, HOLD, VerdictInputs

# decision: (the phases that it may be given in, the phase that it leads to)
MATRIX = {
    Decision.CLOSE_AS_NOT_NOW: ({Phase.REVIEWED, Phase.FIX_IMPL, Phase.BLOCKED}, Phase.REJECTED),
    Decision.READY_TO_MERGE: ({Phase.REVIEWED, Phase.FIX_IMPL}, Phase.READY_TO_MERGE),
    Decision.REQUEST_CHANGES: ({Phase.REVIEWED, Phase.FIX_IMPL}, Phase.REVIEWED),
}

# A blocker's reason -> the verdict's ground. Any other reason is the PR's own fault, and its ground is `blockers`.
_GROUNDS = dict.fromkeys(HOLDS, entries.HELD) | {
    CANCELLED: "check-cancelled",
    UNTESTED: "tests-unknown",
    DUPLICATE: entries.DUPLICATE,
    NEEDS_OTHER: entries.WAITING,
}


@dataclass(frozen=True)
class Recommendation:
    decision: Decision
    ground: str  # the main reason; the summary template has wording for each
    confidence: str = "high"
    ambiguity_signals: tuple[str, ...] = ()


def decide(evidence: VerdictInputs, now: datetime) -> Recommendation:
    if closes_on_silence(evidence) and maintainers_are_silent(evidence.last_maintainer_activity, now):
        return Recommendation(Decision.CLOSE_AS_NOT_NOW, reason_to_set_aside(evidence))
    obstacles = all_obstacles(evidence)
    if (set_aside := reason_to_set_aside(evidence)) in ("rejected", "already-on-base"):
        return Recommendation(Decision.REQUEST_CHANGES, set_aside)
    if not obstacles:
        return Recommendation(Decision.READY_TO_MERGE, "clean")
    if _has_actionable_signal(evidence):
        return Recommendation(Decision.REQUEST_CHANGES, obstacles[0])
    return Recommendation(Decision.REQUEST_CHANGES, obstacles[0], "low", (*obstacles, *evidence.problems))


def closes_on_silence(evidence: VerdictInputs) -> bool:
    """Whether it may be closed once the maintainers have been silent for long enough."""
    is_reviewed = evidence.phase in MATRIX[Decision.CLOSE_AS_NOT_NOW][0] and not evidence.problems
    return is_reviewed and bool(reason_to_set_aside(evidence))


def reason_to_set_aside(evidence: VerdictInputs) -> str:
    """Why the PR may be closed, or "". A rejection and `already_on_base` also count as definite-no."""
    reasons = _true_names(
        rejected=evidence.blocker(REJECTED) is not None,
        already_on_base=evidence.blocker(ALREADY_ON_BASE) is not None,
        definite_no=evidence.classification is Classification.DEFINITE_NO,
        redundant=evidence.overlap is OverlapVerdict.REDUNDANT,
        escalated_twice=evidence.escalations >= 2,
    )
    return reasons[0] if reasons else ""


def all_obstacles(evidence: VerdictInputs) -> list[str]:
    """The obstacles to ready-to-merge, most severe first. Waiting for another PR is last: it may resolve itself."""
    obstacles = dict.fromkeys(hard_obstacles(evidence) + soft_obstacles(evidence))
    return sorted(obstacles, key=lambda each: (each == entries.WAITING, each == entries.DUPLICATE))


def hard_obstacles(evidence: VerdictInputs) -> list[str]:
    """The obstacles to ready-to-merge that no override can lift."""
    grounds = {_GROUNDS.get(blocker.reason, "blockers") for blocker in evidence.blockers if blocker.bars_ready}
    has_unfixed = any(each.severity is Severity.BLOCKER for each in own_faults(evidence))
    return _true_names(
        blockers="blockers" in grounds and has_unfixed,
        fix_unmerged="blockers" in grounds and bool(evidence.fixable),
        held=entries.HELD in grounds,
        check_cancelled="check-cancelled" in grounds,
        unusable_evidence=bool(evidence.problems),
        not_reviewed=evidence.phase not in MATRIX[Decision.READY_TO_MERGE][0],
        fix_fails=evidence.fix_fails,
        tests_fail="blockers" in grounds and not (has_unfixed or evidence.fixable),
        tests_unknown="tests-unknown" in grounds,
        redundant=entries.DUPLICATE in grounds,
        waiting=entries.WAITING in grounds,
    )


def soft_obstacles(evidence: VerdictInputs) -> list[str]:
    """The obstacles to ready-to-merge that are matters of judgement."""
    set_aside = reason_to_set_aside(evidence)
    return ([set_aside] if set_aside else []) + _true_names(
        conflicting=evidence.overlap is OverlapVerdict.CONFLICTING,
        fix_rejected=evidence.adversarial in (Gate.REJECT, Gate.ESCALATE),
    )


def without_a_fix(evidence: VerdictInputs) -> list[Finding]:
    return gravest_first(finding for finding in evidence.findings if finding.id not in evidence.fixable)


def own_faults(evidence: VerdictInputs) -> list[Finding]:
    return [finding for finding in without_a_fix(evidence) if finding.category not in (HOLD, CANCELLED, NEEDS_OTHER)]


def _has_actionable_signal(evidence: VerdictInputs) -> bool:
    is_serious = any(finding.severity in (Severity.BLOCKER, Severity.MAJOR) for finding in evidence.findings)
    return is_serious or "tests-fail" in hard_obstacles(evidence) or evidence.adversarial is Gate.REJECT


def _true_names(**conditions: bool) -> list[str]:
    return [name.replace("_", "-") for name, is_true in conditions.items() if is_true]
