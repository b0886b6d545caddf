"""Makes the `Project` that a language's `snippets` part writes tests for."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Sequence
from dataclasses import replace

from ..formats.shell import in_folder, split_folder
from ..formats.source import ReadText, Source
from ..model.recipes import Runner
from . import paths
from .places import folders_around, is_under, manifest_folder
from .project import Project
from .registry import all_snippets, language_of_source, snippets_for
from .snippets import Snippets

_NO_FILES = Source((), lambda path: None)


def open_project(
    files: Sequence[str],
    read: ReadText,
    runner: Runner | None,
    changed: Sequence[str],
    base: Source = _NO_FILES,
    runner_at: Callable[[str], Runner | None] | None = None,
) -> Project:
    present = set(files)
    changed_code = [path for path in changed if path in present and not paths.is_test(path)]
    not_tests = tuple(name for each in all_snippets() for name in each.package_markers)
    tests = [
        path for path in filter(paths.is_test, files) if not (paths.is_test_config(path) or path.endswith(not_tests))
    ]
    return Project(files, read, runner, base, changed, changed_code, tests, _command, runner_at or (lambda _: runner))


def package_of(project: Project, snippets: Snippets, path: str = "") -> Project:
    """Returns the package for a new test: the nearest one with tests that contains `path`, or else the changed code."""
    candidates = (path, *project.changed, *project.tests(snippets.suffixes))
    path = next((each for each in candidates if each.endswith(snippets.suffixes)), "")
    if not (language := language_of_source(path)):
        return project
    source, tests = Source(project.files, lambda _: None), project.tests(snippets.suffixes)
    around = (manifest_folder(source, language, folder) for folder in folders_around(posixpath.dirname(path)))
    with_tests = (
        folder
        for folder in around
        if folder and (language.has_inline_tests or any(is_under(each, folder) for each in tests))
    )
    return project.under(next(with_tests, ""), project.runner_at(path))


def _command(path: str, source: str, test: str, project: Project) -> str | None:
    if not (snippets := snippets_for(path)):
        return None
    package = package_of(project, snippets, path)
    runner, folder = package.runner, snippets.starts_in(package, path)
    if runner and split_folder(runner.command)[0] == folder:
        runner = replace(runner, command=split_folder(runner.command)[1])
    elif runner and runner.command.startswith("cd "):  # its options are for another folder
        runner = replace(runner, command="")
    line = snippets.command(path.removeprefix(f"{folder}/"), source, test, project.under(folder, runner))
    return line and in_folder(folder, line)
