"""Combines what is known about each changed line into a `Coverage`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from .behaviour import Coverage, Gap


class Line(NamedTuple):
    place: Gap
    has_run: bool | None  # None if unknown


def summed_up(lines: Iterable[Line], *, saw_everything: bool) -> Coverage | None:
    """Reports at most one gap per function or top level. Returns None if a line is unknown and there is no gap."""
    gaps: dict[tuple[str, str], Gap] = {}
    answers, is_on_import = set(), False
    for place, has_run in lines:
        answers.add(has_run)
        is_on_import |= not place.name
        if has_run is False:
            gaps.setdefault((place.file, place.name), place)
    if None in answers and not gaps:
        return None
    # An unknown line may have run, so it counts towards `has_run`.
    return Coverage(bool(answers - {False}), tuple(gaps.values()), saw_everything, is_on_import)
