"""Test evidence for a PR: its suites here, on the PR merged into its base, and in CI. `policy/readiness.py` judges it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from ..errors import NotAllowed
from ..languages import paths
from ..languages.behaviour import Reach
from ..languages.registry import can_be_imported
from ..languages.suite_list import Suite, find_suites
from ..languages.suite_map import nearest_suite
from ..model.artifacts import Finding, Severity, finding
from ..model.results import SETUP, WHOLE_SUITE
from ..model.reviews import EvidenceSource, RanAt, SuiteEvidence, SuiteStatus, SuiteVerdict
from ..policy import readiness
from ..policy.blame import Fate
from ..policy.readiness import CiResult, SuiteFacts
from ..testing.ci import Ci
from ..testing.pull_tests import PullTests
from ..testing.reruns import Examination
from ..testing.several import folder_of, join_examinations
from ..testing.suite_facts import LocalRuns, files_seen_by
from ..testing.tallies import Attribution
from ..text import code, cut, some_of
from . import suite_findings
from .base_tests import BaseTests, differ_only_as_rewritten, run_base_tests
from .case import Case
from .loading import check_loading
from .local_tests import Local, Ran, RepositoryProblem, run_here

_IS_NEW = "this PR adds that suite, and only the base may say how one is run"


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
    runs: tuple[Ran, ...] = ()  # of each runner that ran here, if none of them broke
    working: tuple[str, ...] = ()  # the suites whose base passes some test here

    def lacking(self, unchecked: Collection[str]) -> Tested:
        """Turns a pass into `unknown` if something found after the tests lacks evidence."""
        if not unchecked or self.evidence.status is not SuiteStatus.PASS:
            return self
        why = "; ".join(each.rstrip(".") for each in unchecked)
        return replace(self, evidence=replace(self.evidence, status=SuiteStatus.UNKNOWN, why_not_here=why))


@dataclass(frozen=True)
class _Part:
    """What one runner showed."""

    tests: PullTests
    here: Local
    local: LocalRuns | None = None
    blamed: Sequence[str] = ()
    not_the_prs: Sequence[str] = ()  # tests that fail only because of our machine
    base_tests: BaseTests = field(default_factory=lambda: BaseTests([], []))

    @property
    def lost(self) -> list[str]:
        return [*self.base_tests.lost, *(self.here.runs.unsettled if self.here.runs else ())]

    def is_for(self, suite: Suite) -> bool:
        return not self.tests.runner_if_allowed or self.tests.is_for(suite)


def run_tests(case: Case) -> Tested:
    """Raises TestsDeferred when the trouble is the machine's or a registry's."""
    tests = case.tests
    if not tests.change.is_testable:
        return Tested(SuiteEvidence(why_not_here="it cannot be merged into its base"))
    try:
        tests.require_permission()
        ran = [(each, run_here(each, case.pull.base_ref)) for each in tests.by_runner]
    except NotAllowed as refusal:
        ran = [
            (tests, Local(why_not=refusal.why, problem=RepositoryProblem(refusal.problem) if refusal.problem else None))
        ]
    return _Judgement(case, ran).conclude()


class _Judgement:
    """Gathers each suite's facts, running the further experiments that they need."""

    def __init__(self, case: Case, ran: Sequence[tuple[PullTests, Local]]) -> None:
        tests, pull = case.tests, case.pull
        self._tests, self._map = tests, tests.suite_map
        self._ci = Ci(pull, case.required_checks or (lambda: pull.required_checks), tests.base_source)
        red = self._ci.red_checks()
        excused = case.red_on_base() if red else ()
        self._barring = [check for check in red if check.name not in excused]
        self._ran = [each for each, here in ran if here.runs]
        self._parts = [self._examine(*each) for each in ran]
        self._blamed = [name for part in self._parts for name in part.blamed]

    def conclude(self) -> Tested:
        parts, blamed = self._parts, self._blamed
        facts = [self._with_ci(suite, self._facts_here(suite)) for suite in self._map.all]
        facts += [self._with_ci(suite, SuiteFacts(suite.name, True, None, _IS_NEW)) for suite in self._new_suites()]
        loaded = [] if blamed else list(self._loading(facts))
        unchecked = [clause for _, clauses in loaded for clause in clauses]
        ready = readiness.judge(facts, has_red_job=bool(self._barring), unchecked=unchecked)
        ran = [(part, part.here.runs) for part in parts if part.here.runs]
        findings = [
            *(each for part, runs in ran for each in suite_findings.failures(part.tests.change, runs, part.blamed)),
            *(
                finding("ci-failure", Severity.BLOCKER, None, None, f"The check {each.name} fails.")
                for each in self._barring
            ),
            *(each for found, _ in loaded for each in found),
            *(each for part in parts for each in part.base_tests.findings),
            *(
                each
                for part, runs in ran
                for each in suite_findings.notes(part.tests, runs, part.not_the_prs, is_blamed=bool(blamed))
            ),
        ]
        runs = join_examinations([each for _, each in ran])
        by_ci = [each for each in ready.suites if each.source is RanAt.CI and each.status is not SuiteStatus.UNKNOWN]
        source = EvidenceSource.LOCAL if runs else EvidenceSource.CI if self._barring else EvidenceSource.NONE
        evidence = replace(
            self._counts(runs, ready.suites) if runs else SuiteEvidence(),
            status=ready.status,
            source=EvidenceSource.CI if by_ci and not blamed else source,
            why_not_here=ready.missing or "; ".join(dict.fromkeys(each.why for each in by_ci if each.why)),
            remedy=ready.remedy,
            checks=tuple(check.name for check in self._ci.checks) if by_ci or self._barring else (),
        )
        failing = [cut(each.head[-1].output, 5000) for part, each in ran if part.blamed]
        return Tested(
            evidence,
            tuple(dict.fromkeys(findings)),
            ready.suites,
            next((part.here.problem for part in parts if part.here.problem), None),
            next(filter(None, [*failing, *(part.here.output for part in parts if not by_ci)]), ""),
            any(part.here.needs_trust for part in parts),
            base_works=any(part.here.base_works for part in parts),
            awaits_ci=ready.awaits_ci,
            runs=() if runs and runs.blamed else tuple(Ran(part.tests, each) for part, each in ran),
            working=tuple(
                name
                for part in parts
                if part.here.base_works and part.tests.runner
                for name in part.tests.runner.suites
            ),
        )

    def _examine(self, tests: PullTests, here: Local) -> _Part:
        if not (runs := here.runs):
            return _Part(tests, here)
        local = LocalRuns(tests, runs)
        for fate in (Fate.BROKEN, Fate.FAILS_DIFFERENTLY):
            runs.tests[fate] = [
                name for name in runs.tests[fate] if not self._is_run_by_mistake(tests, local.places.suite_of(name))
            ]
        for name in differ_only_as_rewritten(tests, runs):
            runs.tests[Fate.FAILS_DIFFERENTLY].remove(name)
            runs.tests[Fate.UNSETTLED].append(name)
        not_the_prs = self._failures_of_our_sandbox(tests, runs, local)
        blamed = [name for name in runs.blamed if name not in not_the_prs]
        part = _Part(tests, here, local, blamed, not_the_prs)
        # A runner with no tests left fails as a whole. Running the base's tests then shows what removing them hid.
        names_no_test = set(blamed) <= {WHOLE_SUITE} and not (blamed and runs.fullest.passed)
        return replace(part, base_tests=run_base_tests(tests, runs, local.places)) if names_no_test else part

    def _is_run_by_mistake(self, tests: PullTests, suite: Suite) -> bool:
        """Whether a command that we guessed collected this suite, although another runner has its environment."""
        recipe, own = tests.runner and tests.runner.recipe, self._tests.view_of(suite.folder, suite.language)
        is_its_own = own.runner and own.is_for(suite) and folder_of(own.runner) and not tests.is_for(suite)
        return bool(is_its_own and recipe and not recipe.follows_ci)

    def _new_suites(self) -> list[Suite]:
        """Returns the suites that the PR adds in a subfolder, unless one of the base's commands runs them."""
        tests, known = self._tests, {suite.name for suite in self._map.all}
        if not any(file.status in ("added", "renamed") and "/" in file.path for file in tests.files):
            return []
        listed = find_suites(tests.merged_source)
        new = [
            each for each in listed if each.folder and each.has_manifest and not (each.own_job or each.name in known)
        ]
        if not (new := [each for each in new if not paths.is_example(f"{each.folder}/")]):
            return []
        attribution = Attribution(listed, self._map.main, tests.suites.defined_tests(tests.change.merge.tree))
        ran = {name for part in self._parts if part.here.runs for name in attribution.split(part.here.runs.fullest)}
        return [each for each in new if each.name not in ran]

    def _ci_of(self, suite: Suite, jobs_without_tests: Collection[str] = ()) -> tuple[CiResult, str]:
        """Returns the suite's CI result, and the file (if any) by which the PR changes how CI runs it."""
        tests, checks = self._tests, self._ci.of_suite(suite, self._map.main)
        checks = [check for check in checks if check in self._barring or not self._ci.is_of(check, jobs_without_tests)]
        result = self._ci.result(checks, self._barring)
        if result is not CiResult.PASSED:
            return result, ""
        ran = [each for each in self._ran if each.is_for(suite)] or self._ran
        pinned = next((path for each in ran for path in each.pinned_files), "")
        return result, pinned or self._ci.changed_by(suite, checks, tests.files, tests.merged_source)

    def _failures_of_our_sandbox(self, tests: PullTests, runs: Examination, local: LocalRuns) -> list[str]:
        """Returns blamed tests that CI passed on the head but that fail on the same head here: our machine differs."""
        found = []
        for suite in self._map.all if runs.blamed and self._ci.checks else ():
            result, changed = self._ci_of(suite)
            own = [name for name in runs.blamed if local.places.suite_of(name) is suite]
            # We know that CI ran the base's tests only if we can read its job, and the PR does not change that job.
            ran_old_tests = not changed and self._ci.has_known_job(self._ci.of_suite(suite, self._map.main))
            if (
                own
                and result is CiResult.PASSED
                and (ran_old_tests or not any(name in runs.base[0].tests for name in own))
            ):
                alone = tests.suite(tests.change.head)
                found += [name for name in own if name in alone.failed or SETUP in alone.failed]
        return found

    def _with_ci(self, suite: Suite, facts: SuiteFacts) -> SuiteFacts:
        if not self._ci.checks and not readiness.needs_ci(facts):  # saves a request for the required checks
            return facts
        # A job whose own steps were seen to run none of the suite's tests cannot vouch for it either.
        missing = (part.local for part in self._parts if part.local and not facts.here and part.local.misses(suite))
        jobs_without_tests = [
            recipe.origin[0] for each in missing if (recipe := each.runner.recipe) and recipe.follows_ci
        ]
        result, changed = self._ci_of(suite, jobs_without_tests)
        return replace(facts, ci=result, changes_ci=changed)

    def _facts_here(self, suite: Suite) -> SuiteFacts:
        """Returns the suite's local results. Prefers a runner that proved a failure in it, then its own, then any."""
        own = [part for part in self._parts if part.is_for(suite)]
        why = "".join(part.here.why_not for part in own)
        why = why or (f"CI runs it with {suite.needs}, and we do not" if suite.needs else "our command does not run it")
        recipe = next((runner.recipe for part in own if (runner := part.tests.runner_if_allowed)), None)
        facts = SuiteFacts(suite.name, bool(files_seen_by(suite, self._tests)), None, why, recipe=recipe)

        def among(part: _Part, names: Sequence[str]) -> list[str]:
            return [name for name in names if part.local and part.local.places.suite_of(name) is suite]

        for part in [each for each in self._parts if among(each, each.blamed)] or own or self._parts:
            if part.local and (here := part.local.of(suite, part.blamed, part.lost, is_blamed=bool(self._blamed))):
                if (names := among(part, part.not_the_prs)) and not here.is_broken:
                    return replace(facts, why_not_here=f"{some_of(names)} cannot pass on this machine")
                return replace(facts, here=here, recipe=part.local.runner.recipe)
        return facts

    def _loading(self, facts: list[SuiteFacts]) -> Iterator[tuple[list[Finding], list[str]]]:
        """Checks that each changed file loads, once, in the environment that it belongs to."""
        ours = {each.name for each in facts if each.here}
        languages = {suite.language for suite in self._map.all if suite.name in ours}
        foreign = [suite for suite in self._map.all if suite.name not in ours and not suite.own_job]
        for part in self._parts:
            own = [file for file in self._tests.files if self._tests.view_of(file.path) is part.tests]
            loadable = [
                file.path
                for file in own
                if part.local
                and can_be_imported(file.path)
                and paths.is_product_code(file.path)
                and any(language and language.owns(file.path) for language in languages)
                and nearest_suite(self._map.listed, file.path) not in foreign
                and (part.lost or part.local.reach(file) is not Reach.PASSING)
            ]
            yield check_loading(part.tests, own, loadable)

    def _counts(self, runs: Examination, suites: Sequence[SuiteVerdict]) -> SuiteEvidence:
        base, after = runs.base[0], runs.fullest
        runners = [part.tests.runner for part in self._parts if part.here.runs and part.tests.runner]
        named = [name for name in after.tests if not name.startswith("(") and name not in after.unloadable]
        new = [name for name in named if name not in base.tests]
        why_skipped = "".join(f": {code(after.messages[name], 160)}" for name in new[:1] if name in after.messages)
        is_all_skipped = new and all(name in after.skipped for name in new)
        return SuiteEvidence(
            command="; ".join(each.command for each in runners),
            sandbox=self._tests.sandbox_description,
            # Two runners may run one test, and only its own suite counts it.
            passed=sum(each.passed for each in suites) if len(runners) > 1 else len(set(after.passed) - {WHOLE_SUITE}),
            broken=len(self._blamed) + len(runs.tests[Fate.NOT_RERUN]) if self._blamed else 0,
            already_failing=tuple(runs.tests[Fate.ALREADY_FAILING][:200]),
            flaky=tuple(runs.tests[Fate.FLAKY][:200]),
            skipped=len(after.skipped),
            new_skipped=f"Every test that it adds was skipped here{why_skipped}." if is_all_skipped else "",
            unloadable=after.unloadable[:200],
            missing=after.missing,
            no_environment="".join(each.note for each in runners),
            ran=len(named) - len(after.skipped),
            total=len(named),
        )
