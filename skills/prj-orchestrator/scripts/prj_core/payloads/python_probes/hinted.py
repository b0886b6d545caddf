"""Writes calls to added functions and methods from their type hints, for those that no test calls."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from itertools import islice, product
from typing import Any

from .scripts import module_of
from .slots import samples_for

Function = ast.FunctionDef | ast.AsyncFunctionDef
_FOR_A_FUNCTION = 2


def hinted_scripts(file: Mapping[str, Any]) -> Iterator[str]:
    """Yields scripts that call the file's added code. For a private module, imports from the package above it."""
    module = module_of(file["path"]).split("._")[0]
    with open(file["path"], "rb") as source:
        tree = ast.parse(source.read())
    for node in tree.body:
        if isinstance(node, Function | ast.ClassDef) and not node.name.startswith("_"):
            yield from (f"from {module} import {node.name}\n{call}" for call in _calls(node, file["added"]))


def _calls(node: Function | ast.ClassDef, added: list[str]) -> Iterator[str]:
    if isinstance(node, Function):
        yield from (f"{node.name}({each})" for each in _arguments(node, 0) if node.name in added)
        return
    methods = {each.name: each for each in node.body if isinstance(each, Function)}
    for given in islice(_arguments(methods["__init__"], 1), 1) if "__init__" in methods else [""]:
        for name, method in methods.items():
            marks = set(map(ast.unparse, method.decorator_list))
            if f"{node.name}.{name}" in added and not name.startswith("_"):
                owner = node.name if marks & {"staticmethod", "classmethod"} else f"{node.name}({given})"
                skipped = 0 if "staticmethod" in marks else 1
                calls = [""] if "property" in marks else map("({})".format, _arguments(method, skipped))
                yield from (f"{owner}.{name}{call}" for call in calls)


def _arguments(function: Function, skipped: int) -> Iterator[str]:
    """Yields argument lists as source, if we have a sample value for the type of every required parameter."""
    signature = function.args
    positional = [*signature.posonlyargs, *signature.args]
    required = [("", each) for each in positional[skipped : len(positional) - len(signature.defaults)]]
    named = zip(signature.kwonlyargs, signature.kw_defaults, strict=True)
    required += [(f"{each.arg}=", each) for each, default in named if not default]
    options = [
        [name + source for source, is_typed in samples_for(ast.unparse(each.annotation or ast.Pass())) if is_typed]
        for name, each in required
    ]
    return map(", ".join, islice(product(*options), _FOR_A_FUNCTION))
