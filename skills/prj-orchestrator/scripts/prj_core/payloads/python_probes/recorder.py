"""Records how the suite reaches changed code: the public calls on the stack, as source, and the test that made them.

It calls none of the project's code, and keeps none of its objects alive.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any

_PLAIN = (type(None), bool, int, float, str, bytes, range, slice)
_BY_REPR = ("datetime", "decimal", "fractions")
_ITERATORS = ("list_iterator", "tuple_iterator", "range_iterator", "str_iterator", "str_ascii_iterator")
_SPELLINGS = {"__getitem__": "{}[{}]", "__call__": "{}({})", "__len__": "len({}{})", "__iter__": "list({}{})"}
_SPELLINGS.update({"__eq__": "{} == {}", "__lt__": "{} < {}", "__add__": "{} + {}", "__contains__": "{1} in {0}"})
_SPELLINGS.update({"__str__": "str({}{})", "__repr__": "repr({}{})"})
_MOST_CONSTRUCTIONS, _LONGEST = 3000, 1500
_MOST_FOR_A_SPOT, _MOST_FOR_A_FILE, _MOST_FOR_A_TEST = 200, 40, 3
_STARRED, _DOUBLE_STARRED = 4, 8  # in a code object's flags


class _Unwritable(Exception):
    pass


class Recorder:
    def __init__(self, write: Callable[[object], None]) -> None:
        self._write, self._root = write, os.getcwd() + os.sep
        self._counts: dict[object, int] = {}
        self._made: dict[int, tuple[int, str, set[str]]] = {}  # id(object) -> id(type), its source, its imports
        self._imports: set[str] = set()
        self._is_busy = False
        self._environment = dict(os.environ)

    def born(self, path: str, line: int) -> None:
        """Called at the start of `__init__`. Records the constructor call, so the object can be written as source."""
        if self._count(("born", path, line)) <= _MOST_CONSTRUCTIONS:
            self._safely(self._note_construction, sys._getframe(1))

    def sight(self, spot: tuple[str, int], is_first: bool, is_changed: bool) -> None:
        """Samples the call stack. The more often a spot is reached, the less often it is sampled."""
        count = self._count(spot)
        if count % (count // 150 + 1) == 0 and self._counts.get(("kept", spot), 0) < _MOST_FOR_A_SPOT:
            self._safely(self._note_stack, sys._getframe(1), spot, is_first, is_changed)

    def _count(self, key: object) -> int:
        self._counts[key] = count = self._counts.get(key, 0) + 1
        return count

    def _safely(self, note: Callable[..., None], *given: object) -> None:
        if not self._is_busy:
            self._is_busy = True
            try:
                note(*given)
            except Exception:
                pass
            finally:
                self._is_busy = False

    def _note_construction(self, frame: FrameType) -> None:
        made = frame.f_locals[frame.f_code.co_varnames[0]]
        if _unwrapped(_member(type(made), "__init__")).__code__ is frame.f_code:
            self._made.pop(id(made), None)
            self._imports = set()
            source = self._call(frame, [])
            self._made[id(made)] = id(type(made)), source, self._imports

    def _note_stack(self, frame: FrameType | None, spot: tuple[str, int], is_first: bool, is_changed: bool) -> None:
        """Writes rows for the test and the calls on the stack.

        A row's second item is its priority: 2 if it runs changed code, plus 1 if it is the first to reach this spot.
        """
        priority = (2 if is_changed else 0) + (1 if is_first else 0)
        project_frames, test = [], None
        while frame and not (test and test.f_code.co_name.startswith("test")):
            path = frame.f_code.co_filename
            if path.startswith(self._root) and is_test_file(path[len(self._root) :]):
                test = frame
            elif test is None and path.startswith(self._root) and "site-packages" not in path:
                project_frames.append(frame)
            frame = frame.f_back
        test_line = [test.f_code.co_filename[len(self._root) :], test.f_lineno] if test else ["", 0]
        is_crowded = self._counts.get(("kept", spot, test_line[0]), 0) >= _MOST_FOR_A_FILE
        if not is_first and (is_crowded or (test and self._count((spot, *test_line)) > _MOST_FOR_A_TEST)):
            return
        rows: list[object] = [["test", priority, *test_line, *self._surroundings(test)]] if test else []
        calls = list(filter(None, map(self._program, project_frames[:8] + project_frames[8:][-2:])))
        rows += [["call", priority, *test_line, call] for call in calls[:2] + calls[2:][-1:]]
        changed = {name: value for name, value in os.environ.items() if self._environment.get(name) != value}
        changed = {name: value[:_LONGEST] for name, value in changed.items() if not name.startswith("PYTEST_")}
        if changed and self._count(("env", *test_line)) == 1:
            self._write(["env", priority, *test_line, changed])
        for row in (row for row in rows if self._count(repr(row)) == 1):
            self._count(("kept", spot))
            self._count(("kept", spot, test_line[0]))
            self._write(row)

    def _surroundings(self, test: FrameType) -> tuple[dict[str, Any], str]:
        """Returns the test's variables and attributes as source with imports, where possible, and its class's name."""
        variables = dict(test.f_locals)
        case = variables.pop("self", None)
        for name in test.f_code.co_names if case is not None else ():
            value = getattr(case, "__dict__", {}).get(name, _member(type(case), name))
            value = value.__func__ if isinstance(value, staticmethod) else value
            if value is not None:
                variables[f"self.{name}"] = value
        values = {}
        for name, value in list(variables.items())[:60]:
            self._imports = set()
            try:
                values[name] = [self._source(value), sorted(self._imports)]
            except _Unwritable:
                continue
        return {name: each for name, each in values.items() if name[0] != "@"}, type(case).__name__

    def _program(self, frame: FrameType) -> str:
        setup: list[str] = []
        self._imports = set()
        try:
            call = self._call(frame, setup)
        except (_Unwritable, LookupError, AttributeError):
            return ""
        return "\n".join([*sorted(self._imports), *setup, call])

    def _call(self, frame: FrameType, setup: list[str]) -> str:
        code, name = frame.f_code, frame.f_code.co_name
        first = frame.f_locals.get(code.co_varnames[0]) if code.co_argcount else None
        kind = first if isinstance(first, type) else type(first)
        member = _member(kind, name)
        if getattr(_unwrapped(member), "__code__", None) is not code:
            function = frame.f_globals[name]
            if getattr(_unwrapped(function), "__code__", None) is not code:
                raise _Unwritable
            return f"{self._name(frame.f_globals['__name__'], name, function)}({self._arguments(frame, function, 0, setup)})"
        if name in ("__init__", "__new__"):
            return f"{self._source(kind)}({self._arguments(frame, member, 1, None)})"
        if name[0] == "_" and name not in _SPELLINGS:
            raise _Unwritable
        owner = self._source(first)
        if not isinstance(first, type):
            setup.append(f"{kind.__name__.lower()}_ = {owner}")
            owner = f"{kind.__name__.lower()}_"
        if isinstance(member, property):
            return f"{owner}.{name}"
        return _SPELLINGS.get(name, f"{{}}.{name}({{}})").format(owner, self._arguments(frame, member, 1, setup))

    def _arguments(self, frame: FrameType, function: Any, skipped: int, setup: list[str] | None) -> str:
        """Writes a call's arguments as source. A mutable one gets a variable, so that it can be inspected later."""
        code, values, function = frame.f_code, frame.f_locals, _unwrapped(function)
        count = code.co_argcount + code.co_kwonlyargcount
        defaults = dict(zip(reversed(code.co_varnames[: code.co_argcount]), reversed(function.__defaults__ or ())))  # noqa: B905
        defaults.update(function.__kwdefaults__ or {})
        rest = iter(code.co_varnames[count:])
        starred = values[next(rest)] if code.co_flags & _STARRED else ()
        named = values[next(rest)] if code.co_flags & _DOUBLE_STARRED else {}
        words, keywords = [], []
        for index, name in list(enumerate(code.co_varnames[:count]))[skipped:]:
            is_positional = index < code.co_argcount and (
                name not in defaults or bool(starred) or index < code.co_posonlyargcount
            )
            if not is_positional and name in defaults and values[name] is defaults[name]:
                continue
            source = self._source(values[name])
            if setup is not None and type(values[name]) in (list, dict, set):
                setup.append(f"{name}_ = {source}")
                source = f"{name}_"
            if is_positional:
                words.append(source)
            else:
                keywords.append(f"{name}={source}")
        keywords += [f"{name}={self._source(value)}" for name, value in named.items() if name.isidentifier()]
        return ", ".join([*words, *map(self._source, starred), *keywords])

    def _source(self, value: Any, depth: int = 0) -> str:
        kind: Any = type(value)
        if depth > 5 or (
            kind in (str, bytes, list, tuple, set, frozenset, dict)
            and len(value) > (_LONGEST if kind in _PLAIN else 50)
        ):
            raise _Unwritable
        if kind is float and value - value != 0:  # infinity or NaN
            return f"float('{value}')"
        if kind in _PLAIN:
            return repr(value)
        if kind is dict:
            text = ", ".join(
                f"{self._source(key, depth + 1)}: {self._source(each, depth + 1)}" for key, each in value.items()
            )
            return _bounded(f"{{{text}}}")
        if kind in (list, tuple, set, frozenset):
            items = [self._source(each, depth + 1) for each in value]
            text = _bounded(", ".join(items if kind in (list, tuple) else sorted(items)))
            forms = {list: f"[{text}]", tuple: f"({text}{',' if len(items) == 1 else ''})"}
            return forms.get(kind, f"{kind.__name__}([{text}])")
        return self._object(value, depth)

    def _object(self, value: Any, depth: int) -> str:
        kind: Any = type(value)
        made = self._made.get(id(value))
        if made and made[0] == id(kind):
            self._imports |= made[2]
            return _bounded(made[1])
        if kind.__name__ in _ITERATORS:
            return f"iter({self._source(value.__reduce__()[1][0], depth + 1)})"
        if kind.__module__ in _BY_REPR:
            is_dotted = repr(value).startswith(kind.__module__)
            self._imports.add(
                f"import {kind.__module__}" if is_dotted else f"from {kind.__module__} import {kind.__name__}"
            )
            return repr(value)
        if type(kind).__module__ == "enum":
            return f"{self._source(kind)}.{value._name_}"
        if issubclass(kind, type) or kind.__name__ in ("function", "builtin_function_or_method"):
            return self._name(value.__module__, value.__qualname__, value)
        if fields := _fields(value):  # a record, whose constructor has no source for us to watch
            given = ", ".join(f"{name}={self._source(each, depth + 1)}" for name, each in fields.items())
            if is_test_file(str(vars(sys.modules[kind.__module__]).get("__file__"))[len(self._root) :]):
                self._imports.add("from types import SimpleNamespace")
                return _bounded(f"SimpleNamespace({given})")
            return _bounded(f"{self._source(kind)}({given})")
        raise _Unwritable

    def _name(self, module: str, name: str, value: object) -> str:
        """Imports the name from the shortest module path that exports it, and returns the name."""
        parts = str(module).split(".")
        for path in (".".join(parts[: count + 1]) for count in range(len(parts))):
            found = sys.modules.get(path)
            is_test = is_test_file(str(getattr(found, "__dict__", {}).get("__file__"))[len(self._root) :])
            if name[0] != "_" and not is_test and getattr(found, "__dict__", {}).get(name) is value:
                self._imports.update([f"from {path} import {name}"] if path != "builtins" else [])
                return name
        raise _Unwritable


def is_test_file(path: str) -> bool:
    *folders, name = path.split(os.sep)
    is_named_so = name.startswith(("test_", "tests.", "test.", "conftest.")) or name.endswith("_test.py")
    return is_named_so or "tests" in folders or "test" in folders


def _fields(value: Any) -> dict[str, Any]:
    """Returns the fields of a named tuple or a dataclass, if they are enough to rebuild it."""
    kind = type(value)
    if issubclass(kind, tuple):
        return dict(zip(_member(kind, "_fields") or (), tuple.__iter__(value)))  # noqa: B905
    names = [name for name, each in (_member(kind, "__dataclass_fields__") or {}).items() if each.init]
    own = object.__getattribute__(value, "__dict__") if names and _member(kind, "__dict__") else {}
    return {name: own[name] for name in names if name in own} if not _member(kind, "__post_init__") else {}


def _bounded(source: str) -> str:
    if len(source) > _LONGEST:
        raise _Unwritable
    return source


def _member(kind: type, name: str) -> Any:
    return next((vars(each)[name] for each in kind.__mro__ if name in vars(each)), None)


def _unwrapped(function: Any) -> Any:
    if isinstance(function, (property, classmethod, staticmethod)):
        function = function.fget if isinstance(function, property) else function.__func__
    for _ in range(5):
        if callable(function) and not isinstance(function, type):
            function = getattr(function, "__dict__", {}).get("__wrapped__", function)
    return function
