"""Source that is broken on purpose, to see whether a test notices."""

from __future__ import annotations

import ast
from collections.abc import Collection
from zlib import crc32

from ..formats import syntax
from .catalog import NONSENSE, language_of_source
from .python.statements import parse

_FUNCTIONS = ("function_declaration", "function_expression", "arrow_function", "method_definition")


def failing_on_load(path: str, content: bytes) -> bytes:
    if not (language := language_of_source(path)):  # a script may exit before it reads its last line
        return f"{NONSENSE}\n".encode() + content
    return content + f"\n{language.fails_on_load.format(id=crc32(path.encode()))}\n".encode()


def failing_when_called(path: str, text: str, lines: Collection[int] = ()) -> str | None:
    """Makes the functions that hold these lines raise, or all of them if none does. None if there is no function."""
    if path.endswith(".py"):
        return _python(text, lines)
    root = syntax.parse(path, text)
    functions = (
        list(syntax.walk(root, *_FUNCTIONS)) if root and language_of_source(path) is language_of_source(".js") else []
    )
    holding = [each for each in functions if _holds(syntax.line_of(each), syntax.last_line_of(each), lines)]
    source, bodies = text.encode(), filter(None, (syntax.child(each, "body") for each in holding or functions))
    parts, done = [], 0
    for body in bodies:
        if body.start_byte >= done:  # else it is nested in the previous body
            parts += [source[done : body.start_byte], b'{ throw new Error("garbled"); }']
            done = body.end_byte
    return b"".join([*parts, source[done:]]).decode() if parts else None


def _python(text: str, lines: Collection[int]) -> str | None:
    tree = parse(text)
    functions = (
        [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)] if tree else []
    )
    holding = [each for each in functions if _holds(each.lineno, each.end_lineno or 0, lines)]
    for function in holding or functions:
        function.body.insert(0, ast.parse("raise RuntimeError('garbled')").body[0])
    return ast.unparse(tree) if tree and functions else None


def _holds(first: int, last: int, lines: Collection[int]) -> bool:
    return any(first <= line <= last for line in lines)
