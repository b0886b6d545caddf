"""Builds scripts from the tests that reach the change: the code up to an assertion, with its fixtures and imports."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Callable, Collection, Iterator
from copy import deepcopy
from functools import cache, partial
from itertools import islice, product
from typing import Any

from .checks import WithoutChecks, expects, globals_for, helpers_in, is_check, module_at, scope_of, subject_of
from .scripts import bound_by, join, names_in, sliced

Values = dict[str, Any]  # a variable's name -> its source, and the imports that it needs
Pick = Callable[[ast.stmt], ast.expr | None]  # gives the part of a statement to look at
_STAND_INS = {
    "tmp_path": "import pathlib, tempfile\ntmp_path = pathlib.Path(tempfile.mkdtemp())",
    "monkeypatch": "import pytest\nmonkeypatch = pytest.MonkeyPatch()",
}
_LATER_CHECKS = 2


def scripts_at(path: str, line: int, values: Values, case: str) -> Iterator[tuple[str, range]]:
    """Yields a script for this line and for the next few checks, each with its test's line range."""
    for test in [each for each, lines in _functions_in(path) if line in lines][:1]:
        later = sorted(node.lineno for node in ast.walk(test) if isinstance(node, ast.stmt) and is_check(node))
        targets = [line, *[each for each in later if each > line][:_LATER_CHECKS]]
        # A helper such as `assertRenders` may make the call itself, or only compare what it is given.
        picks: tuple[Pick, ...] = (partial(_call_of_a_helper, path), subject_of)
        for target, pick in product(targets, picks):
            setup, last = _up_to(deepcopy(test.body), target, values, pick)
            if last:
                yield _whole_script(path, test, setup, last, values, case), _span(test)


@cache
def _functions_in(path: str) -> list[tuple[ast.FunctionDef, range]]:
    return [(node, _span(node)) for node in ast.walk(module_at(path)) if isinstance(node, ast.FunctionDef)]


def _call_of_a_helper(path: str, node: ast.AST) -> ast.expr | None:
    call = node.value if isinstance(node, ast.Expr) else None
    return (
        call
        if isinstance(call, ast.Call) and ast.unparse(call.func).removeprefix("self.") in helpers_in(path)
        else None
    )


def places_in(path: str, lines: Collection[int]) -> Iterator[tuple[int, Values, str]]:
    """Yields (check's line, parameter values, class name) for the tests on these lines, without running them."""
    module = module_at(path)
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
                    if isinstance(node, ast.stmt) and (is_check(node) or expects(node) or _call_of_a_helper(path, node))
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


def _span(node: ast.stmt) -> range:
    return range(min(each.lineno for each in (node, *getattr(node, "decorator_list", ()))), (node.end_lineno or 0) + 1)


def _up_to(
    body: list[ast.stmt], line: int, values: Values, pick: Pick = subject_of
) -> tuple[list[ast.stmt], ast.expr | None]:
    setup: list[ast.stmt] = []
    for node in body:
        if line not in _span(node):
            setup.append(WithoutChecks().visit(node))
            continue
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            return [*setup, node], ast.Name(node.name, ast.Load())
        blocks = [getattr(node, name, []) for name in ("body", "orelse", "finalbody")]
        block = next((each for each in blocks if any(line in _span(inner) for inner in each)), None)
        if block is None:
            return setup, pick(node)
        inner, last = _up_to(block, line, values, pick)
        if isinstance(node, ast.For) and not names_in(node.target) <= set(values):
            setup += ast.parse(f"{ast.unparse(node.target)} = next(iter({ast.unparse(node.iter)}))").body
        if isinstance(node, ast.With) and not expects(node) and last:
            node.body = [*inner, ast.Assign([ast.Name("outcome", ast.Store())], last)]
            return [*setup, node], ast.Name("outcome", ast.Load())
        return [*setup, *inner], last
    return setup, None


class _WithoutSelf(ast.NodeTransformer):
    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        is_own = isinstance(node.value, ast.Name) and node.value.id == "self"
        return ast.Name(f"{node.attr}_", node.ctx) if is_own else self.generic_visit(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        return node


def _whole_script(
    path: str, test: ast.FunctionDef, setup: list[ast.stmt], last: ast.expr, values: Values, case: str
) -> str:
    module = scope_of(path)
    names = {
        case,
        *(node.name for node in module_at(path).body if isinstance(node, ast.ClassDef) and test in node.body),
    }
    members: list[ast.stmt] = []
    for node in reversed(module.body):  # a class comes after its bases
        if isinstance(node, ast.ClassDef) and node.name in names:
            names.update(map(ast.unparse, node.bases))
            members = [*node.body, *members]
    for each in reversed(members):
        if isinstance(each, ast.FunctionDef) and each.name in ("setUp", "setup_method", "setUpClass"):
            setup = [*_up_to(deepcopy(each.body), 0, {})[0], *setup]
    setup, last = [_WithoutSelf().visit(each) for each in setup], _WithoutSelf().visit(last)
    values = {re.sub(r"self\.(\w+)", r"\1_", name): value for name, value in values.items()}
    parameters = {each.arg for each in test.args.args}
    given = [
        statement
        for name in sorted(set().union(*map(names_in, (*setup, last))).difference(*map(bound_by, setup)))
        for statement in _statements_for(name, path, members, values, is_fixture=name in parameters)
    ]
    needed = names_in(last)
    sliced([*given, *setup], needed)  # a helper comes first, and may need what `setUp` makes later
    setup = sliced([*given, *setup], needed)
    return join([*globals_for(module, needed.difference(*map(bound_by, setup))), *setup], last)


def _statements_for(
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
        for node in (*members, *module_at(file).body):
            if isinstance(node, ast.FunctionDef) and node.name == name and node.decorator_list:
                needs = [each.arg for each in node.args.args if each.arg != "self"]
                body = [
                    part
                    for each in needs
                    for part in _statements_for(each, path, members, values, is_fixture=True, depth=depth + 1)
                ]
                body += _as_assignment(deepcopy(node.body), name)
                return [*globals_for(scope_of(file), set().union(*map(names_in, body)) - {name, *needs}), *body]
    return ast.parse(_STAND_INS.get(name, "")).body


def _as_global(member: ast.stmt, path: str, members: list[ast.stmt], values: Values, depth: int) -> list[ast.stmt]:
    """Rewrites a test class's attribute or helper method as module-level statements."""
    member = deepcopy(member)
    if isinstance(member, ast.FunctionDef):
        member.name, member.decorator_list = f"{member.name}_", []
        member.args.args = [each for each in member.args.args if each.arg not in ("self", "cls")]
        member.body = [_WithoutSelf().visit(each) for each in member.body]
    elif isinstance(member, ast.Assign | ast.AnnAssign) and member.value:
        member = ast.Assign([ast.Name(f"{name}_", ast.Store()) for name in sorted(bound_by(member))], member.value)
    needs = sorted(name for name in names_in(member) - bound_by(member) if name.endswith("_") and depth < 3)
    return [
        *(
            part
            for name in needs
            for part in _statements_for(name, path, members, values, is_fixture=False, depth=depth + 1)
        ),
        member,
    ]


def _as_assignment(body: list[ast.stmt], name: str) -> list[ast.stmt]:
    for index, node in enumerate(body):
        given = node.value if isinstance(node, ast.Expr) and isinstance(node.value, ast.Yield) else node
        if isinstance(given, ast.Return | ast.Yield) and given.value:
            return [*body[:index], ast.Assign([ast.Name(name, ast.Store())], given.value)]
    return []
