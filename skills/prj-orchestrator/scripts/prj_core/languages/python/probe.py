"""The behaviour diff for Python. It prepares the jobs for the programs in `payloads/python_probes/`."""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Iterator, Sequence
from math import inf
from typing import Any

from ...formats.source import Source
from ...model.edits import Edit
from ..behaviour import CallOutcome, Prober, ToolCall, Traces
from .changed_code import ChangedCode, Function, changed_code, removed_code
from .syntax import parse, span
from .trace import PROGRAMS, marks, rows_of

_MOST_CONSTANTS = 24
_GROUP = re.compile(r"\(\?(?:P<\w+>|<?\W)")
_MARKS = re.compile(r"(?:\\\W|[^\w\s.^$*+?{}\[\]|()\\])+")
_IN_A_PATTERN = re.compile(r"\(\?|\\[dsw]|\[\^|[\].)][*+]")


class PythonProber(Prober):
    suffixes = (".py",)
    fence = "python"
    programs = PROGRAMS
    oldest_python = (3, 10)  # for the search, which generates code; the calls run on the project's Python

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
        known = [(edit, now, then) for edit in edits if (now := changed_code(edit)) and (then := removed_code(edit))]
        alters = any(now.names and edit.old and edit.new for edit, now, _ in known)
        if not (alters or (is_thorough and any(now.added for _, now, _ in known))):
            return None
        changed_lines = "\n".join(line for edit in edits for line in _changed_lines(edit))
        job = {
            "seconds": seconds,
            "files": [_file(*each) for each in known],
            "first_lines": {edit.path: _first_line(edit) for edit, now, _ in known if now.names and alters},
            "is_thorough": is_thorough,
            "new_files": [edit.path for edit in edits if not edit.old],
            "helpers": _helpers(known, test_edits),
            "constants": _constants(known),
            "words": sorted(set(re.findall(r"[A-Za-z_]\w{0,60}", changed_lines)))[:2000],
            "new_test_lines": {edit.path: _new_test_lines(edit) for edit in test_edits},
            "sightings": [row for row in rows_of(traces) if row[0] in ("call", "test", "env")],
        }
        return self._runner_call("search", job)

    def test_for(self, call: str, wanted: CallOutcome) -> str:
        setup, _, expression = call.rpartition("\n")
        value = parse(wanted.text)
        is_exact = value and "…" not in wanted.text and all(map(_is_shown_exactly, ast.walk(value)))
        check = f"assert {expression} == {wanted.text}" if is_exact else f"{expression}  # must not raise"
        imports = [line for line in setup.split("\n") if line.startswith(("import ", "from "))]
        body = "\n".join([*(line for line in setup.split("\n") if line and line not in imports), check])
        name = "_".join(re.findall(r"[a-z0-9]+", expression.partition("(")[0].lower())[-2:]) or "call"
        return "\n".join(imports) + f"\n\n\ndef test_{name}_does_not_crash():\n{textwrap.indent(body, '    ')}\n"


def _is_shown_exactly(node: ast.AST) -> bool:
    """False for a name, which the test could not import, and for a fraction, which was rounded."""
    is_a_fraction = isinstance(node, ast.Constant) and isinstance(node.value, float) and not node.value.is_integer()
    return not (is_a_fraction or isinstance(node, ast.Name | ast.Attribute))


def _file(edit: Edit, now: ChangedCode, then: ChangedCode) -> dict[str, Any]:
    return marks(edit, now) | {
        "old_path": edit.old_path,
        "old": edit.old,
        "old_marks": marks(edit, then),
        "is_gone": not edit.new or edit.path != edit.old_path,
        "changes_globals": any(not spot.function for spot in (*now.spots, *then.spots)) or not now.spots,
        "classes": sorted(now.classes),
        "names": sorted(now.names),
        "added": sorted(now.added),
        "unlisted": sorted(_unlisted(edit.new)),
        "users": [spot.function for spot in now.related],
    }


def _helpers(known: Sequence[tuple[Edit, ChangedCode, ChangedCode]], test_edits: Sequence[Edit]) -> list[str]:
    """Returns the added functions that the project's own code calls, and the edited tests do not name."""
    trees = (parse(edit.new) or ast.Pass() for edit, _, _ in known)
    calls = (node.func for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call))
    called = {getattr(each, "id", getattr(each, "attr", "")) for each in calls}
    added = {name.rpartition(".")[2] for _, now, _ in known for name in now.added}
    return sorted((added & called).difference(*(re.findall(r"\w+", edit.new) for edit in test_edits)))


def _unlisted(source: str) -> set[str]:
    """Returns the functions that a module with a plain `__all__` leaves out of it."""
    body = tree.body if (tree := parse(source)) else []
    listing = [each for each in body if "__all__" in _names(each, ast.Store) | _names(each, ast.Load)]
    if len(listing) != 1 or not isinstance(listed := getattr(listing[0], "value", None), ast.List | ast.Tuple):
        return set()
    return {each.name for each in body if isinstance(each, Function)} - {
        getattr(each, "value", "") for each in listed.elts
    }


def _new_test_lines(edit: Edit) -> list[int]:
    """Returns the added lines, plus every line of a test whose decorator names an edited table of cases."""
    nodes, lines = list(ast.walk(parse(edit.new) or ast.Pass())), set(edit.added)
    assignments = (each for each in nodes if isinstance(each, ast.Assign | ast.AnnAssign))
    edited = (each for each in assignments if not lines.isdisjoint(span(each)))
    tables = {name for each in edited for name in _names(each, ast.Store)}
    for test in (each for each in nodes if isinstance(each, Function)):
        if any(tables & _names(each, ast.Load) for each in test.decorator_list):
            lines.update(span(test))
    return sorted(lines)


def _names(node: ast.AST, use: type[ast.expr_context]) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, use)}


def _first_line(edit: Edit) -> int:
    return min(edit.added, default=min(min(edit.removed, default=1), edit.new.count("\n") or 1))


def _changed_lines(edit: Edit) -> Iterator[str]:
    for text, numbers in ((edit.new, edit.added), (edit.old, edit.removed)):
        yield from (line for number, line in enumerate(text.split("\n"), 1) if number in numbers)


def _constants(known: Sequence[tuple[Edit, ChangedCode, ChangedCode]]) -> list[str]:
    """Returns constants as source: first those on the changed lines, then the others in the changed functions."""
    near, far = list[str](), list[str]()
    for edit, now, then in known:
        for text, lines, code in ((edit.new, edit.added, now), (edit.old, edit.removed, then)):
            starts = {spot.line for spot in code.spots}
            for statement in ast.walk(parse(text) or ast.Pass()):
                if isinstance(statement, ast.stmt) and statement.lineno in starts:
                    docstrings = [each.value for each in ast.walk(statement) if isinstance(each, ast.Expr)]
                    for node in ast.walk(statement):
                        if isinstance(node, ast.Constant) and node not in docstrings:
                            (near if node.lineno in lines else far).extend(map(repr, _candidate_arguments(node.value)))
    return list(dict.fromkeys([*near, *far]))[:_MOST_CONSTANTS]


def _candidate_arguments(value: object) -> list[object]:
    """Returns what to try as arguments: a short constant (not a message), or the punctuation that a regex matches."""
    if not isinstance(value, str | bytes):
        return [value] if type(value) in (int, float) and len(str(value)) < 20 and value != inf else []
    text = value.decode("latin-1") if isinstance(value, bytes) else value
    if _IN_A_PATTERN.search(text):
        return [re.sub(r"\\(.)", r"\1", each) for each in _MARKS.findall(_GROUP.sub("(", text))]
    return [value] if 0 < len(text) <= 30 and len(text.split()) <= 2 else []


PROBER = PythonProber()
