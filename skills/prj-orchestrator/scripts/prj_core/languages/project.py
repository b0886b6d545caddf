"""Where a new test goes in this project, and the command that runs it alone. No command ever comes from a comment."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..git import paths
from ..model.recipes import Runner

PYTHON = (".py",)
JAVASCRIPT = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".tsx")
JS_COMMANDS = {"vitest": "vitest run --reporter=verbose", "jest": "jest --verbose --runTestsByPath", "mocha": "mocha"}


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
    files: Sequence[str]  # on the head
    read: Callable[[str], str | None]
    runner: Runner | None = None
    changed: Sequence[str] = ()  # the file that the claim is about comes first
    js_script: str = ""  # what `npm test` means on the base
    commands: Callable[[Project, str, str, str], str | None] | None = None  # the registry's `command_for_file`

    @cached_property
    def file_set(self) -> frozenset[str]:
        return frozenset(self.files)

    @property
    def uses_unittest(self) -> bool:
        return self.runner is not None and self.runner.kind in ("unittest", "django")

    @property
    def js_framework(self) -> str:
        commands = f"{self.runner.command if self.runner else ''} {self.js_script}"
        otherwise = "bun" if re.search(r"\bbun test\b", commands) else "node"
        return next((name for name in JS_COMMANDS if re.search(rf"\b{name}\b", commands)), otherwise)

    def sources(self, suffixes: tuple[str, ...]) -> list[str]:
        return [
            path
            for path in self.changed
            if path.endswith(suffixes) and path in self.file_set and not paths.is_test(path)
        ][:30]

    def tests(self, suffixes: tuple[str, ...]) -> list[str]:
        """The tests nearest to the change come first."""
        stems = {_stem(path) for path in self.sources(suffixes)}
        found = [
            path
            for path in self.files
            if path.endswith(suffixes)
            and paths.is_test(path)
            and not paths.is_test_config(path)
            and not path.endswith("__init__.py")
        ]
        crowd = Counter(map(posixpath.dirname, found))
        changed = set(self.changed)
        return sorted(
            found,
            key=lambda path: (_stem(path) not in stems, path not in changed, -crowd[posixpath.dirname(path)], path),
        )

    def test_folder(self, suffixes: tuple[str, ...], default: str) -> str:
        return next(map(posixpath.dirname, self.tests(suffixes)), default)

    def defines(self, names: Sequence[str], suffixes: tuple[str, ...], keyword: str) -> bool:
        """Whether a changed file defines one of `names` with `keyword`, such as `def `."""
        pattern = rf"\b{keyword}(?:\([^()]{{1,80}}\) )?(\w+)"
        texts = (self.read(path) or "" for path in self.sources(suffixes)) if names else ()
        return any(set(re.findall(pattern, text)) & set(names) - {"main"} for text in texts)

    def command_for(self, path: str, source: str, test: str = "") -> str | None:
        """Returns a command that runs the file alone, or None if we cannot. `test` is a pytest id within the file."""
        return self.commands(self, path, source, test) if self.commands else None


def _stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0].removeprefix("test_").removesuffix("_test").strip("_")
