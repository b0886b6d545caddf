"""Fitting a diff into a model's budget: first as many files as fit, then more of their surroundings. No I/O."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from prj_core.git.diffs import FileDiff, Hunk
from prj_core.languages import paths
from prj_core.text import one_line, printable

_GENERATED = re.compile(
    r"(^|/)(vendor|node_modules|dist|third_party)/|\.min\.(js|css)$|\.(map|snap|svg)$|_pb2\.py$|\.pb\.go$"
)
_LINE_CHARS = 400
_SMALLEST_PART = 600


@dataclass(frozen=True)
class Packed:
    shown: dict[str, str]  # path -> its listing
    left_out: tuple[str, ...] = ()
    in_part: tuple[str, ...] = ()
    room: int = 0


def pack(files: Sequence[FileDiff], budget: int) -> Packed:
    """Packs source before tests and tests before docs. Small files go first in each kind, so that most fit."""
    listings = {file.path: listing(file) for file in files if _is_worth_reading(file)}
    order = sorted(listings, key=lambda path: (paths.is_documentation(path), paths.is_test(path), len(listings[path])))
    shown, in_part = {}, []
    for position, path in enumerate(order):
        text = listings[path]
        if len(text) > budget:
            share = budget if position == len(order) - 1 else budget // 2
            if share < _SMALLEST_PART:
                continue
            text = text[: share - 40].rpartition("\n")[0] + "\n[the rest of this file is left out]"
            in_part.append(path)
        shown[path] = text
        budget -= len(text)
    return Packed(shown, tuple(file.path for file in files if file.path not in shown), tuple(in_part), budget)


def widen(packed: Packed, wider: Sequence[FileDiff]) -> Packed:
    """Uses the remaining room to show more lines around the same changes."""
    shown, room = dict(packed.shown), packed.room
    candidates = {file.path: listing(file) for file in wider if file.path not in packed.in_part}
    for path, narrow in packed.shown.items():
        if 0 < (extra := len(candidates.get(path, "")) - len(narrow)) <= room:
            shown[path], room = candidates[path], room - extra
    return Packed(shown, packed.left_out, packed.in_part, room)


def listing(file: FileDiff) -> str:
    """Prefixes each line with its number on the head, because models count lines badly."""
    status = f"renamed from {one_line(file.old_path)}" if file.status == "renamed" else file.status
    hunks = "\n   ...\n".join("\n".join(_numbered(hunk)) for hunk in file.hunks)
    return printable(f"=== {one_line(file.path)} ({status}{', mode changed' if file.mode_changed else ''})\n{hunks}")


def rows(hunk: Hunk) -> Iterator[tuple[int, str]]:
    """Numbers lines as on the head. A removed line gets the number of the next line that remains."""
    number = hunk.new_start
    for line in hunk.lines:
        yield number, line
        number += 0 if line[0] == "-" else 1


def is_in_a_hunk(file: FileDiff, line: int) -> bool:
    return any(0 <= line - hunk.new_start < hunk.new_count for hunk in file.hunks)


def _numbered(hunk: Hunk) -> Iterator[str]:
    for number, line in rows(hunk):
        text = line[1:_LINE_CHARS] + ("[…]" if len(line) > _LINE_CHARS else "")
        yield f"{'' if line[0] == '-' else number:>5} {line[0]} {text}"


def _is_worth_reading(file: FileDiff) -> bool:
    return not (file.binary or paths.is_lock_file(file.path) or _GENERATED.search(file.path))
