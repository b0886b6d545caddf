"""Extends a script to exercise the objects that it builds: copying, pickling, setting properties, calling methods."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice, product
from typing import Any

from ..probe_search.trials import Call, Distance, Seed
from .scripts import calls_in, join, looking_at, names_in, sliced
from .slots import samples_for

_COPIES = ("copy.copy(_)", "copy.deepcopy(_)", "pickle.loads(pickle.dumps(_))")
_PROTOCOLS = ("_", "len(_)", "bool(_)", "list(reversed(_))", "_ == _", "len({_, _})", "_ < _", "f'{_}'")
_MOST_OBJECTS, _MOST_ALIKE = 16, 2


class Objects:
    def __init__(self, files: Sequence[Mapping[str, Any]]) -> None:
        self._classes = {name.rpartition(".")[2] for file in files for name in file["classes"]}
        self._methods = {name.rpartition(".")[2] for file in files for name in (*file["names"], *file["users"])}
        self._used: Counter[tuple[str, int]] = Counter()  # by class and by the rough length of the script

    def follow_ups(self, seed: Seed, details: Mapping[str, Any]) -> Iterator[Seed]:
        if seed.depth == 0 and self._classes and self._used.total() < _MOST_OBJECTS:
            yield from (Seed(call, depth=1) for call in _intermediate_objects(seed.call, details))
        for thing in details.get("objects", ()) if seed.depth < 2 else ():
            kind = thing["classes"][0], len(seed.call.script) // 40
            has_room = self._used[kind] < _MOST_ALIKE and self._used.total() < _MOST_OBJECTS
            if has_room and self._classes & set(thing["classes"]):
                self._used[kind] += 1
                yield from (Seed(call, depth=seed.depth + 1) for call in _uses_of(seed.call, thing, self._methods))


def _intermediate_objects(made: Call, details: Mapping[str, Any]) -> Iterator[Call]:
    """Yields shorter scripts, each ending at an object that this script creates."""
    script, distance = made.script, made.distance
    tree = ast.parse(script)
    calls = list(calls_in(tree))
    for call in (calls[index] for index in details.get("makers", ())[:3]):
        earlier = [each for each in tree.body if (each.end_lineno or 0) < call.lineno]
        yield Call(join(sliced(earlier, names_in(call)), call), distance)


def _uses_of(call: Call, thing: Mapping[str, Any], changed_methods: set[str]) -> Iterator[Call]:
    uses = [(view, "", True) for view in (*_COPIES, *_PROTOCOLS)]
    for view, value in thing["settings"][:6]:
        others = {"None": ("True", "False"), "True": ("False",), "False": ("True",)}.get(value, (f"{value} * 2",))
        uses += [(each, f"{view} = {other}", value != "None") for other in others for each in ("_", *_COPIES)]
    for name in sorted(name for name in changed_methods & set(thing["methods"]) if name[0] != "_"):
        for chosen in islice(product(*map(samples_for, thing["methods"][name])), 6):
            uses.append((f"_.{name}({', '.join(each for each, _ in chosen)})", "", all(each for _, each in chosen)))
    for view, before, is_typed in uses:
        with suppress(SyntaxError):
            script = looking_at(call.script, thing["variable"], view, before)
            yield Call(script, call.distance if is_typed else Distance.OTHER_TYPE)
