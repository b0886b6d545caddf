"""Splits and assembles scripts. A script is a small program whose last line is the expression to inspect."""

from __future__ import annotations

import ast
import os
import re
import sys
from collections.abc import Iterable, Iterator

LONGEST = 6000
SETS_VARIABLES = "os.environ.update("  # starts the line that repeats a test's environment, which is never varied
REST = "*"  # among a call's options, the name of its `*args`, with their position for a default
_IMPORTS = (ast.Import, ast.ImportFrom)
_OURS = ("copy", "itertools", "pickle", "asyncio")  # modules that a variation or a view may bring in


def names_in(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def bound_by(statement: ast.AST) -> set[str]:
    """Returns the names that a statement binds in its own scope."""
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, _IMPORTS):
        return {alias.asname or alias.name.partition(".")[0] for alias in statement.names}
    if isinstance(statement, ast.Name):
        return {statement.id} if isinstance(statement.ctx, ast.Store) else set()
    if isinstance(statement, ast.Lambda | ast.comprehension):
        return set()
    return {name for child in ast.iter_child_nodes(statement) for name in bound_by(child)}


def sliced(setup: list[ast.stmt], needed: set[str]) -> list[ast.stmt]:
    """Returns the statements that define or may change the `needed` variables, and adds their names to `needed`."""
    variables = {name for each in setup if not isinstance(each, _IMPORTS) for name in bound_by(each)}
    kept = []
    for statement in reversed(setup):
        if (bound_by(statement) | (names_in(statement) & variables)) & (needed | {"*"}):
            needed |= names_in(statement)
            kept.append(statement)
    return kept[::-1]


def join(setup: Iterable[ast.stmt], last: ast.expr) -> str:
    """Assembles a script, with its imports first and unused ones dropped."""
    setup = list(setup)
    rest = [ast.fix_missing_locations(each) for each in setup if not isinstance(each, _IMPORTS)]
    used = {"*"}.union(*map(names_in, (*rest, last)))
    imports = []
    for statement in (each for each in setup if isinstance(each, _IMPORTS)):
        origin = f"from {statement.module} " if isinstance(statement, ast.ImportFrom) else ""
        aliases = [each for each in statement.names if (each.asname or each.name.partition(".")[0]) in used]
        imports += [f"{origin}import {ast.unparse(alias)}" for alias in aliases]
    missing = used.intersection(_OURS).difference(*(bound_by(each) for each in setup if "*" not in bound_by(each)))
    imports = [*(f"import {name}" for name in sorted(missing)), *imports]
    lines = "\n".join([*dict.fromkeys(imports), *map(ast.unparse, rest), ast.unparse(last)]).split("\n")
    return "\n".join(filter(str.strip, lines))


def split(script: str) -> tuple[list[ast.stmt], ast.expr]:
    *setup, last = ast.parse(script).body
    if not isinstance(last, ast.Expr):
        raise SyntaxError("its last line is no expression")
    return setup, last.value


def looking_at(script: str, variable: str, view: str, before: str = "") -> str:
    """Rewrites a script to end in `view`, where `_` stands for `variable` or, without one, for the script's value."""
    setup, last = split(script)
    if variable and not isinstance(last, ast.Name):
        setup.append(ast.Expr(last))
    elif before and not variable:
        setup.append(ast.Assign([ast.Name("value", ast.Store())], last))
        variable = "value"
    subject = variable or f"({ast.unparse(last)})"
    *more, final = (re.sub(r"(?<![\w.'\"])_\b", lambda _: subject, each) for each in filter(None, (before, view)))
    return join([*setup, *(ast.parse(each).body[0] for each in more)], ast.parse(final, mode="eval").body)


def calls_in(tree: ast.AST) -> Iterator[ast.Call]:
    return (node for node in ast.walk(tree) if isinstance(node, ast.Call))


def callee_of(call: ast.Call) -> str:
    return str(getattr(call.func, "id", getattr(call.func, "attr", "")))


def arguments_of(call: ast.Call) -> Iterator[tuple[str, ast.expr]]:
    """Yields each argument with its position or keyword."""
    yield from ((str(at), each) for at, each in enumerate(call.args) if not isinstance(each, ast.Starred))
    yield from ((each.arg, each.value) for each in call.keywords if each.arg)


def arguments_in(node: ast.AST) -> Iterator[ast.expr]:
    """Yields, in source order, what a script passes by position or assigns, but not the items of a collection."""
    given = node.args if isinstance(node, ast.Call) else [node.value] if isinstance(node, ast.Assign) else []
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.expr) and child in given:
            yield child
        if not isinstance(child, ast.List | ast.Tuple | ast.Set | ast.Dict | ast.Lambda | ast.FunctionDef):
            yield from arguments_in(child)


def literals_in(node: ast.AST) -> Iterator[ast.expr]:
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub) and isinstance(node.operand, ast.Constant):
        yield node
        return
    if isinstance(node, ast.Constant) and node.value is not ... and not isinstance(node.value, complex):
        yield node
    is_display = isinstance(node, ast.List | ast.Tuple | ast.Set | ast.Dict)
    is_range = isinstance(node, ast.Call) and ast.unparse(node.func) == "range"
    if (
        isinstance(node, ast.expr)
        and (is_display or is_range)
        and not isinstance(getattr(node, "ctx", None), ast.Store)
    ):
        yield node
    for name, child in ast.iter_fields(node):
        is_a_position = name == "slice" and not isinstance(getattr(child, "value", None), str)
        if name not in ("annotation", "returns") and not is_a_position and not isinstance(node, ast.JoinedStr):
            for each in child if isinstance(child, list) else [child]:
                is_docstring = isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant)
                yield from literals_in(each) if isinstance(each, ast.AST) and not is_docstring else ()


def uses_private_names(script: str) -> bool:
    """Whether the script uses private names, whose behaviour is free to change. Its own definitions do not count."""
    tree = ast.parse(script)
    own = {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    names = {node.name.rpartition(".")[2] for node in ast.walk(tree) if isinstance(node, ast.alias)}
    names |= {
        node.attr
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") != "self"
    }
    allowed = re.compile(r"__(?:name|doc|class|init|enter|exit)__")
    return any(name.startswith("_") and not allowed.fullmatch(name) for name in names - own)


def uses_private_modules(script: str) -> bool:
    return bool(re.search(r"^(?:from|import) (?:[\w.]*\.)?(?:_|mock\b)", script, re.M))


def module_of(path: str) -> str:
    """Returns a file's module name, judging by the `__init__.py` files above it, or else by the import path."""
    parts = path.removesuffix(".py").split("/")
    is_package = (os.path.exists("/".join([*parts[: index + 1], "__init__.py"])) for index in range(len(parts) - 1))
    roots = (index for index in range(len(parts)) if os.path.abspath("/".join(parts[:index])) in sys.path)
    first_root = 1 if parts[0] == "src" else 0
    start = next((index for index, found in enumerate(is_package) if found), max([first_root, *roots]))
    return ".".join(parts[start:]).removesuffix(".__init__")
