"""Test evidence for a PR: its suites here, on the PR merged into its base, and in CI. `policy/readiness.py` judges it."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..errors import NotAllowed, TestsDeferred
from ..languages import paths
from ..languages.behaviour import Reach
from ..languages.ci_steps import Occasion
from ..languages.registry import can_be_imported
from ..languages.suite_list import Suite
from ..model.artifacts import Finding, Severity, finding
from ..model.results import SETUP, WHOLE_SUITE, SuiteResult
from ..model.reviews import EvidenceSource, RanAt, SuiteEvidence, SuiteStatus, SuiteVerdict
from ..policy import readiness
from ..policy.blame import Fate
from ..policy.readiness import CiResult, SuiteFacts
from ..sandbox.caps import why_stopped
from ..testing.ci import Ci
from ..testing.pull_tests import PullTests
from ..testing.reruns import Examination, examine, has_broken
from ..testing.suite_facts import LocalRuns, SuiteMap
from ..text import code, cut, one_line, some_of
from . import suite_findings
from .base_tests import BaseTests, run_base_tests
from .case import Case
from .loading import check_loading


class RepositoryProblem(NamedTuple):
    """Why no PR can be tested until the operator acts."""

    cause: str
    advice: str = ""  # for the alert only: a deferred retest is tried again by itself

    @property
    def message(self) -> str:
        return f"{self.cause} {self.advice}".strip()


@dataclass(frozen=True)
class Tested:
    evidence: SuiteEvidence
    findings: tuple[Finding, ...] = ()
    suites: tuple[SuiteVerdict, ...] = ()
    repository_problem: RepositoryProblem | None = None
    output: str = ""
    needs_trust: bool = False
    base_works: bool = False
    awaits_ci: bool = False
    runs: Examination | None = None  # where the suite ran here, and broke nothing

    def lacking(self, unchecked: Collection[str]) -> Tested:
        """Turns a pass into `unknown` if something found after the tests lacks evidence."""
        if not unchecked or self.evidence.status is not SuiteStatus.PASS:
            return self
        why = "; ".join(each.rstrip(".") for each in unchecked)
        return replace(self, evidence=replace(self.evidence, status=SuiteStatus.UNKNOWN, why_not_here=why))


@dataclass(frozen=True)
class _Local:
    """The result of running our test command on this machine."""

    runs: Examination | None = None
    why_not: str = ""
    problem: RepositoryProblem | None = None
    output: str = ""
    needs_trust: bool = False
    base_works: bool = False


def run_tests(case: Case) -> Tested:
    """Raises TestsDeferred when the trouble is the machine's or a registry's."""
    tests = case.tests
    if not tests.change.is_testable:
        return Tested(SuiteEvidence(why_not_here="it cannot be merged into its base"))
    try:
        tests.require_permission()
        here = _run_here(tests, case.pull.base_ref)
    except NotAllowed as refusal:
        here = _Local(why_not=refusal.why, problem=RepositoryProblem(refusal.problem) if refusal.problem else None)
    return _Judgement(case, here).conclude()


def _run_here(tests: PullTests, base_ref: str) -> _Local:
    if (runner := tests.runner) is None:
        return _Local(why_not=f"no test runner was found on {base_ref}")
    before = tests.base(0)
    if before.stopped:  # every PR would take as long, and show as little
        limit = why_stopped(before.stopped, tests.suites.config)
        problem = RepositoryProblem(
            f"`{runner.command}` does not finish on {base_ref} here: {limit}. Raise that limit."
        )
        return _Local(why_not=f"the tests do not finish here on {base_ref} either", problem=problem)
    if not before.passed and not tests.head(0).passed:
        cause = _why_no_test_passes(before)
        problem = RepositoryProblem(
            f"No test passes on {base_ref} here with `{runner.command}` ({cause}).",
            "Run `prj doctor`, mend it, then `prj run --retry-now`.",
        )
        why = f"no test passes here on {base_ref} either" + "".join(f", without {gap}" for gap in before.missing)
        return _Local(why_not=why, problem=problem, output=before.output)
    if not before.passed:  # the PR fixes the base, or the trouble has gone since that run
        tests.suites.cache.forget_runs_without_a_pass()
        before = tests.base(0)
    runs = examine(tests, edits_tests=any(paths.is_test_material(file.path) for file in tests.files))
    after = runs.head[-1]
    if after.not_tested:
        return _Local(why_not=after.not_tested, needs_trust=after.needs_trust)
    if has_broken(now := tests.base(1) if after.stopped else runs.base[-1], before):
        tests.suites.cache.forget_runs_without_a_pass()
        raise TestsDeferred(f"The tests no longer run on {base_ref} here ({_why_no_test_passes(now)})")
    if after.stopped:  # a test that our own limit cut short has not failed
        during = "".join(f" during {code(name, 160)}" for name in after.unfinished[:1])
        limit = why_stopped(after.stopped, tests.suites.config)
        why = f"with this PR the run was stopped{during}, because {limit}, while the base's takes {now.seconds:.0f} s"
        return _Local(why_not=why, output=cut(after.output, 5000), base_works=True)
    if _reorganises_tests(tests, runs):
        return _Local(
            why_not="it changes the tests along with the way they are run, and the base's way no longer works"
        )
    return _Local(runs, base_works=bool(before.passed))


def _reorganises_tests(tests: PullTests, runs: Examination) -> bool:
    """Whether the PR moves the tests to another folder or runner, so the base's command fails with no failing test."""
    if runs.fullest.passed or any(name in runs.base[0].tests and not name.startswith("(") for name in runs.blamed):
        return False
    changes_tests = any(paths.is_test(file.path) or paths.is_test(file.old_path) for file in tests.change.files)
    return changes_tests and bool(tests.pinned_files)


def _why_no_test_passes(result: SuiteResult) -> str:
    named = [message for name, message in result.messages.items() if name != WHOLE_SUITE or result.stopped]
    lines = result.output.strip().split("\n")[-100:]
    errors = [line for line in lines if re.match(r"(E +)?\w*error\b", line, re.I)]
    return one_line([*named, *errors, lines[-1] or "it printed nothing"][0], 200)


class _Judgement:
    """Gathers each suite's facts, running the further experiments that they need."""

    def __init__(self, case: Case, here: _Local) -> None:
        tests, pull = case.tests, case.pull
        self._tests, self._here = tests, here
        self._map = SuiteMap(tests, Occasion(pull.base_ref, labels=pull.labels))
        self._local = here.runs and LocalRuns(tests, self._map, here.runs)
        self._ci = Ci(pull, case.required_checks or (lambda: pull.required_checks), tests.base_source)
        red = self._ci.red_checks()
        excused = case.red_on_base() if red else ()
        self._barring = [check for check in red if check.name not in excused]

    def conclude(self) -> Tested:
        tests, runs = self._tests, self._here.runs
        not_the_prs = self._failures_of_our_sandbox()
        blamed = [name for name in runs.blamed if name not in not_the_prs] if runs else []
        # A runner with no tests left fails as a whole. Running the base's tests then shows what removing them hid.
        names_no_test = set(blamed) <= {WHOLE_SUITE} and not (blamed and runs and runs.fullest.passed)
        base_tests = run_base_tests(tests, runs, self._map.places) if runs and names_no_test else BaseTests([], [])
        lost = [*base_tests.lost, *(runs.tests[Fate.UNSETTLED] if runs else ())]
        facts = [self._facts(suite, blamed, lost, not_the_prs) for suite in self._map.all]
        loaded = None if blamed else check_loading(tests, self._loadable(facts, has_lost=bool(lost)))
        ready = readiness.judge(facts, has_red_job=bool(self._barring), unchecked=loaded.unchecked if loaded else ())

        findings = [
            *(suite_findings.failures(tests.change, runs, blamed) if runs else ()),
            *(
                finding("ci-failure", Severity.BLOCKER, None, None, f"The check {each.name} fails.")
                for each in self._barring
            ),
            *(loaded.findings if loaded else ()),
            *base_tests.findings,
            *(suite_findings.notes(tests, runs, not_the_prs, is_blamed=bool(blamed)) if runs else ()),
        ]
        by_ci = [each for each in ready.suites if each.source is RanAt.CI and each.status is not SuiteStatus.UNKNOWN]
        source = EvidenceSource.LOCAL if runs else EvidenceSource.CI if self._barring else EvidenceSource.NONE
        evidence = replace(
            self._counts(blamed),
            status=ready.status,
            source=EvidenceSource.CI if by_ci and not blamed else source,
            why_not_here=ready.missing or "; ".join(dict.fromkeys(each.why for each in by_ci if each.why)),
            remedy=ready.remedy,
            checks=tuple(check.name for check in self._ci.checks) if by_ci or self._barring else (),
        )
        return Tested(
            evidence,
            tuple(findings),
            ready.suites,
            self._here.problem,
            cut(runs.head[-1].output, 5000) if runs and blamed else "" if by_ci else self._here.output,
            self._here.needs_trust,
            base_works=self._here.base_works,
            awaits_ci=ready.awaits_ci,
            runs=runs if not (runs and runs.blamed) else None,
        )

    def _ci_of(self, suite: Suite) -> tuple[CiResult, str]:
        """Returns the suite's CI result, and the file (if any) by which the PR changes how CI runs it."""
        tests, checks = self._tests, self._ci.of_suite(suite, self._map.main)
        result = self._ci.result(checks, self._barring)
        if result is not CiResult.PASSED:
            return result, ""
        pinned = next(iter(tests.pinned_files), "") if self._here.runs else ""
        return result, pinned or self._ci.changed_by(suite, checks, tests.files, tests.merged_source)

    def _failures_of_our_sandbox(self) -> list[str]:
        """Returns blamed tests that CI passed on the head but that fail on the same head here: our machine differs."""
        tests, runs, found = self._tests, self._here.runs, []
        for suite in self._map.all if runs and runs.blamed and self._ci.checks else ():
            assert runs
            result, changed = self._ci_of(suite)
            own = [name for name in runs.blamed if self._map.places.suite_of(name) is suite]
            # Only a job that we can read, and that the PR leaves alone, is known to have run the tests that the base has.
            ran_old_tests = not changed and self._ci.has_known_job(self._ci.of_suite(suite, self._map.main))
            if (
                own
                and result is CiResult.PASSED
                and (ran_old_tests or not any(name in runs.base[0].tests for name in own))
            ):
                alone = tests.suite(tests.change.head)
                found += [name for name in own if name in alone.failed or SETUP in alone.failed]
        return found

    def _facts(self, suite: Suite, blamed: list[str], lost: list[str], not_the_prs: list[str]) -> SuiteFacts:
        here = self._local.of(suite, blamed, lost) if self._local else None
        why = self._here.why_not if suite is self._map.main or not self._tests.runner_if_allowed else ""
        why = why or (
            f"CI runs it with {suite.needs}, and we do not"
            if suite.needs
            else self._here.why_not or "our command does not run it"
        )
        if (own := [name for name in not_the_prs if self._map.places.suite_of(name) is suite]) and not (
            here and here.is_broken
        ):
            here, why = None, f"{some_of(own)} cannot pass on this machine"
        is_needed = bool(self._map.files_seen_by(suite))
        facts = SuiteFacts(suite.name, is_needed, here, why)
        if not self._ci.checks and not readiness.needs_ci(facts):  # saves a request for the required checks
            return facts
        result, changed = self._ci_of(suite)
        return replace(facts, ci=result, changes_ci=changed)

    def _loadable(self, facts: list[SuiteFacts], *, has_lost: bool) -> list[str]:
        local, ours = self._local, {each.name for each in facts if each.here}
        languages = {suite.language for suite in self._map.all if suite.name in ours}
        foreign = [suite for suite in self._map.all if suite.name not in ours and not suite.own_job]
        return [
            file.path
            for file in self._tests.files
            if local
            and can_be_imported(file.path)
            and paths.is_product_code(file.path)
            and any(language and language.owns(file.path) for language in languages)
            and not any(
                suite.language and suite.language.owns(file.path) and file.path.startswith(suite.folder)
                for suite in foreign
            )
            and (has_lost or local.reach(file) is not Reach.PASSING)
        ]

    def _counts(self, blamed: list[str]) -> SuiteEvidence:
        if not ((runs := self._here.runs) and (runner := self._tests.runner)):
            return SuiteEvidence()
        base, after = runs.base[0], runs.fullest
        named = [name for name in after.tests if not name.startswith("(") and name not in after.unloadable]
        new = [name for name in named if name not in base.tests]
        why_skipped = "".join(f": {code(after.messages[name], 160)}" for name in new[:1] if name in after.messages)
        is_all_skipped = new and all(name in after.skipped for name in new)
        return SuiteEvidence(
            command=runner.command,
            sandbox=self._tests.sandbox_description,
            passed=len([name for name in after.passed if name != WHOLE_SUITE]),
            broken=len(blamed),
            already_failing=tuple(runs.tests[Fate.ALREADY_FAILING][:200]),
            flaky=tuple(runs.tests[Fate.FLAKY][:200]),
            skipped=len(after.skipped),
            new_skipped=f"Every test that it adds was skipped here{why_skipped}." if is_all_skipped else "",
            unloadable=after.unloadable[:200],
            missing=after.missing,
            no_environment=runner.note,
            ran=len(named) - len(after.skipped),
            total=len(named),
        )
