"""What the runs here showed of each suite, in the terms that the readiness rule asks for."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from ..git.diffs import FileDiff
from ..languages import paths
from ..languages.behaviour import Reach
from ..languages.ci_steps import Occasion, starts
from ..languages.suite_list import Suite, can_see, is_in_the_command, main_suite
from ..model.recipes import Runner
from ..model.results import PASSED, WHOLE_SUITE
from ..policy.readiness import LocalRun
from .broken_base import notice_broken_source, runs_unnamed_suite
from .coverage import reach_of
from .pull_tests import PullTests
from .reruns import Examination
from .tallies import Attribution


class SuiteMap:
    """The base's suites, and which of a PR's files each can see."""

    def __init__(self, tests: PullTests, occasion: Occasion) -> None:
        self._tests, self._occasion = tests, occasion
        self._listed = tests.suites.suites_of(tests.change.base)
        self.main = main_suite(self._listed, tests.runner_if_allowed)

    @cached_property
    def all(self) -> list[Suite]:
        return list({suite.name: suite for suite in (self.main, *self._listed)}.values())

    @cached_property
    def places(self) -> Attribution:
        return Attribution(self._listed, self.main, self._tests.suites.defined_tests(self._tests.change.base))

    def files_seen_by(self, suite: Suite) -> list[FileDiff]:
        """Returns the changed files that this suite must vouch for. Documents need none, but can break tests."""
        files = [file for file in self._tests.files if not all(map(paths.is_documentation, (file.path, file.old_path)))]
        is_unlisted = suite is self.main and suite not in self._listed
        if is_unlisted and self._listed:  # the main suite may have no tests; any listed suite covers CI files
            files = [file for file in files if not paths.is_ci_config(file.path)]
        return [
            file
            for file in files
            if (not is_unlisted and self._sees(suite, file))
            or (suite is self.main and not any(self._sees(each, file) for each in self._listed if not each.own_job))
        ]

    def _sees(self, suite: Suite, file: FileDiff) -> bool:
        if paths.is_ci_config(file.path):
            return False
        if suite.own_job and not starts(suite.own_job, self._occasion._replace(paths=[file.path])):
            return False
        is_optional = suite.own_job is not None and suite.own_job.may_fail
        return not is_optional and any(can_see(suite, path, self._listed) for path in {file.path, file.old_path})


class LocalRuns:
    """A PR's runs, suite by suite. The base is broken on purpose only for a PR that could still be ready."""

    def __init__(self, tests: PullTests, suites: SuiteMap, runs: Examination) -> None:
        self._tests, self._suites, self._runs = tests, suites, runs
        self._on_base = suites.places.split(runs.base[-1])
        self._on_head = suites.places.split(runs.fullest)

    def of(self, suite: Suite, blamed: Sequence[str], lost: Sequence[str]) -> LocalRun | None:
        """None for a suite that our command does not run."""
        tests, places, base = self._tests, self._suites.places, self._runs.base[-1]
        files = self._suites.files_seen_by(suite)
        on_head = self._on_head.get(suite.name, {})
        passed = sum(status == PASSED and name != WHOLE_SUITE for name, status in on_head.items())
        is_broken = any(places.suite_of(name) is suite for name in blamed)
        if suite.name not in self._on_base and not (passed or is_broken):
            is_run = files and not blamed and self._runs_unnamed(suite)
            return LocalRun(0, 1, 1, was_seen_to_fail=True) if is_run else None
        own = self._on_base.get(suite.name)
        tally = places.tally(suite, own, base) if own else places.tally(suite, on_head, self._runs.fullest)
        reach = {file.path: self.reach(file) for file in files}
        assert tests.runner
        return LocalRun(
            passed,
            *tally,
            is_broken=is_broken,
            may_stop_early=bool(base.exit_code) and _may_be_a_chain(tests.runner),
            was_seen_to_fail=bool(files and not blamed and tally.passed) and (not own or suite.name in self._noticing),
            lost=[name for name in lost if places.suite_of(name) is suite],
            unreached=[path for path, each in reach.items() if each is not Reach.PASSING],
            only_failing_reach=[path for path, each in reach.items() if each is Reach.ONLY_FAILING],
        )

    def reach(self, file: FileDiff) -> Reach:
        """Whether passing tests ran what the PR changes in this file."""
        if edit := next((edit for edit in self._tests.edits.code if edit.path == file.path), None):
            return reach_of(edit, self._runs.head)
        if paths.is_test_file(file.path) and file.status != "deleted" and self._files_with_a_pass:
            return Reach.PASSING if file.path in self._files_with_a_pass else Reach.UNKNOWN
        breaks_nothing = paths.is_test_file(file.path) or (file.status == "added" and paths.is_test_material(file.path))
        return Reach.PASSING if breaks_nothing or paths.is_ci_config(file.path) else Reach.UNKNOWN

    @cached_property
    def _files_with_a_pass(self) -> set[str]:
        return {self._suites.places.file_of(name) for run in self._runs.head for name in run.passed} - {""}

    @cached_property
    def _noticing(self) -> list[str]:
        ours = [suite for suite in self._suites.all if suite.name in self._on_base]
        return notice_broken_source(self._tests, ours, self._on_base)

    def _runs_unnamed(self, suite: Suite) -> bool:
        if suite.needs or not suite.tests:
            return is_in_the_command(suite, self._runs.base[0].command)
        is_part_of_ours = suite.own_job is not None and not self._files_with_a_pass.isdisjoint(suite.tests)
        return is_part_of_ours or runs_unnamed_suite(self._tests, suite)


def _may_be_a_chain(runner: Runner) -> bool:
    """Whether a failure could skip later commands. A recipe's steps are run one by one, so they cannot."""
    has_steps = bool(runner.recipe and runner.recipe.steps)
    return runner.kind in ("make", "custom") or ("&&" in runner.command and not has_steps)
