"""Extends a script to exercise the objects that it builds: copying, pickling, setting properties, calling methods."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, product
from typing import Any

from .scripts import Seed, calls_in, join, looking_at
from .sides import Observation
from .varying import samples_for

_COPIES = ("copy.copy(_)", "copy.deepcopy(_)", "pickle.loads(pickle.dumps(_))")
_PROTOCOLS = ("_", "len(_)", "bool(_)", "list(reversed(_))", "_ == _", "len({_, _})", "_ < _", "f'{_}'")


def made_on_the_way(seed: Seed, seen: Observation) -> Iterator[Seed]:
    """Yields scripts that end at an intermediate object of this one, or that run the coroutine that it returns."""
    tree = ast.parse(seed.script)
    calls = list(calls_in(tree))
    for call in (calls[index] for index in seen.get("makers", ())[:3]):
        earlier = [each for each in tree.body if (each.end_lineno or 0) < call.lineno]
        yield Seed(join(earlier, call), False, seed.has_usual_types)
    if seen.get("is_coroutine"):
        yield seed._replace(script=looking_at(seed.script, "", "asyncio.run(_)"))


def uses_of(seed: Seed, thing: dict[str, Any], changed_methods: set[str]) -> Iterator[Seed]:
    uses = [(view, "", True) for view in (*_COPIES, *_PROTOCOLS)]
    for view, value in thing["settings"][:6]:
        others = {"None": ("True", "False"), "True": ("False",), "False": ("True",)}.get(value, (f"{value} * 2",))
        uses += [(each, f"{view} = {other}", value != "None") for other in others for each in ("_", *_COPIES)]
    for name in sorted(name for name in changed_methods & set(thing["methods"]) if name[0] != "_"):
        for chosen in islice(product(*map(samples_for, thing["methods"][name])), 6):
            uses.append((f"_.{name}({', '.join(each for each, _ in chosen)})", "", all(each for _, each in chosen)))
    for view, before, is_typed in uses:
        with suppress(SyntaxError):
            yield Seed(
                looking_at(seed.script, thing["variable"], view, before), False, seed.has_usual_types and is_typed
            )
