"""The project's tests on revisions of one PR, in its base's environment."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from ..environments.store import BuildFailed, Environment
from ..errors import NotAllowed
from ..files import read_json
from ..formats.shell import split_folder, words
from ..formats.source import Source
from ..git.changes import Change
from ..git.diffs import FileDiff
from ..git.layers import Damaged
from ..languages import paths
from ..languages.behaviour import ToolCall
from ..languages.capture import Watch
from ..languages.ci_steps import ANY_PR, Occasion
from ..languages.language import Language
from ..languages.registry import ECOSYSTEMS, command_for_tests, language_of, language_run_by
from ..languages.suite_list import Suite
from ..languages.suite_map import SuiteMap, nearest_suite
from ..model.recipes import Runner, Unavailable
from ..model.results import SETUP, SuiteResult
from ..policy.comparison import Comparison
from ..records import digest
from ..sandbox.process import Completed
from ..text import plural
from .cache import setup_digest, store
from .coverage import watch_for
from .edits import Edits, read_edits
from .requests import FIRST, SELECTED, Attempt, Origin, RunRequest
from .several import as_one, folder_of
from .suites import Suites, experiment_seconds
from .tallies import Attribution

if TYPE_CHECKING:
    from ..languages.checks import Checker, Needs

Files = Mapping[str, bytes | None]  # None deletes the file
_SAYS_HOW_TO_TEST = re.compile(r"(?:^|/)(?:package\.json|(?:GNU)?[Mm]akefile|[^/]*\.sh|run[^/]*\.py)$")


class Selected(NamedTuple):
    """A run of only the tests that reach a PR's change."""

    tree: str
    runner: Runner
    command: str
    result: SuiteResult  # with the base's results for the other tests
    ran: int
    passed: int


@dataclass(frozen=True, eq=False)
class PullTests:
    """Builds the requests for one PR's runs. A run raises NotAllowed if its code may not run here."""

    suites: Suites
    change: Change
    trusts_dependencies: bool
    is_trusted: bool = False
    retest: int = 0
    part_of: PullTests | None = None  # the real PR, when `change` is only a step within it
    occasion: Occasion = ANY_PR
    also_changed: tuple[str, ...] = ()  # files beside the PR's whose suites are to be run, such as a fix's
    only_runner: Runner | None = None  # set in a view: a copy of this object that is limited to one runner
    selected: Selected | None = None  # stands in for the first run of the suite

    @property
    def sandbox_description(self) -> str:
        return self.suites.sandbox.description

    @cached_property
    def suite_map(self) -> SuiteMap:
        return self.suites.map_of(self._real_base, self.occasion)

    @cached_property
    def runner(self) -> Runner | None:
        """A runner for every suite that the change can affect."""
        if self.only_runner:
            return self.only_runner
        files = (*self.files, *(self.part_of.files if self.part_of else ()))
        changed = {*self.also_changed, *(path for file in files for path in (file.path, file.old_path))}
        return as_one(self.suites.runners_for(self._real_base, self.suite_map.seeing(changed)))

    @property
    def by_runner(self) -> list[PullTests]:
        """A view for each environment that the PR is tested in."""
        return self._views or [self]  # not cached: a reference to itself would keep its results in memory

    @cached_property
    def _views(self) -> list[PullTests]:
        runner = self.runner_if_allowed
        return [replace(self, only_runner=each) for each in runner.parts] if runner else []

    def view_of(self, path: str, language: Language | None = None) -> PullTests:
        """Returns the view for the path's suite, or else a view for its language, or else the first view."""
        if len(self.by_runner) == 1:
            return self.by_runner[0]
        suite, language = nearest_suite(self.suite_map.listed, path, language), language or language_of(path)
        alike = (each for each in self.by_runner if each.runner and language_run_by(each.runner) is language)
        return next((each for each in self.by_runner if each.is_for(suite)), next(alike, self.by_runner[0]))

    def at(self, path: str, language: Language | None = None) -> PullTests:
        """Like `view_of`, but if the PR needs no tests from the path's suite, builds that suite's environment."""
        suite, view = nearest_suite(self.suite_map.listed, path, language), self.view_of(path, language)
        if suite and not view.is_for(suite) and self.suites.sandbox.may_run(trusted=self.is_trusted):
            own = self.suites.runners_for(self._real_base, [suite])
            return replace(self, only_runner=own[0]) if own and own[0] != view.runner else view
        return view

    def is_for(self, suite: Suite | None) -> bool:
        runner = self.runner_if_allowed
        return bool(suite and runner and any(suite.name in each.suites for each in runner.parts or [runner]))

    def suite_not_run(self, changed: Iterable[str]) -> str:
        """Returns the name of a suite that must vouch for one of these paths and that we cannot run, or ""."""
        for path in () if self.suites.choice.runs_one_command else changed:
            suite, view = nearest_suite(self.suite_map.listed, path), self.view_of(path)
            if suite and view.runner and self.suite_map.must_vouch(suite, path):
                language = language_run_by(view.runner)
                is_its_own = (
                    language is suite.language or not language.suffixes or view.runner.kind in ("make", "custom")
                )
                if not (view.is_for(suite) and is_its_own and (view is self or view.suite(self._real_base).passed)):
                    return suite.name
        return ""

    @property
    def runner_if_allowed(self) -> Runner | None:
        """The runner, or None if this PR's tests cannot be run."""
        with suppress(NotAllowed):
            self.require_permission()
            return self.runner
        return None

    def require_permission(self) -> None:
        """Raises NotAllowed now if a run would raise it later."""
        self.suites.require_permission(trusted=self.is_trusted)

    @property
    def base_source(self) -> Source:
        return self.suites.revisions.source(self.change.base)

    @property
    def merged_source(self) -> Source:
        return self.suites.revisions.source(self.merged)

    @cached_property
    def all_files(self) -> list[FileDiff]:
        """The diff from the base to the merge, so that line numbers match the code that is run."""
        change = self.change
        is_as_written = change.fork_point == change.base or not change.is_testable
        return change.files if is_as_written else change.mirror.diff(change.base, self.merged)

    @cached_property
    def files(self) -> list[FileDiff]:
        """`all_files`, without the files that only affect other runners' suites."""
        if not self.only_runner:
            return self.all_files
        own, others = list(filter(self.is_for, self.suite_map.all)), self.suite_map.all

        def is_seen(file: FileDiff, suites: Sequence[Suite]) -> bool:
            return any(self.must_vouch(suite, file) for suite in suites)

        return [file for file in self.all_files if is_seen(file, own) or not is_seen(file, others)]

    def must_vouch(self, suite: Suite, file: FileDiff) -> bool:
        return any(self.suite_map.must_vouch(suite, path) for path in {file.path, file.old_path})

    @cached_property
    def edits(self) -> Edits:
        return read_edits(self.files, self.base_source, self.merged_source)

    @property
    def is_isolated(self) -> bool:
        return self.suites.sandbox.may_run(trusted=False)

    @cached_property
    def pinned_files(self) -> Collection[str]:
        return self.suites.pinned_files(self._key(self.merged), self.runner) if self.runner else ()

    def head(self, count: int, only: Sequence[str] = ()) -> SuiteResult:
        """Runs the suite on the PR merged into its base. Each `count` is a separate, cached run."""
        if (
            (first := self.selected)
            and not (count or only)
            and (first.tree, first.runner) == (self.merged, self.runner)
        ):
            return first.result
        request = self._request(self._key(self.merged), Attempt(self.retest, count), only)
        return self._run_only(request if count else replace(request, watch=watch_for(self.edits)))

    def traced_without(self, files: Collection[str]) -> SuiteResult:
        tree = self.change.mirror.with_files(self.merged, dict.fromkeys(files, b""))
        request = self._request(tree, Attempt(self.retest))
        return self.suites.run(replace(request, watch=watch_for(self.edits), timeout=experiment_seconds(self.base(0))))

    def run_selection(self, command: str, watch: Watch) -> SuiteResult:
        request = self._request(self._key(self.merged), Attempt(self.retest), command=command)
        return self.suites.run(
            replace(request, watch=watch, scope=SELECTED, timeout=self.suites.time_limit(request.runner))
        )

    def base(self, count: int, only: Sequence[str] = (), *, is_shared: bool = False) -> SuiteResult:
        """Runs the suite on the base. All PRs share count 0. Later ones are fresh for this PR, unless `is_shared`."""
        attempt = Attempt(self.retest, count, "any PR" if is_shared else self.change.merge.tree) if count else FIRST
        return self._run_only(self._request(self.change.base, attempt, only))

    def _run_only(self, request: RunRequest) -> SuiteResult:
        """Runs the requested tests. If the runner cannot select tests, the other test files are emptied.

        Deleting them would break any imports of them.
        """
        runner, suites = request.runner, self.suites
        if not request.only or command_for_tests(runner, request.only):
            return suites.run(request)
        attribution = Attribution(self.suite_map.listed, self.suite_map.main, suites.defined_tests(request.revision))
        if not (others := attribution.files_without(request.only)):
            return suites.run(request)
        tree = self.change.mirror.with_files(request.revision, dict.fromkeys(others, b""))
        origin = Origin(self.is_trusted, vouched=(tree,)) if request.is_base else request.origin
        result = suites.run(replace(request, revision=tree, origin=origin, has_emptied_tests=True))
        return replace(result, command=f"{result.command} # without {plural(len(others), 'test file')}")

    def once_for_the_recipe(
        self, subject: Sequence[str], files: Callable[[], Files], read: Callable[[SuiteResult], list[str]]
    ) -> list[str]:
        """Runs the base with these files in place, and returns `read(result)`.

        Later bases reuse the answer, until the recipe, the test scripts or the test config change.
        """
        suites, runner = self.suites, self.runner
        assert runner
        entries, names = suites.revisions.entries(runner.base), suites.revisions.source(runner.base).files
        scripts = [entries[path] for path in names if paths.is_test_config(path) or _SAYS_HOW_TO_TEST.search(path)]
        how = (runner.command, runner.recipe, setup_digest(suites.config), scripts)
        memory = suites.cache.recipe_file(f"{digest(subject, how)}.garbled")
        if (known := read_json(memory)) or (known is not None and not self.retest):  # a retest reruns a cached []
            return list(known)
        tree = self.change.mirror.with_files(runner.base, files())
        request = RunRequest(tree, runner, Origin(self.is_trusted, vouched=(tree,)), attempt=Attempt(self.retest))
        result = suites.run(
            replace(request, command=runner.command, timeout=experiment_seconds(self.base(0)), scope="garbled")
        )
        if result.not_tested:
            return []
        found = read(result)
        if not (result.stopped or SETUP in result.tests):
            store(memory, found)
        return found

    def between(self, before: str, after: str) -> PullTests:
        """Treats the change from `before` to `after` as if it were a PR. The environment stays the real base's."""
        mirror = self.change.mirror
        start = mirror.scratch_commit(before)
        change = Change(mirror, start, mirror.scratch_commit(after, start))
        return replace(self, change=change, part_of=self.part_of or self)

    def suite(self, revision: str) -> SuiteResult:
        return self.suites.run(self._request(self._key(revision)))

    def mixed(
        self, revision: str, files: Files, only: Sequence[str] = (), attempt: int = 0, timeout: float = 0
    ) -> SuiteResult:
        """Runs the suite with these files swapped in."""
        tree = self._key(self.change.mirror.with_files(revision, files))
        request = self._request(tree, Attempt(repeat=attempt), only)
        return self.suites.run(replace(request, timeout=timeout or experiment_seconds(self.base(0))))

    def against(self, before: SuiteResult, revision: str) -> tuple[SuiteResult, Comparison]:
        return self.suites.run_against(before, self._request(self._key(revision)))

    def run(
        self, revision: str, command: str, files: Files | None = None, *, attempt: int = 0, timeout: float = 0
    ) -> SuiteResult:
        """Runs a command on the revision, with these files put in place first."""
        tree = self.change.mirror.with_files(revision, files) if files else self.change.mirror.tree_of(revision)
        request = self._running(command)._request(tree, Attempt(self.retest, attempt), command=command)
        return self.suites.run(replace(request, timeout=timeout))

    def run_tool(
        self, revision: str, call: ToolCall, *, event: str, timeout: float = 0, tools: Environment | None = None
    ) -> Completed:
        """Runs a tool from the repository's root. $PRJ_FOLDER is the folder that the tests start in."""
        if folder := folder_of(self.runner) if self.runner_if_allowed and self.runner else "":
            call = replace(call, command=f"PRJ_FOLDER={shlex.quote(folder)}\n{call.command}")
        request = self._request(self._key(revision), Attempt(self.retest), command=call.command)
        return self.suites.run_tool(replace(request, timeout=timeout), call, event, tools)

    def tools_for(self, checker: Checker, needs: Needs, base_needs: Needs) -> Environment | None:
        """Returns a check's tools, or None on failure. Any that the PR changes are fetched as its dependencies are."""
        self.require_permission()
        if self.suites.config.environment == "auto" and self.suites.sandbox.has_cache:
            recipe = self.runner.recipe if self.runner else None
            instead_of = None if self.trusts_dependencies else base_needs
            with suppress(BuildFailed, Damaged, Unavailable):
                return self.suites.environments.of_tools(checker, needs, recipe, self._real_base, instead_of)
        return None

    def passes(self, revision: str, command: str, files: Files | None = None) -> bool:
        """Whether the command passes. False if the sandbox refuses to run it."""
        with suppress(NotAllowed):
            result = self.run(revision, command, files)
            return result.exit_code == 0 and not result.stopped and bool(result.passed)
        return False

    @property
    def merged(self) -> str:
        return self.change.merged

    @property
    def _real_base(self) -> str:
        return (self.part_of or self).change.base

    @cached_property
    def _origin(self) -> Origin:
        if self.part_of:
            return self.part_of._origin
        change = self.change
        if not self.trusts_dependencies:
            return Origin(self.is_trusted, change.head)
        vouched = (self.merged, *map(change.mirror.tree_of, (change.head, change.fork_point)))
        return Origin(self.is_trusted, change.head, vouched)

    def _running(self, command: str) -> PullTests:
        """The view that a command was written for, judging by its runner, its folder and the last path that it is given."""
        for view in (self, *self.by_runner):
            if (runner := view.runner_if_allowed) and runner.command == command:
                return view
        folder, line = split_folder(command)
        language = next(
            (each for each in ECOSYSTEMS.values() if re.match(rf"(?:\S+ ){{0,3}}(?:{each.test_commands})", line)), None
        )
        path = posixpath.normpath(posixpath.join(folder, "".join(words(line)[-1:]).partition("::")[0]))
        return self.at(path, language) if language or folder else self

    def _request(
        self, revision: str, attempt: Attempt = FIRST, only: Sequence[str] = (), *, command: str | None = None
    ) -> RunRequest:
        self.require_permission()  # before the base's environment is built for nothing
        if self.runner:
            return RunRequest(revision, self.runner, self._origin, only, command, attempt)
        assert command is not None, "the suite cannot be run without a runner"
        bare = Runner("custom", command, self._real_base)
        return RunRequest(revision, bare, Origin(self.is_trusted), command=command, attempt=attempt)

    def _key(self, revision: str) -> str:
        """Returns the cache key for a revision: its tree, since two commits often share one."""
        base, tree_of = self._real_base, self.change.mirror.tree_of
        return base if tree_of(revision) == tree_of(base) else tree_of(revision)
