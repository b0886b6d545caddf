"""One head of a PR, with the means to run it. The pipeline's steps take this, so they work without a queue."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property

from ..agent.client import Agent
from ..git.changes import Change
from ..git.mirror import Mirror
from ..languages.ci_steps import Occasion
from ..model.pulls import Person, PullRequest, RequiredChecks
from ..testing.pull_tests import PullTests, Selected
from ..testing.suites import Suites


@dataclass(frozen=True)
class Case:
    pull: PullRequest
    change: Change
    suites: Suites
    agent: Agent
    maintainers: tuple[str, ...]
    bot_login: str
    has_acked_dependencies: bool = False
    attempt: int = 0  # incremented when someone asks for a retest
    required_checks: Callable[[], RequiredChecks] | None = None  # asks GitHub, if `pull` lacks them
    probe_seconds: float = 0
    red_on_base: Callable[[], Collection[str]] = frozenset  # asks GitHub for the base's failing checks
    selected: Selected | None = None  # stands in for the suite, once a batch has passed or to show a failure

    @property
    def mirror(self) -> Mirror:
        return self.change.mirror

    def trusts(self, person: Person) -> bool:
        return person.is_trusted(self.maintainers)

    @cached_property
    def tests(self) -> PullTests:
        """The tests, for running only the PR author's code."""
        is_trusted = self.trusts(self.pull.author)
        trusts_dependencies, occasion = (
            is_trusted or self.has_acked_dependencies,
            Occasion(self.pull.base_ref, labels=self.pull.labels),
        )
        return PullTests(
            self.suites,
            self.change,
            trusts_dependencies,
            is_trusted,
            self.attempt,
            occasion=occasion,
            selected=self.selected,
        )

    def tests_with(self, *, trusted: bool) -> PullTests:
        """The tests, for running the PR together with code from a reporter or reviewer, who may not be `trusted`."""
        return self.tests if trusted else replace(self.tests, is_trusted=False)
