"""Finds the arguments in a script that can be varied, and writes other values into them."""

from __future__ import annotations

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ..probe_search.trials import Distance, Seed
from ..probe_search.values import Change, Items, Offer, Shape, Slot
from .scripts import SETS_VARIABLES, arguments_in, calls_in, names_in

_SAMPLES = {
    "list|Sequence|Iterable|List|Collection": ["[3, 1, 2]", "['b', 'a']"],
    "dict|Dict|Mapping": ["{'a': 1, 'b': 2}"],
    "str": ["'Two words'"],
    "int": ["3"],
    "float": ["2.5"],
    "bool": ["True", "False"],
    "bytes": ["b'ab'"],
}
# An annotation that our samples may fit: none, `Any`, a type variable, or one naming a sampled type.
_OPEN_TO_ANY = re.compile(rf"^$|\b(?:Any\w*|object|Hashable|_?[A-Z]{{1,2}}|{'|'.join(_SAMPLES)})\b")
_INSTEAD_OF_NONE = [Offer(each, Distance.GUESSED_TYPE, 2) for each in ("0", "''", "1", "True")]
_MOST_LITERALS, _MOST_BORROWED = 40, 8


class Span(NamedTuple):
    start: int  # a byte offset in the script
    end: int
    prefix: str = ""  # such as `, name=`, for an argument that the call omits
    kind: type = object  # how to write a value: `bytes`, or the syntax node of a collection


def samples_for(annotation: str) -> list[tuple[str, bool]]:
    """Returns sample values as source, each with whether it is known to match the annotation."""
    outer = re.sub(r"\b\w+\.|Optional\[|Union\[|['\"]", "", annotation)
    item = re.search(r"\[(int|float|str)\b", outer)
    for names, samples in _SAMPLES.items():
        if re.match(rf"(?:None \| )?(?:{names})\b", outer):
            if "list" in names and item:
                return [(samples[1 if item[1] == "str" else 0], True)]
            return [(each, "[" not in outer) for each in samples]
    if not _OPEN_TO_ANY.search(outer):
        return []  # it asks for a type that we have no sample of
    return [(each, False) for each in ("'Two words'", "3", "[3, 1, 2]", "{'a': 1, 'b': 2}", "True")]


class Usage:
    """The arguments that the tests pass to each function, by function name, to try in other calls to it."""

    def __init__(self) -> None:
        self.keywords: dict[str, dict[tuple[str, str], int]] = defaultdict(dict)  # (name, value) -> rank
        self.texts: dict[str, dict[str, None]] = defaultdict(dict)

    def note(self, seed: Seed) -> None:
        """Records the seed's strings and keyword arguments. Keywords from the PR's own tests rank first."""
        tree = ast.parse(seed.call.script)
        texts = [each.value for each in _literals(tree) if isinstance(each, ast.Constant) and type(each.value) is str]
        for call in calls_in(tree):
            self.texts[_callee(call)].update(dict.fromkeys(texts))
            for each in call.keywords:
                if each.arg and names_in(each.value) <= vars(builtins).keys():
                    rank = 0 if seed.is_from_new_test else 2
                    self.keywords[_callee(call)].setdefault((each.arg, ast.unparse(each.value)), rank)


def slots_in(script: str, options: Iterable[Sequence[Any]], usage: Usage, words: set[str]) -> Iterator[Slot]:
    """Yields a slot for each literal in the script, and for each optional parameter that its calls omit.

    `options` lists those parameters: call index, name, default, annotation. `words` are the words on the changed lines,
    and a parameter named there is tried first.
    """
    tree, starts = ast.parse(script), [0]
    for line in script.encode().split(b"\n"):
        starts.append(starts[-1] + len(line) + 1)

    def place_of(node: Any) -> Span:
        return Span(starts[node.lineno - 1] + node.col_offset, starts[node.end_lineno - 1] + node.end_col_offset)

    def place_for(call: ast.Call, name: str) -> Span:
        end = place_of(call).end - 1
        return Span(end, end, f", {name}=" if call.args or call.keywords else f"{name}=")

    fixed = [number for number, line in enumerate(script.split("\n"), 1) if line.startswith(SETS_VARIABLES)]
    whole, calls = set(arguments_in(tree)), list(calls_in(tree))
    samples = tuple(dict.fromkeys(text for call in calls for text in usage.texts[_callee(call)]))
    for node in [each for each in _literals(tree) if each.lineno not in fixed][-_MOST_LITERALS:]:
        yield _slot(node, place_of(node))._replace(is_detail=node not in whole, samples=samples)
    for index, name, default, annotation in options:
        for slot in _option(place_for(calls[index], name), default, annotation):
            yield slot._replace(is_optional=True, rank=0 if name in words else 2)
    for call in calls:
        given, known = {each.arg for each in call.keywords}, usage.keywords[_callee(call)]
        unused = sorted((each for each in known if each[0] not in given), key=known.__getitem__)
        for name, source in unused[:_MOST_BORROWED]:
            yield Slot(place_for(call, name), None, [Offer(source, rank=known[name, source])], is_optional=True)


def apply(script: str, changes: Iterable[Change]) -> str:
    """Applies the changes to the script, skipping any that overlaps a later one."""
    data = script.encode()
    limit = len(data)
    for place, value, *_ in sorted(changes, key=lambda change: change.place[:3], reverse=True):
        if place.end <= limit:
            source = place.prefix + _source(value, place.kind)
            data = data[: place.start] + source.encode() + data[place.end :]
            # A first argument is added without a comma, so no second one may be added at the same offset.
            limit = place.start - 1 if place.prefix[:1].isidentifier() else place.start
    return data.decode()


def _option(place: Span, default: str, annotation: str) -> Iterator[Slot]:
    if default not in ("", "None"):
        yield _slot(ast.parse(default, mode="eval").body, place)
        return
    for source, is_typed in samples_for(annotation):
        slot = _slot(ast.parse(source, mode="eval").body, place)
        if is_typed:
            yield slot._replace(offers=[Offer(source, rank=0), *slot.offers])
        else:
            offers = [Offer(each.replacement, Distance.GUESSED_TYPE) for each in slot.offers]
            yield slot._replace(offers=[Offer(source, Distance.GUESSED_TYPE, 0), *offers], is_guessed=True)


def _slot(node: ast.expr, place: Span) -> Slot:
    if isinstance(node, ast.Constant | ast.UnaryOp):
        value = ast.literal_eval(node)
        if isinstance(value, bytes):
            return Slot(place._replace(kind=bytes), value.decode("latin-1"))
        return Slot(place, None, _INSTEAD_OF_NONE) if value is None else Slot(place, value)
    place = place._replace(kind=type(node))
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        items = tuple(f"{ast.unparse(key)}: {ast.unparse(value)}" for key, value in pairs if key)
        return Slot(place, Items(items, Shape.MAPPING))
    items = tuple(map(ast.unparse, node.elts)) if hasattr(node, "elts") else ("0", "1", "2", "3", "4")  # for a range
    if isinstance(node, ast.Tuple) and len(items) <= 3:
        return Slot(place, Items(items, Shape.RECORD))
    is_a_series = items and not isinstance(node, ast.Tuple)  # a long tuple is often a record too
    return Slot(
        place, Items(items), [Offer(f"iter({ast.unparse(node)})", Distance.OTHER_TYPE, 0)] if is_a_series else []
    )


def _source(value: Any, kind: type) -> str:
    if isinstance(value, Offer):
        return str(value.replacement)
    if isinstance(value, Items):
        forms = {ast.Dict: "{{{}}}", ast.Set: "set([{}])", ast.Tuple: "({},)" if len(value.items) == 1 else "({})"}
        return forms.get(kind, "[{}]").format(", ".join(value.items))
    if isinstance(value, str):
        return repr(value.encode("latin-1", "replace") if kind is bytes else value)
    return f"({value!r})" if value < 0 else repr(value)


def _callee(call: ast.Call) -> str:
    return ast.unparse(call.func).rpartition(".")[2]


def _literals(node: ast.AST) -> Iterator[ast.expr]:
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub) and isinstance(node.operand, ast.Constant):
        yield node
        return
    if isinstance(node, ast.Constant) and node.value is not ... and not isinstance(node.value, complex):
        yield node
    is_display = isinstance(node, ast.List | ast.Tuple | ast.Set | ast.Dict)
    is_range = isinstance(node, ast.Call) and ast.unparse(node.func) == "range"
    if (
        isinstance(node, ast.expr)
        and (is_display or is_range)
        and not isinstance(getattr(node, "ctx", None), ast.Store)
    ):
        yield node
    for name, child in ast.iter_fields(node):
        is_a_position = name == "slice" and not isinstance(getattr(child, "value", None), str)
        if name not in ("annotation", "returns") and not is_a_position and not isinstance(node, ast.JoinedStr):
            for each in child if isinstance(child, list) else [child]:
                is_docstring = isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant)
                yield from _literals(each) if isinstance(each, ast.AST) and not is_docstring else ()
