"""Converts records (dataclasses and named tuples) to JSON and back.

A missing key takes its default, so stored data stays readable when a field is added.

An idle heartbeat reads the queue through this file, so slow imports wait until they are needed.
"""

from __future__ import annotations

import json
import types
import typing
from collections.abc import Callable, Mapping
from enum import Enum
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar

from .files import read_json, write_atomic

T = TypeVar("T")
Reader = Callable[[Any], Any]

LAYOUTS: dict[type, Mapping[str, str]] = {}


def stored_flat(**layout: str) -> Callable[[type[T]], type[T]]:
    """Stores a nested record as one flat JSON object. `layout` maps each key to a `field` or `part.field`."""

    def register(kind: type[T]) -> type[T]:
        LAYOUTS[kind] = layout
        return kind

    return register


def to_json(value: Any) -> Any:
    return _plain(value, names_tuples=False)


def from_json(kind: type[T], data: Any) -> T:
    """Raises ValueError when the data has the wrong shape."""
    try:
        return typing.cast(T, _reader(typing.cast(Any, kind))(data))
    except (TypeError, AttributeError) as error:
        raise ValueError(f"not a valid {kind.__name__}: {error}") from error


def read_record(kind: type[T], path: Path) -> T | None:
    """Returns None when the file is missing or damaged."""
    try:
        return from_json(kind, read_json(path))
    except ValueError:
        return None


def write_json(path: Path, value: Any, *, durable: bool = True) -> None:
    write_atomic(path, json.dumps(to_json(value)), durable=durable)


def digest(*parts: Any) -> str:
    """Returns a short, stable hash of the arguments."""
    from hashlib import sha256

    return sha256(json.dumps(to_json(parts), sort_keys=True).encode()).hexdigest()[:16]


def _plain(value: Any, *, names_tuples: bool) -> Any:
    """A named tuple becomes a list, except inside a `stored_flat` record, where it becomes an object."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, Enum):
        return value.value
    if layout := LAYOUTS.get(type(value)):
        values = attrgetter(*layout.values())(value)
        return {key: _plain(each, names_tuples=True) for key, each in zip(layout, values, strict=True)}
    if hasattr(value, "__dataclass_fields__"):
        from dataclasses import fields

        return {field.name: _plain(getattr(value, field.name), names_tuples=False) for field in fields(value)}
    if names_tuples and hasattr(value, "_fields"):
        return {name: _plain(getattr(value, name), names_tuples=True) for name in value._fields}
    if isinstance(value, list | tuple):
        return [_plain(item, names_tuples=names_tuples) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item, names_tuples=names_tuples) for key, item in value.items()}
    return value


field_types: Callable[[Any], dict[str, Any]] = cache(typing.get_type_hints)


@cache
def _reader(kind: Any) -> Reader:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        present = _reader(next(argument for argument in arguments if argument is not type(None)))
        return lambda data: None if data is None else present(data)
    if origin is tuple:
        item = _reader(arguments[0])
        return lambda data: tuple(map(item, _expect(list, data)))
    if kind in LAYOUTS:
        return _flat_reader(kind)
    if hasattr(kind, "__dataclass_fields__") or hasattr(kind, "_fields"):
        fields = {name: _reader(hint) for name, hint in field_types(kind).items()}
        return lambda data: kind(**{name: fields[name](value) for name, value in data.items() if name in fields})
    if isinstance(kind, type) and issubclass(kind, Enum):
        return kind
    if kind in (str, int, bool):
        return lambda data: _expect(kind, data)
    return lambda data: data


def _flat_reader(kind: Any) -> Reader:
    parts, targets = field_types(kind), {}
    for key, path in LAYOUTS[kind].items():
        part, _, name = path.rpartition(".")
        targets[key] = part, name, _reader(field_types(parts[part] if part else kind)[name])

    def read(data: Any) -> Any:
        found: dict[str, dict[str, Any]] = {"": {}}
        for key, value in data.items():
            if value is not None and key in targets:
                part, name, read_value = targets[key]
                found.setdefault(part, {})[name] = read_value(value)
        return kind(**found.pop(""), **{part: parts[part](**values) for part, values in found.items()})

    return read


def _expect(kind: type[T], data: Any) -> T:
    if not isinstance(data, kind):
        raise TypeError(f"expected {kind.__name__}, found {data!r:.40}")
    return data
