"""Python's syntax tree, for text that may not be Python."""

from __future__ import annotations

import ast
import warnings


def parse(source: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
