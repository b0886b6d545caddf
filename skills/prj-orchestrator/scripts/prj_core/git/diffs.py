"""Parsing `git diff` output, in one pass."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ..languages import paths

# `@@ -old_start,old_count +new_start,new_count @@ heading`. A count of 1 is left out.
_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@ ?(.*)", re.ASCII)


@dataclass
class Hunk:
    old_start: int
    old_count: int
    new_start: int
    new_count: int
    heading: str  # git's guess at the enclosing function
    lines: list[str] = field(default_factory=list)  # each with its leading space, + or -

    def numbered(self, sign: str) -> Iterator[tuple[int, str]]:
        """Yields (line number, text) for the added ("+") or removed ("-") lines, numbered on their own side."""
        number = self.new_start if sign == "+" else self.old_start
        for line in self.lines:
            if line[:1] == sign:
                yield number, line[1:]
            if line[:1] in (sign, " "):
                number += 1


@dataclass
class FileDiff:
    path: str
    old_path: str
    status: str = "modified"  # added, deleted, renamed
    binary: bool = False
    mode_changed: bool = False
    hunks: list[Hunk] = field(default_factory=list)

    @property
    def added(self) -> list[tuple[int, str]]:
        return [line for hunk in self.hunks for line in hunk.numbered("+")]

    @property
    def removed(self) -> list[tuple[int, str]]:
        return [line for hunk in self.hunks for line in hunk.numbered("-")]

    @property
    def first_line(self) -> int:
        """The first line that changed, on the new side."""
        if not self.hunks:
            return 1
        hunk = self.hunks[0]
        context = next((index for index, line in enumerate(hunk.lines) if line[:1] != " "), 0)
        return max(1, hunk.new_start + context)


def lines_changed(files: Sequence[FileDiff]) -> int:
    """Counts the lines that a reviewer must read closely: not tests, changelogs or lock files."""
    not_counted = (paths.is_test_material, paths.is_changelog, paths.is_lock_file)
    return sum(
        len(file.added) + len(file.removed) for file in files if not any(each(file.path) for each in not_counted)
    )


def kind_of(files: Sequence[FileDiff]) -> str:
    """Returns `documents`, `tests` or `dependencies` if only such files changed, and otherwise "".

    Documentation is ignored when other files changed too.
    """
    rest = [file.path for file in files if not paths.is_documentation(file.path)]
    if all(map(paths.is_test_material, rest)):
        return "tests" if rest else "documents"
    return "dependencies" if all(paths.lists_dependencies(path) or paths.is_lock_file(path) for path in rest) else ""


def parse_diff(text: str) -> list[FileDiff]:
    files: list[FileDiff] = []
    for line in text.split("\n"):
        if line.startswith("diff --git "):
            path = _header_path(line.removeprefix("diff --git "))
            files.append(FileDiff(path, path))
        elif not files:
            continue
        elif match := _HUNK.match(line):
            old_start, old_count, new_start, new_count = (int(number or 1) for number in match.groups()[:4])
            files[-1].hunks.append(Hunk(old_start, old_count, new_start, new_count, match[5]))
        elif not files[-1].hunks:
            _read_header(files[-1], line)
        elif line[:1] in (" ", "+", "-"):
            files[-1].hunks[-1].lines.append(line)
    return files


def _read_header(file: FileDiff, line: str) -> None:
    if line.startswith("new file"):
        file.status = "added"
    elif line.startswith("deleted file"):
        file.status = "deleted"
    elif line.startswith("new mode"):
        file.mode_changed = True
    elif line.startswith("rename from "):
        file.status, file.old_path = "renamed", _unquote(line.removeprefix("rename from "))
    elif line.startswith("rename to "):
        file.path = _unquote(line.removeprefix("rename to "))
    elif line.startswith(("Binary files", "GIT binary patch")):
        file.binary = True


def _header_path(names: str) -> str:
    """Returns the path from `a/<path> b/<path>`. Both paths are equal, so it cuts the text in the middle.

    For a rename the result is wrong, and the later `rename from` and `rename to` lines replace it.
    """
    return _unquote(names[: len(names) // 2])[2:]


def _unquote(name: str) -> str:
    """Decodes a path that git has quoted with C-style escapes, which Python's own escapes include.

    Errors are ignored, since `_header_path` may cut a rename's header in the middle of an escape.
    """
    if not name.startswith('"'):
        return name
    unescaped = name[1:-1].encode(errors="surrogateescape").decode("unicode_escape", errors="ignore")
    return unescaped.encode("latin-1", errors="replace").decode(errors="surrogateescape")
