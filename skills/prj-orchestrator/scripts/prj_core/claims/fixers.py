"""The project's own fixers and formatters, run on what its checks report."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial

from ..languages.checks import ProjectCheck
from ..model.pulls import PullRequest
from ..review.check_runs import NotRun, run_fixer
from ..review.project_checks import Judged, judge_fix
from ..testing.pull_tests import PullTests
from .edits import UnusableEdit

Judge = Callable[[str], list[Judged]]


def tidied(tests: PullTests, pull: PullRequest, before: str, after: str) -> str:
    """Returns `after` with the enforced checks' fixers applied. Raises UnusableEdit if it still fails a check."""
    judge = cache(partial(judge_fix, tests, pull, before))
    tree, _ = by_fixers(tests, judge, after, [each.check for each in judge(after) if not each.run.why_not])
    if rejecting := [each for each in judge(tree) if each.errors]:
        raise UnusableEdit(f"with it, {rejecting[0].first_problem}")
    return tree


def by_fixers(
    tests: PullTests, judge: Judge, revision: str, checks: Sequence[ProjectCheck]
) -> tuple[str, list[ProjectCheck]]:
    """Returns the fixed tree, and the checks that changed it. Formatters go last, to format what linters rewrite."""
    fixers, mirror = [], tests.change.mirror
    for check in sorted(checks, key=lambda each: bool(each.checker.only_checks)):
        if check.checker.fixing is None:
            continue
        judged = [each for each in judge(revision) if each.check == check]
        named = sorted({one.file for each in judged for one in each.errors})
        before = {path: content for path in named if (content := mirror.read_file(revision, path)) is not None}
        if not before:
            continue
        arguments = check.on(before, tests.merged_source) if check.checker.takes_files else check.arguments
        with suppress(NotRun):
            after = run_fixer(tests, check, revision, arguments, list(before), judged[0].planned.on_base.needs)
            if after != before:
                revision = mirror.with_files(revision, after)
                fixers.append(check)
    return revision, fixers
