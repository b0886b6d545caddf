"""Builds scripts from the tests that reach the change: the code up to an assertion, with its fixtures and imports."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Collection, Iterator
from copy import deepcopy
from functools import cache
from itertools import islice, product
from typing import Any

from .scripts import bound_by, join, names_in, sliced

Values = dict[str, Any]  # a variable's name -> its source, and the imports that it needs
_EXPECTING = re.compile(r"\b(?:raises|warns|deprecated_call|assert\w+|subTest|catch_warnings)\(")
_STAND_INS = {
    "tmp_path": "import pathlib, tempfile\ntmp_path = pathlib.Path(tempfile.mkdtemp())",
    "monkeypatch": "import pytest\nmonkeypatch = pytest.MonkeyPatch()",
}
_LATER_CHECKS = 2


def scripts_at(path: str, line: int, values: Values, case: str) -> Iterator[tuple[str, range]]:
    """Yields a script for this line and for the next few checks, each with its test's line range."""
    around = [node for node in ast.walk(_module(path)) if isinstance(node, ast.FunctionDef) and line in _span(node)]
    for test in around[:1]:
        later = sorted(node.lineno for node in ast.walk(test) if isinstance(node, ast.stmt) and _is_check(node))
        for target in [line, *[each for each in later if each > line][:_LATER_CHECKS]]:
            setup, last = _up_to(deepcopy(test.body), target, values)
            if last:
                yield _whole(path, test, setup, last, values, case), _span(test)


def places_in(path: str, lines: Collection[int]) -> Iterator[tuple[int, Values, str]]:
    """Yields (check's line, parameter values, class name) for the tests on these lines, without running them."""
    module = _module(path)
    classes = [(node.name, node.body) for node in module.body if isinstance(node, ast.ClassDef)]
    for case, body in [("", module.body), *classes]:
        for test in body:
            if (
                isinstance(test, ast.FunctionDef)
                and test.name.startswith("test")
                and any(each in lines for each in _span(test))
            ):
                checks = [
                    node
                    for node in ast.walk(test)
                    if isinstance(node, ast.stmt) and (_is_check(node) or _expects(node))
                ]
                checks.sort(key=lambda node: (not any(each in lines for each in _span(node)), node.lineno))
                for values, check in islice(product(_cases(test, lines), checks[:6] or test.body[-1:]), 12):
                    line = check.body[-1].lineno if isinstance(check, ast.With) else check.lineno
                    yield line, values, case


def _cases(test: ast.FunctionDef, lines: Collection[int]) -> Iterator[Values]:
    """Yields the test's `parametrize` cases that are written out in the source, those on these lines first."""
    tables = []
    for mark in test.decorator_list:
        if isinstance(mark, ast.Call) and ast.unparse(mark.func).endswith("parametrize") and len(mark.args) > 1:
            names, rows = re.findall(r"\w+", ast.unparse(mark.args[0])), list(getattr(mark.args[1], "elts", ()))
            rows.sort(key=lambda row: not any(each in lines for each in range(row.lineno, row.end_lineno + 1)))
            is_bare = len(names) == 1 and isinstance(mark.args[0], ast.Constant)  # else each row is a tuple
            cells = (_cells(row, is_bare=is_bare) for row in rows[:6])
            tables.append(
                [{name: [ast.unparse(cell), []] for name, cell in zip(names, row, strict=False)} for row in cells]
                or [{}]
            )
    return ({name: value for part in parts for name, value in part.items()} for parts in product(*tables))


def _cells(row: Any, *, is_bare: bool) -> list[ast.expr]:
    if ast.unparse(row).startswith("pytest.param("):
        return list(row.args)
    return [row] if is_bare else list(getattr(row, "elts", ()))


@cache
def _module(path: str) -> ast.Module:
    """Parses a test file, and makes its imports absolute from the project's root."""
    with open(path, "rb") as file:
        tree = ast.parse(re.sub(rb"(?<![.\w'\"])__file__", lambda _: repr(path).encode(), file.read()))
    folders = path.removeprefix("src/").split("/")[:-1]
    for node in (node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)):
        if node.level or os.path.exists(os.path.join(os.path.dirname(path), f"{node.module}.py")):
            above = folders[: len(folders) + 1 - max(1, node.level)]
            node.module, node.level = ".".join([*above, *filter(None, [node.module])]), 0
    return tree


def _span(node: ast.stmt) -> range:
    return range(min(each.lineno for each in (node, *getattr(node, "decorator_list", ()))), (node.end_lineno or 0) + 1)


def _is_check(node: ast.stmt) -> bool:
    is_call = isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
    return isinstance(node, ast.Assert) or (
        is_call and bool(_EXPECTING.search(ast.unparse(node).partition("(")[0] + "("))
    )


def _expects(node: ast.AST) -> bool:
    return isinstance(node, ast.With) and bool(_EXPECTING.search(ast.unparse(node.items[0])))


class _WithoutChecks(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.stmt) and (_is_check(node) or _expects(node)):
            return ast.Pass()
        return node if isinstance(node, ast.FunctionDef | ast.ClassDef | ast.expr) else self.generic_visit(node)


def _up_to(body: list[ast.stmt], line: int, values: Values) -> tuple[list[ast.stmt], ast.expr | None]:
    setup: list[ast.stmt] = []
    for node in body:
        if line not in _span(node):
            setup.append(_WithoutChecks().visit(node))
            continue
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            return [*setup, node], ast.Name(node.name, ast.Load())
        blocks = [getattr(node, name, []) for name in ("body", "orelse", "finalbody")]
        block = next((each for each in blocks if any(line in _span(inner) for inner in each)), None)
        if block is None:
            return setup, _subject(node)
        inner, last = _up_to(block, line, values)
        if isinstance(node, ast.For) and not names_in(node.target) <= set(values):
            setup += ast.parse(f"{ast.unparse(node.target)} = next(iter({ast.unparse(node.iter)}))").body
        if isinstance(node, ast.With) and not _expects(node) and last:
            node.body = [*inner, ast.Assign([ast.Name("outcome", ast.Store())], last)]
            return [*setup, node], ast.Name("outcome", ast.Load())
        return [*setup, *inner], last
    return setup, None


def _subject(node: Any) -> ast.expr | None:
    """Returns the expression that a statement computes or checks, without the expected value."""
    value = next(filter(None, (getattr(node, name, None) for name in ("test", "value", "iter"))), None)
    if isinstance(node, ast.With):
        return node.items[0].context_expr
    candidates: list[Any] = [value]
    if isinstance(value, ast.Call) and _is_check(node) and not isinstance(node, ast.Assert):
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


class _WithoutSelf(ast.NodeTransformer):
    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        is_own = isinstance(node.value, ast.Name) and node.value.id == "self"
        return ast.Name(f"{node.attr}_", node.ctx) if is_own else self.generic_visit(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        return node


def _whole(path: str, test: ast.FunctionDef, setup: list[ast.stmt], last: ast.expr, values: Values, case: str) -> str:
    module = _module(path)
    classes = [
        node for node in module.body if isinstance(node, ast.ClassDef) and (test in node.body or node.name == case)
    ]
    members = [each for node in classes for each in node.body]
    for each in members:
        if isinstance(each, ast.FunctionDef) and each.name in ("setUp", "setup_method", "setUpClass"):
            setup = [*_up_to(deepcopy(each.body), 0, {})[0], *setup]
    setup, last = [_WithoutSelf().visit(each) for each in setup], _WithoutSelf().visit(last)
    values = {re.sub(r"self\.(\w+)", r"\1_", name): value for name, value in values.items()}
    parameters = {each.arg for each in test.args.args}
    given = [
        statement
        for name in sorted(set().union(*map(names_in, (*setup, last))).difference(*map(bound_by, setup)))
        for statement in _making(name, path, members, values, is_fixture=name in parameters)
    ]
    needed = names_in(last)
    setup = sliced([*given, *setup], needed)
    return join([*_globals(module, needed.difference(*map(bound_by, setup))), *setup], last)


def _making(
    name: str, path: str, members: list[ast.stmt], values: Values, *, is_fixture: bool, depth: int = 0
) -> list[ast.stmt]:
    """Statements that give a test's parameter or attribute its value."""
    if name in values:
        return ast.parse("\n".join([*values[name][1], f"{name} = {values[name][0]}"])).body
    if not is_fixture:
        return [
            part
            for each in members
            if name.endswith("_") and name[:-1] in bound_by(each)
            for part in _as_global(each, path, members, values, depth)
        ]
    folders = path.split("/")[:-1]
    files = [path, *("/".join([*folders[:count], "conftest.py"]) for count in range(len(folders), -1, -1))]
    for file in filter(os.path.exists, files) if depth < 4 else ():
        for node in (*members, *_module(file).body):
            if isinstance(node, ast.FunctionDef) and node.name == name and node.decorator_list:
                needs = [each.arg for each in node.args.args if each.arg != "self"]
                body = [
                    part
                    for each in needs
                    for part in _making(each, path, members, values, is_fixture=True, depth=depth + 1)
                ]
                body += _as_assignment(deepcopy(node.body), name)
                return [*_globals(_module(file), set().union(*map(names_in, body)) - {name, *needs}), *body]
    return ast.parse(_STAND_INS.get(name, "")).body


def _as_global(member: ast.stmt, path: str, members: list[ast.stmt], values: Values, depth: int) -> list[ast.stmt]:
    """Rewrites a test class's attribute or helper method as module-level statements."""
    member = deepcopy(member)
    if isinstance(member, ast.FunctionDef):
        member.name, member.decorator_list = f"{member.name}_", []
        member.args.args = [each for each in member.args.args if each.arg not in ("self", "cls")]
        member.body = [_WithoutSelf().visit(_WithoutChecks().visit(each)) for each in member.body]
    elif isinstance(member, ast.Assign):
        member.targets = [ast.Name(f"{name}_", ast.Store()) for name in sorted(bound_by(member))]
    needs = sorted(name for name in names_in(member) - bound_by(member) if name.endswith("_") and depth < 3)
    return [
        *(part for name in needs for part in _making(name, path, members, values, is_fixture=False, depth=depth + 1)),
        member,
    ]


def _as_assignment(body: list[ast.stmt], name: str) -> list[ast.stmt]:
    for index, node in enumerate(body):
        given = node.value if isinstance(node, ast.Expr) and isinstance(node.value, ast.Yield) else node
        if isinstance(given, ast.Return | ast.Yield) and given.value:
            return [*body[:index], ast.Assign([ast.Name(name, ast.Store())], given.value)]
    return []


def _globals(module: ast.Module, needed: set[str]) -> list[ast.stmt]:
    wanted, kept = {"*", *needed}, list[ast.stmt]()
    while new := [each for each in module.body if each not in kept and bound_by(each) & wanted]:
        kept += new
        wanted = wanted.union(*(names_in(each) for each in new))
    return [each for each in module.body if each in kept]
