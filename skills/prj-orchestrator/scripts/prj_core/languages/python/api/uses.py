"""Finds where a Python file imports, reads or calls a name that can be resolved with certainty."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from griffe import Alias, Class, Module, relative_to_absolute

from .modules import Dotted, FunctionNode, dotted, last_name, line_of
from .signatures import CallShape

_GUARD_EXCEPTIONS = {"ImportError", "ModuleNotFoundError", "AttributeError", "NameError", "TypeError"}
_LONGEST_CHAIN = 12


class Reference(NamedTuple):
    module: str
    names: Dotted = ()


class Use(NamedTuple):
    line: int
    reference: Reference
    call: CallShape | None = None
    on_instance: bool = False  # the last name is an attribute of an instance, not of the class
    is_import: bool = False


class _Local(NamedTuple):
    reference: Reference
    is_instance: bool = False


_Scope = Mapping[str, _Local | None]  # None for a name that may hold anything
_SUPER = "super()"


def uses_in(module: Module, tree: ast.Module) -> Iterator[Use]:
    """Yields the module's uses, except in code that expects to fail or is guarded by a check such as `hasattr`."""
    hasattr_calls = [each for each in ast.walk(tree) if isinstance(each, ast.Call) and last_name(each) == "hasattr"]
    guarded = {each.value for call in hasattr_calls for each in call.args[1:] if isinstance(each, ast.Constant)}
    stack: list[tuple[ast.AST, _Scope, ast.ClassDef | None, bool]] = [(tree, {}, None, False)]
    while stack:
        node, scope, owner, is_inner = stack.pop()
        children = _unguarded(node)
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from (Use(each.lineno, _imported(module, node, each), is_import=True) for each in node.names)
        elif isinstance(node, ast.Call | ast.Attribute | ast.Name):
            use, children = _use(module, node, scope)
            if use and guarded.isdisjoint(use.reference.names):
                yield use
        elif isinstance(node, FunctionNode | ast.Lambda) and not is_inner:
            # Nested functions share this scope, so that nothing is walked twice.
            inside = _locals(module, node, owner)
            body = node.body if isinstance(node.body, list) else [node.body]
            stack += [(child, inside, None, True) for child in body]
            children = [node.args, *getattr(node, "decorator_list", ())]
        elif isinstance(node, ast.ClassDef) and not is_inner:
            cls = module.members.get(node.name)
            is_top = not owner and isinstance(cls, Class) and line_of(cls) == node.lineno
            shadows = dict.fromkeys(cls.members) if is_top and cls is not None else _locals(module, node, None)
            stack += [(child, shadows, node, not is_top) for child in node.body]
            children = [*node.bases, *node.decorator_list]
        stack += [(child, scope, owner, is_inner) for child in children]


def _imported(module: Module, node: ast.Import | ast.ImportFrom, alias: ast.alias) -> Reference:
    if isinstance(node, ast.Import):
        return Reference(alias.name)
    origin, _, name = relative_to_absolute(node, alias, module).rpartition(".")
    return Reference(origin, () if name == "*" else (name,))


def _call(node: ast.Call) -> CallShape:
    positional = sum(not isinstance(each, ast.Starred) for each in node.args)
    keywords = tuple(each.arg for each in node.keywords if each.arg)
    return CallShape(positional, keywords, positional + len(keywords) < len(node.args) + len(node.keywords))


def _use(module: Module, node: ast.Call | ast.Attribute | ast.Name, scope: _Scope) -> tuple[Use | None, list[ast.AST]]:
    """Returns the use, if any, and the parts of the expression that are still to be visited."""
    call = _call(node) if isinstance(node, ast.Call) else None
    rest: list[ast.AST] = [*node.args, *node.keywords] if isinstance(node, ast.Call) else []
    root: ast.expr = node.func if isinstance(node, ast.Call) else node
    names: list[str] = []
    while isinstance(root, ast.Attribute):
        names += [root.attr] if isinstance(root.ctx, ast.Load) else []
        root = root.value
    names.reverse()
    local = None
    if isinstance(root, ast.Name):
        local = _meaning(module, (root.id,), scope) if isinstance(root.ctx, ast.Load) else None
    else:
        rest.append(root)
        if isinstance(root, ast.Call) and (made := dotted(root.func)):
            local = scope.get(_SUPER) if made == ("super",) and not root.args else _instance(module, made, scope)
    if not local or len(names) > _LONGEST_CHAIN or (local.is_instance and not names):
        return None, rest
    if local.is_instance and len(names) > 1:
        names, call = names[:1], None
    reference = Reference(local.reference.module, (*local.reference.names, *names))
    return Use(node.lineno, reference, call, local.is_instance), rest


def _meaning(module: Module, name: Dotted, scope: _Scope) -> _Local | None:
    member = module.members.get(name[0])
    if name[0] in scope:
        local = scope[name[0]]
    elif isinstance(member, Alias):
        origin, _, last = member.target_path.rpartition(".")
        local = _Local(Reference(origin, (last,)) if origin else Reference(last))
    else:
        local = (
            _Local(Reference(module.path, name[:1])) if member is not None or not hasattr(builtins, name[0]) else None
        )
    if not local or len(name) == 1:
        return local
    return None if local.is_instance else _Local(Reference(local.reference.module, local.reference.names + name[1:]))


def _instance(module: Module, name: Dotted, scope: _Scope) -> _Local | None:
    made = _meaning(module, name, scope) if name else None
    return _Local(made.reference, is_instance=True) if made and not made.is_instance else None


def _locals(module: Module, node: ast.AST, owner: ast.ClassDef | None) -> _Scope:
    """Returns the local scope. Resolves only names bound once: by import, constructor, annotation or as `self`."""
    scope: dict[str, _Local | None] = {}
    classes: dict[str, Dotted] = {}
    made: dict[int, Dotted] = {}
    for each in ast.walk(node):
        bound: list[tuple[str, _Local | None, Dotted]] = []
        if isinstance(each, ast.Assign) and isinstance(each.value, ast.Call):
            made[id(each.targets[0])] = dotted(each.value.func)
        elif isinstance(each, ast.Import | ast.ImportFrom):
            for alias in each.names:
                top = alias.name.partition(".")[0]  # `import a.b` binds `a`
                target = _imported(module, each, alias if alias.asname else ast.alias(top))
                bound.append((alias.asname or top, _Local(target), ()))
        elif isinstance(each, ast.arg):
            bound = [(each.arg, None, dotted(each.annotation))]
        elif isinstance(each, ast.Name) and not isinstance(each.ctx, ast.Load):
            bound = [(each.id, None, made.get(id(each), ()))]
        elif each is not node and isinstance(name := getattr(each, "name", None), str):
            bound = [] if isinstance(each, ast.alias) else [(name, None, ())]
        for name, local, made_by in bound:
            is_rebound = name in scope and not (local and scope[name] == local)
            scope[name], classes[name] = (None, ()) if is_rebound else (local, made_by or ("",))
    if owner and isinstance(node, FunctionNode) and classes.get("self") and node.args.args[:1]:
        classes["self"] = (owner.name,) if node.args.args[0].arg == "self" else ()
        classes[_SUPER] = dotted(owner.bases[0]) if len(owner.bases) == 1 else ()
    return scope | {name: _instance(module, by, scope) for name, by in classes.items() if by and by[0]}


def _unguarded(node: ast.AST) -> list[ast.AST]:
    if isinstance(node, ast.Try):
        caught = [each.type for each in node.handlers]
        names = {last_name(part) for each in caught for part in (each.elts if isinstance(each, ast.Tuple) else [each])}
        if names & _GUARD_EXCEPTIONS:
            return [*node.finalbody]
    elif isinstance(node, ast.With):
        if any(word in last_name(each.context_expr).lower() for each in node.items for word in ("raises", "suppress")):
            return []
    elif isinstance(node, ast.If | ast.IfExp):
        if _is_a_guard(node.test):
            return []
    elif isinstance(node, ast.BoolOp) and _is_a_guard(node):
        return []
    return [*ast.iter_child_nodes(node)]


def _is_a_guard(test: ast.expr) -> bool:
    parts = test.values if isinstance(test, ast.BoolOp) else [test]
    asked = [getattr(part, "operand", None) or getattr(part, "left", part) for part in parts]
    return any(last_name(each) in ("hasattr", "getattr", "isinstance", "version_info") for each in asked)
