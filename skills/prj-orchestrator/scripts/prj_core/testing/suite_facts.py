"""What the runs here showed of each suite, in the terms that the readiness rule asks for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from ..git.diffs import FileDiff
from ..languages import paths
from ..languages.behaviour import Reach
from ..languages.suite_list import Suite, is_run_by
from ..model.recipes import Runner
from ..model.results import PASSED, STEP, WHOLE_SUITE, SuiteResult
from ..policy.readiness import WHOLE, LocalRun
from .broken_base import defining_tests, notice_broken_source, runs_unnamed_suite
from .coverage import reach_of
from .pull_tests import PullTests
from .reruns import Examination


def files_seen_by(suite: Suite, tests: PullTests) -> list[FileDiff]:
    """Returns the changed files that this suite must vouch for."""
    return [file for file in tests.all_files if tests.must_vouch(suite, file)]


class LocalRuns:
    """One runner's runs of a PR, suite by suite. The base is broken on purpose only for a PR that could still be ready."""

    def __init__(self, tests: PullTests, runs: Examination) -> None:
        assert tests.runner
        self._tests, self.runner, self._runs = tests, tests.runner, runs
        self.places = tests.suites.attribution(tests.change.base, tests.suite_map, tests.runner)
        self._on_base = self.places.split(runs.base[-1])
        self._on_head = self.places.split(runs.fullest)

    def of(self, suite: Suite, blamed: Sequence[str], lost: Sequence[str], *, is_blamed: bool) -> LocalRun | None:
        """The suite's results, or None if this runner does not run it. `is_blamed` if any runner proved a failure."""
        places, base, files = self.places, self._runs.base[-1], files_seen_by(suite, self._tests)
        on_head = self._on_head.get(suite.name, {})
        passed = sum(status == PASSED and name != WHOLE_SUITE for name, status in on_head.items())
        is_broken = any(places.suite_of(name) is suite for name in blamed)
        if suite.name not in self._on_base and not (passed or is_broken):
            if suite.own_job and is_run_by(suite, self.runner):  # its tests are counted under their manifest's suite
                unreached = [file.path for file in files if self.reach(file) is not Reach.PASSING]
                counts = places.tally(suite, base.tests, base)
                has_failed = is_blamed or bool(files and self._noticing)
                return LocalRun(0, *counts, is_broken=bool(blamed), was_seen_to_fail=has_failed, unreached=unreached)
            is_run = files and not is_blamed and self._runs_unnamed(suite)
            return LocalRun(0, 1, 1, was_seen_to_fail=True) if is_run else None
        if files and not is_blamed and self.misses(suite):
            return None
        own = self._on_base.get(suite.name)
        tally = places.tally(suite, own, base) if own else places.tally(suite, on_head, self._runs.fullest)
        is_needed = not is_blamed and tally.passed < WHOLE * tally.total  # not needed if nearly all tests pass
        reach = {file.path: self.reach(file, may_rerun=is_needed) for file in files}
        return LocalRun(
            passed,
            *tally,
            is_broken=is_broken,
            may_stop_early=bool(base.exit_code) and _may_be_a_chain(self.runner),
            # If the PR is blamed anyway, skip breaking the base on purpose, and raise no doubt about this suite.
            was_seen_to_fail=is_blamed or bool(files and tally.passed and (not own or suite.name in self._noticing)),
            lost=[name for name in lost if places.suite_of(name) is suite],
            unreached=[path for path, each in reach.items() if each is not Reach.PASSING],
            only_failing_reach=[path for path, each in reach.items() if each is Reach.ONLY_FAILING],
        )

    def misses(self, suite: Suite) -> bool:
        """Whether the command reports no test names and loads none of the suite's tests, as a set-up script would."""
        is_unnamed = list(self._on_base.get(suite.name, ())) == [WHOLE_SUITE] and self._runs.base[-1].passed
        return bool(is_unnamed and defining_tests(self._tests, suite)) and not runs_unnamed_suite(self._tests, suite)

    def reach(self, file: FileDiff, *, may_rerun: bool = False) -> Reach:
        """Whether passing tests ran what the PR changes in this file."""
        if edit := next((edit for edit in self._tests.edits.code if edit.path == file.path), None):
            found, first = reach_of(edit, self._runs.head), self._runs.head[0]
            is_in_doubt = found is Reach.UNKNOWN and reach_of(edit, [replace(first, tests={})]) is Reach.PASSING
            return reach_of(edit, self._without_failures) if may_rerun and is_in_doubt else found
        if paths.is_test(file.path) and file.path in self._files_with_a_pass:
            return Reach.PASSING
        if paths.is_test_file(file.path) and file.status != "deleted" and self._files_with_a_pass:
            return Reach.UNKNOWN
        breaks_nothing = paths.is_test_file(file.path) or (file.status == "added" and paths.is_test_material(file.path))
        return Reach.PASSING if breaks_nothing or paths.is_ci_config(file.path) else Reach.UNKNOWN

    @cached_property
    def _without_failures(self) -> Sequence[SuiteResult]:
        """Traces the suite with the failing files emptied, since most tracers cannot say which test ran a line."""
        failing = [name for name in self._runs.head[0].failed if not name.startswith(STEP)]
        if not (files := self.places.files_with(failing)) or not all(map(paths.is_test, files)):
            return self._runs.head
        run = self._tests.traced_without(files)
        # Some runners fail a file that holds no test.
        tests = {name: status for name, status in run.tests.items() if self.places.file_of(name) not in files}
        return self._runs.head if run.stopped or PASSED not in tests.values() else [replace(run, tests=tests)]

    @cached_property
    def _files_with_a_pass(self) -> set[str]:
        return {self.places.file_of(name) for run in self._runs.head for name in run.passed} - {""}

    @cached_property
    def _noticing(self) -> list[str]:
        ours = [suite for suite in self._tests.suite_map.all if suite.name in self._on_base]
        return notice_broken_source(self._tests, ours, self._on_base)

    def _runs_unnamed(self, suite: Suite) -> bool:
        if suite.needs or not suite.tests:
            return False
        is_part_of_ours = suite.own_job is not None and not self._files_with_a_pass.isdisjoint(suite.tests)
        return is_part_of_ours or runs_unnamed_suite(self._tests, suite)


def _may_be_a_chain(runner: Runner) -> bool:
    """Whether a failure could skip later commands. A recipe's steps are run one by one, so they cannot."""
    has_steps = bool(runner.recipe and runner.recipe.steps)
    return runner.kind in ("make", "custom") or ("&&" in runner.command and not has_steps)
