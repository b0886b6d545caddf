"""Picks values out of parsed JSON, TOML or YAML. A value of the wrong type reads as empty."""

from __future__ import annotations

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
