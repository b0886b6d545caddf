"""From what is known of each changed line to a `Coverage`, for languages with braces and `//` comments."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import accumulate, pairwise
from typing import NamedTuple

from .behaviour import Coverage, Gap
from .braces import masked

_ONLY_STRUCTURE = re.compile(r"(?:[\s(){}\[\],;]|\b(?:else|try|finally|do)\b)*+")


class Line(NamedTuple):
    place: Gap
    has_run: bool | None  # None where the run does not tell


def bare_lines(text: str, quoted: str) -> list[str]:
    """Indexed by line number, without comments, and with strings as underscores."""
    mask = masked(text, quoted)
    starts = accumulate((len(line) + 1 for line in text.split("\n")), initial=0)
    return ["", *(mask[start : end - 1].partition("//")[0].rstrip() for start, end in pairwise(starts))]


def says_something(bare: str) -> bool:
    return not _ONLY_STRUCTURE.fullmatch(bare)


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


def loses_code(old: list[str], removed: Iterable[int]) -> bool:
    return any(says_something(old[number]) for number in removed if number < len(old))
