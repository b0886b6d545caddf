"""A language's `mutate` part: small edits to changed lines, and a quick way to learn which of them the tests notice."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import ClassVar, NamedTuple

from ..model.edits import Edit
from ..model.results import SuiteResult
from .behaviour import ToolCall

# Names of what nobody writes a test for: logging, messages, cleaning up, tuning, and other platforms.
_UNTESTED_WORDS = re.compile(
    r"log|logger|logging|console|print|debug|trace|warn(?:ings?)?|deprecat\w+|msg|message|close|flush|sleep|gc"
    r"|timeout|delay|memo|cached|platform|version"
)


class Kind(IntEnum):
    """The kinds of mutant, most informative first."""

    UNDO = auto()
    BOUNDARY = auto()  # < for <=
    CONDITION = auto()  # part of a condition is made always true, or always false
    GUARD = auto()  # something that tidies a value is left out, such as abs(), trim() or a fallback
    NEGATION = auto()
    ARITHMETIC = auto()
    CONSTANT = auto()
    REMOVAL = auto()  # of a statement, or of the value that it returns

    @property
    def must_never_differ(self) -> bool:
        """Whether the mutant is reported only if it gives the same value as the original in every test.

        For these kinds, a different value is often harmless: a shortcut is skipped, or two cases agree at a boundary.
        """
        return self in (Kind.BOUNDARY, Kind.CONDITION, Kind.GUARD)


@dataclass(frozen=True)
class Mutant:
    path: str
    line: int
    kind: Kind
    start: int  # in bytes of the PR's text
    end: int
    old: str
    new: str


class Bench(NamedTuple):
    """What a screening may run."""

    head: SuiteResult  # the PR's traced run
    test_files: Sequence[str]  # as many as there is time for, if it is unknown which reach a line
    command_for: Callable[[Sequence[str]], str]  # runs these test files, or more
    run: Callable[[ToolCall, Mapping[str, str]], str]  # with these files swapped in. Returns the output


class Screened(NamedTuple):
    """A screening's result. A mutant in neither field was noticed by a test, or is on a line that no test runs."""

    unnoticed: Sequence[Mutant]
    undecided: Mapping[Mutant, Sequence[str]]  # each with the test files that reach it, if they are known


class Mutator:
    suffixes: ClassVar[tuple[str, ...]] = ()
    screens_undoings: ClassVar[bool] = False  # otherwise each undone hunk takes a run of its own

    def mutants(self, edit: Edit) -> Iterable[Mutant]:
        """Yields the edits that are worth trying in the PR's text. The caller keeps those on changed lines."""
        raise NotImplementedError

    def logic(self, path: str, text: str) -> list[str]:
        """Returns a summary of the functions' logic that ignores layout, types, imports, logging and the like."""
        raise NotImplementedError

    def screen(self, mutants: Sequence[Mutant], edits: Mapping[str, Edit], bench: Bench) -> Screened:
        """Tries many mutants in one run. It may be wrong, since a real run confirms whatever is reported."""
        raise NotImplementedError


def is_never_tested(name: str) -> bool:
    """Whether a name, such as `self.logger.info` or `retryDelay`, has an untested word. `log` alone is a logarithm."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)]
    return words not in (["log"], ["math", "log"]) and any(map(_UNTESTED_WORDS.fullmatch, words))


def spliced(text: str, changes: Iterable[tuple[int, int, str]]) -> str:
    """Replaces byte ranges that do not overlap. Insertions at the same offset keep their order."""
    source, pieces, done = text.encode(), [], 0
    for start, end, new in sorted(changes, key=lambda change: change[0]):
        pieces += [source[done:start].decode(), new]
        done = end
    return "".join([*pieces, source[done:].decode()])
