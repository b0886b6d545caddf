"""A language's `tests` part: how its tests are started, reported, laid out and written."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from ..formats.shell import in_folder, split_folder
from ..formats.source import Source
from ..model.edits import Edit
from ..model.recipes import Runner
from ..model.results import Row, without_number

_Function = TypeVar("_Function")


@dataclass(frozen=True)
class ParsedReport:
    rows: Sequence[Row]
    text: str = ""  # what the runner would have printed, had it not been asked for a report


@dataclass(frozen=True)
class Reports:
    """How a run's results are collected. Without any of this, JUnit XML is still found and read."""

    hooks: Path | None = None  # files that make its runners write reports, copied to $PRJ_HOOKS
    capture: str = ""  # shell lines that activate the hooks
    # Adds the flags that make a runner write a report into $PRJ_HOOKS/reports.
    with_report: Callable[[str], str] = lambda command: command
    # Reads a report whose suffix is the language's folder name. JSON lines and JUnit XML are read elsewhere.
    read_report: Callable[[str, str, str], ParsedReport] = lambda name, text, output: ParsedReport(())
    read_console: Callable[[list[str], bool], Iterable[Row]] = lambda lines, has_report: ()
    # A looser reading, used only if no language found a report or a result.
    guess_from_console: Callable[[list[str]], Iterable[Row]] = lambda lines: ()
    no_tests: str = "(?!)"  # matches the start of a line which says that no test ran


@dataclass(frozen=True)
class Failures:
    """Patterns for the part of a runner's output that explains a failed test."""

    heading: str = "(?!)"  # the line that starts it, capturing the test's name
    end: str = "(?!)"
    end_of_a_pass: str = "(?!)"  # shows that what came after the heading was no failure
    failed_check: str = "(?!)"  # captures the message of a failure that names no exception
    cannot_start: str = "(?!)"  # the test was never run


@dataclass(frozen=True)
class Layout:
    """What a package's manifest adds to the names of its files, for listing suites."""

    # The files that the package in this folder runs as tests, whatever they are called.
    named_tests: Callable[[Source, str], list[str]] = lambda source, folder: []
    # Whether the package's runner may run these files although they are not named as tests.
    runs_any_name: Callable[[Source, str, Sequence[str]], bool] = lambda source, folder, files: True


@dataclass(frozen=True)
class Code:
    """What a test looks like in source code."""

    definition: str = "(?!)"  # matches the start of a line that defines a test, capturing its name
    search: str = ""  # an extended regular expression, for `git grep`, that finds at least those lines
    openings: tuple[str, ...] = ()  # the exact text that starts one test, given its {function} or {title}
    mark: str = ""  # if set, a definition is a test only beside this text, and may be in any source file
    skip: str = "(?!)"
    singles_out: str = "(?!)"  # makes the runner leave out every other test
    # The file and the function that a runner's name for a test gives, if it does.
    file_of: Callable[[str, Callable[[str], bool]], str | None] = lambda test, exists: None
    function_of: Callable[[str], str | None] = lambda test: None
    # The names by which a runner may refer to a test file, other than its path.
    module_names: Callable[[str], Iterable[str]] = lambda path: ()
    # A file's code without its comments, for comparing two versions. Without this, comments are lines that start with //.
    meaning: Callable[[str], str | None] | None = None
    # The new code with the old tests, if the edit rewrites tests that are inside a source file.
    with_earlier_tests: Callable[[Edit], str | None] = lambda edit: None
    # Makes the functions that hold these lines raise, or all of them if none does. None if there is no function.
    failing_when_called: Callable[[str, str, Collection[int]], str | None] = lambda path, text, lines: None


@dataclass(frozen=True)
class Tests:
    # How to run the tests without building an environment, or None if the project is not of this language.
    runner: Callable[[Source], Runner | None] = lambda source: None
    # Completes a command that the operator configured, so that it reports every test.
    as_configured: Callable[[Runner], Runner] = lambda runner: runner
    # A command for just these tests, where the runner can select them.
    select: Callable[[Runner, Sequence[str]], str | None] = lambda runner, tests: None
    by_file: tuple[str, ...] = ()  # the runners that run nothing if a named test is missing, and so are given files
    # Files to restore, so that a PR cannot change what the test command runs.
    pinned_files: Callable[[Source, Source, str], dict[str, str]] = lambda base, source, command: {}
    shared_files: tuple[str, ...] = ()  # files that hold the runner's settings among other things
    settings_line: str = "(?!)"  # matches a diff's line that starts or holds those settings
    # The paths of keys that lead to those settings, in one such file of the base.
    settings_keys: Callable[[Source, str], Sequence[tuple[str, ...]]] = lambda base, path: ()
    reports: Reports = field(default_factory=Reports)
    failures: Failures = field(default_factory=Failures)
    layout: Layout = field(default_factory=Layout)
    code: Code = field(default_factory=Code)

    def command_for(self, runner: Runner, tests: Sequence[str]) -> str | None:
        """`select`, for a command that may start in a folder. Tests are named from the repository's root."""
        folder, command = split_folder(runner.command)
        names = list(map(without_number, tests))
        if folder and (runner.kind in self.by_file or (runner.recipe and runner.recipe.for_files)):
            names = [_seen_from(folder, name) for name in names]
        line = self.select(replace(runner, command=command), names)
        return line and in_folder(folder, line)


def _seen_from(folder: str, test: str) -> str:
    path = re.split(r"::| > ", test)[0]
    return test if test.startswith("-") else posixpath.relpath(path, folder) + test.removeprefix(path)


def around(
    functions: Sequence[_Function], span: Callable[[_Function], range], lines: Collection[int]
) -> Sequence[_Function]:
    """Returns the functions that hold any of these lines, or all of them if none does."""
    return [each for each in functions if any(line in span(each) for line in lines)] or functions
