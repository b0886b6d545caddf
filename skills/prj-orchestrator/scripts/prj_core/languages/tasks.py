"""A language's `tasks` part: what its task runners, hooks and CI actions finally run. `calls.py` follows them."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import ClassVar, NamedTuple

from ..formats.expressions import UNKNOWN
from ..formats.source import Source
from ..formats.workflows import WORKSPACE, Job

# These variables would change how we install, or what the runners print.
_NOT_FOR_US = re.compile(
    r"(?:PRJ|PIP|UV|POETRY|YARN|NPM_CONFIG|COVERAGE|GITHUB)_.*|.*(?:COLORS?|_PROXY)|PATH|HOME|TMPDIR|CI|VIRTUAL_ENV|PYTEST_ADDOPTS|GOPROXY",
    re.I,
)


@dataclass(frozen=True)
class Hook:
    names: tuple[str, ...]  # its id and alias
    entry: str
    arguments: tuple[str, ...]
    is_published: bool  # pre-commit installs it in its own environment
    version: str  # empty for a bare commit
    packages: tuple[str, ...]
    wanted: tuple[str, ...]  # patterns, all of which a file must match
    unwanted: tuple[str, ...]
    takes_files: bool
    stages: tuple[str, ...]

    def covers(self, path: str) -> bool:
        try:
            is_unwanted = any(re.search(pattern, path) for pattern in self.unwanted)
            return not is_unwanted and all(re.search(pattern, path) for pattern in self.wanted)
        except re.error:
            return False

    def runs_at(self, stage: str) -> bool:
        return not self.stages or stage.removeprefix("pre-") in (each.removeprefix("pre-") for each in self.stages)


@dataclass(frozen=True)
class ProgramCall:
    origin: str = ""  # the file where the chain of calls starts
    job: Job | None = None
    is_enforced: bool = False  # if it fails, so does the PR's CI
    is_read: bool = False  # CI fails if it prints anything
    is_compared: bool = False  # CI fails if it rewrites a file
    words: tuple[str, ...] = ()  # the program's base name, then its arguments as shell words
    folder: str = "."
    hook: Hook | None = None
    installs: tuple[str, ...] = ()  # requirements-file lines installed before this call
    variables: Mapping[str, str] = field(default_factory=dict)
    via: tuple[ProgramCall, ...] = field(default=(), compare=False, repr=False)  # the chain of calls to it, as written


Script = tuple[str, ProgramCall]  # a line of shell, and the call that runs it


class TaskList(NamedTuple):
    """Tasks that a contributor can run by hand."""

    rank: int  # if several lists call the same tool, the lowest rank decides how it is run
    origin: str
    command: str  # takes a task's name
    names: Iterable[str]


class Tasks:
    """One revision's tasks."""

    wrappers: ClassVar[str] = "(?!)"  # matches a prefix that only starts another program, such as `npx`
    value_options: ClassVar[str] = "(?!)"  # matches such a wrapper's options that are followed by a value
    package_options: ClassVar[tuple[str, ...]] = ()  # those whose value is a package to install
    opaque_runners: ClassVar[str] = "(?!)"  # matches a test command that counts only if what it runs is a test
    module_files: ClassVar[tuple[str, ...]] = ()  # the files that may hold a module run by dotted name; {} is its path
    folder_options: ClassVar[tuple[str, ...]] = ()  # the options that run its package managers in another folder
    actions: ClassVar[Mapping[str, tuple[str, dict[str, str]]]] = {}  # an action's command, and its inputs' defaults
    hooks: ClassVar[Mapping[str, str]] = {}  # a published pre-commit hook's command, where that is not its id
    hook_arguments: ClassVar[Mapping[str, list[str]]] = {}  # such a hook's default arguments

    def __init__(self, source: Source) -> None:
        self.source = source

    def by_hand(self) -> Iterable[TaskList]:
        return ()

    def expand(self, call: ProgramCall) -> Iterable[Script] | None:
        """Returns what the call runs, or None if it is not to one of this language's task runners."""
        return None

    def installed_by(self, script: str) -> list[str]:
        """Returns the requirements that a CI step installs for the later steps."""
        return []

    def variables(self, job: Job) -> dict[str, str]:
        """Returns the variables that stand for what the job's actions set up."""
        return {}


def task_lines(lines: Iterable[str], call: ProgramCall) -> Iterator[Script]:
    """Pairs each line with its call. A leading `-` ignores the line's failure in make, tox and Hatch alike."""
    for line in lines:
        line_call = replace(call, is_enforced=False, is_compared=False) if re.match(r"[@+]?-", line) else call
        yield line.lstrip("@+- "), line_call


def option_values(arguments: Sequence[str], *options: str) -> list[str]:
    spread = [part for word in arguments for part in re.split(r"(?<=^-[a-zA-Z])(?=\w)|=", word, maxsplit=1)]
    return [value for option, value in pairwise(spread) if option in options]


def exports(variables: Mapping[str, str]) -> Iterator[str]:
    """Yields `NAME=value` as shell words. A value that only CI knows is left unset."""
    for name, value in variables.items():
        if name.isidentifier() and not _NOT_FOR_US.fullmatch(name) and UNKNOWN not in value:
            parts = filter(None, re.split(rf"({re.escape(WORKSPACE)}|\$TMPDIR)", value))
            yield f"{name}=" + "".join(
                f'"{part}"' if part in (WORKSPACE, "$TMPDIR") else shlex.quote(part) for part in parts
            )
