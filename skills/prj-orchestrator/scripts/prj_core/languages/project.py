"""Where a new test goes in this project, and the command that runs it alone. No command ever comes from a comment."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ..formats.source import Source
from ..model.recipes import Runner


@dataclass(frozen=True)
class Watched:
    """A value that a pasted snippet shows, with what the bug report saw and wanted there."""

    step: int
    code: str
    seen: str = ""
    wanted: str = ""


@dataclass(frozen=True)
class Reproduction:
    path: str
    source: str
    command: str
    form: str  # test, script, pasted, named or model; earlier releases also stored call and doctest
    expected_failure: str = ""
    # The remaining fields are only for the `pasted` form.
    watched: tuple[Watched, ...] = ()
    crashes: bool = False  # the report says that the code crashes
    crash_is_shown: bool = False  # a traceback, or a comment in the code, shows the crash
    exceptions: tuple[str, ...] = ()  # the exceptions that the report complains of
    is_conclusive: bool = False  # a pass proves that the reporter has what they wanted
    is_brief: bool = False  # the report is too short to be about anything else


@dataclass(frozen=True)
class Project:
    """Made by `open_project`."""

    files: Sequence[str]  # on the head
    read: Callable[[str], str | None]
    runner: Runner | None
    base: Source
    changed: Sequence[str]  # the file that the claim is about comes first
    changed_code: Sequence[str]  # the changed files that still exist and are not tests
    test_files: Sequence[str]
    commands: Callable[[str, str, str, Project], str | None]
    runner_at: Callable[[str], Runner | None]  # the runner of a file's suite
    folder: str = ""  # set by `under`; all paths are then relative to this folder

    def under(self, folder: str, runner: Runner | None) -> Project:
        """The package in this folder, as if it were the whole project."""

        def inside(paths: Sequence[str]) -> list[str]:
            return [path[len(folder) + 1 :] for path in paths if path.startswith(f"{folder}/")]

        if not folder:
            return replace(self, runner=runner)
        return Project(
            inside(self.files),
            lambda path: self.read(f"{folder}/{path}"),
            runner,
            self.base.under(folder),
            inside(self.changed),
            inside(self.changed_code),
            inside(self.test_files),
            lambda path, source, test, _: self.command_for(f"{folder}/{path}", source, test),
            lambda _: runner,
            folder,
        )

    def from_the_root(self, path: str) -> str:
        return posixpath.join(self.folder, path)

    @cached_property
    def file_set(self) -> frozenset[str]:
        return frozenset(self.files)

    def sources(self, suffixes: tuple[str, ...]) -> list[str]:
        return [path for path in self.changed_code if path.endswith(suffixes)][:30]

    def tests(self, suffixes: tuple[str, ...]) -> list[str]:
        """Returns the test files with these suffixes, nearest to the change first."""
        stems = {_stem(path) for path in self.sources(suffixes)}
        found = [path for path in self.test_files if path.endswith(suffixes)]
        tests_per_folder = Counter(map(posixpath.dirname, found))
        changed = set(self.changed)
        return sorted(
            found,
            key=lambda path: (
                _stem(path) not in stems,
                path not in changed,
                -tests_per_folder[posixpath.dirname(path)],
                path,
            ),
        )

    def test_folder(self, suffixes: tuple[str, ...], default: str) -> str:
        return next(map(posixpath.dirname, self.tests(suffixes)), default)

    def defines(self, names: Sequence[str], suffixes: tuple[str, ...], keyword: str) -> bool:
        """Whether a changed file defines one of `names` with `keyword`, such as `def `."""
        pattern = rf"\b{keyword}(?:\([^()]{{1,80}}\) )?(\w+)"
        texts = (self.read(path) or "" for path in self.sources(suffixes)) if names else ()
        return any(set(re.findall(pattern, text)) & set(names) - {"main"} for text in texts)

    def command_for(self, path: str, source: str, test: str = "") -> str | None:
        """Returns a command that runs the file alone, or None if we cannot. `test` names one test within the file."""
        return self.commands(path, source, test, self)


def _stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0].removeprefix("test_").removesuffix("_test").strip("_")
