"""Reads a test file: its checks, what each one looks at, and the helpers that do the checking for its tests."""

from __future__ import annotations

import ast
import os
import re
from copy import deepcopy
from functools import cache
from typing import Any

from .recorder import is_test_file
from .scripts import bound_by, names_in

# A call that checks something, such as `pytest.raises(` or `self.assertEqual(`.
_EXPECTING = re.compile(r"\b(?:raises|warns|deprecated_call|assert\w+|subTest|catch_warnings)\(")
_bound_by = cache(bound_by)  # every script looks through the same module


@cache
def module_at(path: str) -> ast.Module:
    """Parses a test file, and makes its imports absolute from the project's root."""
    with open(path, "rb") as file:
        tree = ast.parse(re.sub(rb"(?<![.\w'\"])__file__", lambda _: repr(path).encode(), file.read()))
    folders = path.removeprefix("src/").split("/")[:-1]
    for node in (node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)):
        if node.level or os.path.exists(os.path.join(os.path.dirname(path), f"{node.module}.py")):
            above = folders[: len(folders) + 1 - max(1, node.level)]
            node.module, node.level = ".".join([*above, *filter(None, [node.module])]), 0
    return tree


@cache
def scope_of(path: str) -> ast.Module:
    """Parses a test file, and inlines the helpers that it imports. Each helper returns the value that it checked."""
    body: list[ast.stmt] = []
    for node in deepcopy(module_at(path).body):
        if isinstance(node, ast.ImportFrom) and (other := _test_file_of(node)) not in ("", path):
            asked = {each.name for each in node.names if not each.asname}
            found = (each for each in scope_of(other).body if isinstance(each, ast.FunctionDef | ast.ClassDef))
            own = {each.name for each in found if any(map(_is_a_helper, ast.walk(each)))} & asked
            body += globals_for(scope_of(other), own) if own else []
            node.names = [each for each in node.names if each.name not in own]
        for function in node.body if isinstance(node, ast.ClassDef) else [node]:
            if isinstance(function, ast.FunctionDef) and not (
                function.name.startswith(("test", "setUp")) or function.decorator_list
            ):
                _return_the_subject(function)
        body.append(node)
    return ast.Module(body, [])


@cache
def helpers_in(path: str) -> set[str]:
    return {getattr(each, "name", "") for each in ast.walk(scope_of(path)) if _is_a_helper(each)}


def _is_a_helper(node: ast.AST) -> bool:
    return hasattr(node, "had_checks")


def _test_file_of(node: ast.ImportFrom) -> str:
    stem = str(node.module).replace(".", "/")
    paths = (f"{folder}{stem}{end}" for folder in ("", "src/") for end in (".py", "/__init__.py"))
    return next((path for path in paths if is_test_file(path) and os.path.exists(path)), "")


def _return_the_subject(function: Any) -> None:
    if not (checks := [each for each in ast.walk(function) if isinstance(each, ast.stmt) and is_check(each)]):
        return
    function.had_checks = True
    returns = any(isinstance(each, ast.Return) and each.value for each in ast.walk(function))
    if not returns and (first := next((each for each in function.body if each in checks), None)):
        function.body[function.body.index(first) :] = [ast.Return(subject_of(first))]
    function.body = [WithoutChecks().visit(each) for each in function.body]


def is_check(node: ast.stmt) -> bool:
    is_call = isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
    return isinstance(node, ast.Assert) or (
        is_call and bool(_EXPECTING.search(ast.unparse(node).partition("(")[0] + "("))
    )


def expects(node: ast.AST) -> bool:
    return isinstance(node, ast.With) and bool(_EXPECTING.search(ast.unparse(node.items[0])))


class WithoutChecks(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.stmt) and (is_check(node) or expects(node)):
            return ast.Pass()
        return node if isinstance(node, ast.FunctionDef | ast.ClassDef | ast.expr) else self.generic_visit(node)


def subject_of(node: Any) -> ast.expr | None:
    """Returns the expression that a statement computes or checks, without the expected value."""
    value = next(filter(None, (getattr(node, name, None) for name in ("test", "value", "iter"))), None)
    if isinstance(node, ast.With):
        return node.items[0].context_expr
    candidates: list[Any] = [value]
    if isinstance(value, ast.Call) and is_check(node) and not isinstance(node, ast.Assert):
        if re.search("raises|warns", name := ast.unparse(value.func), re.I):
            function, *arguments = value.args[2 if "Regex" in name else 1 :] or [value]
            return ast.Call(function, arguments, value.keywords)
        candidates = value.args[:2]
    elif isinstance(value, ast.Call) and ast.unparse(value.func) == "isinstance":
        candidates = value.args[:1]
    elif isinstance(value, ast.Compare):
        candidates = [value.left, *value.comparators]
    elif isinstance(value, ast.UnaryOp | ast.BoolOp):
        candidates = getattr(value, "values", None) or [getattr(value, "operand", value)]
    return max(filter(None, candidates), key=_likelihood, default=None)


def _likelihood(node: ast.expr) -> tuple[bool, bool]:
    names = names_in(node)
    return bool(names) and not any("expect" in name for name in names), "(" in ast.unparse(node) and bool(names)


def globals_for(module: ast.Module, needed: set[str]) -> list[ast.stmt]:
    wanted, kept = {"*", *needed}, set[ast.stmt]()
    while new := [each for each in module.body if each not in kept and _bound_by(each) & wanted]:
        kept.update(new)
        wanted = wanted.union(*(names_in(each) for each in new))
    return [each for each in module.body if each in kept]
