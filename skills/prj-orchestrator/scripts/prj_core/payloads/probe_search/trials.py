"""A call, its outcomes on the base and the head, and whether they differ in a way that is worth reporting."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from enum import Enum, IntEnum, auto
from typing import Any, NamedTuple

RESULT = " _"  # the view of a script's own value
_QUICK_SECONDS = 0.01  # a timeout counts as a hang only if the other side was this quick


class Distance(IntEnum):
    """How far a call's arguments are from what the project passes."""

    USUAL = 0
    OTHER_TYPE = 1
    GUESSED_TYPE = 2


class Gravity(IntEnum):
    """The sorts of difference, the most serious first."""

    CRASH = 0
    RESULT = 1
    REFUSAL = 2  # one side raises on purpose, and the other returns
    SLIGHT = 3  # another exception, or a warning
    MENDED = 4  # the base crashes or hangs, and the head returns


class MadeUp(Enum):
    """The sorts of value that may mean nothing to the code. A call that has one is not plainly valid."""

    TEXT = auto()
    NUMBER = auto()  # it may be out of range
    RECORD = auto()  # a field is lost or moved
    NOTHING = auto()  # None in a value's place
    CONVERTED = auto()  # such as a number written as text
    BORROWED = auto()  # it may not suit the call's other arguments


class Call(NamedTuple):
    script: str  # a whole program, whose last line is the expression to look at
    distance: Distance = Distance.USUAL
    structure: Any = None  # whatever else the language's runner keeps about the call
    unsteady: frozenset[str] = frozenset()  # views that differ between two runs of the base, as a clock does
    made_up: frozenset[MadeUp] = frozenset()
    checked: str | None = None  # the result that a test checks on both sides, for the call that this one varies


class Seed(NamedTuple):
    """A call that the search starts from."""

    call: Call
    is_from_new_test: bool = False
    is_a_whole_test: bool = False  # it repeats all that a passing test does, as far as we can tell
    depth: int = 0  # the number of follow-ups that led to it


class Outcome(NamedTuple):
    """What a script did on one side. The first six fields are those of `CallOutcome`, outside the sandbox."""

    kind: str  # returns, raises, hangs, or lost when it says nothing about the project
    text: str = ""
    message: str = ""
    is_accident: bool = False
    is_misuse: bool = False
    aside: str = ""  # what it printed, or else its warnings
    seconds: float = 0  # of CPU time
    hits: tuple[str, ...] = ()  # `file:line` of the changed lines that it ran. A negated line is only near the change.
    views: Mapping[str, str] = {}  # a variable's name, a space and an expression with `_` for it -> the value's text
    details: Mapping[str, Any] = {}  # for the language's own runner
    site: str = ""  # the `file:line` in the project's code where it raised
    states: Sequence[int] = ()  # a number for each branch of a changed function, and each kind of value that it held

    @property
    def comparable(self) -> tuple[str, str, str]:
        return self.kind, self.text, self.aside

    @property
    def is_orderly(self) -> bool:
        """Whether the code gave a result, or refused on purpose."""
        return self.kind == "returns" or (self.kind == "raises" and not (self.is_accident or self.is_misuse))

    @property
    def files(self) -> frozenset[str]:
        """The changed files that it ran."""
        return frozenset(hit.rpartition(":")[0] for hit in self.hits)

    @property
    def crash(self) -> tuple[str, ...] | None:
        """A key that is equal for two calls with the same crash, or None if the call did not crash.

        An error that names a value, such as `unknown encoding: x`, is the same crash whichever function raises it.
        """
        words, _, value = re.sub(r"\d+", "", self.message).partition(":")
        return (self.text, words, "" if value else self.details.get("raised_in", "")) if self.is_accident else None


LOST = Outcome("lost", seconds=1)


class Trial(NamedTuple):
    call: Call
    base: Outcome
    head: Outcome

    @property
    def path(self) -> frozenset[str]:
        """The changed lines that the script runs, on either side."""
        return frozenset([*self.head.hits, *(f"base {each}" for each in self.base.hits)])

    @property
    def cost(self) -> float:
        return max(self.base.seconds, self.head.seconds)


class Contrast(NamedTuple):
    kinds: tuple[str, str]  # for the base and the head: `returns`, `hangs`, or the exception's type
    gravity: Gravity
    views: tuple[str, ...] = ()  # if both return, the views that differ


class Difference(NamedTuple):
    trial: Trial
    contrast: Contrast
    seed: Seed | None = None  # set if the call was not varied
    is_latent: bool = False  # varied from an old call that showed no difference, so it may have its own cause


def differing_views(one: Outcome, other: Outcome) -> list[str]:
    views = [RESULT] if one.comparable != other.comparable else []
    return list(
        dict.fromkeys(views + [view for view, text in one.views.items() if other.views.get(view, text) != text])
    )


def contrast_of(trial: Trial) -> Contrast | None:
    call, base, head = trial
    if LOST.kind in (base.kind, head.kind) or base.is_misuse:
        return None
    before, after = (side.text if side.kind == "raises" else side.kind for side in (base, head))
    kinds = before, after
    if base.kind == head.kind == "returns":
        views = [view for view in differing_views(base, head) if view not in call.unsteady]
        only_warns = base.text == head.text and "warns" in base.aside + head.aside
        gravity = Gravity.SLIGHT if only_warns else Gravity.RESULT
        return Contrast(kinds, gravity, tuple(views)) if views else None
    if base.comparable == head.comparable or ("hangs" in kinds and min(base.seconds, head.seconds) > _QUICK_SECONDS):
        return None
    if base.is_accident or before == "hangs":
        return Contrast(kinds, Gravity.MENDED) if after == "returns" and call.distance == Distance.USUAL else None
    if call.distance == Distance.GUESSED_TYPE:
        return None
    if before == "returns" and (head.is_accident or after == "hangs"):
        return Contrast(kinds, Gravity.CRASH)
    if before == "returns" and head.is_misuse and head.hits:  # the script cannot use the result as it did
        return Contrast(kinds, Gravity.RESULT)
    return Contrast(kinds, Gravity.REFUSAL if "returns" in kinds else Gravity.SLIGHT)
