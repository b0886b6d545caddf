"""Whether the tests run the changed JavaScript or TypeScript, from breakpoints that each fire once.

V8's built-in coverage is not used: it has one set of counters, which the project's coverage tool may need.
"""

from __future__ import annotations

import json
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence

from ...model.edits import Edit
from ...pack import PAYLOADS
from ..behaviour import Coverage, Gap, Tracer, Traces
from ..changed_lines import Line, summed_up
from ..places import folders_around
from . import SUFFIXES
from .outline import Outline

PROGRAMS = PAYLOADS / "node_probes"
_TRACING = ("prj-trace.cjs", "breakpoints.cjs", "unseen.cjs")
_LONGEST_LIST = 25_000  # bytes of watched.json
_FACT = re.compile(r"^(\w+) (\d+) (.*)$", re.M)
_SURELY_CODE = re.compile(r"\s*(?:return\b|throw |await |(?:if|for|while|switch) ?\()")
_START = r"""pwd -P >"$PRJ_HOOKS/root"
if grep -Eqs '"[^"]*test[^"]*": *".*(bun test|deno test|karma|playwright|cypress)' MANIFESTS; then
  echo 'unseen 0 ' >"$PRJ_HOOKS/reports/node.trace"
fi
export NODE_OPTIONS="--require \"$PRJ_HOOKS/prj-trace.cjs\" $NODE_OPTIONS" """

Facts = set[tuple[str, int]]  # for one file; see node_probes/prj-trace.cjs


class NodeTracer(Tracer):
    suffixes = SUFFIXES

    def watching(self, edits: Sequence[Edit]) -> str:
        wanted = {edit.path: each for edit in edits if (each := _to_watch(edit))}
        if not wanted or len(listed := json.dumps(wanted, separators=(",", ":"))) > _LONGEST_LIST:
            return ""
        files = {name: (PROGRAMS / name).read_text(encoding="utf-8") for name in _TRACING} | {"watched.json": listed}
        writes = [f'printf %s {shlex.quote(text)} >"$PRJ_HOOKS/{name}"' for name, text in files.items()]
        folders = {folder for path in wanted for folder in folders_around(posixpath.dirname(path))}
        manifests = shlex.join(f"./{folder}/package.json" for folder in sorted(folders))
        return "\n".join([*writes, _START.replace("MANIFESTS", manifests)])

    def coverage(self, edits: Sequence[Edit], traces: Traces) -> Coverage | None:
        facts: dict[str, Facts] = {}
        for name, text in traces.items():
            for fact, number, path in _FACT.findall(text) if name.endswith("node.trace") else ():
                facts.setdefault(path, set()).add((fact, int(number)))
        overall = facts.get("", set())
        lines = [line for edit in edits for line in _lines(edit, facts.get(edit.path, set()))]
        return summed_up(lines, saw_everything=("tested", 0) in overall and ("unseen", 0) not in overall)


def _to_watch(edit: Edit) -> dict[str, list[int] | list[str]] | None:
    outline = Outline(edit.path, edit.new)
    if not (code := outline.code_among(edit.added)):
        return None
    near = {each for number in code for each in (outline.first_inside(number), *outline.statement_starts(number))}
    names = sorted({outline.function_at(number) for number in code} - {""})
    return {"lines": sorted({*code, *filter(None, near)}), "names": names}


def _lines(edit: Edit, facts: Facts) -> Iterator[Line]:
    outline = Outline(edit.path, edit.new)
    code = outline.code_among(edit.added)
    is_numbered_otherwise = re.search("[\r\u2028\u2029]", edit.new)
    if is_numbered_otherwise or (not code and Outline(edit.path, edit.old).code_among(edit.removed)):
        yield Line(Gap(edit.path, 1), None)
        return
    for number in code:
        yield Line(Gap(edit.path, number, outline.function_at(number)), _has_run(number, outline, facts))


def _has_run(number: int, outline: Outline, facts: Facts) -> bool | None:
    if ("loaded", 0) not in facts:
        return False if _SURELY_CODE.match(outline.lines[number]) else None
    inside = outline.first_inside(number)
    if ("ran", number) in facts:  # maybe only partly: a function's definition, or the condition before a `return`
        is_partly_run = ("exit", number) in facts and ("left", number) not in facts
        is_returning = outline.lines[number].lstrip().startswith("return")  # what it calls may throw
        return None if is_partly_run and not (is_returning or inside) else True
    if ("ran", inside) in facts or (("left", number) in facts and ("code", number) not in facts):  # as `return x` is
        return True
    if ("code", number) in facts or ("code", inside) in facts:
        return False
    start = next((each for each in outline.statement_starts(number) if ("code", each) in facts), None)
    return None if start is None else ("ran", start) in facts


TRACER = NodeTracer()
