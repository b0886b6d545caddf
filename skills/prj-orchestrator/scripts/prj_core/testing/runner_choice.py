"""Chooses how to test one folder or CI job of a base: from the project's files and a trial run, or else by a model."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..config import Config
from ..environments.builds import Environments
from ..environments.missing_services import with_what_is_missing
from ..environments.recipe_selection import Choice, Trial, choose, runner_for
from ..environments.revisions import Revisions
from ..languages.places import ROOT, Place
from ..languages.runners import configured_runner, plain_runner, recipes
from ..languages.services import as_configured, in_compose_files, may_use_a_server
from ..model.recipes import Recipe, Runner, Service
from ..model.results import SETUP, WHOLE_SUITE, SuiteResult
from ..records import digest, read_record
from ..sandbox.sandbox import Sandbox
from .cache import RunCache, setup_digest, store
from .requests import FIRST, Attempt, RunRequest

if TYPE_CHECKING:
    from ..environments.recipe_prompt import Ask

# The timeout for a trial run until some test has passed. If a server is missing, each test may wait half a minute.
_FIRST_LOOK_SECONDS = 45


@dataclass(frozen=True)
class RunnerChoice:
    config: Config
    sandbox: Sandbox
    revisions: Revisions
    environments: Environments
    cache: RunCache
    run: Callable[[RunRequest], SuiteResult]
    unreached: Callable[[str, Place, SuiteResult], int]  # counts the place's tests that a run of the base never reached
    ask: Ask | None

    @property
    def runs_one_command(self) -> bool:
        """Whether the operator has said how to test, so that we look for no other suite to run."""
        return bool(self.config.test_runner) or not self._builds_environments

    def candidates(self, base: str, place: Place = ROOT) -> tuple[list[Recipe], Runner | None]:
        """Returns the recipes to try, and the runner to use without one. Runs nothing."""
        source = self.revisions.source(base)
        configured = configured_runner(self.config.test_runner, base) if self.config.test_runner else None
        found = recipes(source, configured, place) if self._builds_environments else []
        if self.sandbox.has_project_venv and place == ROOT:
            found = [recipe for recipe in found if recipe.ecosystem != "python"]
        return list(map(self._with_services, found)), configured or (
            plain_runner(source, base) if place == ROOT else None
        )

    def choose(self, base: str, place: Place = ROOT, attempt: Attempt = FIRST) -> Runner | None:
        """Builds the environment and tries the base's suite in it. Only a first attempt reuses an earlier choice."""
        runner = self._by_rules(base, place, attempt)
        if self.ask and place == ROOT and not self.runs_one_command:
            return self._by_model(self.ask, runner, base, attempt) or runner
        return runner

    @property
    def _builds_environments(self) -> bool:
        return self.config.environment == "auto" and not self.config.setup_command and self.sandbox.has_cache

    def _with_services(self, recipe: Recipe) -> Recipe:
        return replace(recipe, services=as_configured(recipe.services, self.config))

    def _by_rules(self, base: str, place: Place, attempt: Attempt) -> Runner | None:
        found, plain = self.candidates(base, place)
        if not found:
            return plain
        if found[0].needs_no_environment and not found[0].origin:
            return replace(plain, recipe=found[0]) if plain else runner_for(found[0], base)
        memory = self.cache.recipe_file(digest(found, setup_digest(self.config)))
        known = read_record(Recipe, memory) if attempt == FIRST else None
        search = partial(self._search, found, plain, base, place, attempt, memory)
        return self._unless_outgrown(runner_for(known, base), search) if known else search().runner

    def _unless_outgrown(self, known: Runner, search: Callable[[], Choice]) -> Runner:
        """Keeps an earlier base's recipe. Searches again only if this base cannot be installed or loaded with it."""
        result = self.run(RunRequest.of_base(known))
        lack = sorted({*result.unloadable, *({SETUP} & {*result.tests})})
        searched = self.cache.recipe_file(digest(known.recipe, lack))
        if not lack or searched.exists():
            return known
        choice = search()
        if choice.is_settled:
            store(searched, None)
            return choice.runner
        does_better = len(self.run(RunRequest.of_base(choice.runner)).passed) > len(result.passed)
        return choice.runner if does_better else known

    def _search(
        self, found: list[Recipe], plain: Runner | None, base: str, place: Place, attempt: Attempt, memory: Path
    ) -> Choice:
        has_tested = False

        def trial(runner: Runner) -> Trial:
            nonlocal has_tested
            request, recipe = RunRequest.of_base(runner, attempt), runner.recipe or found[0]
            is_a_first_look = not (has_tested or recipe.services) and self.config.services is None
            is_a_first_look = is_a_first_look and may_use_a_server(self.revisions.source(base), recipe)
            seconds = min(_FIRST_LOOK_SECONDS, self.config.test_timeout_seconds)
            result = self.run(replace(request, timeout=seconds) if is_a_first_look else request)
            if is_a_first_look and result.stopped and not wanted(recipe, result):
                result = self.run(request)
            has_tested |= bool(result.passed)
            return Trial(runner, result, self.unreached(base, place, result) if result.passed else 0)

        def wanted(recipe: Recipe, result: SuiteResult) -> tuple[Service, ...]:
            declared = partial(in_compose_files, self.revisions.source(base), place.folder)
            services = with_what_is_missing(recipe.services, result, declared)
            return self._with_services(replace(recipe, services=services)).services

        is_configured = bool(self.config.test_runner) or self.sandbox.runs_from_project_venv
        choice = choose(found, plain, base, trial, wanted, is_configured=is_configured)
        if choice.is_settled and choice.runner.recipe:
            store(memory, choice.runner.recipe)
        return choice

    def _by_model(self, ask: Ask, ours: Runner | None, base: str, attempt: Attempt) -> Runner | None:
        """Asks a model for a recipe if no test passes with our runner. It is used only if a named test then passes."""
        result = self.run(RunRequest.of_base(ours, attempt)) if ours else SuiteResult("")
        if result.passed or result.stopped or (attempt == FIRST and self.cache.has_no_recipe(base)):
            return None
        from ..environments.recipe_prompt import propose

        source, failure = self.revisions.source(base), result.messages.get(SETUP, "")
        if recipe := propose(ask, source, failure, self.config.agent_context_chars):
            proposed = runner_for(recipe, base)
            if set(self.run(RunRequest.of_base(proposed, attempt)).passed) - {WHOLE_SUITE}:
                return proposed
        self.cache.note_no_recipe(base)
        return None
