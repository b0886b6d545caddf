"""Choosing a recipe by running the base's suite under each. The one that passes the most tests wins."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..errors import Deferred
from ..model.recipes import Recipe, Runner, Service
from ..model.results import SETUP, STEP, WHOLE_SUITE, SuiteResult, step_id
from ..policy.readiness import WHOLE
from ..text import one_line
from .build_logs import CANNOT_BUILD, wants_network
from .missing_services import NO_SERVER, ServiceFailed, is_skipped_for_a_server

_TOLERATED_SHARE = 0.03  # the share of tests that may fail or be skipped before a wider recipe is tried
_KNOWN_BUGS = 3  # up to this many failures do not suggest a wrong package version, even in a small suite
_MOST_GUESSES = 5  # a server, then its user, then its database; and more than one server
_REFUSED_LOGIN = re.compile(r"Access denied for|[Aa]uthentication (?:failed|required)")
_NO_DOCKER = re.compile(r"DockerException|[Dd]ocker (?:daemon|environment)|container runtime")
_NO_BROWSER = re.compile(r"browserType\.launch|BrowserType\.launch|Could not find Chrom|No binary for \w+ browser")
_LACKS_A_PACKAGE = re.compile(r"import|install|requir|need|missing|module|available|found|\bno |without|^$", re.I)


@dataclass(frozen=True)
class Choice:
    runner: Runner
    is_settled: bool = False  # a recipe worked and no outage cut the search short


class Trial(NamedTuple):
    runner: Runner
    result: SuiteResult
    unreached: int = 0  # how many of the suite's tests the command never reached

    @property
    def score(self) -> int:
        """Counts the named tests that pass. A command that names none may have run none."""
        return len([name for name in self.result.passed if name != WHOLE_SUITE])


Wanted = Callable[[Recipe, SuiteResult], tuple[Service, ...]]  # the services that a run shows the recipe to need


def runner_for(recipe: Recipe, base: str) -> Runner:
    return Runner(recipe.kind, recipe.command, base, recipe)


def choose(
    recipes: Sequence[Recipe],
    plain: Runner | None,
    base: str,
    run: Callable[[Runner], Trial],
    wanted: Wanted,
    *,
    is_configured: bool,
) -> Choice:
    """Tries the recipes in order, and returns the best. Raises Deferred.

    If none works, tries `plain`, which has no environment. Failing that, returns the first recipe, to show its failure.
    """
    tried: list[Trial] = []
    outage, first = None, recipes[0]
    for recipe in recipes:
        try:
            if not tried:
                tried.extend(_with_services(recipe, base, run, wanted))
                first = tried[-1].runner.recipe or first
            elif _could_improve(recipe, tried):
                left_out = (*recipe.left_out, *first.left_out[len(recipes[0].left_out) :])
                with_same_services = replace(recipe, services=first.services, left_out=left_out)
                tried.extend(_with_services(with_same_services, base, run, wanted))
        except ServiceFailed:
            raise
        except Deferred as error:
            outage = error
            break
    if working := [each for each in tried if each.result.passed]:
        return Choice(_without_failing_steps(_best(working), run), is_settled=outage is None)

    if plain and not any(each.result.stopped for each in tried) and (is_configured or not recipes[0].is_essential):
        why = str(outage) if outage else tried[0].result.messages.get(SETUP, "no test passes in it")
        plain_trial = run(replace(plain, recipe=replace(first, needs_no_environment=True), note=why))
        if plain_trial.result.passed and (
            is_configured or _has_few(plain_trial.result, _not_passing(plain_trial.result))
        ):
            return Choice(plain_trial.runner)
    if outage:
        raise outage
    return Choice(runner_for(first, base))


def _with_services(recipe: Recipe, base: str, run: Callable[[Runner], Trial], wanted: Wanted) -> Iterator[Trial]:
    """Tries the recipe, then again with each server or login that its tests lack. This reuses the environment."""
    absent = set()
    for _ in range(len(recipe.services) + _MOST_GUESSES):
        try:
            trial = run(runner_for(recipe, base))
        except ServiceFailed as failure:
            if not failure.absent:
                raise
            absent.add(failure.absent.family)
            lack = f"{failure.absent.kind} (a service that cannot be had here; install it and set prj_services)"
            services = tuple(each for each in recipe.services if each.family not in absent)
            recipe = replace(recipe, services=services, left_out=(*recipe.left_out, lack))
            continue
        result = trial.result
        if SETUP in result.tests or (result.passed and _has_few(result, _not_passing(result)) and not result.stopped):
            services = recipe.services
        else:
            services = tuple(each for each in wanted(recipe, result) if each.family not in absent)
        if recipe.services or not (services and result.stopped):  # a run that only waited for its server tells nothing
            yield trial
        if services == recipe.services:
            return
        recipe = replace(recipe, services=services)


def _could_improve(recipe: Recipe, tried: Sequence[Trial]) -> bool:
    """Whether this recipe might do better than the best so far, given why that one falls short."""
    best, last = _best(tried), tried[-1].result
    result = best.result
    if stopped := [each.result for each in tried if each.result.stopped]:  # another try may be just as slow
        return recipe.is_only_for_failures and stopped == [last] and bool(last.unfinished)
    if _lacked_infrastructure(last):  # a task runner such as tox may have wanted the network only to install
        was_a_script = tried[-1].runner.kind == "custom"
        return was_a_script and recipe.kind != "custom" and wants_network(last.output)
    is_new_command = all(recipe.command != each.runner.command for each in tried)
    only_preparing_fails = bool(result.failed) and {*result.failed} <= {*map(step_id, recipe.prepare)}
    if (result.passed or only_preparing_fails) and not best.score:  # it passes and names no test, whatever is installed
        return is_new_command
    if not best.score:
        causes = [each.result.messages.get(SETUP, "") for each in tried]
        is_stuck = causes[-1].startswith(CANNOT_BUILD) and causes.count(causes[-1]) > 1
        return not is_stuck or recipe.skips_the_build or recipe.is_only_for_failures
    if is_new_command and best.unreached > _TOLERATED_SHARE * (best.unreached + len(result.tests)):
        return True
    is_as_in_ci = best.runner.recipe and best.runner.recipe.follows_ci and not result.unloadable
    if is_as_in_ci and len(result.passed) >= WHOLE * len(result.tests):  # CI has no more packages either
        return False
    fixable = [name for name in _not_passing(result) if _may_lack_a_package(result, name)]
    failed = [name for name in fixable if name in result.failed]
    if recipe.is_only_for_failures and not result.unloadable and len(failed) <= _KNOWN_BUGS:
        return False
    return not (recipe.is_fallback or _has_few(result, failed if recipe.is_only_for_failures else fixable))


def _best(trials: Sequence[Trial]) -> Trial:
    """Returns the trial with the most passes. Ties go to fewer failures, more services, then more `left_out` notes."""

    def merit(trial: Trial) -> tuple[int, ...]:
        recipe = trial.runner.recipe or Recipe("", "", "")
        return trial.score, -len(trial.result.failed), len(recipe.services), len(recipe.left_out)

    return max(trials, key=merit)


def _not_passing(result: SuiteResult) -> list[str]:
    return [name for name in (*result.failed, *result.skipped) if not name.startswith(STEP)]


def _has_few(result: SuiteResult, names: Sequence[str]) -> bool:
    return set(result.unloadable).isdisjoint(names) and len(names) <= _TOLERATED_SHARE * len(result.tests)


def _may_lack_a_package(result: SuiteResult, name: str) -> bool:
    why = result.messages.get(name, "")
    is_for_a_package = bool(_LACKS_A_PACKAGE.search(why)) and not is_skipped_for_a_server(why)
    return not _needs_more_than_packages(why) and (name in result.failed or is_for_a_package)


def _needs_more_than_packages(text: str) -> bool:
    return any(each.search(text) for each in (NO_SERVER, _REFUSED_LOGIN, _NO_DOCKER, _NO_BROWSER)) or wants_network(
        text
    )


def _lacked_infrastructure(result: SuiteResult) -> bool:
    """Whether the run ended before any test passed, because it lacked a server, a browser or the network."""
    return not result.passed and SETUP not in result.tests and _needs_more_than_packages(result.output[-20_000:])


def _without_failing_steps(trial: Trial, run: Callable[[Runner], Trial]) -> Runner:
    """Drops CI's preparation steps that fail here, unless fewer tests then pass. Each PR would have to rerun them."""
    runner, recipe = trial.runner, trial.runner.recipe
    failing = [step for step in (recipe.prepare if recipe else ()) if step_id(step) in trial.result.failed]
    if not (recipe and failing):
        return runner
    kept = tuple(step for step in recipe.prepare if step not in failing)
    left_out = (*recipe.left_out, *(f"{one_line(step, 80)} (it fails here)" for step in failing))
    shorter = run(replace(runner, recipe=replace(recipe, prepare=kept, left_out=left_out)))
    return shorter.runner if shorter.score >= trial.score and shorter.result.passed else runner
