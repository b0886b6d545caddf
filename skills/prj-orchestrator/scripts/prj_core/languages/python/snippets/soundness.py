"""Static checks on a Python test: whether it cannot pass or ignores the project, and what it expects."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterator
from itertools import takewhile

from ...project import Project, Reproduction
from ...snippets import IGNORES_THE_PROJECT
from ..syntax import parse

_EQUALS = ("assertEqual", "assertEquals", "assertListEqual", "assertDictEqual", "assertIs")
_RAISES = "an exception"
_OUTSIDE = (sys.stdlib_module_names | {"pytest"}) - {"subprocess", "runpy", "importlib"}


def flaw(test: Reproduction, project: Project) -> str | None:
    if (tree := parse(test.source)) is None:
        return None
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef) and node.name.startswith("test")]
    reached = (each for function in functions for each in takewhile(_never_returns, function.body))
    if any(map(_always_fails, reached)):
        return "it fails whatever the code does"
    if functions and all(isinstance(each, ast.Pass) for function in functions for each in function.body):
        return "it checks nothing"
    imported = set(re.findall(r"(?:^|[;>]) {0,40}(?:from|import) ([\w.]+)", test.source, re.M))
    imported |= {alias.name for node in ast.walk(tree) if isinstance(node, ast.Import) for alias in node.names}
    shadowing = {path.removeprefix("src/").partition("/")[0].removesuffix(".py") for path in project.files}
    takes_fixtures = any(argument.arg != "self" for function in functions for argument in function.args.args)
    is_apart = {name.partition(".")[0] for name in imported} <= _OUTSIDE - shadowing
    is_apart = is_apart or (test.form != "doctest" and _ignores_its_imports(tree, _OUTSIDE - shadowing))
    return IGNORES_THE_PROJECT if is_apart and not takes_fixtures else None


def _ignores_its_imports(tree: ast.Module, outside: frozenset[str]) -> bool:
    """Whether the test uses none of its project imports. An unused import could still make it fail on the base."""
    used = {"*", *(node.id for node in ast.walk(tree) if isinstance(node, ast.Name))}
    for node in ast.walk(tree):
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            origin = (node.module or "") if isinstance(node, ast.ImportFrom) else alias.name
            is_used = node not in tree.body or (alias.asname or alias.name.partition(".")[0]) in used
            if is_used and origin.partition(".")[0] not in outside:
                return False
    return True


def _never_returns(statement: ast.stmt) -> bool:
    is_definition = isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
    return is_definition or not any(isinstance(node, ast.Return) for node in ast.walk(statement))


def _always_fails(statement: ast.stmt) -> bool:
    match statement:
        case ast.Raise() | ast.Expr(ast.Call(func=ast.Attribute(attr="fail"))):
            return True
        case ast.Assert(test):
            return _is_constant(test) and ast.unparse(test) != "True"
        case ast.Expr(ast.Call(func=ast.Attribute(attr=name), args=[_, *_] as arguments)) if name.startswith("assert"):
            return not name.startswith(("assert_", "assertRaises")) and all(map(_is_constant, arguments))
    return False


def _is_constant(node: ast.AST) -> bool:
    return not any(isinstance(part, ast.Name) for part in ast.walk(node))


def expectations(source: str) -> Iterator[tuple[str, object]]:
    for statement, result in re.findall(r"^>>> (.{1,300})\n(?!>>>)(.{1,300})", source, re.M):
        if session := parse(f"assert ({statement}) == ({result})"):
            yield from _expected_in(session)
    if tree := parse(source):
        yield from _expected_in(tree)


def _expected_in(tree: ast.Module) -> Iterator[tuple[str, object]]:
    for node in ast.walk(tree):
        match node:
            case ast.Assert(ast.Compare(left, [ast.Eq() | ast.Is()], [right])):
                yield from _pair(left, right)
            case ast.Call(func=ast.Attribute(attr=name), args=[left, right, *_]) if name in _EQUALS:
                yield from _pair(left, right)
            case ast.Call(func=ast.Attribute(attr="assertIsNone"), args=[left, *_]):
                yield from _pair(left, ast.Constant(None))
            case ast.With([ast.withitem(ast.Call(func))], [ast.Expr(value)]) if "raises" in ast.unparse(func).lower():
                if call := _plain_call(value):
                    yield call, _RAISES


def _pair(left: ast.expr, right: ast.expr) -> Iterator[tuple[str, object]]:
    for actual, expected in ((left, right), (right, left)):
        if (call := _plain_call(actual)) and _is_constant(expected):
            try:
                yield call, ast.literal_eval(expected)
            except (ValueError, TypeError):
                continue


def _plain_call(node: ast.expr) -> str | None:
    """Normalises a call on literals alone, whose result should be the same in any test. Drops the module prefix."""
    if not isinstance(node, ast.Call) or not (arguments := [*node.args, *node.keywords]):
        return None
    if not all(_is_constant(each.value if isinstance(each, ast.keyword) else each) for each in arguments):
        return None
    name = ast.unparse(node.func)
    return None if "(" in name else f"{name.rpartition('.')[2]}({', '.join(map(ast.unparse, arguments))})"
