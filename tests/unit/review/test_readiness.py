from dataclasses import replace

import pytest

from prj_core.policy.readiness import CiResult, LocalRun, SuiteFacts, judge

WHOLE = LocalRun(95, 95, 100, was_seen_to_fail=True, unreached=["a.py"])
PARTIAL = replace(WHOLE, passed=94, base_passed=94, shortfall="6 skipped")


@pytest.mark.parametrize(
    ("facts", "status", "source"),
    [
        ({"here": WHOLE}, "pass", "here"),
        ({"here": PARTIAL}, "unknown", "here"),
        ({"here": replace(PARTIAL, unreached=[])}, "pass", "here"),
        ({"here": PARTIAL, "ci": CiResult.PASSED}, "pass", "ci"),
        ({"here": PARTIAL, "ci": CiResult.PASSED, "changes_ci": "conftest.py"}, "unknown", "here"),
        ({"here": PARTIAL, "is_needed": False}, "pass", "here"),
        ({"here": replace(WHOLE, may_stop_early=True)}, "unknown", "here"),
        ({"here": replace(WHOLE, was_seen_to_fail=False)}, "unknown", "here"),
        ({"here": replace(WHOLE, lost=["test_a"])}, "unknown", "here"),
        ({"here": replace(WHOLE, only_failing_reach=["a.py"])}, "unknown", "here"),
        ({"here": replace(WHOLE, is_broken=True), "ci": CiResult.PASSED}, "fail", "here"),
        ({"here": WHOLE, "ci": CiResult.FAILED}, "fail", "ci"),
        ({"here": WHOLE, "ci": CiResult.RUNNING}, "pass", "here"),
        ({"why_not_here": "no runner"}, "unknown", "ci"),
        ({"why_not_here": "no runner", "ci": CiResult.PASSED}, "pass", "ci"),
    ],
)
def test_a_suite_vouches_only_on_positive_evidence(facts, status, source):
    found = judge([SuiteFacts(**{"name": "Python", "is_needed": True} | facts)])
    assert (found.status, found.suites[0].source) == (status, source)
    assert bool(found.missing) == bool(found.remedy) == (status == "unknown")


def test_every_suite_that_can_see_the_change_must_vouch():
    ours, web = SuiteFacts("Python", True, WHOLE), SuiteFacts("web", True, None, "not run", CiResult.RUNNING)
    found = judge([ours, web])
    assert (found.status, found.missing, found.awaits_ci) == ("unknown", "web: not run", True)
    assert judge([ours, replace(web, is_needed=False)]).status == "pass"


def test_nothing_is_no_evidence():
    ours = [SuiteFacts("Python", True, WHOLE)]
    assert judge([]).status == judge(ours, unchecked=["a.ts may not parse"]).status == "unknown"
    assert judge(ours, has_red_job=True).status == "fail"
