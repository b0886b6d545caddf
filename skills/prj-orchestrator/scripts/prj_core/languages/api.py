"""The types for finding API breaks: names that a PR removes or changes. Code is only parsed, never run."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

from ..formats.source import Source

LARGEST_FILE = 500_000  # characters; anything larger is generated
MOST_CHARACTERS = 8_000_000  # the total read from one revision
MOST_STEPS = 300_000  # for name lookups in one revision; past either limit, every answer is "unknown"


class Harm(IntEnum):
    """The kinds of break, most serious first."""

    LEFT_BEHIND = 0
    MODULE_REMOVED = 1
    NAME_REMOVED = 2
    SIGNATURE_CHANGED = 3
    UNLISTED = 4


class Break(NamedTuple):
    harm: Harm
    file: str
    line: int
    sentence: str
    is_on_base: bool = False  # `file` and `line` refer to the base
    may_be_internal: bool = False  # it can be imported, but is not part of the documented or exported API
    owner: str = ""  # the class or module that it is in, as the sentence spells it
    lost: tuple[str, ...] = ()  # the names that callers can no longer use
    function: str = ""  # the name of the function whose parameters change


class Sides(NamedTuple):
    base: Source
    head: Source
    changed: Sequence[str]  # a renamed file is here under both of its paths
    mentioning: Callable[[Collection[str]], Sequence[str]]  # finds the head's files that contain any of these words


class ApiReader(NamedTuple):
    suffixes: tuple[str, ...]
    find_breaks: Callable[[Sides], Iterable[Break]]
