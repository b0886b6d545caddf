"""Resolves dotted names in one revision of a Python project, through imports, aliases and base classes."""

from __future__ import annotations

import ast
import builtins
import sys
from collections.abc import Collection, Sequence
from contextlib import suppress
from enum import Enum
from functools import cached_property
from importlib import import_module
from pathlib import Path

import griffe
from griffe import Alias, Attribute, Class, Module, Object

from ....formats.source import Source
from ... import paths
from ...api import LARGEST_FILE, MOST_CHARACTERS, MOST_STEPS
from .modules import OPEN, PARTLY_LISTED, read_module

_DEEPEST = 30
_ROOTS = ("src", "lib")
_BUILT_FROM = (".pyi", ".pyx", ".c", ".cpp", ".rs", ".py.in")
_PACKAGING = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", ".gitignore")
# The only modules that we import to inspect a base class. A PR must never be able to choose one.
_STANDARD = ("abc", "collections", "collections.abc", "enum", "io", "typing")
_ADD_NOTHING = ("object", "ABC", "Generic", "Protocol")


class Absent(Enum):
    MISSING = "missing"  # known not to exist
    UNKNOWN = "unknown"


Member = Object | Alias  # an Alias is an import that leads out of the project
Meaning = Member | Absent
Ancestor = Class | type | str  # a project class, a standard one, or the name of one that cannot be read


class PythonModules(griffe.ModulesCollection):
    """Reads each module on first use, from the revision and not from the disk."""

    def __init__(self, source: Source, once_had: Collection[str] = ()) -> None:
        """`once_had` lists top-level names that belong to the project, even if no file has them now."""
        super().__init__()
        self.trees: dict[Module, ast.Module] = {}
        self._source = source
        self._characters, self._steps = MOST_CHARACTERS // 2, MOST_STEPS  # each file is parsed twice
        self._modules: dict[str, Module] = {}
        self._lineages: dict[Class, list[Ancestor]] = {}
        self._packages = {path.rpartition("/")[0] for path in source.files if path.endswith("/__init__.py")}
        self._paths: dict[str, list[str]] = {}
        for path in sorted(path for path in source.files if path.endswith(".py")):
            self._paths.setdefault(self.place(path)[1], []).append(path)
        self._folders = {name.rpartition(".")[0] for name in self._paths}
        self.tops = {name.partition(".")[0] for name in self._paths} | set(once_had)

    def get_member(self, key: str | Sequence[str]) -> Object:
        found = self.lookup(key if isinstance(key, str) else ".".join(key), "") if self.spend(10) else None
        if not isinstance(found, Object):
            raise KeyError(key)
        return found

    def place(self, path: str) -> tuple[str, str]:
        """Returns the folder that would be on `sys.path`, and the module's name from there."""
        parts = path.removesuffix(".py").split("/")
        folders = range(min(len(parts) - 1, _DEEPEST))
        start = next((index for index in folders if "/".join(parts[: index + 1]) in self._packages), None)
        above = parts[: len(parts) - 1 if start is None else start]
        start = max((index + 1 for index, part in enumerate(above) if part in _ROOTS), default=start or 0)
        return "/".join(parts[:start]), ".".join(parts[start:]).removesuffix(".__init__")

    def is_importable(self, path: str) -> bool:
        """False for a script in a folder that is not a package."""
        root, name = self.place(path)
        top = f"{root}/{name.partition('.')[0]}".lstrip("/")
        is_placed = top in self._packages or "." not in name or root.rpartition("/")[2] in _ROOTS
        return is_placed and all(map(str.isidentifier, name.split(".")))

    def read(self, path: str) -> Module:
        """Returns an empty, open module for a file that cannot be read."""
        if path not in self._modules:
            name = self.place(path)[1]
            text = self._source.text(path) if self._characters > 0 else None
            self._characters -= len(text or "")
            # Skip a symlink: its content is a path, which may parse as Python.
            is_readable = text is not None and len(text) <= LARGEST_FILE and not text.endswith(".py")
            if is_readable and (found := read_module(path, name, text or "")):
                self._modules[path], self.trees[found[0]] = found
                if "dataclass" in (text or ""):
                    self._add_constructors(found[0])
            else:
                self._modules[path] = Module(name, filepath=Path(path))
                self._modules[path].labels.add(OPEN)
        return self._modules[path]

    def spend(self, steps: int) -> bool:
        """Charges steps to the lookup budget, and returns False once that is used up."""
        self._steps -= steps
        return self._steps > 0

    def module(self, name: str, near: str, depth: int = 0) -> Module | Absent:
        """Finds the module that the file `near` would get by importing `name`."""
        candidates = self._paths.get(name, [])
        if depth > _DEEPEST or not self.spend(1 + len(candidates)):
            return Absent.UNKNOWN
        if candidates:
            root = self.place(near)[0]
            beside = [path for path in candidates if self.place(path)[0] == root]
            chosen = beside or [path for path in candidates if not paths.is_test_material(path)]
            return self.read(chosen[0]) if len(chosen) == 1 else Absent.UNKNOWN
        parent, _, last = name.rpartition(".")
        top = name.partition(".")[0]
        if top not in self.tops or top in sys.stdlib_module_names or name in self._folders or last in self._built:
            return Absent.UNKNOWN
        if f"{last}.py" in self._packaging or (not parent and last in self._packaging):
            return Absent.UNKNOWN  # it may be generated, or have become a dependency
        above = self.module(parent, near, depth + 1) if parent else Absent.MISSING
        if isinstance(above, Module):
            is_served = OPEN in above.labels or last in above.members
            return Absent.UNKNOWN if is_served and depth == 0 else Absent.MISSING
        return above

    def lookup(self, path: str, near: str, depth: int = 0) -> Meaning:
        """Resolves one of griffe's dotted paths."""
        parts = path.split(".")[:_DEEPEST]
        end = next((end for end in range(len(parts) - 1, 1, -1) if ".".join(parts[:end]) in self._paths), 1)
        meaning: Meaning = self.module(".".join(parts[:end]), near)
        for name in parts[end:]:
            meaning = self.attribute(meaning, name, depth + 1)
        return meaning

    def attribute(self, owner: Meaning, name: str, depth: int = 0) -> Meaning:
        if not isinstance(owner, Module | Class) or depth > _DEEPEST or not self.spend(1):
            return Absent.UNKNOWN
        if isinstance(owner, Class):
            return self._member(owner, name, depth)
        if name in owner.members:
            return self._resolved(owner.members[name], depth)
        is_unsure = OPEN in owner.labels or name.startswith("__")
        for source in reversed(self.star_imports(owner)):
            if not isinstance(source, Module):
                is_unsure = True
            elif PARTLY_LISTED in source.labels or (
                name[0] != "_" if source.exports is None else name in source.exports
            ):
                if not isinstance(meaning := self.attribute(source, name, depth + 1), Absent):
                    return meaning
                is_unsure |= meaning is Absent.UNKNOWN
        below = self.module(f"{owner.path}.{name}", file_of(owner)) if owner.is_init_module else Absent.MISSING
        return Absent.UNKNOWN if is_unsure and below is Absent.MISSING else below

    def star_imports(self, module: Module) -> list[Module | Absent]:
        self.spend(len(module.members) // 50)
        stars = [each for name, each in module.members.items() if name.endswith("*") and isinstance(each, Alias)]
        return [self.module(each.target_path, file_of(module)) for each in stars]

    def lineage(self, cls: Class, depth: int = 0) -> list[Ancestor]:
        """Returns the class and its bases in lookup order. griffe's `mro` omits bases outside the project."""
        if cls not in self._lineages:
            self._lineages[cls] = ["?"]  # stops an inheritance cycle
            ancestors: list[Ancestor] = [cls]
            for expression in cls.bases[:_DEEPEST]:
                base = self._base(expression, file_of(cls)) if depth < _DEEPEST else "?"
                ancestors += (
                    self.lineage(base, depth + 1) if isinstance(base, Class) else [] if base is object else [base]
                )
            ancestors = list(dict.fromkeys(reversed(ancestors)))[
                ::-1
            ]  # a shared base comes after all that derive from it
            self._lineages[cls] = ancestors if len(ancestors) <= _DEEPEST else [cls, "?"]
        return self._lineages[cls]

    def members_of(self, cls: Class) -> dict[str, Member]:
        """Returns the class's own members, and those that it inherits within the project."""
        classes = [each for each in reversed(self.lineage(cls)) if isinstance(each, Class)]
        is_affordable = self.spend(sum(len(each.members) for each in classes) // 10)
        return {name: member for each in classes for name, member in each.members.items()} if is_affordable else {}

    def _add_constructors(self, module: Module) -> None:
        """Has griffe generate each dataclass's `__init__`. It looks up their bases in this collection."""
        self.set_member([module.path], module)
        with suppress(Exception):  # without it, the class merely has no known constructor
            griffe.DataclassesExtension().on_package(pkg=module)

    def _resolved(self, member: Member, depth: int) -> Member:
        """Resolves an import, or an assignment such as `old_name = new_name`, to its target."""
        target = member.target_path if isinstance(member, Alias) else ""
        if isinstance(member, Attribute) and isinstance(member.value, griffe.ExprName) and member.annotation is None:
            target = member.value.canonical_path
        found = self.lookup(target, file_of(member), depth) if "." in target or member.is_alias else Absent.UNKNOWN
        return member if isinstance(found, Absent) else found

    def _member(self, owner: Class, name: str, depth: int) -> Meaning:
        is_unsure = hasattr(object, name)
        for ancestor in self.lineage(owner, depth):
            if isinstance(ancestor, Class):
                if name in ancestor.members:
                    found = self._resolved(ancestor.members[name], depth)
                    return found if found.parent is ancestor else ancestor.members[name]
                is_unsure |= OPEN in ancestor.labels
            elif isinstance(ancestor, str) or hasattr(ancestor, name):
                return Absent.UNKNOWN
        return Absent.UNKNOWN if is_unsure else Absent.MISSING

    def _base(self, expression: griffe.Expr | str | None, near: str) -> Ancestor:
        if not isinstance(expression, griffe.ExprName | griffe.ExprAttribute | griffe.ExprSubscript):
            return str(expression)
        path = expression.canonical_path
        if "." in path and isinstance(found := self.lookup(path, near), Class):
            return found
        home, _, last = path.rpartition(".")
        standard = getattr(import_module(home) if home in _STANDARD else None if home else builtins, last, None)
        if standard and last in _ADD_NOTHING:
            return object
        standard = tuple if standard and last == "NamedTuple" else getattr(standard, "__origin__", standard)
        return standard if isinstance(standard, type) else path

    @cached_property
    def _built(self) -> set[str]:
        return {path.rpartition("/")[2].partition(".")[0] for path in self._source.files if path.endswith(_BUILT_FROM)}

    @cached_property
    def _packaging(self) -> str:
        return "\n".join(self._source.text(path)[:20_000] for path in self._source.present(*_PACKAGING))


def file_of(member: Member) -> str:
    owner = member.parent if isinstance(member, Alias) else member
    return str(owner.module.filepath) if owner is not None else ""
