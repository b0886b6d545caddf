"""Whether the tests show that a PR works. Each suite that its change can affect must pass, here or in CI."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from ..model.recipes import Recipe
from ..model.reviews import RanAt, SuiteStatus, SuiteVerdict
from ..text import plural, some_of

WHOLE = 0.95  # the share of a suite's tests that must pass on the base
_NEVER_FAILS = "the tests still pass when the source is broken on purpose, so they vouch for nothing"


class CiResult(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    RUNNING = "running"
    NONE = "none"  # no job ran it, or it was cancelled, or it is red on the base too


@dataclass(frozen=True)
class LocalRun:
    """What one suite showed on this machine."""

    passed: int  # with the PR
    base_passed: int
    base_total: int  # skipped, failing and unloadable tests included
    shortfall: str = ""  # the commonest reason that tests do not pass on the base, as a clause
    is_broken: bool = False  # a failure has been proven against the PR
    may_stop_early: bool = False  # its command is red on the base, and may never reach its later steps
    was_seen_to_fail: bool = False
    lost: Sequence[str] = ()  # tests that pass on the base, and neither pass nor fail with the PR
    unreached: Sequence[str] = ()  # changed files that passing tests were not seen to run
    only_failing_reach: Sequence[str] = ()  # changed files with lines that only failing tests run

    @property
    def is_whole(self) -> bool:
        return self.base_passed >= WHOLE * self.base_total and not self.may_stop_early


@dataclass(frozen=True)
class SuiteFacts:
    name: str
    is_needed: bool  # a file that the PR changes can affect it
    here: LocalRun | None = None
    why_not_here: str = ""
    ci: CiResult = CiResult.NONE
    changes_ci: str = ""  # a file that the PR changes, and that controls how CI runs this suite
    recipe: Recipe | None = None  # what it was run with here


@dataclass(frozen=True)
class Readiness:
    status: SuiteStatus
    suites: tuple[SuiteVerdict, ...]
    missing: str = ""  # for `unknown`: what is lacking, and why
    remedy: str = ""
    awaits_ci: bool = False


def judge(suites: Sequence[SuiteFacts], *, has_red_job: bool = False, unchecked: Sequence[str] = ()) -> Readiness:
    """Combines the suites into one status. `unchecked` lists other doubts, such as a file that may not parse."""
    shown = [suite for suite in suites if suite.is_needed or _has_results(suite)]
    verdicts = tuple(map(_judge_suite, shown))
    if has_red_job or any(each.status is SuiteStatus.FAIL for each in verdicts):
        return Readiness(SuiteStatus.FAIL, verdicts)
    undecided = [
        (suite, each) for suite, each in zip(shown, verdicts, strict=True) if each.status is SuiteStatus.UNKNOWN
    ]
    reasons = [f"{each.name}: {each.why}" if len(suites) > 1 else each.why for _, each in undecided]
    if not verdicts:
        return Readiness(SuiteStatus.UNKNOWN, (), "".join(suite.why_not_here for suite in suites[:1]))
    if not (reasons or unchecked):
        return Readiness(SuiteStatus.PASS, verdicts)
    more = f"; and {plural(len(reasons) - 3, 'more suite')}" if len(reasons) > 3 else ""
    remedy = _remedy(undecided[0][0]) if undecided else ""
    awaits_ci = any(suite.ci is CiResult.RUNNING for suite, _ in undecided)
    return Readiness(SuiteStatus.UNKNOWN, verdicts, "; ".join([*unchecked, *reasons[:3]]) + more, remedy, awaits_ci)


def _has_results(suite: SuiteFacts) -> bool:
    here = suite.here
    return suite.ci is CiResult.PASSED or bool(here and (here.is_broken or here.base_passed or here.passed))


def needs_ci(suite: SuiteFacts) -> bool:
    return suite.is_needed and _judge_suite(suite).status is SuiteStatus.UNKNOWN


def _judge_suite(suite: SuiteFacts) -> SuiteVerdict:
    here = suite.here
    doubt = _doubt(here) if here else suite.why_not_here
    if here and here.is_broken:
        status, source = SuiteStatus.FAIL, RanAt.HERE
    elif suite.ci is CiResult.FAILED:
        status, source = SuiteStatus.FAIL, RanAt.CI
    elif here and not (doubt and suite.is_needed):
        status, source = SuiteStatus.PASS, RanAt.HERE
    elif suite.ci is CiResult.PASSED and not (suite.changes_ci and suite.is_needed):
        status, source = SuiteStatus.PASS, RanAt.CI
    else:
        status, source = SuiteStatus.UNKNOWN, RanAt.HERE if here else RanAt.CI
    why = "" if source is RanAt.HERE and status is not SuiteStatus.UNKNOWN else doubt
    origin, left_out = (suite.recipe.origin[:1], suite.recipe.left_out) if suite.recipe else ((), ())
    return SuiteVerdict(suite.name, status, here.passed if here else 0, source, why, "".join(origin), left_out)


def _doubt(run: LocalRun) -> str:
    """Returns why a run with no new failure does not show that the change works, or "" if it does show that."""
    if run.lost:
        return f"with this PR, {plural(len(run.lost), 'test')} gave no result that can be compared with the base's: {some_of(run.lost)}"
    if not run.base_passed or (run.unreached and not run.is_whole):
        count = f"only {run.base_passed} of {plural(run.base_total, 'test')} can pass here ({run.shortfall})"
        count = count if run.base_passed < run.base_total else "the command fails on the base, so it may stop early"
        return count + (
            f", and those were not seen to run its change to {some_of(run.unreached)}" if run.base_passed else ""
        )
    if run.only_failing_reach:
        return f"only tests that fail on the base too run its change to {some_of(run.only_failing_reach)}"
    if not run.was_seen_to_fail:
        return _NEVER_FAILS
    return ""


def _remedy(suite: SuiteFacts) -> str:
    if suite.ci is CiResult.PASSED:
        return f"CI passed, but the PR changes how its tests run, in {suite.changes_ci}. Please judge that change."
    if suite.here and _doubt(suite.here) == _NEVER_FAILS:
        return "Have the test command exit with an error when a test fails, or set prj_test_runner to one that does."
    return "A passing CI run of those tests on this commit would settle it."
