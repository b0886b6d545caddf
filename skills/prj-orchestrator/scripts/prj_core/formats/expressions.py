"""GitHub Actions expressions. Whatever depends on something that only CI can know is itself unknown."""

from __future__ import annotations

import json
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from enum import Enum
from math import nan
from typing import Any

UNKNOWN = "$UNKNOWN"  # stands in a text for an expression whose value is not known
EXPRESSION = re.compile(r"\$\{\{(.{0,1000}?)\}\}", re.S)
_TOKEN = re.compile(r"'(?:[^']|'')*'|-?\d[\d.]*|[A-Za-z_][\w-]*|[<>=!]=|&&|\|\||\S")
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_LOOSEST_FIRST = (("||",), ("&&",), ("==", "!="), tuple(_ORDERS))
_LITERALS = {"true": True, "false": False, "null": None}
_LONGEST = 2000

Context = Mapping[str, Any]


class Opaque(Enum):
    """Values that have no text here."""

    UNKNOWN = "unknown"
    OURS = "ours"  # our repository's name: truthy, and equal to any name that a workflow compares it with
    THEIRS = "theirs"  # the name of a fork, which equals nothing


def holds(condition: str, context: Context) -> bool | None:
    """Evaluates an `if:`. None if it cannot be known."""
    return _truth(evaluate(EXPRESSION.sub(r"(\1)", condition), context))


def filled(text: str, context: Context) -> str:
    return EXPRESSION.sub(lambda match: _text(evaluate(match[1], context)), text) if "${{" in text else text


def resolved(value: Any, context: Context) -> Any:
    """Evaluates a value that is one whole expression, which may give a list or a table."""
    whole = EXPRESSION.fullmatch(value.strip()) if isinstance(value, str) else None
    return evaluate(whole[1], context) if whole else value


def evaluate(expression: str, context: Context) -> Any:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        if len(expression) <= _LONGEST:
            reader = _Reader(expression, context)
            value = reader.binary()
            return Opaque.UNKNOWN if reader.tokens else value
    return Opaque.UNKNOWN


class _Reader:
    def __init__(self, expression: str, context: Context) -> None:
        self.tokens: list[str] = _TOKEN.findall(expression)[::-1]
        self._context = context

    def binary(self, level: int = 0) -> Any:
        if level == len(_LOOSEST_FIRST):
            return self._unary()
        value = self.binary(level + 1)
        while sign := self._take(*_LOOSEST_FIRST[level]):
            value = _combined(sign, value, self.binary(level + 1))
        return value

    def _unary(self) -> Any:
        if self._take("!"):
            return Opaque.UNKNOWN if (truth := _truth(self._unary())) is None else not truth
        value = self._primary()
        while sign := self._take(".", "["):
            value = _member(value, self.tokens.pop() if sign == "." else self._up_to("]"))
        return value

    def _primary(self) -> Any:
        if (token := self.tokens.pop()) == "(":
            return self._up_to(")")
        if token.startswith("'"):
            return token[1:-1].replace("''", "'")
        if not (token[0].isalpha() or token[0] == "_"):
            return float(token)
        if not self._take("("):
            return _LITERALS[token] if token in _LITERALS else self._context.get(token.lower(), Opaque.UNKNOWN)
        arguments = list(self._arguments())
        is_known = token.lower() in _FUNCTIONS and not any(isinstance(each, Opaque) for each in arguments)
        return _FUNCTIONS[token.lower()](*arguments) if is_known else Opaque.UNKNOWN

    def _arguments(self) -> Iterator[Any]:
        while not self._take(")"):
            yield self.binary()
            self._take(",")

    def _up_to(self, closing: str) -> Any:
        value = self.binary()
        if not self._take(closing):
            raise ValueError(closing)
        return value

    def _take(self, *wanted: str) -> str:
        return self.tokens.pop() if self.tokens and self.tokens[-1] in wanted else ""


def _member(holder: Any, key: Any) -> Any:
    """Returns `holder[key]`. In a context, the key `*` gives the value of every name that is not listed."""
    if isinstance(holder, Opaque) or isinstance(key, Opaque):
        return Opaque.UNKNOWN
    if isinstance(holder, list):
        return (
            holder[int(key)]
            if isinstance(key, float)
            else holder
            if key == "*"
            else [_member(each, key) for each in holder]
        )
    value = holder.get(_text(key), holder.get("*")) if isinstance(holder, Mapping) else None
    if isinstance(value, str):  # our YAML reader leaves every scalar a string
        return Opaque.UNKNOWN if UNKNOWN in value else _LITERALS.get(value, value)
    return value


def _combined(sign: str, left: Any, right: Any) -> Any:
    if sign in ("&&", "||"):
        short_circuits_on = sign == "||"
        if _truth(left) is None and _truth(right) is short_circuits_on:  # then only its truth is known
            return Opaque.OURS if short_circuits_on else False
        if _truth(left) is None:
            return left
        return left if _truth(left) is short_circuits_on else right
    if Opaque.UNKNOWN in (left, right):
        return Opaque.UNKNOWN
    if sign in _ORDERS:
        return _ORDERS[sign](_number(left), _number(right))
    return _is_equal(left, right) is (sign == "==")


def _is_equal(left: Any, right: Any) -> bool:
    if isinstance(left, Opaque) or isinstance(right, Opaque):
        return Opaque.THEIRS not in (left, right)
    if isinstance(left, str) and isinstance(right, str):
        return left.lower() == right.lower()
    return _text(left) == _text(right) or _number(left) == _number(right)


def _truth(value: Any) -> bool | None:
    return None if value is Opaque.UNKNOWN else isinstance(value, list | dict) or bool(value)


def _number(value: Any) -> float:
    with suppress(ValueError, TypeError):
        return float(value or 0)
    return nan


def _text(value: Any) -> str:
    if isinstance(value, Opaque | list | dict):
        return UNKNOWN
    return value if isinstance(value, str) else "" if value is None else json.dumps(value).removesuffix(".0")


def _contains(holder: Any, part: Any) -> bool:
    if isinstance(holder, list):
        return any(_is_equal(each, part) for each in holder)
    return _text(part).lower() in _text(holder).lower()


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("always", "success"), lambda: True),
    **dict.fromkeys(("failure", "cancelled"), lambda: False),
    "contains": _contains,
    "startswith": lambda text, start: _text(text).lower().startswith(_text(start).lower()),
    "endswith": lambda text, end: _text(text).lower().endswith(_text(end).lower()),
    "format": lambda text, *values: re.sub(r"\{(\d)\}", lambda match: _text(values[int(match[1])]), text),
    "join": lambda values, between=",": between.join(map(_text, values if isinstance(values, list) else [values])),
    "fromjson": lambda text: json.loads(_text(text), parse_int=str, parse_float=str),
}
