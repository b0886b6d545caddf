"""The map from code to the tests that reach it, and what it lets a PR leave out. No I/O.

Each *slice* of the suite was run by itself on the base. So its trace lists everything that it uses, even code that a
cache or a shared fixture would skip in a whole run. Three facts in a trace are special:

- `blind`: it did something that the tracer cannot follow, so it is run for every PR.
- `on import FACT`: that happened during an import, so it may affect every test.
- `leaves OWNER NAME VALUE`: what a variable held at the end. A change can affect another slice through such state.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from ..model.edits import Touch

BLIND = "blind"
_MOST_OF_THE_TIME = 0.75  # a larger selection saves too little, since the PR must still be run in a batch


class Slice(NamedTuple):
    parts: Sequence[str]
    tests: Sequence[str]
    seconds: float


class ReachMap:
    """Maps facts to the slices whose trace has them. A set of slices is stored as an integer, with a bit for each."""

    def __init__(self) -> None:
        self.slices: list[Slice] = []
        self._having: defaultdict[str, int] = defaultdict(int)
        self._values: defaultdict[str, dict[int, str]] = defaultdict(dict)  # variable -> slice -> what it left there

    def add(self, added: Slice, facts: Collection[str]) -> None:
        for fact in (*(f"part {part}" for part in added.parts), *facts):
            if not fact.startswith("leaves "):
                self._having[fact] |= 1 << len(self.slices)
        for name, value in _state(facts).items():
            self._values[name][len(self.slices)] = value
        self.slices.append(added)

    def select(self, touches: Iterable[Touch]) -> list[int] | None:
        """The slices to run, at least one, or None for the whole suite."""
        chosen = self._slices_with([BLIND])
        for touch in touches:
            seeing = self._slices_with([touch.seen_by])
            if (touch.seen_by and not seeing) or self._slices_with(f"on import {fact}" for fact in touch.facts):
                return None
            chosen |= self._slices_with([*touch.facts, f"part {touch.part}"])
            chosen |= 0 if chosen & seeing else self._quickest(seeing)  # one slice must check that the file loads
        indexes = self._indexes(chosen or self._quickest(-1))
        seconds = sum(self.slices[index].seconds for index in indexes)
        return indexes if seconds <= _MOST_OF_THE_TIME * sum(each.seconds for each in self.slices) else None

    def leaves_new_state(self, chosen: Collection[int], facts: Collection[str], changed: Collection[str]) -> bool:
        """Whether these slices, run on the PR, left a variable with a different value than they do on the base."""
        for name, value in _state(facts).items():
            if not (known := self._values.get(name)):
                if not name.startswith(tuple(f"{path} " for path in changed)):
                    return True
                continue
            ((usual, count),) = Counter(known.values()).most_common(1)
            own = [known[index] for index in chosen if known.get(index, usual) != usual]
            # Skip a variable that differs in every slice, or that several chosen slices change: it cannot be predicted.
            if count > 1 and len(own) < 2 and value != (own or [usual])[0]:
                return True
        return False

    def _slices_with(self, facts: Iterable[str]) -> int:
        found = 0
        for fact in facts:
            found |= self._having.get(fact, 0)
        return found

    def _indexes(self, slices: int) -> list[int]:
        return [index for index in range(len(self.slices)) if slices >> index & 1]

    def _quickest(self, slices: int) -> int:
        return slices and 1 << min(self._indexes(slices), key=lambda index: self.slices[index].seconds)


def _state(facts: Iterable[str]) -> dict[str, str]:
    return dict(fact.removeprefix("leaves ").rpartition(" ")[::2] for fact in facts if fact.startswith("leaves "))
