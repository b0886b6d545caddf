"""Setting keys of `[modules.prj]` in TOML text, and leaving every other byte alone. No I/O.

tomllib says where each statement ends and what it defines, so no TOML grammar is repeated here.
"""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import tomli_w

TABLE = ("modules", "prj")
KeyPath = tuple[str, ...]


class _Statement(NamedTuple):
    start: int
    end: int  # before its line break
    table: KeyPath
    key: KeyPath  # empty for a table's heading

    @property
    def path(self) -> KeyPath:
        return tuple(map(_plain, self.table + self.key))


def with_settings(text: str, values: Mapping[str, Any]) -> str:
    """`text` must be valid TOML. Raises ValueError where `modules` or `modules.prj` is not a table."""
    for key, value in values.items():
        text = _with_setting(text, key, value)
    tomllib.loads(text)
    return text


def _with_setting(text: str, key: str, value: Any) -> str:
    target, newline = (*TABLE, key), "\r\n" if "\r\n" in text else "\n"
    statements = list(_statements(text))
    for statement in statements:
        if statement.key and statement.path == target[: len(statement.path)]:
            changed = _with_value(text[statement.start : statement.end], target[len(statement.path) :], value)
            return text[: statement.start] + changed + text[statement.end :]
    ours = [each for each in statements if each.path[: len(TABLE)] == TABLE and len(each.table) <= len(TABLE)]
    if ours:
        last = ours[-1]
        dotted = ".".join((*(last.table + last.key)[len(last.table) : len(TABLE)], key))
        return f"{text[: last.end]}{newline}{dotted} = {_literal(value)}{text[last.end :]}"
    gap = newline * (1 if text.endswith("\n") else 2) if text else ""
    return f"{text}{gap}[{'.'.join(TABLE)}]{newline}{key} = {_literal(value)}{newline}"


def _with_value(statement: str, inner: KeyPath, value: Any) -> str:
    """Keeps the key's spelling and the comment. `inner` leads into an inline table."""
    equals = _equals_sign(statement)
    rest = statement[equals + 1 :]
    end = next((mark.start() for mark in re.finditer("#", rest) if _parse(f"v ={rest[: mark.start()]}")), len(rest))
    old = tomllib.loads(f"v ={rest[:end]}")["v"]
    new = _merged(old, inner, value)
    if _literal(new) == _literal(old):
        return statement
    return f"{statement[: equals + 1]} {_literal(new)}{rest[len(rest[:end].rstrip()) :]}"


def _merged(old: Any, inner: KeyPath, value: Any) -> Any:
    if not inner:
        return value
    if not isinstance(old, dict):
        raise ValueError(f"{'.'.join(TABLE)} is not a table")
    name = next((name for name in old if _plain(name) == inner[0]), inner[0])
    return old | {name: _merged(old.get(name, {}), inner[1:], value)}


def _statements(text: str) -> Iterator[_Statement]:
    table: KeyPath = ()
    start = 0
    for line_end in re.finditer(r"\r?\n|\Z", text):
        source = text[start : line_end.start()]
        if (parsed := _parse(source)) is None:
            continue  # a value that goes on in the next line
        if source.lstrip().startswith("["):
            table = _only_path(parsed)
            yield _Statement(start, line_end.start(), table, ())
        elif parsed:
            key = _only_path(tomllib.loads(f"{source[: _equals_sign(source)]}= 0"))
            yield _Statement(start, line_end.start(), table, key)
        start = line_end.end()


def _equals_sign(statement: str) -> int:
    """The first that is not inside a quoted key."""
    return next(sign.start() for sign in re.finditer("=", statement) if _parse(f"{statement[: sign.start()]}= 0"))


def _only_path(document: Any) -> KeyPath:
    path: KeyPath = ()
    while isinstance(document, dict) and document:
        ((name, document),) = document.items()
        path += (name,)
    return path


def _parse(source: str) -> dict[str, Any] | None:
    try:
        return tomllib.loads(source)
    except tomllib.TOMLDecodeError:
        return None


def _plain(name: str) -> str:
    """As the config reader compares keys."""
    return name.lower().replace("-", "_")


def _literal(value: Any) -> str:
    """On one line, which an inline table needs."""
    if isinstance(value, dict):
        pairs = (f"{json.dumps(name, ensure_ascii=False)} = {_literal(item)}" for name, item in value.items())
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_literal, value))}]"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").strip()
