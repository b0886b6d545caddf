"""Finds the code related to a change, by name: its callers, and the definitions that it uses. No I/O."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby, zip_longest
from typing import NamedTuple

from prj_core.git.diffs import FileDiff
from prj_core.languages import paths
from prj_core.text import one_line, printable

from .diff_budget import rows
from .outlines import Span, outline

_MOST_FILES, _MOST_NAMES, _MOST_EACH = 60, 60, 6
_WHOLE, _NEARBY, _SHORT_FILE = 40, 6, 40  # lines
_LARGEST = 500_000  # characters
_CALLED = re.compile(r"(?<![\w$])([A-Za-z_$][\w$]{1,80}+)\(")
_CALLED_OR_CONSTANT = re.compile(r"(?<![\w$])([A-Za-z_$][\w$]{1,80}+(?=\()|_?[A-Z][A-Z\d_]{2,80}+\b)")


class Excerpt(NamedTuple):
    path: str
    why: str
    numbers: tuple[int, ...]


class Related:
    def __init__(self, read: Callable[[str], str], mentioning: Callable[[Collection[str]], Sequence[str]]) -> None:
        """`read` returns a file's text, and `mentioning` the files that contain some words, both at the PR's head."""
        self._text = cache(lambda path: text if len(text := read(path)) <= _LARGEST else "")
        self._lines = cache(lambda path: self._text(path).split("\n"))
        self._outline = cache(lambda path: outline(self._lines(path)))
        self._mentioning = mentioning

    def in_its_functions(self, wide: FileDiff) -> FileDiff:
        """Cuts a diff with wide context down to the definitions that change."""
        if len(self._lines(wide.path)) <= _SHORT_FILE:
            return wide
        around, changed = self._outline(wide.path).around, _changed_lines(wide)
        kept = {near for number in changed for near in range(number - 3, number + 4)}
        for span in {around[number] for number in changed if number in around}:
            kept.update(range(span.first, span.last + 1))
        hunks = []
        for hunk in wide.hunks:
            for is_kept, run in groupby(rows(hunk), key=lambda row: row[0] in kept):
                if is_kept:
                    numbers, lines = zip(*run, strict=True)
                    hunks.append(replace(hunk, new_start=numbers[0], lines=list(lines)))
        return replace(wide, hunks=hunks)

    def listings(self, files: Sequence[FileDiff], shown: Sequence[FileDiff], room: int) -> list[str]:
        """Returns excerpts that fit in `room`, alternating callers and definitions. Skips code that is in `shown`."""
        code = [file for file in files if paths.is_product_code(file.path)][:_MOST_FILES]
        seen = {(file.path, number) for file in shown for hunk in file.hunks for number, _ in rows(hunk)}
        found = []
        for pair in zip_longest(self._callers(code, seen), self._definitions(code)):
            for path, why, numbers in filter(None, pair):
                places = {(path, number) for number in numbers}
                if not places <= seen and len(text := self._listing(path, why, numbers)) + 2 <= room:
                    found.append(text)
                    seen |= places
                    room -= len(text) + 2
        return found

    def _callers(self, files: Sequence[FileDiff], seen: Collection[tuple[str, int]]) -> list[Excerpt]:
        required_words = dict([each for file in files for each in self._changed_names(file)][:_MOST_NAMES])
        found: dict[str, list[Excerpt]] = {name: [] for name in required_words}
        for path in self._files_with(required_words, files):
            around, words = self._outline(path).around, set(re.findall(r"[\w$]+", self._text(path)))
            for number, line in enumerate(self._lines(path), 1):
                span = around.get(number)
                for name in set(_CALLED.findall(line[:400])) & required_words.keys():
                    is_itself = span is not None and (span.name, span.first) == (name, number)
                    # A method's name says little, so the file must name its class or its module too.
                    is_near = not required_words[name] or not words.isdisjoint(required_words[name])
                    if is_near and not is_itself and (path, number) not in seen and len(found[name]) < _MOST_EACH:
                        found[name].append(Excerpt(path, f"calls {name}", _window(span, number)))
        in_turn = [each for row in zip_longest(*found.values()) for each in row if each]
        return sorted(in_turn, key=lambda each: not paths.is_product_code(each.path))

    def _changed_names(self, file: FileDiff) -> Iterator[tuple[str, tuple[str, ...]]]:
        """Yields each changed name with some words. If there are any, a caller's file must contain one of them."""
        around = self._outline(file.path).around
        edited = [around[number] for number in sorted(_changed_lines(file)) if number in around]
        removed = [span for span in outline([text for _, text in file.removed]).spans if not span.owner]
        names = {span.name for span in self._outline(file.path).spans}
        for span in dict.fromkeys([*edited, *(span for span in removed if span.name not in names)]):
            if span.owner and span.name in ("__init__", "__new__", "constructor"):
                yield span.owner, ()
            elif not span.name.startswith("__"):
                yield span.name, (span.owner, _stem(file.path)) if span.owner else ()

    def _definitions(self, files: Sequence[FileDiff]) -> Iterator[Excerpt]:
        users: dict[str, str] = {}
        for file in files:
            for _, line in (*file.added[:500], *file.removed[:500]):
                users |= {name: file.path for name in _CALLED_OR_CONSTANT.findall(line[:400]) if name not in users}
        users = dict(list(users.items())[:_MOST_NAMES])
        places: dict[str, list[tuple[str, Span]]] = {}
        for path in filter(paths.is_product_code, self._files_with(users, files)):
            for span in self._outline(path).spans:
                places.setdefault(span.name, []).append((path, span))
        for name, user in users.items():
            candidates = [each for each in places.get(name, []) if each[0] == user] or places.get(name, [])
            for path, span in candidates if len(candidates) <= 3 else ():  # any more is too ambiguous
                numbers = range(span.first, min(span.last, span.first + 2 * _WHOLE) + 1)
                yield Excerpt(path, f"defines {name}", tuple(numbers))

    def _files_with(self, words: Collection[str], changed: Sequence[FileDiff]) -> list[str]:
        own = {file.path for file in changed}
        found = [path for path in self._mentioning(words) if paths.is_source(path)]
        return sorted(found, key=lambda path: (path not in own, not paths.is_product_code(path)))[:_MOST_FILES]

    def _listing(self, path: str, why: str, numbers: Sequence[int]) -> str:
        lines, listed = self._lines(path), [f"=== {one_line(path)} ({why})"]
        for before, number in zip([numbers[0] - 1, *numbers], numbers, strict=False):
            if number <= len(lines):
                listed += (["   ..."] if number > before + 1 else []) + [f"{number:>5}   {lines[number - 1][:400]}"]
        return printable("\n".join(listed))


def _window(span: Span | None, number: int) -> tuple[int, ...]:
    """The lines to show: all of a short function, or a long one's first line and those near the call."""
    if span and span.last - span.first < _WHOLE:
        return tuple(range(span.first, span.last + 1))
    first, last = (span.first, span.last) if span else (1, number + _NEARBY)
    near = range(max(first, number - _NEARBY), min(last, number + _NEARBY) + 1)
    return tuple(sorted({*near, *([first] if span else ())}))


def _changed_lines(file: FileDiff) -> set[int]:
    return {number for hunk in file.hunks for number, line in rows(hunk) if line[0] != " "}


def _stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]
