"""Coverage of a PR's Python, from marks that `python_probes/watch.py` puts into the changed files as they are imported."""

from __future__ import annotations

import json
import shlex
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any
from zlib import crc32

from ...model.edits import Edit
from ...model.results import without_number
from ...pack import PAYLOADS
from ..behaviour import Coverage, Gap, Reach, Tracer, Traces
from .changed_code import ChangedCode, changed_code, does_the_same, removed_code

PROGRAMS = PAYLOADS / "python_probes"
TRACE = "python.trace"
_TESTS_TRACE = f"{TRACE}.tests.trace"  # its rows are a file, a line, and a test that ran it


class PythonTracer(Tracer):
    suffixes = (".py",)

    def watching(self, edits: Sequence[Edit]) -> str:
        """Installs the tracer in a folder that stays on the PYTHONPATH of the tests' subprocesses."""
        files = [marks(edit, code) for edit in edits if (code := changed_code(edit)) and (code.spots or code.related)]
        if not files:
            return ""
        texts = {"marks.json": json.dumps(files, separators=(",", ":"))}
        texts |= {
            f"prj_{name}.py": (PROGRAMS / f"{name}.py").read_text(encoding="utf-8") for name in ("watch", "recorder")
        }
        return "\n".join(
            [
                'watch="$TMPDIR/.prj-watch"; mkdir -p "$watch"',
                *(f'printf %s {shlex.quote(text)} >"$watch/{name}"' for name, text in texts.items()),
                f'printf %s "$PRJ_HOOKS/reports/{TRACE}" >"$watch/trace"',
                'sed s/prj_report/prj_watch/ "$PRJ_HOOKS/sitecustomize.py" >"$watch/sitecustomize.py"',
                'export PYTHONPATH="$PRJ_HOOKS:$watch${PYTHONPATH#"$PRJ_HOOKS"}"',
            ]
        )

    def coverage(self, edits: Sequence[Edit], traces: Traces) -> Coverage | None:
        changed = {edit.path: changed_code(edit) for edit in edits}
        if all(code and not code.spots for code in changed.values()):
            return Coverage(has_run=False)
        rows = list(rows_of(traces))
        if not rows:
            return None
        hit = {(str(row[1]), str(row[2])) for row in rows if row[0] == "hit" and len(row) == 3}
        has_run, gaps = False, list[Gap]()
        for path, code in changed.items():
            spots = code.spots if code else []
            missed = [spot for spot in spots if (path, str(-spot.line if spot.is_entry else spot.line)) not in hit]
            first_lines = {spot.function: spot.line for spot in reversed(missed)}
            gaps += sorted(Gap(path, line, name) for name, line in first_lines.items())
            has_run |= _ran_a_change(code, set(missed)) if code else False
        is_blind = any(row[0] == "blind" for row in rows) or None in changed.values()
        return (
            Coverage(has_run, tuple(gaps), is_complete=not is_blind) if gaps or None not in changed.values() else None
        )

    def reach(self, edit: Edit, traces: Traces, passed: Collection[str], failed: Collection[str]) -> Reach:
        if does_the_same(edit):
            return Reach.PASSING
        if not ((code := changed_code(edit)) and code.spots and (removed := removed_code(edit))):
            return Reach.UNKNOWN
        failing = set(map(as_traced, failed))
        passing = set(map(as_traced, passed)) - failing
        by_line = tests_by_line(edit.path, traces)
        runners = [by_line.get(str(-spot.line if spot.is_entry else spot.line), set()) for spot in code.spots]
        unvouched = [tests for tests in runners if tests.isdisjoint(passing)]
        if any(tests & failing for tests in unvouched):
            return Reach.ONLY_FAILING
        loses_a_function = {spot.function for spot in removed.spots} - {spot.function for spot in code.spots}
        return Reach.UNKNOWN if unvouched or loses_a_function else Reach.PASSING


def tests_by_line(path: str, traces: Traces) -> dict[str, set[str]]:
    by_line: dict[str, set[str]] = {}
    for row in rows_of(traces, _TESTS_TRACE):
        if len(row) == 3 and row[0] == path:
            by_line.setdefault(str(row[1]), set()).add(as_traced(str(row[2])))
    return by_line


def as_traced(test: str) -> str:
    """Drops the folders from a test's id, since pytest's root folder need not be the repository's."""
    path, separator, rest = without_number(test).partition("::")
    return path.rpartition("/")[2] + separator + rest


def _ran_a_change(code: ChangedCode, missed: set[Any]) -> bool:
    """Whether changed code ran. Entering a function counts only if no statement in it changed, as with a deletion."""
    with_statements = {spot.function for spot in code.spots if not spot.is_entry}
    return any(spot not in missed and not (spot.is_entry and spot.function in with_statements) for spot in code.spots)


def marks(edit: Edit, code: ChangedCode) -> dict[str, Any]:
    """Describes what to instrument. A file is identified by name and checksum, so an installed copy counts too."""
    return {
        "path": edit.path,
        "sum": crc32(edit.new.encode(errors="replace")),
        "lines": [spot.line for spot in code.spots if not spot.is_entry],
        "entries": [spot.line for spot in code.spots if spot.is_entry],
        "related": [spot.line for spot in code.related],
    }


def rows_of(traces: Traces, suffix: str = TRACE) -> Iterator[list[Any]]:
    for line in (line for name, text in traces.items() if name.endswith(suffix) for line in text.split("\n")):
        with suppress(ValueError, RecursionError):
            if isinstance(row := json.loads(line), list) and row:
                yield row


TRACER = PythonTracer()
