"""Enlarges a script's arguments, and times the script without the lines that build them."""

from __future__ import annotations

import ast
import gc
import resource
from collections.abc import Iterator
from copy import copy
from typing import Any

from .scripts import arguments_in, join, split

_LARGE = "large"  # the start of the names of the variables that hold enlarged arguments
_MOST_ARGUMENTS, _MOST_REPEATS, _ENOUGH_SECONDS = 3, 256, 0.0005


def scaled(script: str, scale: int) -> Iterator[str]:
    """Yields the script with each argument enlarged in turn, and then with all of its collections enlarged."""
    nodes = [node for node in arguments_in(ast.parse(script)) if _enlarged(node, scale)][:_MOST_ARGUMENTS]
    collections = [node for node in nodes if not isinstance(node, ast.Constant)]
    for chosen in [*([node] for node in nodes), *([collections] if len(collections) > 1 else [])]:
        data, made = script.encode(), []
        for number, node in enumerate(sorted(chosen, key=lambda node: _span(data, node), reverse=True)):
            name, (start, end) = f"{_LARGE}{number or ''}", _span(script.encode(), node)
            data = data[:start] + name.encode() + data[end:]
            made.append(f"{name} = {_enlarged(node, scale)}")
        yield join(*split("\n".join([*made, data.decode()])))


def _span(data: bytes, node: Any) -> tuple[int, int]:
    lines = data.splitlines(keepends=True)
    first, last = (sum(map(len, lines[: number - 1])) for number in (node.lineno, node.end_lineno))
    return first + node.col_offset, last + node.end_col_offset


def _enlarged(node: ast.expr, scale: int) -> str:
    """Returns source for a larger value, or "". Items are distinct where possible, as repeats hide a slow lookup."""
    try:
        value = ast.literal_eval(node)
    except (ValueError, TypeError):
        is_range = isinstance(node, ast.Call) and ast.unparse(node.func) == "range" and len(node.args) == 1
        return f"range({ast.unparse(node.args[0])} * {scale})" if is_range else ""  # type: ignore[attr-defined]
    source, kind, turns = ast.unparse(node), type(value), f"for n in range({scale})"
    if not value or kind not in (int, str, bytes, list, set, dict):
        return ""
    if kind is str and len(words := value.split(" ")) > 1:
        return f"' '.join(word + str(n) {turns} for word in {words!r})"
    if kind in (int, str, bytes):
        return f"{source} * {scale}"
    kinds = set(map(type, value))
    step = f"n * {int(max(value) - min(value)) + 1}" if kinds <= {int, float} else "str(n)" if kinds == {str} else ""
    if kind is dict:
        return step and f"{{key + {step}: each {turns} for key, each in {source}.items()}}"
    if not step:
        return f"{source} * {scale}" if kind is list else ""
    return ("[{}]" if kind is list else "{{{}}}").format(f"each + {step} {turns} for each in {source}")


def _cpu_seconds() -> float:
    """The CPU time used. Avoids `time.process_time`, which is too coarse while a CPU time limit is set."""
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_utime + usage.ru_stime


def timed(script: str, filename: str) -> tuple[Any, float]:
    """Returns the script's value, and the CPU time of one run. Each run gets its own copy of the enlarged arguments."""
    setup, last = split(script)
    lines = script.split("\n")
    given = [each for each in setup if lines[each.lineno - 1].startswith(("import ", "from ", _LARGE))]
    scope: dict[str, Any] = {"__name__": "__main__"}
    exec(compile(ast.Module(given, []), filename, "exec"), scope)
    rest = [*(each for each in setup if each not in given), ast.Assign([ast.Name("_", ast.Store())], last)]
    body = compile(ast.fix_missing_locations(ast.Module(rest, [])), filename, "exec")
    large = [name for name in scope if name.startswith(_LARGE)]
    gc.freeze()  # otherwise garbage collection could scan everything imported, and slow only one side

    def fresh() -> dict[str, Any]:
        return {**scope, **{name: copy(scope[name]) for name in large}}

    def run(repeats: int) -> float:
        scopes = [fresh() for _ in range(repeats)]
        started = _cpu_seconds()
        for each in scopes:
            exec(body, each)
        return _cpu_seconds() - started

    exec(body, first := fresh())  # a warm-up, since the first run may import or compile something
    repeats = 1
    while (seconds := run(repeats)) < _ENOUGH_SECONDS and repeats < _MOST_REPEATS:
        repeats *= 4
    again = [run(repeats) for _ in range(2 if seconds < 10 * _ENOUGH_SECONDS else 0)]  # noise only ever adds time
    return first["_"], min([seconds, *again]) / repeats
