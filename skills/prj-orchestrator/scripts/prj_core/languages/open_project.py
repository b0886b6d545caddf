"""Makes the `Project` that a language's `snippets` part writes tests for."""

from __future__ import annotations

from collections.abc import Sequence

from ..formats.source import ReadText, Source
from ..model.recipes import Runner
from . import paths
from .project import Project
from .registry import all_snippets, snippets_for

_NO_FILES = Source((), lambda path: None)


def open_project(
    files: Sequence[str], read: ReadText, runner: Runner | None, changed: Sequence[str], base: Source = _NO_FILES
) -> Project:
    present = set(files)
    changed_code = [path for path in changed if path in present and not paths.is_test(path)]
    not_tests = tuple(name for each in all_snippets() for name in each.package_markers)
    tests = [
        path for path in filter(paths.is_test, files) if not (paths.is_test_config(path) or path.endswith(not_tests))
    ]
    return Project(files, read, runner, base, changed, changed_code, tests, _command)


def _command(path: str, source: str, test: str, project: Project) -> str | None:
    snippets = snippets_for(path)
    return snippets.command(path, source, test, project) if snippets else None
