"""The public Python names of a checkout, with their parameters. See tests/fixtures/README.md."""

import ast
import dataclasses
import inspect
import sys
from enum import Enum
from importlib import import_module

from .tools import SKILLS


def parameters(thing):
    """`a b= *rest c= **more`, where `=` marks a default. None for what cannot be called."""
    if not (callable(thing) and (inspect.isroutine(inspect.unwrap(thing)) or inspect.isclass(thing))):
        return None
    if inspect.isclass(thing) and (issubclass(thing, Enum) or not thing.__module__.startswith("prj_")):
        return None
    try:
        found = inspect.signature(thing).parameters.values()
    except ValueError:
        return None
    words = []
    for each in found:
        if each.kind is each.KEYWORD_ONLY and not any(word.startswith("*") for word in words):
            words.append("*")
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        words.append(stars + each.name + ("" if each.default is each.empty else "="))
    return words


def members(kind):
    fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    return [name for name in dict.fromkeys([*fields, *vars(kind)]) if not name.startswith("_")]


def _defined_in(path):
    for node in ast.parse(path.read_text()).body:
        targets = getattr(node, "targets", None) or [getattr(node, "target", node)]
        names = [
            part.id for target in targets if target is not node for part in ast.walk(target) if hasattr(part, "id")
        ]
        is_definition = isinstance(node, ast.FunctionDef | ast.ClassDef)
        if is_definition or isinstance(node, ast.Assign | ast.AnnAssign):
            yield from (name for name in ([node.name] if is_definition else names) if not name.startswith("_"))


def _line(name, thing):
    words = parameters(thing)
    return name if words is None else f"{name}({' '.join(words)})"


def describe():
    for path in sorted(SKILLS.glob("*/scripts/prj_*/**/*.py")):
        parts = path.with_suffix("").relative_to(SKILLS).parts[2:]
        if parts[-1] == "__main__":
            continue
        module = import_module(".".join(parts).removesuffix(".__init__"))
        yield module.__name__
        for name in dict.fromkeys(_defined_in(path)):
            yield "  " + _line(name, thing := getattr(module, name))
            if inspect.isclass(thing) and thing.__module__ == module.__name__:
                yield from ("  " + _line(f"{name}.{each}", getattr(thing, each, None)) for each in members(thing))


if __name__ == "__main__":
    sys.stdout.writelines(f"{line}\n" for line in describe())
