"""The behaviour diff for JavaScript and TypeScript. The work is done by the programs in `payloads/node_probes/`."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from typing import Any

from ...formats.source import Source
from ...model.edits import Edit
from .. import paths
from ..behaviour import CallOutcome, Prober, ToolCall, Traces
from . import SUFFIXES
from .hinted import hinted_calls
from .outline import Outline
from .trace import PROGRAMS

_MOST_TEST_FILES = 60
_AROUND = 6  # lines
_NOT_RUN = re.compile(r"(?:^|/)(?:node_modules|_*fixtures?_*|_*mocks?_*)/|[.-]d\.[cm]?ts$")
_NAMED = re.compile(r"[._-](?:test|spec)\.")


class NodeProber(Prober):
    suffixes = SUFFIXES
    fence = "js"
    programs = PROGRAMS

    def search(
        self,
        edits: Sequence[Edit],
        test_edits: Sequence[Edit],
        traces: Traces,
        head: Source,
        seconds: float,
        *,
        is_thorough: bool,
    ) -> ToolCall | None:
        altered = [edit for edit in edits if edit.new and _alters_code(edit)]
        changes = [_change(edit) for edit in edits if edit in altered or (is_thorough and _adds_code(edit))]
        hinted = [call for edit in edits for call in hinted_calls(edit)] if is_thorough and changes else []
        edited = [edit.path for edit in test_edits if edit.new]
        tests = [path for path in _test_files(head, edits, edited) if altered or path in edited] if changes else []
        if not (tests or hinted):
            return None
        job = {
            "seconds": seconds,
            "changes": changes,
            "first_lines": {change["file"]: change["lines"][0] for change in changes if altered},
            "is_thorough": is_thorough,
            "new_files": [edit.path for edit in edits if not edit.old],
            "hinted": hinted,
            "tests": tests,
            "editedTests": edited,
            "earlier": {path: edit.old for edit in edits if edit.old for path in (edit.path, edit.old_path)},
        }
        return self._runner_call("search", job)

    def test_for(self, call: str, wanted: CallOutcome) -> str:
        """The test only checks that the call no longer throws, whatever it returns."""
        *before, last = call.split("\n")
        return "\n".join([*before, f"await assert.doesNotReject(async () => {last});", ""])


def _adds_code(edit: Edit) -> bool:
    return bool(Outline(edit.path, edit.new).code_among(edit.added))


def _alters_code(edit: Edit) -> bool:
    """Whether the edit changes existing code. A wholly new function has no earlier behaviour to compare."""
    if not edit.old:
        return False
    old, new = Outline(edit.path, edit.old), Outline(edit.path, edit.new)
    earlier = {old.function_at(number) for number in range(len(old.lines))}
    return bool(old.code_among(edit.removed)) or any(
        new.function_at(number) in earlier for number in new.code_among(edit.added)
    )


def _change(edit: Edit) -> dict[str, Any]:
    """Describes an edit for the search. For a pure deletion, `lines` has the lines just above and below it."""
    outline, old, new = Outline(edit.path, edit.new), edit.old.split("\n"), edit.new.split("\n")
    lines = set(outline.code_among(edit.added))
    kept = [number for number in range(1, len(new) + 1) if number not in edit.added]
    lost = set(Outline(edit.path, edit.old).code_among(edit.removed))
    for count, number in enumerate(sorted(edit.removed)):
        below = kept[min(number - count - 1, len(kept) - 1)] if kept else 1
        if number in lost and below - 1 not in edit.added:
            lines |= {*outline.code_among(range(below, below + _AROUND))[:1]}
            lines |= {*outline.code_among(range(max(1, below - _AROUND), below))[-1:]}
    near = sorted({each for number in lines for each in range(max(1, number - _AROUND), number + _AROUND)})
    changed = [*(new[number - 1] for number in sorted(lines)), *(old[number - 1] for number in sorted(lost))]
    return {
        "file": edit.path,
        "lines": sorted(lines) or [1],
        "near": outline.code_among(near),
        "text": "\n".join(changed),
        "around": "\n".join(new[number - 1] for number in outline.code_among(near)),
    }


def _test_files(head: Source, edits: Sequence[Edit], edited: Sequence[str]) -> list[str]:
    """Returns the test files, those most likely to reach the change first."""
    stems = {_stem(edit.path) for edit in edits}
    folders = [posixpath.dirname(edit.path) for edit in edits]

    def distance(path: str) -> tuple[bool, bool, int, bool, str]:
        shared = max(len(posixpath.commonprefix([folder, path])) for folder in folders)
        return path not in edited, _stem(path) not in stems, -shared, not _NAMED.search(path), path

    tests = (path for path in head.files if path.endswith(SUFFIXES) and paths.is_test(path))
    return sorted((path for path in tests if not _NOT_RUN.search(path)), key=distance)[:_MOST_TEST_FILES]


def _stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]


PROBER = NodeProber()
