from datetime import UTC, datetime, timedelta

import pytest

from prj_core.model.artifacts import Finding, Severity
from prj_core.model.overlaps import OverlapVerdict
from prj_core.model.pulls import PullRequest
from prj_core.model.reviews import SuiteStatus
from prj_core.model.steps import Classification, Gate
from prj_core.policy.blockers import OtherPrs, find_blockers
from prj_core.policy.blockers import TestsShown as Shown
from prj_core.queue.entries import Prerequisite
from prj_core.queue.phases import Phase
from prj_decision.evidence import VerdictInputs
from prj_decision.rubric import decide

NOW = datetime(2026, 6, 1, tzinfo=UTC)
BLOCKER, MAJOR = (Finding("F1", Severity.BLOCKER),), (Finding("F2", Severity.MAJOR),)
FIXED = {"findings": BLOCKER, "fixable": frozenset({"F1"})}
READY, CHANGES, CLOSE = "ready-to-merge", "request-changes", "close-as-not-now"


def ruling_on(tests_status="pass", findings=(), others=None, **rest):
    blockers = find_blockers(
        PullRequest(1, "a" * 40), (), findings, tests=Shown(tests_status and SuiteStatus(tests_status)), others=others
    )
    return decide(VerdictInputs(findings=findings, blockers=tuple(blockers), **rest), NOW)


def active(days):
    return {"last_maintainer_activity": NOW - timedelta(days=days)}


@pytest.mark.parametrize(
    ("change", "decision", "confidence"),
    [
        ({}, READY, "high"),
        ({"tests_status": None}, READY, "high"),
        ({"findings": MAJOR}, READY, "high"),
        ({"overlap": OverlapVerdict.COMPLEMENTARY, "adversarial": Gate.PASS}, READY, "high"),
        (FIXED | {"phase": Phase.FIX_IMPL}, CHANGES, "high"),
        ({"fix_fails": True}, CHANGES, "low"),
        ({"others": OtherPrs(prerequisites=(Prerequisite(2),))}, READY, "high"),
        ({"findings": BLOCKER}, CHANGES, "high"),
        ({"tests_status": "fail"}, CHANGES, "high"),
        ({"tests_status": "unknown"}, CHANGES, "low"),
        ({"overlap": OverlapVerdict.CONFLICTING}, CHANGES, "low"),
        ({"adversarial": Gate.REJECT}, CHANGES, "high"),
        ({"adversarial": Gate.ESCALATE, "escalations": 1}, CHANGES, "low"),
        ({"problems": ("review.md is missing",)}, CHANGES, "low"),
        ({"classification": Classification.DEFINITE_NO}, CLOSE, "high"),
        ({"overlap": OverlapVerdict.REDUNDANT, "phase": Phase.BLOCKED}, CLOSE, "high"),
        ({"escalations": 2} | active(31), CLOSE, "high"),
        ({"classification": Classification.DEFINITE_NO} | active(30), CHANGES, "low"),
        ({"classification": Classification.DEFINITE_NO, "phase": Phase.TRIAGED}, CHANGES, "low"),
        ({"classification": Classification.DEFINITE_NO, "problems": ("review.md is missing",)}, CHANGES, "low"),
        (active(400), READY, "high"),
    ],
)
def test_one_change_to_a_healthy_pr(change, decision, confidence):
    ruling = ruling_on(**change)
    assert (ruling.decision, ruling.confidence) == (decision, confidence)


WAITS = (Prerequisite(2, "is a draft"),)


@pytest.mark.parametrize(
    ("change", "ground"),
    [
        (FIXED, "fix-unmerged"),
        (FIXED | {"findings": (*BLOCKER, Finding("F3", Severity.BLOCKER))}, "blockers"),
        ({"tests_status": "fail"}, "tests-fail"),
        ({"others": OtherPrs(prerequisites=WAITS)}, "waiting"),
        ({"others": OtherPrs(prerequisites=WAITS), "tests_status": "unknown"}, "tests-unknown"),
        ({"others": OtherPrs(duplicate_of=2, prerequisites=WAITS)}, "redundant"),
    ],
)
def test_the_ground_is_the_gravest_obstacle(change, ground):
    ruling = ruling_on(**change)
    assert (ruling.decision, ruling.ground) == (CHANGES, ground)
