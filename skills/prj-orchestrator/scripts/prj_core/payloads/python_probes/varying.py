"""Generates other values for a script's arguments, those likeliest to show a difference first."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any, NamedTuple

from .scripts import Seed, calls_in, names_in

USUAL, OTHER_TYPE, GUESSED_TYPE = 0, 1, 2  # how far a value is from what the project passes
_SAMPLES = {
    "list|Sequence|Iterable|List|Collection": ["[3, 1, 2]", "['b', 'a']"],
    "dict|Dict|Mapping": ["{'a': 1, 'b': 2}"],
    "str": ["'Two words'"],
    "int": ["3"],
    "float": ["2.5"],
    "bool": ["True", "False"],
    "bytes": ["b'ab'"],
}
_MOST_BORROWED = 8
_BOUNDARIES = (10, 60, 100, 255, 256, 1000, 1024, 1024**2)
_ODD_TEXT = ("{} ", " {}", "{}\n", "{}é", "\x1b[1m{}\x1b[0m", "{0} {0}", "{}1", "{}_", "{}.", "-{}", "{}/")


class Change(NamedTuple):
    start: int  # a byte offset in the script
    end: int
    source: str
    distance: int = USUAL
    rank: int = 1


def samples_for(annotation: str) -> list[tuple[str, bool]]:
    """Returns sample values as source, each with whether it is known to match the annotation."""
    outer = re.sub(r"\b\w+\.|Optional\[|Union\[|['\"]", "", annotation)
    item = re.search(r"\[(int|str)\b", outer)
    for names, samples in _SAMPLES.items():
        if re.match(rf"(?:None \| )?(?:{names})\b", outer):
            if "list" in names and item:
                return [(samples[item[1] == "str"], True)]
            return [(each, "[" not in outer) for each in samples]
    return [(each, False) for each in ("'Two words'", "3", "[3, 1, 2]", "{'a': 1, 'b': 2}", "True")]


def apply(script: str, changes: Sequence[Change]) -> str:
    """Applies the changes to the script, skipping any that overlaps a later one."""
    data = script.encode()
    limit = len(data)
    for change in sorted(changes, reverse=True):
        if change.end <= limit:
            data, limit = data[: change.start] + change.source.encode() + data[change.end :], change.start
    return data.decode()


class Varier:
    def __init__(self, constants: Sequence[str], words: Sequence[str]) -> None:
        values = [ast.literal_eval(each) for each in constants]
        self._numbers = [each for each in values if isinstance(each, int | float)]
        self._texts = [
            each.decode("latin-1") if isinstance(each, bytes) else each
            for each in values
            if isinstance(each, str | bytes)
        ]
        self._words = set(words)
        self._keywords: dict[str, dict[tuple[str, str], int]] = {}  # callee -> (name, value) -> rank

    def learn_keywords(self, seeds: Sequence[Seed]) -> None:
        """Collects keyword arguments from the tests, to try in other calls of the same function. The PR's go first."""
        for seed in sorted(seeds, key=lambda seed: not seed.is_from_new_test):
            for call in calls_in(ast.parse(seed.script)):
                known = self._keywords.setdefault(_callee(call), {})
                for each in call.keywords:
                    if each.arg and not names_in(each.value):
                        known.setdefault((each.arg, ast.unparse(each.value)), 0 if seed.is_from_new_test else 2)

    def changes(self, script: str, options: Sequence[Sequence[Any]], random: Random) -> list[Change]:
        """`options` lists the parameters that the script's calls omit: call index, name, default, annotation."""
        tree, starts = ast.parse(script), [0]
        for line in script.encode().split(b"\n"):
            starts.append(starts[-1] + len(line) + 1)
        literals = list(_literals(tree))
        others = list(dict.fromkeys(each for _, each in literals if type(each) in (int, float)))[:6]
        found = []
        for node, value in literals[-40:]:
            start, end = (
                starts[node.lineno - 1] + node.col_offset,
                starts[(node.end_lineno or 1) - 1] + (node.end_col_offset or 0),
            )
            found += [Change(start, end, *each) for each in self._instead_of(node, value, others, random)]
        calls = list(calls_in(tree))
        added = [
            (calls[index], name, source, distance, rank + 2 * (name not in self._words))
            for index, name, default, annotation in options
            for source, distance, rank in self._for_option(default, annotation, others, random)
        ]
        added += [(call, name, source, USUAL, rank) for call in calls for name, source, rank in self._borrowed(call)]
        for call, name, source, distance, rank in added:
            end = starts[(call.end_lineno or 1) - 1] + (call.end_col_offset or 0) - 1
            found.append(Change(end, end, f"{', ' * bool(call.args or call.keywords)}{name}={source}", distance, rank))
        found = list(dict.fromkeys(found))
        random.shuffle(found)
        return sorted(found, key=lambda change: change.rank)

    def _borrowed(self, call: ast.Call) -> list[tuple[str, str, int]]:
        given, known = {each.arg for each in call.keywords}, self._keywords.get(_callee(call), {})
        return [(name, source, rank) for (name, source), rank in known.items() if name not in given][:_MOST_BORROWED]

    def _for_option(
        self, default: str, annotation: str, others: list[Any], random: Random
    ) -> Iterator[tuple[str, int, int]]:
        node = ast.parse(default or "None", mode="eval").body
        if (value := ast.literal_eval(node)) is not None:
            yield from self._instead_of(node, value, others, random)
            return
        for source, is_typed in samples_for(annotation):
            node, distance = ast.parse(source, mode="eval").body, USUAL if is_typed else GUESSED_TYPE
            yield source, distance, 0
            for other, further, rank in self._instead_of(node, ast.literal_eval(node), others, random):
                yield from [(other, max(distance, further), rank + (not is_typed))] * (is_typed or not rank)

    def _instead_of(
        self, node: ast.expr, value: Any, others: list[Any], random: Random
    ) -> Iterator[tuple[str, int, int]]:
        if isinstance(value, bool):
            yield repr(not value), USUAL, 0
        elif isinstance(value, int | float):
            kind = type(value)
            yield from (
                (_number(kind(each)), USUAL, rank) for each, rank in self._other_numbers(value, others) if each != value
            )
        elif isinstance(value, str):
            yield from ((repr(each), USUAL, rank) for each, rank in self._other_texts(value) if each != value)
        elif isinstance(value, bytes):
            texts = self._other_texts(value.decode("latin-1"))
            yield from ((repr(each.encode("latin-1", "replace")), USUAL, rank) for each, rank in texts)
        elif value is None:
            yield from ((each, GUESSED_TYPE, 2) for each in ("0", "''", "1", "True"))
        elif isinstance(node, ast.Dict):
            pairs = [
                f"{ast.unparse(key)}: {ast.unparse(each)}"
                for key, each in zip(node.keys, node.values, strict=True)
                if key
            ]
            yield from ((f"{{{', '.join(each)}}}", USUAL, rank) for each, rank in _other_lengths(pairs))
        else:
            yield from _other_sequences(node, random)

    def _other_numbers(self, value: float, others: list[Any]) -> Iterator[tuple[float, int]]:
        yield from ((each, 0) for each in (0, 1, *others, *self._numbers[:6]))
        yield from ((each, 1) for each in (-1, 2, 3, value + 1, value - 1, -value, value * 2, value / 2, 0.5))
        yield from ((each + step, 1) for each in (*self._numbers, *others) for step in (-1, 0, 1))
        yield from ((each, 2) for each in (*_BOUNDARIES, 4, 5, *(2**each for each in others if 0 < each < 17)))

    def _other_texts(self, value: str) -> Iterator[tuple[str, int]]:
        yield from ((each, 0) for each in ("", value[:1], value.lower(), value.upper()))
        for rank, text in ((index // 6, each) for index, each in enumerate(self._texts)):
            words = re.split(rf"(?i)\b({re.escape(text)})\b", value)
            recased = (
                "".join(case(word) if index % 2 else word for index, word in enumerate(words))
                for case in (str.lower, str.upper)
            )
            yield from ((each, rank) for each in (value + text, text, *recased))
            middle = len(value) // 2
            yield from (
                (each, rank + 1)
                for each in (
                    text + value,
                    value[:middle] + text + value[middle:],
                    value.replace(text, ""),
                    value.replace(text, text * 2),
                )
            )
        yield from (
            (each, 1)
            for each in (" ", value[:-1], value[1:], value.title(), re.sub(r"\W", r"\g<0>\g<0>", value, count=1))
        )
        yield from ((form.format(value), 1) for form in _ODD_TEXT)
        for number in list(re.finditer(r"\d+", value))[:4]:
            yield from ((value[: number.start()] + each + value[number.end() :], 2) for each in ("0", "10", "01", "99"))
        yield value * 30 if len(value) < 20 else value, 3


def _callee(call: ast.Call) -> str:
    return ast.unparse(call.func).rpartition(".")[2]


def _number(value: float) -> str:
    return f"({value!r})" if value < 0 else repr(value)


def _other_lengths(items: list[str]) -> Iterator[tuple[list[str], int]]:
    others = (items[:0], items[:1]), (items[::-1], items[:-1], items[1:], items[:1] + items, items * 2, items[:1] * 3)
    return ((each, rank) for rank, group in enumerate(others) for each in group if each != items)


def _other_sequences(node: Any, random: Random) -> Iterator[tuple[str, int, int]]:
    items = list(map(ast.unparse, node.elts)) if hasattr(node, "elts") else ["0", "1", "2", "3", "4"]
    kind = type(node)

    def display(chosen: list[str]) -> str:
        text = ", ".join(chosen)
        return (
            f"({text}{',' * (len(chosen) == 1)})"
            if kind is ast.Tuple
            else f"set([{text}])"
            if kind is ast.Set
            else f"[{text}]"
        )

    # A tuple's length is often part of its type.
    is_record = kind is ast.Tuple and len(items) <= 3
    yield from (
        (display(each), GUESSED_TYPE if is_record and len(each) != len(items) else USUAL, rank)
        for each, rank in _other_lengths(items)
    )
    if items and not is_record:
        yield from ((display(random.choices(items, k=length)), USUAL, 1) for length in (4, 7, 12))
        yield f"iter({ast.unparse(node)})", OTHER_TYPE, 0


def _literals(node: ast.AST) -> Iterator[tuple[ast.expr, Any]]:
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub) and isinstance(node.operand, ast.Constant):
        yield node, ast.literal_eval(node)
        return
    if isinstance(node, ast.Constant) and node.value is not ... and not isinstance(node.value, complex):
        yield node, node.value
    is_display = isinstance(node, ast.List | ast.Tuple | ast.Set | ast.Dict) and not isinstance(
        getattr(node, "ctx", None), ast.Store
    )
    if isinstance(node, ast.expr) and (
        is_display or (isinstance(node, ast.Call) and ast.unparse(node.func) == "range")
    ):
        yield node, ...
    for name, child in ast.iter_fields(node):
        if name not in ("annotation", "returns", "slice") and not isinstance(node, ast.JoinedStr):
            for each in child if isinstance(child, list) else [child]:
                is_docstring = isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant)
                yield from _literals(each) if isinstance(each, ast.AST) and not is_docstring else ()
