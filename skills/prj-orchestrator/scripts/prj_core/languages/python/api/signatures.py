"""Which calls a Python function or class takes, and which of them a new signature refuses."""

from __future__ import annotations

from typing import NamedTuple

import griffe
from griffe import Attribute, BreakageKind, Class, Function, Parameter
from griffe import ParameterKind as Kind

from ....text import code, some_of
from .lookup import Meaning, PythonModules

# Any other decorator may change its function's signature.
_KEEPS_SIGNATURE = {"staticmethod", "classmethod", "abstractmethod", "final", "override", "no_type_check"}
_KEEPS_SIGNATURE |= {"cache", "lru_cache", "contextmanager", "asynccontextmanager"}
_BY_POSITION = (Kind.positional_only, Kind.positional_or_keyword)
_BY_KEYWORD = (Kind.keyword_only, Kind.positional_or_keyword)
_MOST_PARAMETERS = 300


class CallShape(NamedTuple):
    positional: int
    keywords: tuple[str, ...]
    is_spread: bool  # it has `*` or `**`, so it may pass more


class Signature(NamedTuple):
    parameters: list[Parameter]  # without `self` or `cls`
    defined_by: Function | Class

    def names(self, *kinds: Kind) -> list[str]:
        return [each.name for each in self.parameters if each.kind in kinds]


def signature(project: PythonModules, target: Meaning, *, on_instance: bool = True) -> Signature | None:
    """Returns the signature of a function or class, or None if it cannot be determined."""
    if isinstance(target, Class):
        return _constructor(project, target)
    if not isinstance(target, Function) or len(target.parameters) > _MOST_PARAMETERS:
        return None
    parameters = list(target.parameters)
    is_bound = "classmethod" in target.labels or (on_instance and "staticmethod" not in target.labels)
    has_self = is_bound and isinstance(target.parent, Class) and parameters and parameters[0].kind in _BY_POSITION
    return Signature(parameters[1:] if has_self else parameters, target)


def wrappers(function: Function | Class) -> list[str]:
    """The decorators whose effect on a call is unknown."""
    names = [each.callable_path.rpartition(".")[2] for each in function.decorators if isinstance(function, Function)]
    return [name for name in names if name not in _KEEPS_SIGNATURE]


def are_comparable(old: Signature, new: Signature) -> bool:
    """Whether both have the same decorators, and none newly names an old parameter, as a deprecation shim would."""
    before, after = (" ".join(str(each.value) for each in side.defined_by.decorators) for side in (old, new))
    spellings = (text for each in old.parameters for text in (repr(each.name), f"({each.name}=", f" {each.name}="))
    is_adapted = any(text in after and text not in before for text in spellings)
    return wrappers(old.defined_by) == wrappers(new.defined_by) and not is_adapted


def refusal(taken: Signature, call: CallShape) -> str:
    """Returns why the call fails, to complete "this call to f ...". Empty if the call fits."""
    positions, keywords = taken.names(*_BY_POSITION), taken.names(*_BY_KEYWORD)
    for keyword in call.keywords:
        if keyword not in keywords and not taken.names(Kind.var_keyword):
            return f"still passes {code(f'{keyword}=', 80)}, which it no longer takes"
        if keyword in keywords and keyword in positions[: call.positional]:
            return f"now passes {code(keyword, 80)} twice, by position and by keyword"
    if call.positional > len(positions) and not taken.names(Kind.var_positional):
        return f"still passes {call.positional} by position, and it now takes {len(positions)} that way"
    given = {*call.keywords, *positions[: call.positional]}
    missing = [each.name for each in taken.parameters if each.required and each.name not in given]
    return f"does not pass {code(missing[0], 80)}, which it now requires" if missing and not call.is_spread else ""


def narrowing(old: Signature, new: Signature) -> str:
    """Returns the most serious way in which an old call stops working, to complete "f ...". Empty if there is none."""
    found = _breakages(old, new)
    before, after = old.names(*_BY_POSITION), new.names(*_BY_POSITION)
    old_names, new_names = old.names(*Kind), new.names(*Kind)
    renamed = {
        was: now for was, now in zip(before, after, strict=False) if was not in new_names and now not in old_names
    }
    removed = [each.old_value for each in found if each.kind is BreakageKind.PARAMETER_REMOVED]
    if lost := [each.name for each in removed if not _is_still_accepted(each, new, renamed)]:
        successor = f"; {code(renamed[lost[0]], 80)} is in its place" if len(lost) == 1 and lost[0] in renamed else ""
        return f"no longer takes {_listed(lost)}{successor}"
    required = [each.new_value.name for each in found if each.kind is BreakageKind.PARAMETER_CHANGED_REQUIRED]
    if not old.names(Kind.var_positional, Kind.var_keyword):  # else *args or **kwargs may have required it
        as_before = {renamed.get(each.name) for each in old.parameters if each.required}
        added = [each.new_value.name for each in found if each.kind is BreakageKind.PARAMETER_ADDED_REQUIRED]
        required += [name for name in added if name not in as_before]
    if required:
        return f"now requires {_listed(required)}"
    changed = [each.new_value for each in found if each.kind is BreakageKind.PARAMETER_CHANGED_KIND]
    for kind, catch_all, way in (
        (Kind.keyword_only, Kind.var_positional, "keyword"),
        (Kind.positional_only, Kind.var_keyword, "position"),
    ):
        if (names := [each.name for each in changed if each.kind is kind]) and not new.names(catch_all):
            return f"now takes {_listed(names)} only by {way}"
    if moved := [each.old_value.name for each in found if each.kind is BreakageKind.PARAMETER_MOVED]:
        return (
            f"now takes {code(moved[0], 80)} as argument {after.index(moved[0]) + 1}, not {before.index(moved[0]) + 1}"
        )
    for kind, what in ((Kind.var_keyword, "keywords"), (Kind.var_positional, "arguments by position")):
        if old.names(kind) and not new.names(kind) and set(new_names) <= set(old_names):
            return f"no longer takes extra {what}"
    return ""


def _breakages(old: Signature, new: Signature) -> list[griffe.Breakage]:
    """Returns griffe's findings, except for private parameters. It compares modules, so each signature gets one."""
    before, after = griffe.Module("old"), griffe.Module("new")
    for module, side in ((before, old), (after, new)):
        module.members["f"] = Function("f", parent=module)
        module.functions["f"].parameters = griffe.Parameters(*side.parameters)
    found = griffe.find_breaking_changes(before, after)
    return [each for each in found if not getattr(each.old_value, "name", "").startswith("_")]


def _is_still_accepted(lost: Parameter, new: Signature, renamed: dict[str, str]) -> bool:
    if lost.kind in _BY_KEYWORD:
        return bool(new.names(Kind.var_keyword))
    return lost.kind is not Kind.positional_only or lost.name in renamed


def _constructor(project: PythonModules, cls: Class) -> Signature | None:
    lineage = project.lineage(cls)
    for ancestor in lineage:
        if not isinstance(ancestor, Class):
            return None
        for method in (ancestor.members[name] for name in ("__init__", "__new__") if name in ancestor.members):
            is_generated = isinstance(method, Function) and not method.lineno  # by griffe, from a dataclass's fields
            return (
                None if is_generated and any(isinstance(each, str) for each in lineage) else signature(project, method)
            )
        if any(str(base).endswith("NamedTuple") for base in ancestor.bases):
            fields = [each for each in ancestor.members.values() if isinstance(each, Attribute) and each.annotation]
            fields = [each for each in fields if "property" not in each.labels]
            return Signature(
                [Parameter(each.name, kind=_BY_KEYWORD[1], default=each.value) for each in fields], ancestor
            )
        if "dataclass" in ancestor.labels and ancestor.decorators:
            return None
    return Signature([], cls)


def _listed(names: list[str]) -> str:
    spans = [code(name, 80) for name in names]
    return " and ".join(spans) if len(spans) == 2 else some_of(spans)
