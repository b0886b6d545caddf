"""Whether two failures of a test are the same failure."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..model.results import SETUP, STEP, WHOLE_SUITE, SuiteResult, short_name

# The parts of a message that vary while the failure stays the same: line numbers, addresses, times, temporary paths.
_INCIDENTAL = re.compile(r"[\w./-]{1,200}\.\w{1,4}(?::\d+){1,2}|line \d+|0x[0-9a-f]+|[\d.]{1,20} ?m?s\b|/tmp/\S+")


class Failure(NamedTuple):
    words: str
    subtests: frozenset[str] = frozenset()
    # If the runner reports them: the test's failing line with the exception's type, and that line's offset in the test.
    line: str = ""
    offset: int = 0

    def is_like(self, other: Failure) -> bool:
        if self.words == other.words and re.search("['\"]", self.words):
            return True  # it quotes the same values, though a rewritten test may fail on another line
        return self.line == other.line if self.line and other.line else self.words == other.words

    @property
    def error(self) -> str:
        """The message, if it reports an exception. Assertion messages are too alike to show a shared cause."""
        return self.words if re.match(r"(?![\w.]*Assert)[\w.]*(?:Error|Exception): \S", self.words) else ""

    def is_worse_than(self, before: Failure) -> bool:
        """Whether a new subtest fails, or the test fails differently. Failing at a later line is a partial fix."""
        if self.subtests or before.subtests:
            return not self.subtests or not self.subtests <= before.subtests
        gets_further = self.line and before.line and self.offset > before.offset
        return not (self.is_like(before) or gets_further)


def failure_of(result: SuiteResult, name: str) -> Failure:
    """Describes how the test failed. For a step or an unloadable file it is empty, as the first error hides others."""
    if name in (WHOLE_SUITE, SETUP, *result.unloadable) or name.startswith(STEP):
        return Failure("")
    words = _INCIDENTAL.sub("", result.messages.get(name, "").replace(name, "").replace(short_name(name), ""))
    offset, _, line = result.places.get(name, "").partition(" ")
    return Failure(words, frozenset(result.subtests.get(name, ())), line, int(offset) if offset.isdecimal() else 0)
