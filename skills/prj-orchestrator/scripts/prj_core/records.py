"""Dataclasses to JSON and back. A missing key takes its default, so stored data outlives added fields."""

from __future__ import annotations

import dataclasses
import hashlib
import json
import types
import typing
from collections.abc import Callable
from enum import Enum
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")


def to_json(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    if isinstance(value, dict):
        return {key: to_json(item) for key, item in value.items()}
    if dataclasses.is_dataclass(value):
        return {field.name: to_json(getattr(value, field.name)) for field in dataclasses.fields(value)}
    return value


def from_json(kind: type[T], data: Any) -> T:
    """Raises ValueError when the data has the wrong shape."""
    try:
        return typing.cast(T, _reader(typing.cast(Any, kind))(data))
    except (TypeError, AttributeError) as error:
        raise ValueError(f"not a valid {kind.__name__}: {error}") from error


def digest(*parts: Any) -> str:
    """A short, stable name for some content."""
    return hashlib.sha256(json.dumps(to_json(parts), sort_keys=True).encode()).hexdigest()[:16]


@cache
def _reader(kind: Any) -> Callable[[Any], Any]:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        present = _reader(next(argument for argument in arguments if argument is not type(None)))
        return lambda data: None if data is None else present(data)
    if origin is tuple:
        item = _reader(arguments[0])
        return lambda data: tuple(item(each) for each in _expect(list, data))
    if dataclasses.is_dataclass(kind) and isinstance(kind, type):
        fields = {name: _reader(hint) for name, hint in typing.get_type_hints(kind).items()}
        return lambda data: kind(**{name: fields[name](value) for name, value in data.items() if name in fields})
    if isinstance(kind, type) and issubclass(kind, Enum):
        return kind
    if kind in (str, int, bool):
        return lambda data: _expect(kind, data)
    return lambda data: data


def _expect(kind: type[T], data: Any) -> T:
    if not isinstance(data, kind):
        raise TypeError(f"expected {kind.__name__}, found {data!r:.40}")
    return data
