"""What a language is: a description, and the optional parts that its folder holds."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from .install import Installer
from .tasks import Tasks
from .tests import Tests

if TYPE_CHECKING:
    from .api import ApiReader
    from .behaviour import Prober, Tracer
    from .checks import Checker
    from .load import Loader
    from .mapping import Mapper
    from .mutants import Mutator
    from .snippets import Snippets

NONSENSE = ")( garbled"  # a syntax error in every language
_Part = TypeVar("_Part")


@dataclass(frozen=True)
class FileNames:
    """Patterns for a file's name in lower case, unless noted. `paths.py` applies them."""

    tests: str = "(?!)"
    test_helpers: str = "(?!)"  # code for the tests, wherever it lies
    test_settings: str = "(?!)"  # files that exist only to configure tests
    dependency_lists: str = "(?!)"
    install_scripts: tuple[str, ...] = ()  # exact names of programs that may declare dependencies
    locks: str = "(?!)"  # those that do not end in `.lock`
    tooling: str = "(?!)"  # searched for in the whole path: source files that users do not run
    package_files: tuple[str, ...] = ()  # exact names of the files in which a package names itself and its siblings


class Home(NamedTuple):
    """A version manager's folder."""

    variable: str
    default: str  # under the operator's home, unless it is absolute
    shown: tuple[str, ...] = ()  # the only parts of it that a sandbox sees. For a store, globs of its `bin` folders


@dataclass(frozen=True, eq=False)
class Toolchain:
    """A tool: how a project asks for a version of it, where a machine keeps it, and what a sandbox must show of it."""

    programs: tuple[str, ...] = ()  # the first one tells its version
    package: str = ""  # conda-forge's name for it; empty if we never provide it
    names: tuple[str, ...] = ()  # what version managers and container images call it
    version_option: str = "--version"
    series: int = 2  # how many of a version's numbers name a series of releases
    spelling: Callable[[str], str] = str  # turns a version that is written in another way into numbers
    version_files: tuple[str, ...] = ()
    actions: Mapping[str, str] = field(default_factory=dict)  # those that set it up, and their input for its version
    versioned_actions: tuple[str, ...] = ()  # those of `actions` whose own version is the tool's
    in_commands: str = "(?!)"  # captures a version that a step asks for in its script, or in a `NAME=value`
    versioned_programs: tuple[str, ...] = ()  # other names that copies of it have on PATH
    homes: tuple[Home, ...] = ()  # the sandbox is given each one's variable
    stores: tuple[Home, ...] = ()  # these hold copies that are not on PATH. asdf's and mise's need no mention
    landmark: str = ""  # a file that only this toolchain's installation has
    extra_parts: tuple[str, ...] = ()  # globs for what that needs beside the usual `bin`, `lib` and so on
    activate: str = ""  # a shell line for any copy but the usual one, which is at "$program"
    conda_extras: tuple[str, ...] = ()  # packages to install beside it
    conda_alone: bool = False  # it is installed without its dependencies, which another toolchain gives
    companions: tuple[Toolchain, ...] = ()  # tools of the same language, which a recipe may ask for

    @property
    def all_names(self) -> tuple[str, ...]:
        return (self.package, *self.names)


@dataclass(frozen=True, eq=False)
class Language:
    """A part is the file or sub-package of that name in the language's folder, and is imported on first use.

    Parts read files and return shell lines. They run nothing, and keep no state. Every part is optional, and so is every
    field but the first three. A pattern's default, `(?!)`, matches nothing.
    """

    name: str
    ecosystem: str = ""  # must equal its folder's name; empty for a language that we only recognise
    suffixes: tuple[str, ...] = ()  # of its source files, such as ".go"
    non_source_suffixes: tuple[str, ...] = ()  # those of `suffixes` whose files are not reviewed as source code
    free_form_suffixes: tuple[str, ...] = ()  # those in which indentation and trailing space carry no meaning
    long_quote: str = ""  # opens and closes a string that may span lines
    manifests: str = "(?!)"  # a pattern for the names of the files that define a package, such as `go.mod`
    other_files: str = "(?!)"  # a pattern for the names of its lock files and settings
    markers: tuple[str, ...] = ()  # exact file names; with one at a project's root, this language is tried first
    names: FileNames = field(default_factory=FileNames)  # tells its tests from its other files
    toolchain: Toolchain = field(default_factory=Toolchain)
    runners: tuple[str, ...] = ()  # each is a `Runner.kind`, and the word that identifies it in a command
    test_commands: str = "(?!)"  # matches a CI line that runs its tests
    other_test_commands: str = "(?!)"  # matches a CI line whose test runner we build no environment for
    browser_test_commands: str = "(?!)"  # matches a CI line whose tests need a browser
    widening_option: str = "(?!)"  # matches a test command, capturing an option that brings in more tests
    extends_others: bool = False  # projects in other languages compile it into their packages
    # We break the source on purpose, and believe only a suite that notices. This code is appended, so that a file still
    # builds but fails when run. It is a format string with a unique `{id}`. Without it, the file gets a syntax error.
    fails_on_load: str = ""
    has_inline_tests: bool = False  # its tests may be in any source file
    is_linked: bool = False  # other languages can link to it, so their tests may run it too
    includes_nested: bool = False  # its build includes the manifests in its subfolders
    rank: int = 9  # of several suites in one folder, the lowest rank comes first

    def owns(self, path: str) -> bool:
        name = path.rpartition("/")[2]
        return name.endswith(self.suffixes) or bool(re.fullmatch(f"{self.manifests}|{self.other_files}", name))

    @cached_property
    def install(self) -> Installer:
        """Recipes that install the dependencies."""
        return self._part("install", "INSTALLER", Installer())

    @cached_property
    def tests(self) -> Tests:
        """The test command, and how to read its results."""
        return self._part("tests", "TESTS", Tests())

    @cached_property
    def tasks(self) -> type[Tasks]:
        """The commands behind a task runner's names, such as `make test`."""
        return self._part("tasks", "TASKS", Tasks)

    @cached_property
    def lint(self) -> tuple[Checker, ...]:
        return self._part("lint", "CHECKERS", ())

    @cached_property
    def load(self) -> Loader | None:
        """Checks that a changed file parses and loads."""
        return self._part("load", "LOADER", None)

    @cached_property
    def api(self) -> ApiReader | None:
        return self._part("api", "API_READER", None)

    @cached_property
    def snippets(self) -> Snippets | None:
        """Makes tests from the code in bug reports."""
        return self._part("snippets", "SNIPPETS", None)

    @cached_property
    def trace(self) -> Tracer | None:
        """Tells which changed lines the tests run."""
        return self._part("trace", "TRACER", None)

    @cached_property
    def map(self) -> Mapper | None:
        """Tells which tests reach which code, for batches."""
        return self._part("map", "MAPPER", None)

    @cached_property
    def probe(self) -> Prober | None:
        """The behaviour diff. It also needs a runner, like `payloads/node_probes/runner.py`."""
        return self._part("probe", "PROBER", None)

    @cached_property
    def mutate(self) -> Mutator | None:
        return self._part("mutate", "MUTATOR", None)

    def _part(self, file: str, name: str, default: _Part) -> _Part:
        module = f"{__package__}.{self.ecosystem}.{file}"
        return getattr(import_module(module), name) if self.ecosystem and find_spec(module) else default
