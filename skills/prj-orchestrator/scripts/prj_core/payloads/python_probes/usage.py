"""The arguments that the tests pass to each function, to try in other calls to it."""

from __future__ import annotations

import ast
import builtins
from collections import defaultdict
from typing import NamedTuple

from ..probe_search.trials import MadeUp, Seed
from ..probe_search.values import Offer
from .scripts import arguments_of, bound_by, callee_of, calls_in, literals_in, names_in

_MOST_OFFERED, _LONGEST = 30, 300


class Borrowed(NamedTuple):
    source: str
    imports: tuple[str, ...] = ()


class Usage:
    """Knows a function only by its last name."""

    def __init__(self) -> None:
        # By function, then by position or keyword. Each value has its rank.
        self._arguments: dict[str, dict[str, dict[Borrowed, int]]] = defaultdict(lambda: defaultdict(dict))
        self._texts: dict[str, dict[str, None]] = defaultdict(dict)

    def note(self, seed: Seed) -> None:
        """Records the seed's strings, and those of its arguments that need nothing but imports."""
        tree = ast.parse(seed.call.script)
        texts = [each.value for each in literals_in(tree) if isinstance(each, ast.Constant) and type(each.value) is str]
        imports, variables = dict[str, str](), dict[str, ast.AST]()
        for statement in tree.body:
            for name in bound_by(statement):
                if isinstance(statement, ast.Import | ast.ImportFrom):
                    imports[name] = ast.unparse(statement)
                elif isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name):
                    variables[name] = statement.value
        for call in calls_in(tree):
            self._texts[callee_of(call)].update(dict.fromkeys(texts))
            for parameter, given in arguments_of(call):
                value = variables.get(getattr(given, "id", ""), given)
                free = names_in(value) - vars(builtins).keys() - _parameters_in(value)
                if free <= imports.keys() and len(source := ast.unparse(value)) < _LONGEST:
                    borrowed = Borrowed(source, tuple(sorted(imports[name] for name in free)))
                    self._arguments[callee_of(call)][parameter].setdefault(borrowed, 0 if seed.is_from_new_test else 1)

    def texts(self, call: ast.Call) -> list[str]:
        return list(self._texts[callee_of(call)])

    def keywords(self, call: ast.Call) -> list[str]:
        return [each for each in self._arguments[callee_of(call)] if each.isidentifier()]

    def offers(self, call: ast.Call, parameter: str) -> list[Offer]:
        """Returns what other calls pass here, those of the PR's own tests first. It may not suit this call."""
        known = self._arguments[callee_of(call)].get(parameter, {})
        best = sorted(known, key=known.__getitem__)[:_MOST_OFFERED]
        return [Offer(each, rank=known[each], made_up=MadeUp.BORROWED) for each in best]


def _parameters_in(node: ast.AST) -> set[str]:
    return {each.arg for each in ast.walk(node) if isinstance(each, ast.arg)}
