"""Picks values out of parsed JSON, TOML or YAML. A value of the wrong type reads as empty."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

Table = dict[str, Any]


def table(data: Any, *keys: str) -> Table:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def items(data: Any) -> list[Any]:
    return data if isinstance(data, list) else []


def strings(data: Any) -> list[str]:
    return [data] if isinstance(data, str) else [each for each in items(data) if isinstance(each, str)]


def json_table(text: str) -> Table:
    with suppress(ValueError, RecursionError):
        return table(json.loads(text))
    return {}


def leaves(data: Any) -> Iterator[tuple[str, str]]:
    """Yields every string in the data, shallowest first, with the nearest key above it."""
    pending = [("", data)]
    for name, value in pending:
        if isinstance(value, str):
            yield name, value
        pending += [*table(value).items(), *((name, each) for each in items(value))]
