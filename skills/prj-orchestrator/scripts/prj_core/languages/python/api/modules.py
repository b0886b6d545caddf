"""Reads one Python file with griffe, and marks what only running it could tell."""

from __future__ import annotations

import ast
import logging
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import griffe
from griffe import Attribute, Class, Module

OPEN = "open"  # labels a module or class that may get more names at run time
PARTLY_LISTED = "partly listed"  # labels a module whose `__all__` is computed
FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
Dotted = tuple[str, ...]

_KEEPS_MEMBERS = {"dataclass", "final", "total_ordering", "runtime_checkable", "unique"}
_HOUSEKEEPING = {"TypeVar", "ParamSpec", "TypeVarTuple", "getLogger", "get_logger"}
_MAKES_NAMES = re.compile(r"\bglobals\(\)|\bsys\.modules\[[^\]\n]{0,200}\](?: ?=[^=]|[,.])|\bsys\.meta_path\b")
_MAKES_MEMBERS = {"setattr", "locals", "vars", "__dict__", "__setattr__"}

logging.getLogger("griffe").setLevel(logging.CRITICAL)  # it logs each expression that it cannot represent


def read_module(path: str, name: str, text: str) -> tuple[Module, ast.Module] | None:
    """Returns None if the text cannot be parsed. `griffe.visit`, unlike griffe's loader, imports nothing."""
    *packages, last = name.split(".")
    parent = None
    for package in packages:  # empty parents, so that relative imports resolve
        parent = Module(package, filepath=Path("__init__.py"), parent=parent)
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
            module = griffe.visit(last, Path(path), text, parent=parent, extensions=griffe.Extensions())
    except Exception:  # a syntax error, deep nesting, or a form that griffe does not expect
        return None
    _note_bindings(module, tree)
    for node in _in_scope(tree):
        _note_effect(module, node)
    for declared in re.findall(r"^[ \t]++global ([\w, ]++)", text, re.M):
        for each in declared.split(","):
            _set_opaque(module, each.strip(), 1, is_public=False)
    if _MAKES_NAMES.search(text) or module.members.keys() & {"__getattr__", "__path__"}:
        module.labels.add(OPEN)
    return module, tree


def dotted(node: ast.AST | None) -> Dotted:
    names = []
    while isinstance(node, ast.Attribute):
        names.append(node.attr)
        node = node.value
    return (node.id, *reversed(names)) if isinstance(node, ast.Name) else ()


def last_name(node: ast.AST | None) -> str:
    """Returns `cache` for `functools.cache` or `cache(...)`."""
    return (dotted(node.func if isinstance(node, ast.Call) else node) or ("",))[-1]


def _in_scope(scope: ast.AST) -> Iterator[ast.AST]:
    """Yields the nodes that run in a module's or a class's own scope."""
    stack = list(ast.iter_child_nodes(scope))
    while stack:
        yield (node := stack.pop())
        if not isinstance(node, FunctionNode | ast.ClassDef | ast.Lambda):
            stack += ast.iter_child_nodes(node)


def _bound_name(node: ast.AST) -> str:
    if isinstance(node, FunctionNode | ast.ClassDef):
        is_variant = {"overload", "setter", "deleter"} & set(map(last_name, node.decorator_list))
        return "" if is_variant else node.name
    if isinstance(node, ast.alias):
        return node.asname or ("" if "." in node.name else node.name.strip("*"))
    return node.id if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load) else ""


def _note_bindings(scope: Module | Class, node: ast.Module | ast.ClassDef) -> None:
    """Sets `public` on each member. A name that is bound twice may hold either value, so only the name is kept."""
    bound = [each for each in _in_scope(node) if _bound_name(each)]
    counts = Counter(map(_bound_name, bound))
    assigned = {_bound_name(each) for each in bound if not isinstance(each, ast.alias)}
    offered = {name for statement in node.body for name in _exported_by(statement, scope)}
    for name in counts.keys() | scope.members.keys():
        member = scope.members.get(name)
        is_public = name in offered if name in counts or not isinstance(member, Attribute) else True  # `self.name`
        if member is None or (counts[name] > 1 and name in assigned):
            _set_opaque(scope, name, line_of(member) if member is not None else 1, is_public=is_public)
        else:
            member.public = is_public
    for each in bound:
        if isinstance(each, ast.ClassDef) and isinstance(member := scope.members[each.name], Class):
            _note_class(member, each)


def _exported_by(statement: ast.stmt, scope: Module | Class) -> list[str]:
    """Returns the names that a statement always exports. A package exports what it imports from its own modules."""
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        return [] if last_name(statement.value) in _HOUSEKEEPING else list(map(_bound_name, targets))
    if isinstance(statement, ast.Import | ast.ImportFrom):
        is_own = isinstance(statement, ast.ImportFrom) and (
            statement.level or (statement.module or "").partition(".")[0] == scope.package.name
        )
        aliases = [each for each in statement.names if each.asname == each.name or (is_own and scope.is_init_module)]
        return list(map(_bound_name, aliases))
    return [_bound_name(statement)]


def _note_class(cls: Class, node: ast.ClassDef) -> None:
    _note_bindings(cls, node)
    is_open = bool(cls.members.keys() & {"__getattr__", "__getattribute__"})
    for each in ast.walk(node):
        if isinstance(each, ast.Attribute) and isinstance(each.ctx, ast.Store) and each.attr not in cls.members:
            _set_opaque(cls, each.attr, each.lineno, is_public=False)
        is_open |= (each.attr if isinstance(each, ast.Attribute) else getattr(each, "id", "")) in _MAKES_MEMBERS
    has_metaclass = any(each.arg == "metaclass" and last_name(each.value) != "ABCMeta" for each in node.keywords)
    is_rewritten = not _KEEPS_MEMBERS.issuperset(map(last_name, node.decorator_list))
    if has_metaclass or (is_rewritten and "__init__" not in cls.members):
        _set_opaque(cls, "__init__", node.lineno, is_public=False)
    if is_open or is_rewritten or has_metaclass:
        cls.labels.add(OPEN)


def _note_effect(module: Module, node: ast.AST) -> None:
    """Records a module-level node's effect on `__all__`, on one of its classes, or on names made at run time."""
    if isinstance(node, ast.Attribute):
        owner = module.members.get(getattr(node.value, "id", ""))
        if dotted(node.value) == ("__all__",):
            module.labels.add(PARTLY_LISTED)
        elif isinstance(owner, Class) and isinstance(node.ctx, ast.Store):
            _set_opaque(owner, node.attr, node.lineno, is_public=False)
    elif isinstance(node, ast.Call):
        given = module.members.get(getattr(node.args[0], "id", "")) if node.args else None
        if last_name(node) in ("exec", "locals", "vars"):
            module.labels.add(OPEN)
        elif isinstance(given, Class) and last_name(node) != "register":
            given.labels.add(OPEN)
    elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        entries = getattr(node.value, "elts", [node.value])
        if dotted(target) == ("__all__",) and not all(isinstance(each, ast.Constant) for each in entries):
            module.labels.add(PARTLY_LISTED)


def _set_opaque(scope: Module | Class, name: str, line: int, *, is_public: bool) -> None:
    """Adds a member of which only the name is known."""
    scope.members[name] = member = Attribute(name, lineno=line, parent=scope)
    member.public = is_public


def line_of(member: griffe.Object | griffe.Alias) -> int:
    """Returns the member's line. For a decorated definition, that is the line after its decorators."""
    if isinstance(member, griffe.Alias):
        return member.alias_lineno or 1
    if isinstance(member, griffe.Function | Class) and member.decorators:
        return (member.decorators[-1].endlineno or 0) + 1
    return member.lineno or (line_of(member.parent) if isinstance(member.parent, Class) else 1)
