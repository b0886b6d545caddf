"""Splits pasted Python into statements: a script, or a session at the plain or the IPython prompt."""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace

from ...snippets import Statement, answered, exchanges, with_remarks
from ..syntax import parse

PROMPT = r"[ \t]{0,40}(?:>>>? |>>>(?=[a-zA-Z]|$)|In ?\[[\d ]{1,6}\]: ?)"
_MORE = r"[ \t]{0,40}\.{3,6}:?(?: |$)"
_MAGIC = re.compile(r"^(?:%time(?:it)? +|[%!].*|\.\.\.$)", re.M)
_TRACEBACK = re.compile(r"^(?:Traceback \(most|-{20}|[\w.]{0,80}(?:Error|Exception)(?::| {5}))", re.M)


def statements(code: str) -> list[Statement]:
    """Returns an empty list unless the code parses and does something."""
    code = textwrap.dedent(code).strip("\n")
    if start := re.search(f"^{PROMPT}", code, re.M):
        before = [] if code.startswith(("$", "Python ")) else statements(code[: start.start()])
        return before + [each for exchange in exchanges(code, PROMPT, _MORE) for each in _exchange(*exchange)]
    crash = _TRACEBACK.search(code)
    script = _MAGIC.sub("", code[: crash.start()] if crash else code)
    tree = parse(script)
    if tree is None or not any(
        isinstance(node, ast.Call | ast.alias | ast.Assign | ast.Assert | ast.FunctionDef | ast.ClassDef)
        for node in ast.walk(tree)
    ):
        return []
    found = _script(script, tree)
    return [*found[:-1], replace(found[-1], output=code[crash.start() :])] if crash else found


def _exchange(typed: str, answer: str) -> list[Statement]:
    """Parses one input and its output. Pasted continuation lines often lose their `...`, and so look like output."""
    typed, lines = _MAGIC.sub("", typed), answer.split("\n")
    is_cell = [bool(re.match(r"\s{0,40}(?:import|from) \w|\s{0,40}\w{1,80} = ", line)) for line in lines[:30]]
    for taken in range(min(len(lines), 30) + 1):
        if taken < len(is_cell) and is_cell[taken] and typed.startswith(("import ", "from ")):
            continue
        rest = textwrap.indent(textwrap.dedent("\n".join(lines[:taken])), "    " if typed.endswith(":") else "")
        script = textwrap.dedent(f"{typed}\n{rest}")
        if tree := parse(script):
            output = re.sub(r"^ {0,40}Out ?\[\d{1,6}\]: ?", "", "\n".join(lines[taken:]), flags=re.M).strip()
            return answered(_script(script, tree), output)
    return []


def _script(code: str, tree: ast.Module) -> list[Statement]:
    lines = code.rstrip().split("\n")
    rows: list[Statement] = []
    done = 0
    for node in _simple(tree.body, is_called=True):
        last = node.end_lineno or node.lineno
        if node.lineno <= done or last > len(lines):
            continue
        before = lines[node.lineno - 1].encode()[: node.col_offset].decode()
        after = lines[last - 1].encode()[node.end_col_offset :].decode().strip(" \t;")
        if (after and after[0] != "#") or (before.strip() and (before[0].isspace() or node not in tree.body)):
            continue  # of statements that share a line, only the last top-level one is used
        rows += map(Statement, lines[done : node.lineno - 1])
        text = "\n".join(lines[node.lineno - 1 : last]).removesuffix(after).rstrip()
        if before.strip():
            rows.append(Statement(before.rstrip("; ")))
            text = text[len(before) :]
        rows.append(_with_value(Statement(text, remark=after[1:].strip()), node))
        done = last
    rows += map(Statement, lines[done:])
    has_long_string = any(isinstance(node, ast.Constant) and node.end_lineno != node.lineno for node in ast.walk(tree))
    return (
        rows
        if has_long_string and any(row.code.lstrip().startswith("#") for row in rows[:-1]) and '"""' in code
        else with_remarks(rows, "#")
    )


def _simple(body: list[ast.stmt], *, is_called: bool) -> Iterator[ast.stmt]:
    """Yields simple statements, except in loops, which give many values. Inside a function, it yields only prints."""
    for node in body:
        if isinstance(node, ast.If | ast.With | ast.Try):
            yield from _simple(node.body, is_called=is_called)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield from _simple(node.body, is_called=False)
        elif not hasattr(node, "body") and (is_called or _printed(node) is not None):
            yield node


def _printed(node: ast.stmt) -> list[ast.expr] | None:
    match node:
        case ast.Expr(ast.Call(ast.Name("print" | "display"), arguments)):
            return arguments
    return None


def _with_value(row: Statement, node: ast.stmt) -> Statement:
    try:
        if (arguments := _printed(node)) is not None:
            value, label = _value_and_label(arguments)
            return replace(row, value=value, label=label, prints=bool(value))
        match node:
            case ast.Assign([ast.Name(name)]):
                return replace(row, value=name, assigns=True)
            case ast.Expr(value_node) if not isinstance(value_node, ast.Constant):
                return replace(row, value=ast.unparse(value_node))
    except (RecursionError, ValueError):
        return row
    return row


def _value_and_label(arguments: list[ast.expr]) -> tuple[str, str]:
    match arguments:
        case [] | [ast.Constant()]:
            return "", ""
        case [ast.Constant(str(label)), value] if not isinstance(value, ast.Starred):
            return ast.unparse(value), label
        case [ast.JoinedStr([ast.Constant(str(label)), ast.FormattedValue(value, format_spec=None)])]:
            return ast.unparse(value), label
        case [value] if not isinstance(value, ast.Starred):
            return ast.unparse(value), ""
    return f"' '.join(map(str, [{', '.join(map(ast.unparse, arguments))}]))", ""
