"""A request for one run. It has everything that decides how the code is run, and which cached result applies."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..languages.capture import Watch
from ..model.recipes import Runner


class Origin(NamedTuple):
    """Whose code is in a revision."""

    is_trusted: bool  # every author is trusted, so it may run where the operator has chosen to have no sandbox
    head: str = ""  # the PR's newest commit, whose history the worktree shows
    vouched: tuple[str, ...] = ()  # revisions whose dependencies a trusted person wrote or acked


class Attempt(NamedTuple):
    """Requests that are otherwise equal share one cached run only if their attempts are equal too."""

    retest: int = 0  # goes up when a person asks for fresh results
    repeat: int = 0  # 0 for the first run, and 1 or more for the reruns that look for a flaky test
    asked_by: str = ""  # keeps one PR's reruns of the base apart from another's


FIRST = Attempt()
MAPPING, SELECTED = "mapping", "selected"  # scopes: a slice of the suite on the base, and a PR's share of the slices


@dataclass(frozen=True)
class RunRequest:
    revision: str  # a commit or a tree
    runner: Runner  # names the base, the recipe and the suite's command
    origin: Origin
    only: Sequence[str] = ()  # the tests to run, where the runner can select; empty for all
    command: str | None = None  # to run exactly as given, in place of the suite
    attempt: Attempt = FIRST
    timeout: float = 0  # in seconds; 0 for the usual limit
    watch: Watch | None = None  # the changed code to trace
    has_emptied_tests: bool = False  # the runners' exit codes then mean nothing, since they may fail an empty file
    scope: str = ""  # the run log's word for it, if not `full` or `targeted`

    @classmethod
    def of_base(cls, runner: Runner, attempt: Attempt = FIRST) -> RunRequest:
        return cls(runner.base, runner, Origin(is_trusted=True), attempt=attempt)

    @property
    def line(self) -> str:
        return self.runner.command if self.command is None else self.command

    @property
    def is_base(self) -> bool:
        return self.revision == self.runner.base

    @property
    def head(self) -> str:
        """The commit whose history a test can read, or "" for the base's own."""
        return "" if self.is_base else self.origin.head
