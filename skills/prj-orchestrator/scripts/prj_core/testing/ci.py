"""What a PR's checks say of each suite. No I/O."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache

from ..formats.source import Source
from ..formats.workflows import Job
from ..git.diffs import FileDiff
from ..languages import paths
from ..languages.ci_tests import TestJob, test_jobs_of
from ..languages.pinned_files import pinned_files
from ..languages.places import is_under
from ..languages.runner_settings import with_base_settings
from ..languages.suite_list import Suite
from ..languages.workflows import all_jobs
from ..model.pulls import Check, CheckState, PullRequest, RequiredChecks
from ..policy.readiness import CiResult
from .weakened_suite import find_weakenings

_TESTS = re.compile(r"\b(?:(?:py|unit)?tests?|testing|specs?|unit|e2e|integration|tox|nox|jest|vitest|mocha)\b", re.I)
_A_CI_SERVICE = re.compile(r"\b(?:ci|travis|circleci|buildkite|jenkins|appveyor|drone|azure)\b", re.I)
_NOT_TESTS = re.compile(
    r"\b(cla|dco|label\w*|triage|greet\w*|welcome|semantic|title|netlify|vercel|readthedocs|coderabbit\w*|wip"
    r"|\w*lint\w*|format\w*|pre-commit|ruff|mypy|codeql|docs?|spell\w*|changelog|license|snyk|gitguardian)\b",
    re.I,
)


def may_run_tests(check_name: str) -> bool:
    """False for a check whose name shows that it runs no tests, such as a labeller or a linter."""
    return bool(re.search(r"\b(py)?tests?\b", check_name, re.I)) or not _NOT_TESTS.search(check_name)


class Ci:
    """The PR's checks that run tests.

    A check counts if its job on the base runs tests, or else if its name suggests tests, or if it is required.
    """

    def __init__(self, pull: PullRequest, required: Callable[[], RequiredChecks], base: Source) -> None:
        self._pull, self._required, self._base = pull, cache(required), base
        self._jobs = all_jobs(base) if pull.checks else []
        self._test_jobs = test_jobs_of(base) if pull.checks else []
        # pull_request_target runs the base's code, even while a newcomer's own workflows await approval.
        ran = (
            each for each in pull.checks if each.state is not CheckState.SKIPPED and each.event != "pull_request_target"
        )
        self.checks = [check for check in ran if self._jobs_of(check) or self._sounds_like_tests(check)]

    def red_checks(self) -> list[Check]:
        """Returns the failed test checks, except those whose job is allowed to fail."""
        red = (check for check in self.checks if check.state is CheckState.FAILED and not check.was_cancelled)
        return [check for check in red if not any(job.may_fail and job.reports_as(check.name) for job in self._jobs)]

    def of_suite(self, suite: Suite, main: Suite) -> list[Check]:
        """Returns the checks that run this suite.

        A check with unknown commands counts for the main suite or workspace, or for a suite whose folder it names.
        """

        def runs_it(check: Check) -> bool:
            jobs = self._jobs_of(check)
            if suite.own_job or any(call.language for job in jobs for call in job.calls):
                return any(job in suite.jobs for job in jobs)
            folders = {call.folder for job in jobs for call in job.calls if call.folder}
            is_named = suite.folder in folders or suite.folder.rpartition("/")[2] in re.findall(r"[\w-]+", check.name)
            return is_named or ((suite.name == main.name or suite.is_in_workspace) and not folders)

        return list(filter(runs_it, self.checks))

    def result(self, checks: Sequence[Check], barring: Collection[Check]) -> CiResult:
        pull, required = self._pull, self._required()
        needed = [check for check in pull.checks if check in checks or check.name in required.names or not checks]
        has_started = {check.name for check in pull.checks}.issuperset(required.names)
        if any(check in barring for check in checks):
            return CiResult.FAILED
        if not has_started or any(check.state is CheckState.PENDING for check in needed):
            return CiResult.RUNNING
        is_green = checks and all(check.state is CheckState.PASSED for check in checks)
        return CiResult.PASSED if is_green else CiResult.NONE

    def changed_by(self, suite: Suite, checks: Sequence[Check], files: Sequence[FileDiff], merged: Source) -> str:
        """Returns a file with which the PR changes how these checks run the suite, or ""."""
        jobs = [job for check in checks for job in self._jobs_of(check)]
        after = [_how_it_tests(job) for job in test_jobs_of(merged)] if jobs else []
        if changed := next((job for job in jobs if _how_it_tests(job) not in after), None):
            return next((file.path for file in files if file.path == changed.job.file), "the commands that it calls")
        steps = (step for job in jobs for step in job.job.steps if step.run)
        if script := next(
            (path for each in steps for path in pinned_files(each.run, self._base, merged, each.folder)), ""
        ):
            return script
        called = {path for job in jobs for call in job.calls for path in call.paths if not paths.is_test(path)}
        skips = {
            each.file for each in find_weakenings(files) if each.kind == "skipped-test" and not each.replaces_a_skip
        }
        for path in (path for file in files for path in (file.path, file.old_path)):
            is_settings = paths.is_test_config(path) or path in skips or with_base_settings(path, self._base, merged)
            is_near = is_under(path, suite.folder) or "/" not in path
            is_unread_job = paths.is_ci_config(path) and not all(map(self._jobs_of, checks))
            if (is_settings and is_near) or is_unread_job or path in called:
                return path
        return ""

    def is_of(self, check: Check, labels: Collection[str]) -> bool:
        return any(each.job.label in labels for each in self._jobs_of(check))

    def has_known_job(self, checks: Sequence[Check]) -> bool:
        return any(map(self._jobs_of, checks))

    def _jobs_of(self, check: Check) -> list[TestJob]:
        return [each for each in self._test_jobs if each.job.reports_as(check.name)]

    def _sounds_like_tests(self, check: Check) -> bool:
        name, is_a_job = check.name.replace("_", " "), any(job.reports_as(check.name) for job in self._jobs)
        is_vouched_for = not is_a_job and (_A_CI_SERVICE.search(name) or check.name in self._required().names)
        return may_run_tests(name) and bool(_TESTS.search(name) or is_vouched_for)


def _how_it_tests(test_job: TestJob) -> tuple[Job, object, object]:
    """The parts of a job that decide how it tests. The versions of actions are ignored."""
    job = test_job.job
    return job, [replace(step, version="") for step in job.steps if step.run], test_job.calls
