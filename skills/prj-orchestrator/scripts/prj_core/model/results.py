"""What a test run showed."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cached_property

from ..text import one_line

PASSED, FAILED, SKIPPED = "passed", "failed", "skipped"
# Two more statuses that a report's reader may give. Each counts as a failure of its id.
UNLOADABLE = "unloadable"  # a file or package whose tests never started
SUBTEST = "subtest"  # its message is the subtest's name, a line break, and the cause

PLACE_MARK = "\x1f"  # in a failure's message, separates the cause from the failing line
EXPECTED_FAILURE = "it is expected to fail"  # the message of an xfail test, which counts as skipped
UNFINISHED = "the run ended in the middle of it"  # the message of an unfinished test, which counts as failed
Row = tuple[str, str, str]  # what a report says of one test: its id, its status, and why it failed

# Placeholder test ids, for a run with no per-test result to show.
WHOLE_SUITE = "(whole suite)"
SETUP = "(setup command)"  # the operator's setup command, or our own build
STEP = "(step) "  # prefixes the command of a step that failed with no test to blame, such as a linter
_ADDED = re.compile(r"(?: \(#\d+\)| \(in ([^()]{1,300})/\)){1,4}$")


def step_id(command: str) -> str:
    return STEP + one_line(command, 120)


def without_number(test: str) -> str:
    """Strips ` (#2)` and ` (in web/)`, which we add to tests with the same name, and a runner would not recognise."""
    return _ADDED.sub("", test)


def with_folder(test: str, folder: str) -> str:
    """Adds the folder that the command ran in to a test id that names no file."""
    return f"{test} (in {folder}/)"


def folder_named_by(test: str) -> str:
    return (match[1] or "") if (match := _ADDED.search(test)) else ""


def without_case(test: str) -> str:
    """Returns the test that a parametrised case, or a Go subtest, belongs to."""
    test = without_number(test)
    return test if " > " in test else re.sub(r"\[.*|(?<=\bTest)(\w*)/.*", r"\1", test, flags=re.S)


def short_name(test: str) -> str:
    """Returns the test's name as its source file spells it: a function's name, or a title."""
    test = without_case(test)
    is_title = " > " in test or (" " in test and "::" not in test and not re.search(r"[. ]Test\w*$", test))
    return test.rpartition(" > ")[2] if is_title else re.split(r"::|[. ]", test)[-1]


class _Names(list[str]):
    """A list with a fast `in`, since a suite may have 100,000 tests and each is looked up in another run's."""

    @cached_property
    def _all(self) -> frozenset[object]:
        return frozenset(self)

    def __contains__(self, name: object) -> bool:
        return name in self._all


@dataclass(frozen=True)
class SuiteResult:
    command: str
    exit_code: int = 0
    stopped: str = ""  # the limit that made us stop the run, if any
    seconds: float = 0
    tests: dict[str, str] = field(default_factory=dict)  # id -> passed, failed or skipped
    messages: dict[str, str] = field(default_factory=dict)  # id -> why it failed or was skipped, where the runner says
    output: str = ""
    unloadable: tuple[str, ...] = ()
    subtests: dict[str, list[str]] = field(default_factory=dict)  # id -> those of its subtests that failed
    missing: tuple[str, ...] = ()  # what the worktree lacked, such as a submodule
    not_tested: str = ""  # why nothing was run, if that is not the revision's fault
    needs_trust: bool = False  # it would run if a trusted person acked it
    places: dict[str, str] = field(default_factory=dict)  # id -> the failing line's offset, error type and text
    traces: dict[str, str] | None = None  # traces of the changed code; None if the run was not traced
    watched: str = ""  # a digest of what was traced

    def named(self, status: str) -> list[str]:
        return _Names(name for name, outcome in self.tests.items() if outcome == status)

    @cached_property
    def passed(self) -> list[str]:
        return self.named(PASSED)

    @cached_property
    def failed(self) -> list[str]:
        return self.named(FAILED)

    @cached_property
    def skipped(self) -> list[str]:
        return self.named(SKIPPED)

    @property
    def unfinished(self) -> list[str]:
        return [name for name in self.failed if self.messages.get(name) == UNFINISHED]
