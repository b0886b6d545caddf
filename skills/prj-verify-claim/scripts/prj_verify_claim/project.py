"""Where a new test goes in this project, and the command that runs it alone. No command ever comes from a comment."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from prj_core.ecosystems.protocol import Runner
from prj_core.git import paths

PYTHON = (".py",)
JAVASCRIPT = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".tsx")
_JS_COMMANDS = {"vitest": "vitest run --reporter=verbose", "jest": "jest --verbose --runTestsByPath", "mocha": "mocha"}


@dataclass(frozen=True)
class Reproduction:
    path: str
    source: str
    command: str
    form: str  # test, script, call (which checks only that nothing is raised), doctest, named or model
    expected_failure: str = ""


@dataclass(frozen=True)
class Project:
    files: Sequence[str]  # on the head
    read: Callable[[str], str | None]
    runner: Runner | None = None
    changed: Sequence[str] = ()  # the file that the claim is about comes first
    js_script: str = ""  # what `npm test` means on the base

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
        return next((name for name in _JS_COMMANDS if re.search(rf"\b{name}\b", commands)), otherwise)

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

    def command_for(self, path: str, source: str, test: str = "") -> str | None:
        """`test` is a pytest id within the file. None for a kind of file that we cannot run alone."""
        quoted = shlex.quote(path if path[0] != "-" else f"./{path}")
        if path.endswith(PYTHON):
            return self._python_command(path, source, test)
        if path.endswith(JAVASCRIPT):
            return self._javascript_command(path, quoted)
        if path.endswith("_test.go") and (names := [test] if test else re.findall(r"^func (Test\w+)\(", source, re.M)):
            return shlex.join(["go", "test", "-v", "-run", f"^({'|'.join(names)})$", f"./{posixpath.dirname(path)}"])
        if re.fullmatch(r"(.+/)?tests/\w+\.rs", path):
            return f"cargo test --test {posixpath.basename(path).removesuffix('.rs')}"
        return None

    def _javascript_command(self, path: str, quoted: str) -> str:
        if self.js_framework == "bun":
            return f"bun test {shlex.quote(f'./{path}')}"  # a bare path is only a filter on names
        command = f"{_JS_COMMANDS.get(self.js_framework, 'node --test --test-reporter=tap')} {quoted}"
        # From release 2, yarn may keep packages where only it can find them.
        is_new_yarn = self.runner and self.runner.kind == "yarn" and "\n__metadata:" in (self.read("yarn.lock") or "")
        return f"yarn {command}" if is_new_yarn else command

    def _python_command(self, path: str, source: str, test: str) -> str:
        if self.uses_unittest and "TestCase" in source and "pytest" not in source:
            if self.runner and self.runner.kind == "django":  # only its own runner has the settings and a database
                label = ".".join(filter(None, [path.removesuffix(".py").replace("/", "."), test.replace("::", ".")]))
                return f"{self.runner.command} {shlex.quote(label.lstrip('-'))}"
            folder, name = posixpath.split(path)
            is_package = not folder or f"{folder}/__init__.py" in self.file_set
            where = [] if is_package else ["-s", f"./{folder}"]
            only = ["-k", f"*.{test.replace('::', '.')}"] if test else []
            if is_package and not test and path[0] != "-":
                return shlex.join(["python3", "-m", "unittest", "-v", path])
            return shlex.join(["python3", "-m", "unittest", "discover", "-v", *where, "-p", name, *only])
        target = (path if path[0] != "-" else f"./{path}") + (f"::{test}" if test else "")
        arguments = ["-q", "--tb=short", target]
        own = self.runner.command_for(arguments) if self.runner and self.runner.kind == "pytest" else None
        return own or f"python3 -m pytest {shlex.join(arguments)}"


def _stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0].removeprefix("test_").removesuffix("_test").strip("_")
