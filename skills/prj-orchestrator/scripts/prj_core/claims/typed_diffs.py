"""Applying a diff as people type it in a comment."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ..languages import paths
from ..text.source import SourceText
from .edits import Draft, UnusableEdit, replace_lines, replace_text


@dataclass
class Piece:
    """One hunk of a diff as people write them: the file's name and the line numbers may be missing or wrong."""

    path: str | None
    near: int | None = None
    creates: bool = False
    rows: list[str] = field(default_factory=list)

    def side(self, sign: str) -> list[str]:
        return [row[1:] for row in self.rows if row[0] in (sign, " ")]

    def indented_like(self, actual: Sequence[str]) -> list[str]:
        """Returns the new side, indented to match `actual`, which is the old side as it appears in the file."""
        old = [
            pair for pair in zip((row for row in self.rows if row[0] != "+"), actual, strict=True) if pair[1].strip()
        ]
        row, line = min(old, key=lambda pair: (pair[0][0] != "-", len(_indentation(pair[1]))))
        typed, real = _indentation(row[1:]), _indentation(line)
        added = [each[1:] for each in self.rows if each[0] == "+" and each[1:].strip()]
        if row[0] == " " and real == f"{typed} " and all(len(_indentation(each)) % 2 == 0 for each in added[:1]):
            typed = real  # the author left out the leading space on context lines only
        kept, new = iter(actual), []
        for each in self.rows:
            if each[0] != "+":
                line = next(kept)
                new += [line] if each[0] == " " else []
            else:
                new.append(_reindented(each[1:], typed, real))
        return new


def read_pieces(lines: Sequence[str]) -> list[Piece]:
    pieces, in_header = [Piece(None)], False
    for index, line in enumerate(lines):
        last = pieces[-1]
        if line.startswith("diff --git "):
            in_header = True
        elif line.startswith("--- ") and "".join(lines[index + 1 : index + 2]).startswith("+++ "):
            name = lines[index + 1][4:].partition("\t")[0].strip()
            if name == "/dev/null":
                raise UnusableEdit("it deletes a file")
            pieces.append(Piece(name.removeprefix("b/"), creates=line[4:].startswith("/dev/null")))
            in_header = True
        elif line.startswith("@@"):
            numbered = re.match(r"@@ -\d{1,9}(?:,\d{1,9})? \+(\d{1,9})", line)
            pieces.append(Piece(last.path, int(numbered[1]) if numbered else None, last.creates))
            in_header = False
        elif in_header:
            if line.startswith(("rename ", "GIT binary", "Binary files", "new mode")):
                raise UnusableEdit("it renames a file, or changes a mode or a binary file")
            in_header = not line.startswith("+++ ")
        elif not line.startswith("\\"):
            last.rows.append(line if line[:1] in ("+", "-", " ") else f" {line}")
    for piece in pieces:
        while piece.rows and not piece.rows[-1].strip():
            piece.rows.pop()
    return [piece for piece in pieces if any(row[0] != " " for row in piece.rows)]


def apply_diff(
    draft: Draft, lines: Sequence[str], likely_paths: Sequence[str], commented_line: int | None = None
) -> None:
    """Applies the diff to the draft. Skips pure additions to a test file, since the reproduction gets its own file."""
    for piece in read_pieces(lines):
        old, new = piece.side("-"), piece.side("+")
        if piece.path and paths.is_test(piece.path) and not any(row[0] == "-" for row in piece.rows):
            continue
        if piece.path and piece.creates:
            replace_text(draft, piece.path, "", "".join(f"{line}\n" for line in new))
        elif not old:
            raise UnusableEdit("it does not show where its lines go")
        else:
            path = piece.path or _file_containing(draft, old, likely_paths)
            source = draft.existing(path)
            starts = _find_lines(source, old)
            line = commented_line if commented_line and path in likely_paths else 0
            near = piece.near or next((start + 1 for start in starts if start < line <= start + len(old)), None)
            if starts and not source.find(old):
                start = near - 1 if near and near - 1 in starts else starts[0]
                if len(starts) > 1 and start + 1 != near:
                    raise UnusableEdit(f"the lines that it replaces occur more than once in {path}")
                old = list(source.lines[start : start + len(old)])
                new, near = piece.indented_like(old), start + 1
            replace_lines(draft, path, old, new, near)


def _find_lines(source: SourceText, old: Sequence[str]) -> list[int]:
    """Finds the lines exactly, or else ignoring indentation, which a hand-typed diff seldom gets right."""
    unindented = replace(source, lines=tuple(line.lstrip() for line in source.lines))
    return source.find(old) or unindented.find([line.lstrip() for line in old])


def _reindented(line: str, typed: str, real: str) -> str:
    if not line.strip():
        return ""
    return (
        real + line[len(typed) :]
        if line.startswith(typed)
        else real[: len(_indentation(line)) - len(typed)] + line.lstrip()
    )


def _indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _file_containing(draft: Draft, old: Sequence[str], likely_paths: Sequence[str]) -> str:
    matching = []
    for path in likely_paths:
        try:
            if _find_lines(draft.existing(path), old):
                matching.append(path)
        except UnusableEdit:
            continue
    if len(matching) != 1:
        raise UnusableEdit(
            f"it names no file, and its lines are in {'several' if matching else 'none'} of those that the PR changes"
        )
    return matching[0]
