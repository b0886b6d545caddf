"""What an ecosystem answers. It reads files and writes shell lines; it runs nothing, and keeps no state."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from .packages import Packages
from .results import Row
from .source import Source

if TYPE_CHECKING:
    from .behaviour import Prober, Tracer
    from .edits import Edit
    from .snippets import Snippets

# A need: for the base, no release that is newer than its last commit, whose time a fetch has as $PRJ_AS_OF.
AS_OF_THE_BASE = "releases as of the base"
CHECK_TOOLS = "checks"  # the folder of $PRJ_CACHE that a linter is fetched into


class Unavailable(Exception):
    """This machine lacks what the project needs. The message has the cause and the remedy."""


@dataclass(frozen=True)
class Recipe:
    """One way to test a project, read from its base branch."""

    ecosystem: str
    kind: str  # the runner's
    command: str
    needs: tuple[str, ...] = ()  # names such as `group tests`, which each revision fills in for itself
    origin: tuple[str, ...] = ()  # the files that it was read from
    steps: tuple[str, ...] = ()  # `command` taken apart, so that one red step does not hide the rest
    checks: tuple[str, ...] = ()  # those of the steps that lint or build, and run no test
    variables: tuple[str, ...] = ()  # NAME=value, as shell words
    is_fallback: bool = False  # tried only while no test has passed under another
    mends_failures: bool = False  # of no use where tests were only skipped
    is_essential: bool = False  # with no build, the tests would miss some of the code
    is_proposed: bool = False  # by a model, whose choice of packages is trusted no more than a stranger's
    is_idle: bool = False  # the base runs with no environment; only a PR that changes the dependencies needs one


@dataclass(frozen=True)
class Runner:
    kind: str  # pytest, unittest, django, npm, pnpm, yarn, bun, cargo, go, ctest, make or custom
    command: str
    base: str = ""  # the commit that it was detected on
    recipe: Recipe | None = None  # None runs with whatever the machine has
    note: str = ""  # why there is no environment, where one was wanted
    timeout: float = 0  # in seconds, where a run gets less than the configured time
    head: str = ""  # the PR's newest commit, whose history a worktree shows
    vouched: tuple[str, ...] = ()  # revisions whose lists of dependencies a trusted person wrote or acked

    def command_for(self, tests: Sequence[str]) -> str | None:
        """A command for just these tests, where the runner can select them."""
        from .known import owner_of

        return owner_of(self.kind).select(self, tests)


@dataclass(frozen=True)
class Plan:
    """How one revision's dependencies are had. Shell lines keep their files under $PRJ_CACHE.

    `fetch` has the network, in the base's tree with `files` laid over it. Everything after it is offline.
    """

    key: str  # the same for revisions that can share an environment
    files: Mapping[str, bytes | None] = field(default_factory=dict)  # data only: never code, nor a tool's settings
    fetch: str = ""
    careful_fetch: str = ""  # for a stranger's files, where `fetch` could run something that they choose
    public_fetch: str = ""  # `careful_fetch` without the base's own `registries`, where the line names those
    names: frozenset[str] = frozenset()  # the packages that it asks for by name
    registries: tuple[str, ...] = ()  # those that the base's own files name
    sources: frozenset[str] = frozenset()  # addresses, other than a package's name in a registry
    build: str = ""  # the dependencies' own install scripts
    warm: str = ""  # run once on the base, for its products and compiler caches
    install: str = ""  # of the revision's own code; no test runs if it fails
    prepare: tuple[str, ...] = ()  # likewise, but the tests run all the same
    activate: str = ""  # before every offline line
    keeps: str = "(?!)"  # matches those paths in the tree that hold dependencies
    tool: Plan | None = None  # a package manager that the machine lacks
    reveal: str = ""  # prints what only the project's code can tell; the plan is then made again with that


@dataclass(frozen=True)
class Access:
    """What the operator has set up for reaching registries. Only a fetch sees it."""

    variables: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)  # in the fetch's own home folder
    readable: tuple[Path, ...] = ()
    registries: tuple[str, ...] = ()  # URLs
    secrets: tuple[str, ...] = ()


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

    def leaves_out(self, runner: Runner, command: str, source: Source) -> bool:
        """Whether one of CI's test commands runs tests that this runner does not."""
        return False


def refuse_changed_lock(source: Source, base: Source, names: Sequence[str]) -> None:
    """For a recipe that sets the base's lock file aside: it would pass a PR's new versions without installing them."""
    for name in base.present(*names):
        if source.content(name) != base.content(name):
            raise Unavailable(f"it changes {name}, which cannot be installed here even as the base has it")
