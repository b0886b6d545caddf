"""Finds the arguments in a script that can be varied, and writes other values into them."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ..probe_search.trials import Distance, MadeUp
from ..probe_search.values import A_KEY, Change, Items, Offer, Shape, Slot
from .scripts import REST, SETS_VARIABLES, arguments_in, arguments_of, callee_of, calls_in, literals_in
from .usage import Borrowed, Usage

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
_MOST_LITERALS = 40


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


def slots_in(script: str, options: Iterable[Sequence[Any]], usage: Usage, words: set[str]) -> Iterator[Slot]:
    """Yields a slot for each literal and argument in the script, and for each optional parameter that its calls omit.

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
    whole, calls, roles = set(arguments_in(tree)), list(calls_in(tree)), _roles(tree)
    samples = tuple(dict.fromkeys(text for call in calls for text in usage.texts(call)))
    for node in [each for each in literals_in(tree) if each.lineno not in fixed][-_MOST_LITERALS:]:
        slot, role = _slot(node, place_of(node)), roles.get(node, "")
        offers = [*slot.offers, *_of_other_types(slot.value)] if role not in ("", A_KEY) else slot.offers
        yield slot._replace(offers=offers, is_detail=node not in whole, samples=samples, role=role)
    for index, name, default, annotation in options:
        if name == REST:
            rest = calls[index].args[default:]
            place = Span(place_of(rest[0]).start, place_of(rest[-1]).end, kind=ast.Starred)
            yield Slot(place, Items(tuple(map(ast.unparse, rest))), role=callee_of(calls[index]) + REST)
            continue
        for slot in _option(place_for(calls[index], name), default, annotation):
            yield slot._replace(is_optional=True, rank=0 if name in words else 2, role=name)
    for call in (each for each in calls if each.lineno not in fixed):
        given = dict(arguments_of(call))
        for parameter, node in given.items():
            # A positional text already has the others as its samples.
            if parameter.isidentifier() or not isinstance(getattr(node, "value", None), str):
                yield Slot(place_of(node), None, usage.offers(call, parameter), role=roles[node])
        for name in (each for each in usage.keywords(call) if each not in given):
            yield Slot(place_for(call, name), None, usage.offers(call, name), is_optional=True, role=name)


def _roles(tree: ast.AST) -> dict[ast.expr, str]:
    """Names each value by what it is given to: a parameter, a key or a variable. An item takes its list's name."""
    roles: dict[ast.expr, str] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            roles |= {
                each: name if name.isidentifier() else callee_of(node) + name for name, each in arguments_of(node)
            }
        elif isinstance(node, ast.Dict):
            roles |= {each: str(getattr(key, "value", "")) for key, each in zip(node.keys, node.values, strict=True)}
            roles |= dict.fromkeys(filter(None, node.keys), A_KEY)
        elif isinstance(node, ast.Assign):
            roles[node.value] = ast.unparse(node.targets[0])
        elif isinstance(node, ast.List | ast.Tuple | ast.Set):
            roles |= dict.fromkeys(node.elts, f"{roles.get(node)}[]")
    return roles


def _of_other_types(value: object) -> list[Offer]:
    """Returns what callers often pass in a value's place: None, or the same number as another type."""
    others: list[object] = [] if value is None or isinstance(value, bool) else [None]
    if type(value) in (int, float):
        others += [str(value), *([value + 0.5] if type(value) is int and abs(value) < 2**50 else [])]
    elif isinstance(value, str) and re.fullmatch(r"[1-9][0-9]{0,17}", value):
        others.append(int(value))
    return [
        Offer(repr(each), Distance.OTHER_TYPE, made_up=MadeUp.NOTHING if each is None else MadeUp.CONVERTED)
        for each in others
    ]


def apply(script: str, changes: Iterable[Change]) -> str:
    """Applies the changes to the script, skipping any that overlaps a later one."""
    data = script.encode()
    limit, imports = len(data), list[str]()
    for place, value, *_ in sorted(changes, key=lambda change: change.place[:3], reverse=True):
        if place.end <= limit:
            source = place.prefix + _source(value, place.kind)
            imports += getattr(getattr(value, "replacement", None), "imports", ())
            data = data[: place.start] + source.encode() + data[place.end :]
            # A first argument is added without a comma, so no second one may be added at the same offset.
            limit = place.start - 1 if place.prefix[:1].isidentifier() else place.start
    return "".join(f"{each}\n" for each in dict.fromkeys(imports) if f"{each}\n" not in script) + data.decode()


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
        return value.replacement.source if isinstance(value.replacement, Borrowed) else str(value.replacement)
    if isinstance(value, Items):
        as_a_tuple = "({},)" if len(value.items) == 1 else "({})"
        forms = {ast.Dict: "{{{}}}", ast.Set: "set([{}])", ast.Tuple: as_a_tuple, ast.Starred: "*[{}]"}
        return forms.get(kind, "[{}]").format(", ".join(value.items))
    if isinstance(value, str):
        return repr(value.encode("latin-1", "replace") if kind is bytes else value)
    return f"({value!r})" if value < 0 else repr(value)
