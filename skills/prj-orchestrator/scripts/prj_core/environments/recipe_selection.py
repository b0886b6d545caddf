"""Choosing a recipe by running the base's suite under each. The one that passes the most tests wins."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ..errors import Deferred
from ..model.recipes import Recipe, Runner
from ..model.results import SETUP, WHOLE_SUITE, SuiteResult

_LEFT_OVER = 0.03  # the share of tests that may fail or be skipped before a wider recipe is tried
_KNOWN_BUGS = 3  # up to this many failures do not suggest a wrong package version, even in a small suite


@dataclass(frozen=True)
class Choice:
    runner: Runner
    is_settled: bool = False  # a recipe worked and no outage cut the search short


def runner_for(recipe: Recipe, base: str) -> Runner:
    return Runner(recipe.kind, recipe.command, base, recipe)


def is_complete(result: SuiteResult) -> bool:
    left_over = len(result.tests) - len(result.passed)
    return bool(result.passed) and not result.unloadable and left_over <= _LEFT_OVER * len(result.tests)


def choose(
    recipes: Sequence[Recipe],
    plain: Runner | None,
    base: str,
    run: Callable[[Runner], SuiteResult],
    *,
    is_configured: bool,
) -> Choice:
    """If none works, returns the first recipe, since its failure is the one to show. Raises Deferred."""
    tried: list[tuple[Runner, SuiteResult]] = []
    outage = None
    for recipe in recipes:
        if recipe.is_fallback and any(_score(result) for _, result in tried):
            continue
        if recipe.mends_failures and any(_has_few_failures(result) for _, result in tried):
            continue
        try:
            result = run(runner := runner_for(recipe, base))
        except Deferred as error:
            outage = error
            break
        tried.append((runner, result))
        if (is_complete(result) and _score(result)) or result.stopped:  # another recipe would only take as long again
            break
    if working := [each for each in tried if each[1].passed]:
        return Choice(
            max(working, key=lambda each: (_score(each[1]), -len(each[1].failed)))[0], is_settled=outage is None
        )

    if plain and not any(result.stopped for _, result in tried) and (is_configured or not recipes[0].is_essential):
        why = str(outage) if outage else tried[0][1].messages.get(SETUP, "no test passes in it")
        bare = run(runner := replace(plain, recipe=replace(recipes[0], is_idle=True), note=why))
        if is_complete(bare) or (is_configured and bare.passed):
            return Choice(runner)
    if outage:
        raise outage
    return Choice(tried[0][0])


def _has_few_failures(result: SuiteResult) -> bool:
    return (
        bool(result.passed)
        and not result.unloadable
        and len(result.failed) <= max(_KNOWN_BUGS, _LEFT_OVER * len(result.tests))
    )


def _score(result: SuiteResult) -> int:
    """Counts the named tests that pass. A command that names none may have run none."""
    return len([name for name in result.passed if name != WHOLE_SUITE])
