"""What a language's rules answer about names that a PR takes away. All of it is read, and none of it is run."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

from ..formats.source import Source

LARGEST_FILE = 500_000  # characters; anything larger is generated
MOST_CHARACTERS = 8_000_000  # that are read of one revision
MOST_STEPS = 300_000  # in looking names up there; past either limit, every answer is "unknown"


class Harm(IntEnum):
    """Gravest first."""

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
    is_on_base: bool = False  # the file and the line are the base's


class Sides(NamedTuple):
    base: Source
    head: Source
    changed: Sequence[str]  # a renamed file is here under both of its paths
    mentioning: Callable[[Collection[str]], Sequence[str]]  # the head's files that hold one of these words


class ApiReader(NamedTuple):
    suffixes: tuple[str, ...]
    find_breaks: Callable[[Sides], Iterable[Break]]
