"""Several runners as one, for callers that only compare runs. No I/O."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from dataclasses import replace

from ..formats.shell import split_folder
from ..languages.registry import file_named_by, language_run_by
from ..languages.suite_list import Suite
from ..languages.suite_map import nearest_suite
from ..model.recipes import Runner
from ..model.results import SuiteResult
from .reports import join_steps
from .reruns import Examination


def as_one(runners: Sequence[Runner]) -> Runner | None:
    if len(runners) < 2:
        return next(iter(runners), None)
    kinds = {each.kind for each in runners}
    command = " && ".join(f"({each.command})" for each in runners)
    return replace(runners[0], kind=kinds.pop() if len(kinds) == 1 else "custom", command=command, parts=tuple(runners))


def folder_of(runner: Runner) -> str:
    """Returns the common folder of the runner's steps. If that is the root or a tests folder, returns the recipe's."""
    steps = (runner.recipe and runner.recipe.steps) or [runner.command]
    start = posixpath.commonpath([split_folder(step)[0].lstrip("/") for step in steps])
    installed = runner.recipe.folder if runner.recipe else ""
    return installed if start.endswith(("test", "tests")) else start or installed


def files_for(runner: Runner, tests: Sequence[str], suites: Sequence[Suite]) -> list[str]:
    """The files of these tests that belong to the runner's suites."""
    files = dict.fromkeys(
        test.partition("::")[0] for test in tests if language_run_by(runner).owns(file_named_by(test))
    )
    return [path for path in files if (suite := nearest_suite(suites, path)) and suite.name in runner.suites]


def join_runs(command: str, runs: Sequence[SuiteResult]) -> SuiteResult:
    return replace(
        join_steps(command, runs),
        missing=tuple(dict.fromkeys(gap for each in runs for gap in each.missing)),
        not_tested=next((each.not_tested for each in runs if each.not_tested), ""),
        needs_trust=any(each.needs_trust for each in runs),
    )


def join_examinations(found: Sequence[Examination]) -> Examination | None:
    """Keeps the first and the last run of the base, and the first and the fullest of the PR."""
    if len(found) < 2:
        return next(iter(found), None)
    joined = Examination(
        [join_runs("", [each.base[index] for each in found]) for index in (0, -1)],
        [join_runs("", [each.head[0] for each in found]), join_runs("", [each.fullest for each in found])],
    )
    for each in found:
        for fate, names in each.tests.items():
            joined.tests[fate] += names
    return joined
