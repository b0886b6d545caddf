"""Just enough GraphQL to answer a query from nested dicts, so that the demo needs no library.

A value may be a function, which is called with the field's arguments. The tests also check every query against
GitHub's real schema.
"""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from .model import Json

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|\.\.\.|-?\d+|\$?\w+|[^\s,]')


class GraphError(Exception):
    """Nulls one field, and is listed in `errors`."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


@dataclass
class Selection:
    name: str  # a field; or, for a fragment, "..." and its name
    alias: str = ""
    arguments: Json = field(default_factory=dict)
    on_type: str = ""
    children: list[Selection] = field(default_factory=list)


class Variable(str):
    pass


class _Parser:
    def __init__(self, document: str) -> None:
        self._tokens = _TOKEN.findall(document)[::-1]
        self.fragments: dict[str, Selection] = {}
        self.operation: list[Selection] = []
        while self._tokens:
            header = []
            while self._tokens[-1] != "{":
                header.append(self._tokens.pop())
            if header[:1] == ["fragment"]:
                self.fragments[header[1]] = Selection("...", on_type=header[3], children=self._selections())
            else:
                self.operation = self._selections()

    def _accept(self, token: str) -> bool:
        return bool(self._tokens) and self._tokens[-1] == token and bool(self._tokens.pop())

    def _selections(self) -> list[Selection]:
        selections = []
        if self._accept("{"):
            while not self._accept("}"):
                selections.append(self._selection())
        return selections

    def _selection(self) -> Selection:
        if self._accept("..."):
            if self._accept("on"):
                return Selection("...", on_type=self._tokens.pop(), children=self._selections())
            return Selection(f"...{self._tokens.pop()}")
        alias = self._tokens.pop()
        name = self._tokens.pop() if self._accept(":") else alias
        return Selection(name, alias, self._pairs(")") if self._accept("(") else {}, children=self._selections())

    def _pairs(self, end: str) -> Json:
        pairs = {}
        while not self._accept(end):
            name = self._tokens.pop()
            self._accept(":")
            pairs[name] = self._value()
        return pairs

    def _value(self) -> Any:
        if self._accept("{"):
            return self._pairs("}")
        if self._accept("["):
            items = []
            while not self._accept("]"):
                items.append(self._value())
            return items
        token = self._tokens.pop()
        if token.startswith("$"):
            return Variable(token[1:])
        return json.loads(token) if token[0] in '"-0123456789' or token in ("true", "false", "null") else token


parse = lru_cache(maxsize=64)(_Parser)


def execute(document: str, variables: Json, root: Json) -> Json:
    """Runs a query. An unknown field raises KeyError, so that a gap in the stand-in is noticed."""
    parsed = parse(document)
    errors: list[Json] = []

    def bind(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: bind(item) for key, item in value.items()}
        return variables.get(value) if isinstance(value, Variable) else value

    def resolve(value: Any, selection: Selection, path: list[str | int]) -> Any:
        try:
            value = value(**bind(selection.arguments)) if callable(value) else value
        except GraphError as error:
            errors.append({"type": error.kind, "path": path, "message": str(error)})
            return None
        if value is None or not selection.children:
            return value
        if isinstance(value, list):
            return [resolve(item, selection, [*path, index]) for index, item in enumerate(value)]
        return select(value, selection.children, path)

    def select(node: Json, selections: list[Selection], path: list[str | int]) -> Json:
        result: Json = {}
        for selection in selections:
            if selection.name.startswith("..."):
                fragment = parsed.fragments.get(selection.name[3:], selection)
                if fragment.on_type == node["__typename"]:
                    result |= select(node, fragment.children, path)
            else:
                result[selection.alias] = resolve(node[selection.name], selection, [*path, selection.alias])
        return result

    return {"data": select(root, parsed.operation, [])} | ({"errors": errors} if errors else {})
