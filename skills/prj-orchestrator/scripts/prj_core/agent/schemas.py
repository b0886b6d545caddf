"""The part of JSON Schema that our own schemas use: building it, and checking a value against it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

Schema = dict[str, Any]

STRING: Schema = {"type": "string"}
INTEGER: Schema = {"type": "integer"}
BOOLEAN: Schema = {"type": "boolean"}
_ENFORCED = {"type", "enum", "minimum", "maximum", "items", "properties", "required", "additionalProperties"}
_ANNOTATIONS = {"$schema", "$id", "$comment", "title", "description"}
_TYPES: dict[str, tuple[type, ...]] = {
    "object": (dict,),
    "array": (list,),
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "null": (type(None),),
}


def record(**properties: Schema) -> Schema:
    """An object schema with every property required and no others allowed, as strict structured output demands."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def array(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def one_of(*values: str) -> Schema:
    return {"type": "string", "enum": list(values)}


def violation(value: Any, schema: Mapping[str, Any]) -> str | None:
    """Returns the value's first violation of the schema, or None. Raises ValueError for an unsupported keyword."""
    _check_keywords(schema)
    return _violation(value, schema, "$")


def _check_keywords(schema: Mapping[str, Any]) -> None:
    if unknown := sorted(schema.keys() - _ENFORCED - _ANNOTATIONS):
        raise ValueError(f"The schema checker does not know the keyword {unknown[0]}. Add it, or do without it.")
    if not isinstance(schema.get("additionalProperties", True), bool):
        raise ValueError("The schema checker takes only true or false for additionalProperties.")
    for part in (*schema.get("properties", {}).values(), *([schema["items"]] if "items" in schema else [])):
        _check_keywords(part)


def _violation(value: Any, schema: Mapping[str, Any], where: str) -> str | None:
    names = schema.get("type", list(_TYPES))
    names = [names] if isinstance(names, str) else names
    if not any(type(value) in _TYPES[name] for name in names):
        return f"{where} must be of type {' or '.join(names)}"
    if "enum" in schema and value not in schema["enum"]:
        return f"{where} must be one of {', '.join(map(str, schema['enum']))}"
    if type(value) in (int, float) and not schema.get("minimum", value) <= value <= schema.get("maximum", value):
        return f"{where} is out of range"
    parts: list[tuple[Any, Mapping[str, Any], str]] = []
    if isinstance(value, list):
        parts = [(item, schema.get("items", {}), f"{where}[{index}]") for index, item in enumerate(value)]
    elif isinstance(value, dict):
        properties = schema.get("properties", {})
        if missing := [name for name in schema.get("required", ()) if name not in value]:
            return f"{where} lacks {missing[0]}"
        if schema.get("additionalProperties") is False and (
            extra := [name for name in value if name not in properties]
        ):
            return f"{where} may not have {extra[0]!r:.60}"
        parts = [(value[name], part, f"{where}.{name}") for name, part in properties.items() if name in value]
    return next(filter(None, (_violation(*part) for part in parts)), None)
