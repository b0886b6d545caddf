"""Running one of a PR's runners here, on the PR and on its base, or finding out why that cannot be done."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import NamedTuple

from ..errors import TestsDeferred
from ..languages import paths
from ..model.results import SETUP, WHOLE_SUITE, SuiteResult
from ..sandbox.caps import why_stopped
from ..testing.pull_tests import PullTests
from ..testing.reruns import Examination, examine, has_broken
from ..testing.several import folder_of
from ..text import code, cut, one_line


class RepositoryProblem(NamedTuple):
    """Why no PR can be tested until the operator acts."""

    cause: str
    advice: str = ""  # shown only in the alert, since a deferred retest is retried automatically
    suite: str = ""  # set where the PR's runner is for one suite of several

    @property
    def message(self) -> str:
        return f"{self.cause} {self.advice}".strip()


class Ran(NamedTuple):
    tests: PullTests  # the view of one runner
    runs: Examination


@dataclass(frozen=True)
class Local:
    """The result of running one test command on this machine."""

    runs: Examination | None = None
    why_not: str = ""
    problem: RepositoryProblem | None = None
    output: str = ""
    needs_trust: bool = False
    base_works: bool = False


def run_here(tests: PullTests, base_ref: str) -> Local:
    if (runner := tests.runner) is None:
        return Local(why_not=f"no test runner was found on {base_ref}")
    if (folder := folder_of(runner)) and not tests.merged_source.holds(folder):
        return Local(why_not=f"it removes {folder}, where the base's tests are started")
    before, suite = tests.base(0), "".join(runner.suites[:1]) if len(tests.suite_map.all) > 1 else ""
    if before.stopped:  # every PR would take as long, and show as little
        limit = why_stopped(before.stopped, tests.suites.config)
        problem = RepositoryProblem(
            f"`{runner.command}` does not finish on {base_ref} here: {limit}. Raise that limit.", suite=suite
        )
        return Local(why_not=f"the tests do not finish here on {base_ref} either", problem=problem)
    if not before.passed and not tests.head(0).passed:
        cause = _why_no_test_passes(before)
        problem = RepositoryProblem(
            f"No test passes on {base_ref} here with `{runner.command}` ({cause}).",
            "Run `prj doctor`, mend it, then `prj run --retry-now`.",
            suite,
        )
        what = "the project cannot be installed" if SETUP in before.tests else "no test passes"
        why = f"{what} here on {base_ref} either" + "".join(f", without {gap}" for gap in before.missing)
        return Local(why_not=why, problem=problem, output=before.output)
    if not before.passed:  # the PR fixes the base, or the trouble has gone since that run
        tests.suites.cache.forget_runs_without_a_pass()
        before = tests.base(0)
    runs = examine(tests, edits_tests=any(paths.is_test_material(file.path) for file in tests.files))
    after = runs.head[-1]
    if after.not_tested:
        return Local(why_not=after.not_tested, needs_trust=after.needs_trust)
    if has_broken(now := tests.base(1) if after.stopped else runs.base[-1], before):
        tests.suites.cache.forget_runs_without_a_pass()
        raise TestsDeferred(f"The tests no longer run on {base_ref} here ({_why_no_test_passes(now)})")
    if after.stopped:  # a test that our own limit cut short has not failed
        during = "".join(f" during {code(name, 160)}" for name in after.unfinished[:1])
        limit = why_stopped(after.stopped, tests.suites.config)
        why = f"with this PR the run was stopped{during}, because {limit}, while the base's takes {now.seconds:.0f} s"
        return Local(why_not=why, output=cut(after.output, 5000), base_works=True)
    if _reorganises_tests(tests, runs):
        return Local(why_not="it changes the tests along with the way they are run, and the base's way no longer works")
    return Local(runs, base_works=bool(before.passed))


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
