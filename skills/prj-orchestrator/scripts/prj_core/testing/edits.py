"""A PR's edits as they land on its base, sorted into code and tests."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..formats.source import Source
from ..git.diffs import FileDiff
from ..languages import paths
from ..model.edits import Edit

MOST_FILES = 100
_LARGEST = 1 << 20  # characters; anything larger is generated


class Edits(NamedTuple):
    code: tuple[Edit, ...]
    tests: tuple[Edit, ...]
    is_whole: bool  # False when some source was too much to read


def read_edits(files: Sequence[FileDiff], base: Source, merged: Source) -> Edits:
    sources = [file for file in files if paths.is_source(file.path) and file.hunks]
    code = [file for file in sources if paths.is_product_code(file.path)]
    tests = [file for file in sources if paths.is_test_material(file.path)]
    read = [
        tuple(edit for file in each[:MOST_FILES] if len((edit := edit_of(file, base, merged)).new) <= _LARGEST)
        for each in (code, tests)
    ]
    return Edits(read[0], read[1], len(read[0]) == len(code))


def with_suffixes(edits: Sequence[Edit], suffixes: tuple[str, ...]) -> list[Edit]:
    return [edit for edit in edits if edit.path.endswith(suffixes)]


def edit_of(file: FileDiff, base: Source, merged: Source) -> Edit:
    added, removed = (frozenset(number for number, _ in lines) for lines in (file.added, file.removed))
    return Edit(file.path, file.old_path, base.text(file.old_path), merged.text(file.path), added, removed)
