"""Python's syntax tree, for text that may not be Python."""

from __future__ import annotations

import ast
import warnings
from contextlib import suppress


def parse(source: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def meaning(source: str) -> str | None:
    """Returns a text that two sources share if they differ only in comments, docstrings and layout."""
    if not (tree := parse(source)):
        return None
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef) and ast.get_docstring(
            node
        ):
            del node.body[0]
    with suppress(RecursionError):
        return ast.dump(tree)
    return None


def span(node: ast.stmt | ast.expr) -> range:
    """The numbers of the node's lines."""
    return range(node.lineno, (node.end_lineno or 0) + 1)
