"""Running a report's test on a PR's revisions."""

from __future__ import annotations

from dataclasses import replace
from functools import cache, partial

from ...languages.open_project import open_project
from ...languages.project import Project, Reproduction
from ...model.results import SuiteResult
from ...testing.pull_tests import PullTests
from .soundness import contradiction, flaw
from .trial import BASE, HEAD_AGAIN, Shown, Trial, try_reproduction


def project_of(tests: PullTests, about: str | None = None) -> Project:
    """`about` is the file that the report is written on."""
    change = tests.change
    changed = dict.fromkeys(filter(None, [about, *(file.path for file in change.files)]))
    read = cache(partial(change.mirror.read_text, change.head))
    return open_project(
        change.mirror.list_files(change.head),
        read,
        tests.view_of(next(iter(changed), "")).runner,
        list(changed),
        tests.base_source,
        cache(lambda path: tests.at(path).runner),
    )


def try_on_pull(tests: PullTests, project: Project, prose: str, test: Reproduction) -> Trial:
    if problem := flaw(test, project):
        return Trial(Shown.UNUSABLE, test, problem)
    # Use the fork point: a bug that the base has fixed since then is still not the PR's fault.
    trial = try_between(tests, test, prose, tests.change.fork_point, tests.change.head)
    if trial.shown is Shown.REPRODUCED and (conflict := contradiction(test, project)):
        return replace(trial, shown=Shown.CONTRADICTED, detail=conflict)
    return trial


def try_between(tests: PullTests, test: Reproduction, prose: str, base: str, head: str, *, attempt: int = 0) -> Trial:
    added = {} if test.form == "named" else {test.path: test.source.encode(errors="replace")}

    def run(where: str) -> SuiteResult:
        return tests.run(base if where == BASE else head, test.command, added, attempt=attempt + (where == HEAD_AGAIN))

    return try_reproduction(test, prose, run)
