"""Compares the public names of a Python project's base and head, and finds the uses that the PR leaves behind."""

from __future__ import annotations

from collections.abc import Iterator

import griffe
from griffe import Alias, Attribute, Class, Function, Module

from ....text import code
from ... import paths
from ...api import Break, Harm, Sides
from .lookup import Absent, Ancestor, Meaning, Member, PythonModules, file_of
from .modules import PARTLY_LISTED, line_of
from .signatures import are_comparable, narrowing, refusal, signature, wrappers
from .uses import Use, uses_in

_MOST_FILES = 200
_PRIVATE_FOLDERS = {"vendor", "vendored", "third_party", "migrations"}
_Keyed = Iterator[tuple[object, Break]]  # keyed, so that something with several names is reported once


class Comparison:
    def __init__(self, sides: Sides) -> None:
        self._sides = sides
        changed = [path for path in sides.changed if path.endswith(".py") and path in sides.base.files]
        self._changed = changed[:_MOST_FILES]
        self._base = PythonModules(sides.base)
        self._head = PythonModules(sides.head, once_had=self._base.tops)

    def breaks(self) -> list[Break]:
        words = {word for path in self._changed for word in self._touched_names(self._base.read(path))}
        if not words:
            return []
        found: dict[object, Break] = {}
        for path in self._public_modules():
            if module_breaks := list(self._module_breaks(module := self._base.read(path))):
                is_unlisted = self._is_unlisted(module)
                for key, each in module_breaks:
                    may_be_internal = is_unlisted or self._is_unlisted_variable(key, module)
                    found.setdefault(key, each._replace(may_be_internal=may_be_internal))
        users = [path for path in self._sides.mentioning(words) if path.endswith(".py")]
        modules = [self._head.read(path) for path in sorted(users, key=paths.is_test_material)[:_MOST_FILES]]
        classes = [each for module in modules for each in module.members.values() if isinstance(each, Class)]
        members = {name for each in classes for name in each.members}
        for module in (module for module in modules if module in self._head.trees):
            path = file_of(module)
            for use in sorted(uses_in(module, self._head.trees[module]), key=lambda use: use.line):
                is_touched = not words.isdisjoint((*use.reference.module.split("."), *use.reference.names))
                if is_touched and (sentence := self._left_behind(path, use, members)):
                    key = (path, sentence.replace("imports", "uses", 1))
                    found.setdefault(key, Break(Harm.LEFT_BEHIND, path, use.line, sentence))
        return list(found.values())

    def _touched_names(self, old: Module) -> Iterator[str]:
        """Yields words that any broken use must contain. Yields nothing if only function bodies changed."""
        new = self._head.module(old.path, file_of(old))
        if not isinstance(new, Module):
            yield from (old.name, *filter(str.isidentifier, old.members))
            return
        yield from _public_names(self._base, old).keys() - _public_names(self._head, new).keys()
        for name, was in old.members.items():
            now = new.members.get(name)
            if isinstance(was, Alias) and was.wildcard:
                if now is None and isinstance(source := self._base.module(was.target_path, file_of(old)), Module):
                    yield from _public_names(self._base, source)
                continue
            if _outline(was) != _outline(now):
                yield name
            if isinstance(was, Class):
                before, after = self._base.members_of(was), self._head.members_of(now) if isinstance(now, Class) else {}
                for member in (*before, "__init__"):
                    if _outline(before.get(member)) != _outline(after.get(member)):
                        yield from (member, name) if member.startswith("__") else (member,)

    def _public_modules(self) -> list[str]:
        """Returns the public modules that may export what changed, outermost first."""
        ours = [path for path in self._changed if paths.is_product_code(path)]
        above = {
            "/".join([*path.split("/")[:end], "__init__.py"]) for path in ours for end in range(1, path.count("/") + 1)
        }
        hidden = {self._base.place(path)[1].rpartition(".")[2] for path in ours if not self._is_public(path)}
        candidates = {*ours, *above, *(self._sides.mentioning(hidden)[:_MOST_FILES] if hidden else ())}
        public = [path for path in candidates if path.endswith(".py") and path in self._sides.base.files]
        return sorted(filter(self._is_public, public), key=lambda path: (self._base.place(path)[1].count("."), path))

    def _is_public(self, path: str) -> bool:
        is_hidden = any(part[:1] == "_" or part in _PRIVATE_FOLDERS for part in self._base.place(path)[1].split("."))
        return paths.is_product_code(path) and self._base.is_importable(path) and not is_hidden

    def _is_unlisted(self, module: Module) -> bool:
        """Whether the package has an `__all__`, and this module is named neither there nor in any document."""
        top = self._base.module(module.path.partition(".")[0], file_of(module))
        if not (isinstance(top, Module) and top.exports) or module.exports or module.path.split(".")[1] in top.exports:
            return False
        return not self._is_documented(module.path)

    def _is_unlisted_variable(self, member: object, module: Module) -> bool:
        """Whether it is a module's variable that neither `__all__` nor a document names, as loggers and patterns are."""
        if not (isinstance(member, Attribute) and isinstance(member.parent, Module)):
            return False
        return member.name not in (module.exports or ()) and not self._is_documented(member.name)

    def _is_documented(self, name: str) -> bool:
        return any(map(paths.is_example, self._sides.mentioning([name])))

    def _module_breaks(self, old: Module) -> _Keyed:
        base, head, path = self._base, self._head, file_of(old)
        new, offered = head.module(old.path, path), _public_names(base, old)
        if new is Absent.MISSING and (offered or old.is_init_module):
            parent = old.path.rpartition(".")[0]
            if not (parent and head.module(parent, path) is Absent.MISSING):
                sentence = f"The module {code(old.path, 120)} is gone."
                yield old, Break(Harm.MODULE_REMOVED, path, 1, sentence, is_on_base=True, lost=(old.name,))
        if not isinstance(new, Module):
            return
        known = {name: was for name in offered if not isinstance(was := base.attribute(old, name), Absent)}
        # Base classes first, so that a method is named by the class that defines it.
        depths = {name: len(base.lineage(each)) for name, each in known.items() if isinstance(each, Class)}
        for name in sorted(known, key=lambda name: depths.get(name, 0)):
            was, now, label = known[name], head.attribute(new, name), f"{old.path}.{name}"
            if now is Absent.MISSING:
                is_here = path in self._changed or isinstance(was, Module)
                yield was, _gone(label, *((path, offered[name]) if is_here else (file_of(was), line_of(was))))
            elif not isinstance(now, Absent):
                yield from self._definition_breaks(label, was, now)
                if (
                    old.exports
                    and new.exports is not None
                    and PARTLY_LISTED not in new.labels
                    and name not in new.exports
                ):
                    sentence = f"{code(label, 120)} is no longer in `__all__`."
                    yield label, Break(Harm.UNLISTED, path, line_of(old.members.get("__all__", old)), sentence, True)

    def _definition_breaks(self, label: str, was: Member, now: Member) -> _Keyed:
        if how := _changed_kind(was, now):
            yield now, _changed(now, label, how)
        before, after = signature(self._base, was), signature(self._head, now)
        is_affordable = before and after and self._base.spend(len(before.parameters) + len(after.parameters))
        if before and after and is_affordable and are_comparable(before, after) and (how := narrowing(before, after)):
            gone = tuple(each.name for each in before.parameters if each.name not in after.names(*griffe.ParameterKind))
            made = _changed(after.defined_by, f"{label}()", how)
            yield after.defined_by, made._replace(lost=gone, function=label.rpartition(".")[2])
        if not (isinstance(was, Class) and isinstance(now, Class)):
            return
        if (lost := self._lost_base(was, now)) and lost not in self._lost_by_ancestors(was):
            yield (
                (lost, file_of(now)),
                _changed(now, label, f"is no longer a subclass of {code(lost, 80)}"),
            )
        for name, member in (was.members if lost else self._base.members_of(was)).items():
            is_public = member.public and (name[0] != "_" or name == "__call__")
            if is_public and not isinstance(old := self._base.attribute(was, name), Absent):
                new = self._head.attribute(now, name)
                if new is Absent.MISSING:
                    yield member, _gone(f"{label}.{name}", file_of(member), line_of(member))
                elif not isinstance(new, Absent) and not isinstance(old, Class):
                    yield from self._definition_breaks(f"{label}.{name}", old, new)

    def _lost_base(self, was: Class, now: Class) -> str:
        """Returns the name of a public base class that `isinstance` and `except` no longer match, if any."""
        before, after = self._base.lineage(was)[1:], self._head.lineage(now)
        if any(isinstance(each, str) and each not in before for each in after):
            return ""  # the new base cannot be read, and may derive from the old one
        for base in before:
            name = _name(base)
            if isinstance(base, type):
                is_kept = any(isinstance(each, type) and base in each.__mro__ for each in after)
            elif isinstance(base, Class):  # a base that is itself removed or renamed is reported as such
                current = self._head.lookup(base.path, file_of(base))
                is_kept = not isinstance(current, Class) or current in after or not self._is_public_class(base)
            else:
                is_kept = not name.isidentifier()
            if not (is_kept or name.startswith("_") or name in map(_name, after)):
                return name
        return ""

    def _lost_by_ancestors(self, was: Class) -> Iterator[str]:
        """Yields the bases that the class's public ancestors lose. Each is reported for the ancestor alone."""
        for parent in self._base.lineage(was)[1:]:
            if isinstance(parent, Class) and self._is_public_class(parent):
                now = self._head.lookup(parent.path, file_of(parent))
                yield self._lost_base(parent, now) if isinstance(now, Class) else ""

    def _is_public_class(self, cls: Class) -> bool:
        """Whether the class's module is public, or the top-level package exports it."""
        top = self._base.module(cls.path.partition(".")[0], file_of(cls))
        return self._is_public(file_of(cls)) or (isinstance(top, Module) and cls.name in _public_names(self._base, top))

    def _left_behind(self, path: str, use: Use, members: set[str]) -> str:
        """Describes a use that worked on the base and now fails. `members` has the head's class member names."""
        base, head, (label, names) = self._base, self._head, use.reference
        was: Meaning = base.module(label, path)
        now: Meaning = head.module(label, path)
        for index, name in enumerate(names):
            if isinstance(was, Absent) or isinstance(now, Absent):
                break
            is_of_instance = use.on_instance and index == len(names) - 1
            if is_of_instance and not (isinstance(was, Class) and isinstance(now, Class)):
                return ""
            was, now, label = base.attribute(was, name), head.attribute(now, name), f"{label}.{name}"
            if is_of_instance and now is Absent.MISSING and name in members:
                return ""  # the instance may be of a subclass that has it
        if now is Absent.MISSING and not isinstance(was, Absent):
            return f"This still {'imports' if use.is_import else 'uses'} {code(label, 120)}, which the PR removes."
        before, after = (
            signature(base, was, on_instance=use.on_instance),
            signature(head, now, on_instance=use.on_instance),
        )
        if not (use.call and before and after and head.spend(len(before.parameters) + len(after.parameters))):
            return ""
        how = refusal(after, use.call) if are_comparable(before, after) and not refusal(before, use.call) else ""
        return how and f"This call to {code(label + '()', 120)} {how}."


def _public_names(project: PythonModules, module: Module) -> dict[str, int]:
    """Maps a module's public names to their lines. A package also exports the names that it imports with `*`."""
    names: dict[str, int] = {}
    sources = [module]
    for source in sources:
        if not project.spend(len(source.members)):
            break
        names_here = [name for name, each in source.members.items() if each.public and name[0] != "_"]
        for name in names_here if source.exports is None else source.exports:
            if isinstance(name, str) and name:
                names.setdefault(name, line_of(module.members.get(name, module)))
        if source.exports is None and source.is_init_module:
            sources += [
                each for each in project.star_imports(source) if isinstance(each, Module) and each not in sources
            ]
    return names


def _outline(member: Member | None) -> object:
    """Returns what a user of the name relies on, for comparing the base's with the head's."""
    if isinstance(member, Function):
        return [(each.name, each.kind, each.required) for each in member.parameters], member.labels
    if isinstance(member, Class):
        fields = [(name, each.value is None) for name, each in member.members.items() if isinstance(each, Attribute)]
        return list(map(str, member.bases)), fields
    if isinstance(member, Attribute):
        return str(member.value) if isinstance(member.value, griffe.ExprName) else ""
    return member.target_path if isinstance(member, Alias) else None


def _changed_kind(was: Member, now: Member) -> str:
    if _is_data(was) and _is_method(now):
        return "is now a method, and must be called"
    return "is no longer a method, and cannot be called" if _is_method(was) and _is_data(now) else ""


def _is_data(member: Member) -> bool:
    """Whether it is a property or a literal. Any other value may be callable."""
    literals = (str, griffe.ExprList, griffe.ExprDict, griffe.ExprSet, griffe.ExprTuple)
    return isinstance(member, Attribute) and (
        "Callable" not in str(member.annotation)
        and ("property" in member.labels or (isinstance(member.value, literals) and member.value != "None"))
    )


def _is_method(member: Member) -> bool:
    return isinstance(member, Function) and isinstance(member.parent, Class) and not wrappers(member)


def _name(ancestor: Ancestor) -> str:
    return (
        ancestor.__name__ if isinstance(ancestor, type) else getattr(ancestor, "name", str(ancestor).rpartition(".")[2])
    )


def _changed(member: Member, label: str, how: str) -> Break:
    sentence = f"{code(label, 120)} {how}."
    return Break(Harm.SIGNATURE_CHANGED, file_of(member), line_of(member), sentence, owner=label.rpartition(".")[0])


def _gone(label: str, path: str, line: int) -> Break:
    owner, _, name = label.rpartition(".")
    return Break(Harm.NAME_REMOVED, path, line, f"{code(label, 120)} is gone.", True, owner=owner, lost=(name,))
