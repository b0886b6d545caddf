"""The project's tests on revisions of one PR, in its base's environment."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from ..environments.store import Environment
from ..errors import NotAllowed
from ..formats.source import Source
from ..git.changes import Change
from ..git.diffs import FileDiff
from ..languages.behaviour import ToolCall
from ..languages.suite_list import Suite
from ..model.recipes import Runner
from ..model.results import SuiteResult
from ..policy.comparison import Comparison
from ..records import digest
from ..sandbox.process import Completed
from .coverage import watch_for
from .edits import Edits, read_edits
from .suites import Suites

if TYPE_CHECKING:
    from ..languages.checks import Checker, Needs

_MIXED_SECONDS = 30


class PullTests:
    """Every run raises NotAllowed if the sandbox refuses the code."""

    def __init__(self, suites: Suites, change: Change, *, trusts_dependencies: bool, attempt: int = 0) -> None:
        self._attempt = attempt
        self.change = change
        self._real_base = change.base
        self._suites = suites
        self._trusts_dependencies = trusts_dependencies
        self._trees: dict[str, str] = {}

    @property
    def sandbox_description(self) -> str:
        return self._suites.sandbox.description

    @cached_property
    def runner(self) -> Runner | None:
        change = self.change
        runner = self._suites.runner(change.base)
        if runner and self._trusts_dependencies:
            runner = replace(runner, vouched=(self.merged, self.tree_of(change.head), self.tree_of(change.fork_point)))
        return runner and replace(runner, head=change.head)

    @property
    def runner_if_allowed(self) -> Runner | None:
        """The runner, or None if this PR's tests cannot be run."""
        with suppress(NotAllowed):
            self.require_permission()
            return self.runner
        return None

    def require_permission(self) -> None:
        """Raises NotAllowed now if a run would raise it later."""
        self._suites.sandbox.require_permission()

    @property
    def base_source(self) -> Source:
        return self._suites.revisions.source(self.change.base)

    @property
    def merged_source(self) -> Source:
        return self._suites.revisions.source(self.merged)

    @cached_property
    def files(self) -> list[FileDiff]:
        """The diff from the base to the merge, so that line numbers match the code that is run."""
        change = self.change
        return change.files if change.fork_point == change.base else change.mirror.diff(change.base, self.merged)

    @cached_property
    def edits(self) -> Edits:
        return read_edits(self.files, self.base_source, self.merged_source)

    @property
    def is_isolated(self) -> bool:
        return self._suites.sandbox.may_run(trusted=False)

    @cached_property
    def pinned_files(self) -> Collection[str]:
        return self._suites.pinned_files(self._key(self.merged), self.runner) if self.runner else ()

    def head(self, count: int, only: Sequence[str] = ()) -> SuiteResult:
        """Runs the suite on the PR merged into its base. Each `count` is a separate, cached run."""
        assert self.runner
        watch = None if count else watch_for(self.edits)
        return self._suites.run(self._key(self.merged), self.runner, only, attempt=self._numbered(count), watch=watch)

    def base(self, count: int, only: Sequence[str] = (), *, is_shared: bool = False) -> SuiteResult:
        """Runs the suite on the base. All PRs share count 0. Later ones are fresh for this PR, unless `is_shared`."""
        assert self.runner
        attempt = int(digest("" if is_shared else self.change.merge.tree, self._numbered(count)), 16) if count else 0
        return self._suites.run(self.change.base, self.runner, only, attempt=attempt)

    def once_for_the_recipe(
        self, subject: Sequence[str], files: Callable[[], Mapping[str, bytes]], read: Callable[[SuiteResult], list[str]]
    ) -> list[str]:
        """Runs the base with these files in place, and returns `read(result)`. Later bases reuse the answer."""
        assert self.runner
        return self._suites.try_on_base(self.runner, subject, files, read, attempt=self._attempt)

    def why_stopped(self, result: SuiteResult) -> str:
        return self._suites.why_stopped(result)

    @property
    def base_suites(self) -> list[Suite]:
        return self._suites.suites_of(self.change.base)

    @property
    def defined_on_base(self) -> Mapping[str, Sequence[str]]:
        return self._suites.defined_tests(self.change.base)

    def between(self, before: str, after: str) -> PullTests:
        """Treats the change from `before` to `after` as if it were a PR. The environment stays the real base's."""
        start = self.change.mirror.scratch_commit(before)
        change = Change(self.change.mirror, start, self.change.mirror.scratch_commit(after, start))
        step = PullTests(self._suites, change, trusts_dependencies=self._trusts_dependencies, attempt=self._attempt)
        step.runner, step._real_base = self.runner, self._real_base
        return step

    def forget_runs_without_a_pass(self) -> None:
        self._suites.forget_runs_without_a_pass()

    def defines(self, test: str) -> bool:
        """Whether the PR's code has a test of this short name."""
        return any(test in names for names in self._suites.defined_tests(self.change.merge.tree).values())

    def suite(self, revision: str, only: Sequence[str] = ()) -> SuiteResult:
        assert self.runner
        return self._suites.run(self._key(revision), self.runner, only)

    def mixed(
        self, revision: str, files: Mapping[str, bytes | None], only: Sequence[str] = (), attempt: int = 0
    ) -> SuiteResult:
        """Runs with these files swapped in. Mismatched tests may hang, so they get a few times the base's time."""
        assert self.runner
        runner = replace(self.runner, timeout=_MIXED_SECONDS + 4 * round(self.base(0).seconds))
        return self._suites.run(
            self._key(self.change.mirror.with_files(revision, files)), runner, only, attempt=attempt
        )

    def against(self, before: SuiteResult, revision: str) -> tuple[SuiteResult, Comparison]:
        assert self.runner
        return self._suites.run_against(before, self._key(revision), self.runner)

    def run(
        self, revision: str, command: str, files: Mapping[str, bytes | None] | None = None, *, attempt: int = 0
    ) -> SuiteResult:
        """Runs a command on the revision, with these files put in place first."""
        tree = self.change.mirror.with_files(revision, files) if files else self.tree_of(revision)
        runner = self.runner or Runner("custom", command, self._real_base)
        return self._suites.run_command(tree, command, runner, attempt=self._numbered(attempt))

    def run_tool(
        self, revision: str, call: ToolCall, *, event: str, timeout: float = 0, tools: Environment | None = None
    ) -> Completed:
        runner = self.runner or Runner("custom", "", self._real_base)
        return self._suites.run_tool(
            self._key(revision), call, runner, event=event, timeout=timeout, attempt=self._attempt, tools=tools
        )

    def tools_for(self, checker: Checker, needs: Needs, base_needs: Needs) -> Environment | None:
        """Returns a check's tools, or None on failure. Any that the PR changes are fetched as its dependencies are."""
        self.require_permission()
        return self._suites.tools_for(
            checker, needs, self._real_base, None if self._trusts_dependencies else base_needs
        )

    def passes(self, revision: str, command: str, files: Mapping[str, bytes | None] | None = None) -> bool:
        """Whether the command passes. False if the sandbox refuses to run it."""
        with suppress(NotAllowed):
            result = self.run(revision, command, files)
            return result.exit_code == 0 and not result.stopped and bool(result.passed)
        return False

    def tree_of(self, revision: str) -> str:
        if revision not in self._trees:
            names = dict.fromkeys([revision, *([] if self._trees else [self.change.base, self.change.head])])
            trees = self.change.mirror.git("rev-parse", *(f"{name}^{{tree}}" for name in names)).split()
            self._trees |= dict(zip(names, trees, strict=True)) | {tree: tree for tree in trees}
        return self._trees[revision]

    @property
    def merged(self) -> str:
        return self.change.merged

    def _numbered(self, count: int) -> int:
        return 100 * self._attempt + count

    def _key(self, revision: str) -> str:
        """Returns the cache key for a revision: its tree, since two commits often share one."""
        base = self._real_base
        return base if revision == base or self.tree_of(revision) == self.tree_of(base) else self.tree_of(revision)
