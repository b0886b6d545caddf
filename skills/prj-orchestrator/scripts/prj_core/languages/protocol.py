"""The interface of an ecosystem. It reads files and returns shell lines; it runs nothing, and keeps no state."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from ..formats.source import Source
from ..model.recipes import Access, Plan, Recipe, Runner, Unavailable
from ..model.results import Row
from .packages import Packages

if TYPE_CHECKING:
    from ..model.edits import Edit
    from .behaviour import Prober, Tracer
    from .snippets import Snippets


@dataclass(frozen=True)
class ParsedReport:
    rows: Sequence[Row]
    text: str = ""  # what the runner would have printed, had it not been asked for a report


class Ecosystem:
    """The defaults suit an unrecognised command: no environment, and results only from JUnit XML."""

    name: ClassVar[str] = "command"
    kinds: ClassVar[tuple[str, ...]] = ()  # its runners, each named by the word that identifies it in a command
    manifests: ClassVar[tuple[str, ...]] = ()  # with one of these at the root, it is tried before the others
    test_commands: ClassVar[str] = "(?!)"  # matches a CI line that runs its tests
    dependency_files: ClassVar[str] = "(?!)"  # matches the paths that may declare dependencies
    probe: ClassVar[str] = ":"  # prints the toolchain that the sandbox has
    hooks: ClassVar[Path | None] = None  # files that make its runners write reports, copied to $PRJ_HOOKS
    capture: ClassVar[str] = ""  # shell lines that activate the hooks
    no_binary: ClassVar[str] = "(?!)"  # matches a careful fetch's error when it would have had to run code
    settings: ClassVar[tuple[str, ...]] = ()  # the operator's variables that a scheduled run also needs
    needs_help: ClassVar[str] = ""  # tells a model what a recipe's `needs` may hold

    def runner(self, source: Source) -> Runner | None:
        """Returns how to run the tests without building an environment, or None if the project is not of this kind."""
        return None

    def recipes(self, source: Source) -> Iterable[Recipe]:
        """Returns the ways to install and test the project, likeliest first."""
        return ()

    def plan(self, recipe: Recipe, source: Source, base: Source, toolchain: str, revealed: str | None) -> Plan:
        """Returns the shell lines that carry out a recipe for `source`. May raise Unavailable."""
        return Plan("")

    def mismatch(self, source: Source, toolchain: str) -> str:
        """Describes how the toolchain falls short of what the project asks for. The tests may still run."""
        return ""

    def needs_install(self, warmed: Source, source: Source, changed: Sequence[str]) -> bool:
        """False if the install that `warm` made also serves this revision."""
        return True

    def access(self, environ: Mapping[str, str], home: Path) -> Access:
        return Access()

    def packages(self) -> Packages:
        return Packages()

    def select(self, runner: Runner, tests: Sequence[str]) -> str | None:
        return None

    def snippets(self) -> Snippets | None:
        """Returns the converter from bug reports to tests. It is imported lazily, since few heartbeats need it."""
        return None

    def tracer(self) -> Tracer | None:
        return None

    def prober(self) -> Prober | None:
        return None

    def with_earlier_tests(self, edit: Edit) -> str | None:
        """Returns the new code with the old tests, if the edit rewrites tests that are inside a source file."""
        return None

    def pinned_files(self, base: Source, source: Source) -> dict[str, str]:
        """Returns files to restore, so that a PR cannot change what the test command runs."""
        return {}

    def with_report(self, command: str) -> str:
        """Adds the flags that make a runner write a report into $PRJ_HOOKS/reports."""
        return command

    def read_report(self, name: str, text: str, output: str) -> ParsedReport:
        """Reads a report whose suffix is this ecosystem's name. JSON lines and JUnit XML are read elsewhere."""
        return ParsedReport(())

    def read_console(self, lines: list[str], *, has_report: bool) -> Iterable[Row]:
        return ()


def refuse_changed_lock(source: Source, base: Source, names: Sequence[str]) -> None:
    """Raises Unavailable if the PR changes a lock file that the recipe ignores: its new versions would go untested."""
    for name in base.present(*names):
        if source.content(name) != base.content(name):
            raise Unavailable(f"it changes {name}, which cannot be installed here even as the base has it")
