"""What an ecosystem answers. It reads files and writes shell lines; it runs nothing, and keeps no state."""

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
class Reading:
    rows: Sequence[Row]
    text: str = ""  # what the runner would have printed, had it not been asked for a report


class Ecosystem:
    """The defaults suit any other command: no environment, and results only from JUnit XML."""

    name: ClassVar[str] = "command"
    kinds: ClassVar[tuple[str, ...]] = ()  # its runners; the word in a command that gives each away
    manifests: ClassVar[tuple[str, ...]] = ()  # at the root, they put it ahead of those that have none
    test_commands: ClassVar[str] = "(?!)"  # matches a CI line that runs its tests
    dependency_files: ClassVar[str] = "(?!)"  # matches the paths that may declare dependencies
    probe: ClassVar[str] = ":"  # prints the toolchain that the sandbox has
    hooks: ClassVar[Path | None] = None  # files that make its runners write reports, copied to $PRJ_HOOKS
    capture: ClassVar[str] = ""  # a shell line that puts them to work
    no_binary: ClassVar[str] = "(?!)"  # matches a careful fetch's complaint that it would have had to run code
    settings: ClassVar[tuple[str, ...]] = ()  # the operator's variables that a schedule must carry
    needs_help: ClassVar[str] = ""  # tells a model what a recipe's `needs` may hold

    def runner(self, source: Source) -> Runner | None:
        """How the tests are run with no environment of ours. None if the project is not this ecosystem's."""
        return None

    def recipes(self, source: Source) -> Iterable[Recipe]:
        """Likeliest first."""
        return ()

    def plan(self, recipe: Recipe, source: Source, base: Source, toolchain: str, revealed: str | None) -> Plan:
        """Raises Unavailable."""
        return Plan("")

    def mismatch(self, source: Source, toolchain: str) -> str:
        """How the toolchain falls short of what the project asks for, though its tests may run all the same."""
        return ""

    def needs_install(self, warmed: Source, source: Source, changed: Sequence[str]) -> bool:
        """False where what `warm` left behind is this revision's install too."""
        return True

    def access(self, environ: Mapping[str, str], home: Path) -> Access:
        return Access()

    def packages(self) -> Packages:
        return Packages()

    def select(self, runner: Runner, tests: Sequence[str]) -> str | None:
        return None

    def snippets(self) -> Snippets | None:
        """How the code in a bug report becomes a test. Loaded when asked for, since few heartbeats need it."""
        return None

    def tracer(self) -> Tracer | None:
        return None

    def prober(self) -> Prober | None:
        return None

    def with_earlier_tests(self, edit: Edit) -> str | None:
        """For a source file that holds its own tests, and rewrites them: the new code with the old tests."""
        return None

    def pinned_files(self, base: Source, source: Source) -> dict[str, str]:
        """Files to put back, so that the test command still means what the base branch says."""
        return {}

    def with_report(self, command: str) -> str:
        """For a runner that is asked by a flag. It writes into $PRJ_HOOKS/reports."""
        return command

    def read_report(self, name: str, text: str, output: str) -> Reading:
        """For a report whose name ends in `.NAME`, this ecosystem's. Hooks' JSON lines and JUnit XML are read for all."""
        return Reading(())

    def read_console(self, lines: list[str], *, has_report: bool) -> Iterable[Row]:
        return ()


def refuse_changed_lock(source: Source, base: Source, names: Sequence[str]) -> None:
    """For a recipe that sets the base's lock file aside: it would pass a PR's new versions without installing them."""
    for name in base.present(*names):
        if source.content(name) != base.content(name):
            raise Unavailable(f"it changes {name}, which cannot be installed here even as the base has it")
