"""Renders what a user can see of a value, ignoring addresses, set and dict order, and a float's last digits."""

from __future__ import annotations

import os
import re
import sys
import tempfile
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, repeat
from typing import Any
from zlib import crc32

_ROOT = os.getcwd() + os.sep
_ITEMS, _LONGEST, _MOST_VIEWS = 25, 1000, 120
_VERSION = re.compile(r"\b\d+(?:\.\w+){2,}(?:\+\w+(?:\.\w+)*)?")
_PATTERN = re.compile(r"""re\.compile\(b?(['"])(?:\\.|(?!\1)[^\\])*\1?""")
_BRACKETS: dict[type, str] = {list: "[{}]", tuple: "({})", set: "{{{}}}", frozenset: "frozenset({{{}}})"}


def show(value: Any) -> str:
    text = scrubbed(_show(value, 0))
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}… ({crc32(text.encode(errors='replace')):x})"


def scrubbed(text: str) -> str:
    text = re.sub(rf"{re.escape(tempfile.gettempdir())}(/tmp\w{{8}})?", "/tmp", text.replace(_ROOT, ""))
    if _VERSION.search(text):
        versions = _own_versions(len(sys.modules))
        text = _VERSION.sub(lambda found: "…" if found[0] in versions else found[0], text)
    text = _PATTERN.sub("re.compile(…", text)  # two different patterns may behave the same
    return re.sub(r"\b0x[0-9a-fA-F]{8,}\b|\bid='?\d{9,}|(?<=\.py\", line )\d+|(?<=\.py:)\d+", "…", text)


@lru_cache(maxsize=4096)
def _own_versions(_modules_loaded: int) -> set[str]:
    """Returns the project's version strings, to be hidden since a version made from git differs on every commit.

    Among installed packages, only one built from source has `direct_url.json`. The argument is only a cache key.
    """
    from importlib.metadata import distributions

    own = [
        each
        for each in map(getattr, list(sys.modules.values()), repeat("__dict__"), repeat({}))
        if str(each.get("__file__")).startswith(_ROOT) and "site-packages" not in each["__file__"]
    ]
    declared = {each["__version__"] for each in own if isinstance(each.get("__version__"), str)}
    return declared | {each.version for each in distributions() if each.read_text("direct_url.json")}


def _show(value: Any, depth: int) -> str:
    kind: Any = type(value)
    if depth > 6:
        return "…"
    if kind is float:
        return repr(float(f"{value:.12g}") + 0.0)
    if kind is dict:
        pairs = (f"{_show(key, depth + 1)}: {_show(each, depth + 1)}" for key, each in islice(value.items(), 2000))
        return f"{{{', '.join(sorted(pairs))}}}"
    if kind in _BRACKETS and value:
        items = [_show(each, depth + 1) for each in islice(value, 2000)]
        return _BRACKETS[kind].format(
            ", ".join(items if kind in (list, tuple) else sorted(items))
            + ("," if kind is tuple and len(items) == 1 else "")
        )
    if isinstance(value, Iterator):
        return "<iterator>"
    if isinstance(value, type):
        return f"<class {value.__name__}>"
    if callable(value) and not is_the_projects(kind):
        return "<function>"
    if kind.__repr__ is object.__repr__:
        return "<object>"
    return repr(value)


@lru_cache(maxsize=4096)
def is_the_projects(thing: Any) -> bool:
    """Whether the project defines this class or function. A script's subclass of a project class counts."""
    for each in getattr(thing, "__mro__", [thing]):
        path = getattr(sys.modules.get(getattr(each, "__module__", "")), "__file__", None) or ""
        if path.startswith(_ROOT) and "site-packages" not in path:
            return True
    return False


def is_made_by_the_project(value: Any) -> bool:
    kind: Any = type(value)
    return is_the_projects(kind)


def attributes(value: Any) -> list[str]:
    """Returns the names of the value's public fields, slots and properties."""
    kind: Any = type(value)
    found = [*getattr(value, "__dict__", ()), *_descriptors(kind)]
    return sorted({name for name in found if isinstance(name, str) and name.isidentifier() and name[0] != "_"})[:40]


@lru_cache(maxsize=4096)
def _descriptors(kind: type) -> list[str]:
    members = [item for each in kind.__mro__ if is_the_projects(each) for item in vars(each).items()]
    return [name for name, member in members if hasattr(member, "__set__") or "property" in type(member).__name__]


def views(value: Any) -> dict[str, str]:
    """Maps expressions, with `_` for the value, to their rendered results. The simplest come first."""
    found: dict[str, str] = {}
    pending, seen = [("_", value, 0)], set()
    while pending and len(found) < _MOST_VIEWS:
        view, value, depth = pending.pop(0)
        try:
            found[view] = show(value)
            if depth < 3 and id(value) not in seen:
                seen.add(id(value))
                pending += [(each, inner, depth + 1) for each, inner in _parts(view, value)]
        except Exception:
            continue
    return found


def _parts(view: str, value: Any) -> Iterator[tuple[str, Any]]:
    kind: Any = type(value)
    is_own = is_the_projects(kind)
    if kind in (list, tuple):
        yield from ((f"{view}[{index}]", each) for index, each in enumerate(value[:2]) if _has_parts(each))
    elif kind is dict:
        yield from (
            (f"{view}[{key!r}]", each)
            for key, each in islice(value.items(), 3)
            if type(key) is str and _has_parts(each)
        )
    for name in attributes(value) if is_own else ():
        try:
            if not _is_or_has_callable(inner := getattr(value, name)):
                yield f"{view}.{name}", inner
        except Exception:
            continue
    if is_own and kind.__str__ is not object.__str__:
        yield f"str({view})", str(value)
    if isinstance(value, Iterator) or (is_own and hasattr(kind, "__iter__")):
        try:
            items: object = list(islice(value, _ITEMS + 1))
        except Exception as error:
            items = error
        yield f"list(itertools.islice({view}, {_ITEMS + 1}))", Raised(items) if isinstance(items, Exception) else items


def _is_or_has_callable(value: Any) -> bool:
    """Such values are skipped, since printing a function shows nothing of what it does."""
    return callable(value) or (type(value) in (list, tuple) and any(map(callable, value)))


def _has_parts(value: Any) -> bool:
    return isinstance(value, (Iterator, list, tuple, dict)) or is_made_by_the_project(value)


class Raised:
    """A placeholder for the items of an iterator that raises."""

    def __init__(self, error: Exception) -> None:
        self._name = type(error).__name__

    def __repr__(self) -> str:
        return f"raises {self._name}"
