"""Other values for a call's arguments, whatever its language. A lower rank is likelier to show a difference."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum, auto
from itertools import permutations
from random import Random
from typing import Any, NamedTuple

from .trials import Distance, MadeUp

_BOUNDARIES = (10, 60, 100, 255, 256, 1000, 1024, 1024**2)
_ODD_TEXT = ("{} ", " {}", "{}\n", "{}é", "\x1b[1m{}\x1b[0m", "{0} {0}", "{}1", "{}_", "{}.", "-{}", "{}/", "{}{{x}}")
_PIECES = ("", " ", "a", "A", "0", "-1", "1.5", "é", "😀", "\n", ".", "/", "%", "a b", "\\", "\\\\", "'", '"')
_PIECE = re.compile(r"[^\W\d_]+|\d+|.", re.S)  # a word, a number, or any other single character
_SPLICES, _BORROWED, _MOST_PAIRED = 60, 20, 5
A_KEY = "a key"  # the role of a mapping's key
_KEPT_WHOLE = 0.3  # the share of crossed texts


class Constants(NamedTuple):
    numbers: Sequence[float] = ()
    texts: Sequence[str] = ()


class Shape(Enum):
    LIST = auto()
    MAPPING = auto()
    RECORD = auto()  # its length is part of its type


class Items(NamedTuple):
    """A collection. The search only selects, repeats and reorders its items, so the items may be anything."""

    items: tuple[Any, ...]
    shape: Shape = Shape.LIST


class Offer(NamedTuple):
    """A replacement that only the runner understands."""

    replacement: Any
    distance: Distance = Distance.USUAL
    rank: int = 1
    made_up: MadeUp | None = None


class Slot(NamedTuple):
    """A place in a call that holds an argument, or could hold one."""

    place: Any  # where it is in the call, in a form that only the runner reads
    value: bool | float | str | Items | None  # None if the search cannot vary it
    offers: Sequence[Offer] = ()
    samples: Sequence[str] = ()  # texts that the tests pass here, to try whole and to take pieces from
    is_optional: bool = False  # the call omits it, and `value` is its default or a sample
    is_guessed: bool = False  # the value may be of a type that does not belong here
    rank: int = 0  # added to that of each change
    is_detail: bool = False  # an option, a key or an item, rather than a whole positional argument
    role: str = ""  # such as the parameter's name; the same for this argument in other calls


class Change(NamedTuple):
    place: Any
    value: bool | float | str | Items | Offer
    distance: Distance
    rank: int
    role: str = ""
    affixes: tuple[str, ...] = ()  # what it puts before and after a text that it keeps whole

    @property
    def use(self) -> object:
        """What is being tried, whichever call it is tried in."""
        return self.role, self.affixes or self.value

    @property
    def made_up(self) -> MadeUp | None:
        if isinstance(self.value, Offer):
            return self.value.made_up
        if isinstance(self.value, Items):
            return None if self.value.shape is Shape.LIST else MadeUp.RECORD
        if self.role == A_KEY:
            return MadeUp.RECORD
        if isinstance(self.value, str):
            return MadeUp.TEXT if self.value.strip() else None
        return None if self.value in (0, 1) else MadeUp.NUMBER


def changes_to(
    slots: Sequence[Slot], constants: Constants, random: Random, uses: Mapping[object, int] = {}
) -> list[Change]:
    """Returns every change to a single slot, alternating between slots, since there is seldom time for many.

    A slot's likelier values tend to come first, unless `uses` shows that they have often been tried in other calls.
    """
    numbers = [slot.value for slot in slots if type(slot.value) in (int, float) and not slot.is_optional]
    neighbours: list[Any] = list(dict.fromkeys(numbers))[:6]
    # Two arguments that are equal, such as one key used twice, take paths that no other pair does.
    texts = list(dict.fromkeys(slot.value for slot in slots if isinstance(slot.value, str) and not slot.is_optional))
    found = []
    for slot in slots:
        if slot.value in texts and not slot.is_optional:
            at = texts.index(slot.value)
            found += [Change(slot.place, each, Distance.USUAL, 1, slot.role) for each in texts[max(0, at - 2) : at]]
        found += [Change(slot.place, offer, offer.distance, offer.rank + slot.rank, slot.role) for offer in slot.offers]
        for value, rank in _other_values(slot, constants, neighbours, random):
            if value == slot.value or (slot.is_guessed and rank):
                continue
            is_guessed = slot.is_guessed or _resizes_a_record(slot.value, value)
            distance = Distance.GUESSED_TYPE if is_guessed else Distance.USUAL
            found.append(
                Change(
                    slot.place,
                    value,
                    distance,
                    rank + slot.rank + (1 if slot.is_guessed else 0),
                    slot.role,
                    _affixes(slot.value, value),
                )
            )

    def lateness(change: Change) -> float:
        is_untried = change.affixes and change.use not in uses
        haste = 0.1 if _is_empty(change.value) else 0.2 if is_untried else 1
        return random.random() * float(2**change.rank) * haste + uses.get(change.use, 0) / 8

    turns, order = {slot.place: 0.0 for slot in slots}, {}
    for change in sorted(dict.fromkeys(found), key=lateness):
        turns[change.place] += 2 ** (change.rank / 2)
        order[change] = turns[change.place] + uses.get(change.use, 0) / 8
    return sorted(order, key=order.__getitem__)


def _affixes(old: object, new: object) -> tuple[str, ...]:
    return new.partition(old)[::2] if isinstance(old, str) and isinstance(new, str) and old and old in new else ()


def _is_empty(value: object) -> bool:
    """Whether it is an empty text, an empty collection or zero: the cases that code most often forgets."""
    return not (value.items if isinstance(value, Items) else value)


def _resizes_a_record(old: object, new: Any) -> bool:
    return isinstance(old, Items) and old.shape is Shape.RECORD and len(old.items) != len(new.items)


def _other_values(
    slot: Slot, constants: Constants, neighbours: Sequence[float], random: Random
) -> Iterator[tuple[Any, int]]:
    value = slot.value
    if isinstance(value, bool):
        yield not value, 0
    elif isinstance(value, (int, float)):
        with suppress(OverflowError):  # such as infinity for an integer
            yield from (
                (type(value)(each), rank) for each, rank in _other_numbers(value, constants.numbers, neighbours)
            )
    elif isinstance(value, str):
        yield from _other_texts(value, constants.texts)
        yield from ((each, 1) for each in random.sample(slot.samples, min(len(slot.samples), _BORROWED)))
        for _ in range(_SPLICES if slot.samples else 0):
            yield _spliced(value, slot.samples, constants.texts, random), 0
            yield _crossed(value, random.choice(slot.samples), random), 1
    elif isinstance(value, Items):
        yield from ((value._replace(items=each), rank) for each, rank in _other_items(value, random))


def _other_numbers(
    value: float, constants: Sequence[float], neighbours: Sequence[float]
) -> Iterator[tuple[float, int]]:
    yield from ((each, 0) for each in (0, 1, *neighbours, *constants[:6]))
    yield from ((each, 1) for each in (-1, 2, 3, value + 1, value - 1, -value, value * 2, value / 2, 0.5))
    yield from ((each + step, 1) for each in (*constants, *neighbours) for step in (-1, 0, 1))
    yield from ((1000**power, 1) for power in range(2, 12) if abs(value) >= 1000**2)
    yield from ((each, 2) for each in (*_BOUNDARIES, 4, 5, *(2**each for each in neighbours if 0 < each < 17)))


def _other_texts(value: str, constants: Sequence[str]) -> Iterator[tuple[str, int]]:
    yield from ((each, 0) for each in ("", value[:1]))
    yield from ((each, -2) for each in (value.lower(), value.upper()))
    middle = len(value) // 2
    for index, text in enumerate(constants):
        rank, word = index // 6, re.compile(rf"(?i)\b{re.escape(text)}\b")
        recased = word.sub(lambda found: found[0].lower(), value), word.sub(lambda found: found[0].upper(), value)
        yield from ((each, rank) for each in (value + text, text, *recased))
        inserted = text + value, value[:middle] + text + value[middle:]
        yield from ((each, rank + 1) for each in (*inserted, value.replace(text, ""), value.replace(text, text * 2)))
    # Code that names two marks, such as a quote and an escape, may go wrong where the two are adjacent.
    for mark, other in permutations(constants[:_MOST_PAIRED], 2):
        before, found, after = value.rpartition(mark)
        yield from ((before + each + after, 0) for each in (other + mark, other * 2 + mark, mark + other) if found)
    doubled_mark = re.sub(r"\W", r"\g<0>\g<0>", value, count=1)
    yield from ((each, 1) for each in (" ", "1", value[:-1], value[1:], value.title(), doubled_mark))
    yield from ((form.format(value), 1) for form in _ODD_TEXT)
    for number in list(re.finditer(r"\d+", value))[:4]:
        yield from ((value[: number.start()] + each + value[number.end() :], 2) for each in ("0", "10", "01", "99"))
    if len(value) < 20:
        yield value * 30, 3


def _spliced(value: str, samples: Sequence[str], constants: Sequence[str], random: Random) -> str:
    """Makes one random edit between the text's words, numbers or marks: a cut, an insertion or a repeat."""
    pieces = _PIECE.findall(value)
    sources = _PIECES, constants, constants, pieces, _PIECE.findall(random.choice(samples))
    piece = random.choice(random.choice([each for each in sources if each]))
    at = random.randint(0, len(pieces))
    before, old, after = "".join(pieces[:at]), "".join(pieces[at : at + 1]), "".join(pieces[at + 1 :])
    altered = str(random.choice((0, 1, int(old) + 1, int(old) * 10))) if old.isdecimal() else old.upper()
    run = "".join(pieces[max(0, at - random.randint(1, 3)) : at + 1])
    edits = [before + each + after for each in (piece + old, piece, altered, "", old + run, piece * 2 + old)]
    return random.choice([*edits, *edits[:2], before, old + after, piece + value, value + piece])


def _crossed(value: str, other: str, random: Random) -> str:
    """The start of one text and the end of another, cut at the same mark so that the join is likely to be valid.

    Sometimes both are kept whole, since a parser's state can leak from one line or statement into the next.
    """
    ours, theirs = (_PIECE.findall(each) for each in random.sample((value, random.choice((value, other, other))), 2))
    if not (marks := sorted(set(ours) & set(theirs))) or random.random() < _KEPT_WHOLE:
        return "".join([*ours, random.choice(("", " ", "\n", "\n")), *theirs])
    mark = random.choice([each for each in marks if not each.isalnum()] or marks)
    start, end = (random.choice([at for at, each in enumerate(pieces) if each == mark]) for pieces in (ours, theirs))
    return "".join([*ours[:start], *theirs[end:]])


def _other_items(value: Items, random: Random) -> Iterator[tuple[tuple[Any, ...], int]]:
    items = value.items
    yield from ((each, 0) for each in ((), items[:1]))
    yield from ((each, 1) for each in (items[::-1], items[:-1], items[1:], items[:1] + items, items * 2, items[:1] * 3))
    if items and value.shape is Shape.LIST:
        yield from ((tuple(random.choices(items, k=length)), 1) for length in (4, 7, 12))
