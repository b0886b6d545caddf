"""Shrinks a script that behaves differently on the base and the PR, by generating shorter scripts to try."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from .scripts import join, split


def shorter(script: str) -> Iterator[str]:
    """Yields shorter scripts. To keep calls realistic, strings shrink by whole words. Numbers are never changed."""
    for each in _candidates(script):
        with suppress(SyntaxError, ValueError, IndexError):
            yield join(*split(each))


def beginnings(script: str) -> Iterator[str]:
    """Yields the script cut off at each earlier assignment or expression, ending in that statement's value."""
    setup, _ = split(script)
    for index, statement in enumerate(setup):
        if isinstance(statement, ast.Assign | ast.Expr):
            yield join(setup[:index], statement.value)


def _candidates(script: str) -> Iterator[str]:
    tree = ast.parse(script)
    setup = tree.body[:-1]
    yield re.sub(r"\b([a-z]\w*[a-z0-9])_\b", r"\1", script)  # drops the `_` that generated variable names end in
    yield re.sub(r"itertools\.islice\((.*), \d+\)", r"\1", script)  # unwraps `islice(x, n)`
    yield from beginnings(script)
    for index, statement in enumerate(setup):  # inlines each variable
        if isinstance(statement, ast.Assign) and isinstance(target := statement.targets[0], ast.Name):
            rest = "\n".join(map(ast.unparse, tree.body[index + 1 :]))
            use = re.compile(rf"(?<![\w.'\"]){target.id}\b(?!=)")
            value = f"({ast.unparse(statement.value)})"
            yield "\n".join([*map(ast.unparse, setup[:index]), use.sub(lambda _: value, rest)])  # noqa: B023
    for node in list(ast.walk(tree)):
        for name, old in list(ast.iter_fields(node)):
            for new in _smaller_field_values(node, name, old):
                setattr(node, name, new)
                with suppress(ValueError):
                    yield ast.unparse(tree)
            setattr(node, name, old)


def _smaller_field_values(node: ast.AST, name: str, old: Any) -> Iterator[Any]:
    if isinstance(node, ast.arguments):  # keep a function's parameters, or its callers would fail for a new reason
        return
    if name in ("body", "elts", "args", "keywords", "decorator_list") and isinstance(old, list):
        for kept in _shorter_lists(old):
            yield kept or ([ast.Pass()] if name == "body" else [])
        for index, each in enumerate(old):
            if isinstance(each, ast.With):
                yield old[:index] + each.body + old[index + 1 :]
    elif isinstance(node, ast.Constant) and name == "value" and isinstance(old, str):
        yield from ("".join(kept) for kept in _shorter_lists(re.findall(r"\S+\s*|\s+", old)) if kept)
    elif isinstance(old, ast.Call) and isinstance(node, ast.Expr):
        yield from old.args[:1]
    elif isinstance(old, ast.Dict):
        for kept in _shorter_lists(list(zip(old.keys, old.values, strict=True))):
            yield ast.Dict([key for key, _ in kept], [value for _, value in kept])


def _shorter_lists(items: list[Any]) -> Iterator[list[Any]]:
    if len(items) > 3:
        yield from (items[: len(items) // 2], items[len(items) // 2 :])
    yield from (items[:index] + items[index + 1 :] for index in range(min(len(items), 20)))
