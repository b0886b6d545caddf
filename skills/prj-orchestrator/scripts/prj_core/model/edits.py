"""What a PR does to one source file, once it is merged into its base."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Edit:
    path: str
    old_path: str
    old: str  # empty for a new file
    new: str  # empty for a deleted one
    added: frozenset[int]  # line numbers in `new`
    removed: frozenset[int]  # in `old`
