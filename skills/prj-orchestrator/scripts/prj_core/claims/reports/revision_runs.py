"""Runs the test that reproduces a reported bug on a PR's head and base."""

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
    """Returns the project as it is at the PR's head. `about` is the file that the bug was reported in."""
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
    # Compare with the fork point, not the base's tip, so that the PR is not blamed for an old bug fixed since then.
    trial = try_between(tests, test, prose, tests.change.fork_point, tests.change.head)
    if trial.shown is Shown.REPRODUCED and (conflict := contradiction(test, project)):
        return replace(trial, shown=Shown.CONTRADICTED, detail=conflict)
    return trial


def try_between(tests: PullTests, test: Reproduction, prose: str, base: str, head: str, *, attempt: int = 0) -> Trial:
    added = {} if test.form == "named" else {test.path: test.source.encode(errors="replace")}

    def run(where: str) -> SuiteResult:
        this_attempt = attempt + 1 if where == HEAD_AGAIN else attempt  # a new number bypasses the cached result
        return tests.run(base if where == BASE else head, test.command, added, attempt=this_attempt)

    return try_reproduction(test, prose, run)
