"""Finds a runner for each suite that a change needs. Whether a runner reaches a suite is seen from its run on the base."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from ..formats.source import Source
from ..languages.places import ROOT, Place
from ..languages.suite_list import Suite, is_run_by
from ..languages.suite_map import SuiteMap
from ..model.recipes import Runner
from ..model.results import PASSED, SuiteResult
from .tallies import Attribution


class SuiteRunners:
    def __init__(
        self,
        suites: SuiteMap,
        source: Source,
        attribution: Callable[[], Attribution],
        choose: Callable[[Place], Runner | None],
        on_base: Callable[[Runner], SuiteResult],
    ) -> None:
        self._suites, self._source, self._attribution = suites, source, attribution
        self._choose, self._on_base = choose, on_base

    def of(self, wanted: Sequence[Suite]) -> tuple[Runner, ...]:
        """Returns the runners for these suites, or failing that the main suite's runner, or the first that works."""
        chosen: dict[Runner, tuple[str, ...]] = {}
        for suite in wanted:
            is_covered = suite.own_job and any(self._covers(each, suite) for each in chosen)
            if not is_covered and (runner := self._of(suite)):
                chosen[runner] = (*chosen.get(runner, ()), suite.name)
        for suite in () if chosen else self._suites.usual if self._suites.is_root_bare else [self._suites.main]:
            if (runner := self._of(suite)) and (suite is self._suites.main or self._on_base(runner).passed):
                return (replace(runner, suites=(suite.name,)),)
        return tuple(replace(runner, suites=names) for runner, names in chosen.items())

    def _of(self, suite: Suite) -> Runner | None:
        """Returns a runner that reaches the suite, or else the likeliest one, so that its failure can be shown."""
        places, likeliest = self._suites.places_of(suite, self._source), None
        for place in places:
            if not (runner := self._choose(place)):
                continue
            is_own = place != ROOT and place.folder == suite.folder
            if len(places) == 1 or (self._on_base(runner).passed if is_own else self._reaches(runner, suite)):
                return runner
            likeliest = runner if is_own or not likeliest else likeliest
        return likeliest

    def _reaches(self, runner: Runner, suite: Suite) -> bool:
        return PASSED in self._attribution().split(self._on_base(runner)).get(suite.name, {}).values()

    def _covers(self, runner: Runner, job: Suite) -> bool:
        if job.needs or not job.tests or is_run_by(job, runner):
            return is_run_by(job, runner)
        return not set(map(self._attribution().file_of, self._on_base(runner).passed)).isdisjoint(job.tests)
