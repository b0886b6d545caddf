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
    """What one changed file could disturb, as the facts of a map's trace."""

    facts: Collection[str]  # a run with any of these must be repeated
    seen_by: str = ""  # if no run has this fact, the file is used in a way that the trace does not show
    part: str = ""  # to run even if the base has no such part, as for a new test file
