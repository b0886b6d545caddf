"""What a PR does to one source file, once it is merged into its base."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class Edit:
    path: str
    old_path: str
    old: str  # empty for a new file
    new: str  # empty for a deleted one
    added: frozenset[int]  # line numbers in `new`
    removed: frozenset[int]  # in `old`


class Touch(NamedTuple):
    """Which test runs one changed file can affect, in terms of traced facts such as `reads calc.py`."""

    facts: Collection[str]  # a run that recorded any of these facts must be repeated
    seen_by: str = ""  # if no run has this fact, the file is used in a way that the trace does not show
    part: str = ""  # a part of the suite to run even if the base lacks it, such as a new test file
