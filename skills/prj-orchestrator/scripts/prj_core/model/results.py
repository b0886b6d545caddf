"""What a test run showed."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cached_property

PASSED, FAILED, SKIPPED = "passed", "failed", "skipped"
# Two more that a reader may give. Each counts as a failure of the id that it comes with.
UNLOADABLE = "unloadable"  # a file or package whose tests never started
SUBTEST = "subtest"  # its message is the subtest's name, a line break, and the cause

PLACE_MARK = "\x1f"  # in a failure's message, before where in the test it failed
EXPECTED_FAILURE = "it is expected to fail"  # the message of such a test, which counts as skipped
UNFINISHED = "the run ended in the middle of it"  # likewise, of one that counts as failed
Row = tuple[str, str, str]  # what a report says of one test: its id, its status, and why it failed

# Stand in for a test where a run has no per-test result to show.
WHOLE_SUITE = "(whole suite)"
SETUP = "(setup command)"  # the operator's, or our own build
STEP = "(step) "  # before the command of a step that failed with no test to blame, such as a linter


def without_number(test: str) -> str:
    """The second test of one name is called `name (#2)`, which its runner would not know."""
    return re.sub(r" \(#\d+\)$", "", test)


def without_case(test: str) -> str:
    """The test that a parameter's case, or one of Go's subtests, belongs to."""
    test = without_number(test)
    return test if " > " in test else re.sub(r"\[.*|(?<=\bTest)(\w*)/.*", r"\1", test, flags=re.S)


def short_name(test: str) -> str:
    """As its source file spells it: a function's name, or a title."""
    test = without_case(test)
    is_title = " > " in test or (" " in test and "::" not in test and not re.search(r"[. ]Test\w*$", test))
    return test.rpartition(" > ")[2] if is_title else re.split(r"::|[. ]", test)[-1]


class _Names(list[str]):
    """Quick to search, since a suite may have 100,000 tests and each is looked up in another run's."""

    @cached_property
    def _all(self) -> frozenset[object]:
        return frozenset(self)

    def __contains__(self, name: object) -> bool:
        return name in self._all


@dataclass(frozen=True)
class SuiteResult:
    command: str
    exit_code: int = 0
    stopped: str = ""  # the limit at which we ended it
    seconds: float = 0
    tests: dict[str, str] = field(default_factory=dict)  # id -> passed, failed or skipped
    messages: dict[str, str] = field(default_factory=dict)  # id -> why it failed or was skipped, where the runner says
    output: str = ""
    unloadable: tuple[str, ...] = ()
    subtests: dict[str, list[str]] = field(default_factory=dict)  # id -> those of its subtests that failed
    missing: tuple[str, ...] = ()  # what the worktree had to go without
    not_tested: str = ""  # why nothing was run, where that is not the revision's fault
    needs_trust: bool = False  # a trusted person's word would let it run
    places: dict[str, str] = field(default_factory=dict)  # id -> `N TEXT`: its Nth line failed, and reads so
    traces: dict[str, str] | None = None  # of the changed code; None for a run that was not watched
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
