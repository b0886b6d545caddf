"""Moves a claim's test from its own file into the project's test file for that code."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from ...languages.open_project import package_of
from ...languages.project import Project
from ...languages.registry import snippets_for
from ...testing.pull_tests import PullTests
from .. import ClaimTest
from ..fix_subject import FixSubject
from ..reports.revision_runs import project_of

_MOST_READ = 30


def placed(
    tests: PullTests, test: ClaimTest, subject: FixSubject, taken: Collection[str], *, is_stacked: bool
) -> ClaimTest:
    """Returns the test moved into the project's test file, or unchanged if it would not fail there too.

    `taken` are the files that other fixes add tests to, which are avoided.
    A stacked fix is proven by its command passing, so its test may join only a file with no other failure.
    """
    language = snippets_for(test.path)
    if not (language and test.files and test.ids and tests.runner_if_allowed) or test.whole_file:
        return test
    project, head = project_of(tests, subject.file), tests.change.head
    package = package_of(project, language, test.path)
    if (
        not (test_file := _test_file_for(package, language.suffixes, subject))
        or (path := package.from_the_root(test_file)) in taken
    ):
        return test
    existing = project.read(path) or ""
    text = language.added_to(existing, test.source, subject.function)
    decodes_losslessly = existing.encode(errors="replace") == tests.change.mirror.read_file(head, path)
    if not (text and decodes_losslessly and (command := project.command_for(path, text))):
        return test
    before, after = tests.run(head, command), tests.run(head, command, {path: text.encode(errors="replace")})
    failing = tuple(name for name in after.failed if name not in before.tests)
    if is_stacked and before.failed:
        return test
    if after.unloadable or len(failing) != len(test.ids) or not before.passed or set(before.passed) - set(after.passed):
        return test
    return replace(test, path=path, command=command, ids=failing, whole_file=text)


def _test_file_for(project: Project, suffixes: tuple[str, ...], subject: FixSubject) -> str | None:
    """The test file that is named after the module, or else the nearest that calls the function."""
    nearest = project.tests(suffixes)[:_MOST_READ]
    module = subject.file.rpartition("/")[2].partition(".")[0].strip("_")
    named = [
        path
        for path in nearest
        if module and path.rpartition("/")[2].partition(".")[0] in (f"test_{module}", f"{module}_test")
    ]
    using = (path for path in nearest if subject.function and f"{subject.function}(" in (project.read(path) or ""))
    return next(iter(named), None) or next(using, None)
