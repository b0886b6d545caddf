"""Finds the statements and functions that an edit really changes in Python, ignoring comments, types and layout."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from ...model.edits import Edit
from .syntax import parse

Function = ast.FunctionDef | ast.AsyncFunctionDef
NEVER_UNDER_TEST = re.compile(r"(?:\w+\.)?TYPE_CHECKING|__name__ == '__main__'")
EXCUSED = re.compile(r"#\s*pragma:? no ?cover")
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_MOST_RELATED = 40


class Spot(NamedTuple):
    line: int
    function: str  # its dotted name; empty outside any
    is_entry: bool = False  # the function's start, as opposed to a statement


@dataclass
class ChangedCode:
    spots: list[Spot] = field(default_factory=list)  # what a test must run
    related: list[Spot] = field(default_factory=list)  # unchanged functions that lead to the change
    classes: set[str] = field(default_factory=set)
    names: set[str] = field(default_factory=set)  # existing names that are changed or removed
    added: set[str] = field(default_factory=set)  # functions that the other version lacks


def changed_code(edit: Edit) -> ChangedCode | None:
    """Returns what the edit adds or changes, or None if either version cannot be parsed."""
    return _compare(edit.old, edit.new, edit.added)


def removed_code(edit: Edit) -> ChangedCode | None:
    """Like `changed_code`, but for the lines that the edit removes from the base."""
    return _compare(edit.new, edit.old, edit.removed)


def does_the_same(edit: Edit) -> bool:
    """Whether only comments, docstrings and layout change."""
    shapes = [tree and ast.dump(_WithoutDocstrings().visit(tree)) for tree in (parse(edit.old), parse(edit.new))]
    return shapes[0] is not None and shapes[0] == shapes[1]


@lru_cache(maxsize=64)
def _compare(other_text: str, text: str, lines: frozenset[int]) -> ChangedCode | None:
    other, tree = parse(other_text), parse(text)
    if other is None or tree is None:
        return None
    excused = {number for number, line in enumerate(text.split("\n"), 1) if EXCUSED.search(line)}
    try:
        return _Comparison(_RuntimeOnly().visit(other), _RuntimeOnly().visit(tree), lines, excused).found
    except RecursionError:
        return None


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node


class _RuntimeOnly(_WithoutDocstrings):
    """Strips what does not run under test: annotations, overloads, and `TYPE_CHECKING` and `__main__` blocks."""

    def visit_arg(self, node: ast.arg) -> ast.AST:
        node.annotation = None
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        return ast.copy_location(ast.Assign([node.target], node.value or ast.Constant(...)), node)

    def visit_If(self, node: ast.If) -> ast.AST:
        node.body = [] if NEVER_UNDER_TEST.fullmatch(ast.unparse(node.test)) else node.body
        return self.generic_visit(node)

    def visit_FunctionDef(self, node: Function) -> ast.AST | None:
        node.returns = None
        return (
            None if any("overload" in ast.unparse(each) for each in node.decorator_list) else self.generic_visit(node)
        )

    visit_AsyncFunctionDef = visit_FunctionDef


class _Comparison:
    def __init__(self, other: ast.Module, tree: ast.Module, lines: frozenset[int], excused: set[int]) -> None:
        self.found = ChangedCode()
        self._lines, self._excused = lines, excused
        before, after = list(_members(other.body)), list(_members(tree.body))
        had, has = {(name, _shape(node)) for name, node in before}, {(name, _shape(node)) for name, node in after}
        known = {name for name, _ in before}
        subclasses = {name for name, node in before if isinstance(node, ast.ClassDef) and node.bases}
        for name, node in after:
            owner, _, short = name.rpartition(".")
            if (name, _shape(node)) not in had:
                self._add(name, node)
                overrides = owner in known and (owner in subclasses or short.startswith("__"))
                self.found.names |= {name} if name in known or overrides else set()
                self.found.added |= {name} if name not in known and isinstance(node, Function) else set()
        self.found.names |= {name for name, node in before if (name, _shape(node)) not in has}
        self.found.names -= {"__all__", "__version__"}
        classes = {name for name, node in after if isinstance(node, ast.ClassDef)}
        self.found.classes = classes & {each for name in self.found.names for each in (name, name.rpartition(".")[0])}
        self._relate([(name, node) for name, node in after if isinstance(node, Function)])

    def _add(self, name: str, node: ast.stmt) -> None:
        if not isinstance(node, Function):
            if not isinstance(node, ast.ClassDef | ast.Import | ast.ImportFrom) and not name.startswith("__"):
                self.found.spots += [] if node.lineno in self._excused else [Spot(node.lineno, "")]
        elif node.lineno not in self._excused and any(map(_does_something, node.body)):
            self.found.spots.append(Spot(node.lineno, name, is_entry=True))
            self.found.spots += (Spot(line, name) for line in dict.fromkeys(self._changed_lines(node.body)))

    def _changed_lines(self, body: list[ast.stmt]) -> Iterator[int]:
        for node in body:
            if node.lineno in self._excused or not _does_something(node):
                continue
            blocks = list(_blocks(node, self._excused))
            last = blocks[0][0].lineno - 1 if blocks else node.end_lineno or node.lineno
            if not self._lines.isdisjoint(range(node.lineno, max(last, node.lineno) + 1)):
                yield node.lineno
            for block in blocks:
                yield from self._changed_lines(block)

    def _relate(self, functions: list[tuple[str, Function]]) -> None:
        """Ranks the related functions: a changed class's constructor, users of a changed name, then other methods."""
        watched = {spot.line for spot in self.found.spots if spot.is_entry}
        short = {name.rpartition(".")[2] for name in self.found.names}
        ranked = []
        for name, node in (each for each in functions if each[1].lineno not in watched):
            is_member = name.rpartition(".")[0] in self.found.classes
            uses = any(getattr(each, "id", getattr(each, "attr", "")) in short for each in ast.walk(node))
            if uses or is_member:
                ranked.append((not (is_member and node.name == "__init__"), not uses, Spot(node.lineno, name, True)))
        self.found.related = [spot for *_, spot in sorted(ranked)[:_MOST_RELATED]]


def _members(body: list[ast.stmt], owner: str = "") -> Iterator[tuple[str, ast.stmt]]:
    """Each function, class and other statement outside a function, under the name that it binds."""
    for node in body:
        if isinstance(node, _SCOPES):
            yield owner + node.name, node
            yield from _members(node.body, f"{owner}{node.name}.") if isinstance(node, ast.ClassDef) else ()
        elif isinstance(node, ast.Import | ast.ImportFrom):
            continue
        elif blocks := list(_blocks(node, set())):
            yield from (each for block in blocks for each in _members(block, owner))
        elif _does_something(node) and not isinstance(node, ast.If):
            yield owner + next((each.id for each in ast.walk(node) if isinstance(each, ast.Name)), ""), node


def _blocks(node: ast.stmt, excused: set[int]) -> Iterator[list[ast.stmt]]:
    cases = [each.body for each in getattr(node, "cases", ())]
    handlers = [each.body for each in getattr(node, "handlers", ()) if each.lineno not in excused]
    rest = [getattr(node, name, []) for name in ("orelse", "finalbody")]
    kept = (block for block in rest if block and block[0].lineno - 1 not in excused)
    return filter(None, [getattr(node, "body", []), *cases, *handlers, *kept])


def _shape(node: ast.stmt) -> str:
    if isinstance(node, ast.ClassDef):
        return "".join(map(ast.dump, (*node.bases, *node.keywords, *node.decorator_list)))
    return ast.dump(node)


def _does_something(node: ast.stmt) -> bool:
    is_abstract = isinstance(node, ast.Raise) and node.exc is not None and "NotImplementedError" in ast.dump(node.exc)
    return not (is_abstract or isinstance(node, ast.Pass | ast.Global | ast.Nonlocal))
