"""Several runners as one, for callers that only compare runs. No I/O."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from ..formats.shell import split_folder
from ..languages.places import is_under
from ..languages.registry import language_of_source, language_run_by
from ..model.recipes import Runner
from ..model.results import SuiteResult
from .reports import join_steps
from .reruns import Examination


def as_one(runners: Sequence[Runner]) -> Runner | None:
    if len(runners) < 2:
        return next(iter(runners), None)
    kinds = {each.kind for each in runners}
    command = "; ".join(f"({each.command})" for each in runners)
    return replace(runners[0], kind=kinds.pop() if len(kinds) == 1 else "custom", command=command, parts=tuple(runners))


def runner_at(runners: Sequence[Runner], path: str) -> Runner | None:
    """The runner whose environment this file belongs to: of its language, and in the deepest folder around it."""
    language = language_of_source(path)
    own = [each for each in runners if language in (None, language_run_by(each)) and is_under(path, folder_of(each))]
    return max(own, key=lambda each: len(folder_of(each)), default=None)


def folder_of(runner: Runner) -> str:
    """The folder that it is started in, or installed in if that holds more."""
    start, installed = split_folder(runner.command)[0], runner.recipe.folder if runner.recipe else ""
    return installed if start.endswith(("test", "tests")) else start or installed


def share_out(
    runners: Sequence[Runner], tests: Sequence[str], on_base: Callable[[Runner], SuiteResult]
) -> dict[Runner, list[str]]:
    """Gives each test to the runners that have it on the base, or else to its file's, or else to all."""
    shares: dict[Runner, list[str]] = {}
    known = {runner: on_base(runner).tests for runner in runners}
    for test in tests:
        path = re.split(r"::| > ", test)[0]
        by_file = runner_at(runners, path) if language_of_source(path) else None
        for runner in [each for each in runners if test in known[each]] or ([by_file] if by_file else runners):
            shares.setdefault(runner, []).append(test)
    return shares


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
