"""Values at the edge of an argument's type, and how to tell that they are valid input.

The type is not enough: a string may have to be a date, and a number an index. So we first try controls: ordinary
values that no test uses. Only a function that accepts the controls is expected to accept the edge values too.
"""

from __future__ import annotations

from collections.abc import Sequence
from random import Random
from typing import Any, NamedTuple

from .trials import Distance
from .values import Constants, Items, Shape, Slot, changes_to

_NOT_EMPTY = r"non-?empty|not (be )?(empty|blank)|at least (one|two|\d)|one or more"
_NOT_ZERO = r"positive|non-?zero|not (be )?(zero|0)|greater than|at least (one|two|\d)|must be >"
# Names of quantities for which zero is not valid input, such as a chunk size. A total or a count may well be zero.
_A_MEASURE = r"size|step|width|base|radix|interval|period|multiple|modul|divisor|denominator|precision|digits"
_LARGE, _HUGE = 1000, (10**9, 10**15, 10**18)
_MOST_CONSTANTS = 6


class Edge(NamedTuple):
    value: Any
    is_odd: bool = False  # a function may fairly reject it, so only an error in `Runner.slips` counts
    unless_documented: str = ""  # a pattern; the value is invalid if the function's documentation or code matches it
    unless_on_the_line: str = ""  # the same, for the line that crashes


def controls_for(slot: Slot) -> list[Any]:
    value = slot.value
    if slot.is_optional or isinstance(value, bool) or value is None:
        return []
    if isinstance(value, (int, float)):
        return [type(value)(each) for each in (7, 37)]
    if slot.is_detail:
        return []
    if isinstance(value, str):
        return ["Some other words", "zq"]
    if value.shape is Shape.LIST:
        return [value._replace(items=value.items + value.items[:1])]
    # A mapping may be a record, whose keys are required.
    return [value._replace(items=value.items[:at] + value.items[at + 1 :]) for at in range(len(value.items))[:6]]


def edges_of(slot: Slot, earlier: Sequence[Slot], constants: Constants) -> list[Edge]:
    """Returns the edge values to try in this slot. `earlier` has the slots before it in the call."""
    value, before = slot.value, [each.value for each in earlier if not each.is_detail and each.value is not None]
    if slot.is_guessed:
        return []
    if isinstance(value, bool):
        return [Edge(not value)]
    if slot.is_optional:
        return [Edge(offer, is_odd=True) for offer in slot.offers if offer.distance == Distance.USUAL and value is None]
    if slot.is_detail or value is None:
        return []
    if isinstance(value, str):
        return _of_text(value, constants.texts) if any(map(str.isalnum, value)) else []  # else it is a separator
    if isinstance(value, Items):
        is_free = value.shape is Shape.LIST or (value.shape is Shape.MAPPING and len(value.items) > 1)
        return [Edge(value._replace(items=value.items[:count]), False, _NOT_EMPTY) for count in (0, 1) if is_free]
    # A number that follows a text or a collection is likely a size or an index, which is valid only together with it.
    return [] if any(isinstance(each, (str, Items)) for each in before) else _of_number(value, constants, not before)


def garbled(slot: Slot, constants: Constants) -> list[Edge]:
    """Returns variations of a text, for code that either accepts or refuses any text, as a parser does."""
    changes = changes_to([slot], constants, Random(0)) if isinstance(slot.value, str) else []
    return [Edge(each.value, is_odd=True) for each in changes if isinstance(each.value, str)]


def _of_text(value: str, constants: Sequence[str]) -> list[Edge]:
    odd = [f" {value}", f"{value} ", f"{value}  {value}", f"{value}\n\n{value}"]
    odd += [each for text in constants[:_MOST_CONSTANTS] for each in (text, value + text, text + value)]
    return [*(Edge(each, False, _NOT_EMPTY) for each in ("", " ", value[:1])), *(Edge(each, True) for each in odd)]


def _of_number(value: float, constants: Constants, is_first: bool) -> list[Edge]:
    odd = [each for each in constants.numbers if 1 < each < _HUGE[-1]][:_MOST_CONSTANTS]
    odd += _HUGE if abs(value) >= _LARGE else ()
    small = [Edge(type(value)(each), False, _NOT_ZERO, "" if is_first else _A_MEASURE) for each in (0, 1)]
    return [*small, *(Edge(type(value)(each), True) for each in odd)]
