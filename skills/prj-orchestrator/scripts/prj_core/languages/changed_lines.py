"""From what is known of each changed line to a `Coverage`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from .behaviour import Coverage, Gap


class Line(NamedTuple):
    place: Gap
    has_run: bool | None  # None where the run does not tell


def summed_up(lines: Iterable[Line], *, saw_everything: bool) -> Coverage | None:
    """One gap for each function, or for each file's code outside any."""
    gaps: dict[tuple[str, str], Gap] = {}
    answers, is_on_import = set(), False
    for place, has_run in lines:
        answers.add(has_run)
        is_on_import |= not place.name
        if has_run is False:
            gaps.setdefault((place.file, place.name), place)
    if None in answers and not gaps:
        return None
    # A line in doubt may have run, so it must not be said that none did.
    return Coverage(bool(answers - {False}), tuple(gaps.values()), saw_everything, is_on_import)
