"""`run(request) -> result`: the one way to run a revision's code. It checks permission, and reuses cached results."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import cache, lru_cache
from typing import TYPE_CHECKING, TypeVar

from .. import locks
from ..config import Config
from ..environments.builds import Environments
from ..environments.recipe_selection import runner_for
from ..environments.revisions import Revisions
from ..environments.store import BuildFailed, Environment
from ..errors import Deferred, NotAllowed
from ..git.layers import Damaged
from ..git.mirror import Mirror
from ..languages import paths
from ..languages.behaviour import ToolCall
from ..languages.ci_steps import ANY_PR, Occasion
from ..languages.pinned_files import pinned_files
from ..languages.places import ROOT, Place
from ..languages.registry import ANY_PROJECT, command_for_tests, language_run_by, selects_by_file
from ..languages.suite_list import Suite, find_suites, main_suite
from ..languages.suite_map import SuiteMap
from ..model.recipes import Runner
from ..model.results import SuiteResult
from ..policy.comparison import Comparison, compare
from ..policy.selection import ReachMap
from ..records import digest, read_record
from ..runlog import RunLog
from ..sandbox.process import Completed
from ..sandbox.sandbox import Sandbox
from ..workspace import Workspace
from .cache import RunCache, setup_digest, store
from .execution import NOT_BUILT, Execution, failed_run
from .locations import defined_tests
from .mapping import make_map
from .requests import FIRST, Attempt, RunRequest
from .runner_choice import RunnerChoice
from .several import as_one, files_for, join_runs
from .suite_runners import SuiteRunners
from .tallies import Attribution

if TYPE_CHECKING:
    from ..environments.recipe_prompt import Ask

T = TypeVar("T")
_TIMES_THE_BASE = 3
_LEAST_EXPERIMENT_SECONDS = 30


class Suites:
    """Runs tests. All processes together make at most `slots` runs at once. `on_run` is called for uncached runs."""

    def __init__(
        self,
        config: Config,
        workspace: Workspace,
        mirror: Mirror,
        sandbox: Sandbox,
        log: RunLog,
        ask: Ask | None = None,
        *,
        slots: int = 1,
        on_run: Callable[[SuiteResult], None] = lambda _: None,
    ) -> None:
        self.config = config
        self.sandbox = sandbox
        self.cache = RunCache(workspace)
        self.revisions = Revisions(workspace, mirror)
        self.environments = Environments(config, workspace, self.revisions, sandbox, log)
        self.choice = RunnerChoice(
            config, sandbox, self.revisions, self.environments, self.cache, self.run, self._unreached, ask
        )
        self._execution = Execution(config, workspace, self.revisions, self.environments, sandbox)
        self._locks, self._slots = workspace.locks, slots
        self._log, self._on_run = log, on_run
        # These depend only on their argument, and every PR on a base asks for them.
        self._choose = cache(self.choice.choose)
        self._listed = lru_cache(maxsize=2)(self._list_suites)
        self.defined_tests = lru_cache(maxsize=3)(lambda revision: defined_tests(mirror, revision))
        self.pinned_files = lru_cache(maxsize=64)(self._pinned_files)
        self.reach_map = lru_cache(maxsize=2)(self._reach_map)
        self._base_seconds = cache(lambda runner: self.run(RunRequest.of_base(runner)).seconds)

    def map_of(self, base: str, occasion: Occasion = ANY_PR) -> SuiteMap:
        listed, main, is_root_bare = self._listed(base)
        return SuiteMap(listed, main, occasion, is_root_bare=is_root_bare)

    def runners_for(self, base: str, wanted: Sequence[Suite], attempt: Attempt = FIRST) -> tuple[Runner, ...]:
        """Builds and tries what these suites need. Raises as `run` does."""
        suites = self.map_of(base)
        if self.choice.runs_one_command:
            runner = self._choose(base, ROOT, attempt)
            return (replace(runner, suites=(suites.main.name,)),) if runner else ()
        return SuiteRunners(
            suites,
            self.revisions.source(base),
            cache(lambda: self.attribution(base, suites)),
            lambda place: self._choose(base, place, attempt),
            lambda runner: self.run(RunRequest.of_base(runner, attempt)),
        ).of(wanted)

    def runner_of(self, base: str, changed: Collection[str]) -> Runner | None:
        """One runner for all the suites that can see these paths."""
        return as_one(self.runners_for(base, self.map_of(base).seeing(changed)))

    def attribution(self, base: str, suites: SuiteMap, runner: Runner | None = None) -> Attribution:
        """Assigns tests to suites. The runner's suite gets tests with no file, and all tests of a CI job's runner."""
        home = next((each for each in suites.all if runner and each.name in runner.suites), suites.main)
        is_own = (
            runner and runner.recipe and language_run_by(runner) is ANY_PROJECT and runner.recipe.folder == home.folder
        )
        is_foreign = runner and not is_own and home.language not in (None, language_run_by(runner))
        return Attribution(
            () if home.own_job else suites.listed,
            suites.main if is_foreign and not home.own_job else home,
            self.defined_tests(base),
        )

    def run(self, request: RunRequest) -> SuiteResult:
        """Raises NotAllowed if this code may not run here, and Deferred in an outage."""
        self.require_permission(trusted=request.origin.is_trusted)
        if request.runner.parts:
            return self._run_each(request)
        ready = self._as_suite_run(request) if request.command is None else request
        return _until_undamaged(lambda: self._recall_or_run(ready))

    def run_against(self, before: SuiteResult, request: RunRequest) -> tuple[SuiteResult, Comparison]:
        """Runs the suite and compares it with `before`. New failures get a second full run.

        They are not rerun alone, since a test that another test breaks would then pass and look flaky.
        """
        after = self.run(request)
        comparison = compare(before, after)
        if comparison.broken and not (after.stopped or after.not_tested):
            comparison = compare(before, after, self.run(replace(request, attempt=Attempt(repeat=1))))
        return after, comparison

    def run_tool(self, request: RunRequest, call: ToolCall, event: str, tools: Environment | None = None) -> Completed:
        """Runs something other than tests, such as a linter. It is cached as tests are, and logged under `event`."""
        self.require_permission(trusted=request.origin.is_trusted)
        request = replace(request, runner=next(iter(request.runner.parts), request.runner))
        how = (request.attempt, setup_digest(self.config), request.runner.recipe, tools and tools.layer.id)
        path = self.cache.tool_file(digest(request.revision, call, *how))
        if known := read_record(Completed, path):
            return known
        with self._slot():
            done = _until_undamaged(lambda: self._execution.run_tool(request, call, tools))
        if done.stopped != NOT_BUILT:
            store(path, done)
        self._log.write(event, revision=request.revision, seconds=round(done.seconds, 2))
        return done

    def require_permission(self, *, trusted: bool) -> None:
        if not self.sandbox.may_run(trusted=trusted):
            raise NotAllowed(self.sandbox.problem)

    def _pinned_files(self, revision: str, runner: Runner) -> dict[str, str]:
        """Returns the files to restore from the base, so that the PR cannot change what the test command does."""
        if runner.base in ("", revision):
            return {}
        base, source = map(self.revisions.source, (runner.base, revision))
        runners = runner.parts or [runner]
        steps = dict.fromkeys(
            step for each in runners for step in (each.command, *(each.recipe.steps if each.recipe else ()))
        )
        return {path: text for step in steps for path, text in pinned_files(step, base, source).items()}

    def _reach_map(self, runner: Runner) -> ReachMap | None:
        base, mapper = self.revisions.source(runner.base), language_run_by(runner).map
        attribution = self.attribution(runner.base, self.map_of(runner.base), runner)
        files = base.present(*set(map(attribution.file_of, self.run(RunRequest.of_base(runner)).tests)))
        return make_map(self.run, runner, mapper, base, files) if mapper else None

    def time_limit(self, runner: Runner) -> float:
        """Returns the timeout for a PR's run. It grows with the base's time, to leave room for new slow tests."""
        return max(self.config.test_timeout_seconds, _TIMES_THE_BASE * self._base_seconds(runner))

    def _list_suites(self, base: str) -> tuple[list[Suite], Suite, bool]:
        self.revisions.fetch_workflows(base)
        listed, (recipes, plain) = find_suites(self.revisions.source(base)), self.choice.candidates(base)
        runner = runner_for(recipes[0], base) if recipes else plain
        main, own = main_suite(listed, runner), [each for each in listed if not each.own_job]
        # A runner found at the root may only have found the tests in the suites' folders.
        is_theirs = any(
            not runner or each.language is language_run_by(runner)
            for each in own
            if not paths.is_example(f"{each.folder}/")
        )
        return listed, main, is_theirs and main not in listed and not self.choice.runs_one_command

    def _unreached(self, base: str, place: Place, result: SuiteResult) -> int:
        suites = self.map_of(base)
        own = (each for each in suites.listed if (each.language, each.folder) == place[:2] and not each.own_job)
        suite = suites.main if place == ROOT else next(own, None)
        return self.attribution(base, suites).unreached(suite, result) if suite and not place.job else 0

    def _run_each(self, request: RunRequest) -> SuiteResult:
        """Runs each runner and joins the results, skipping any that passes no test on the base.

        A custom command goes to the first runner only.
        """
        whole = request.runner
        if request.command not in (None, whole.command):
            return self.run(replace(request, runner=whole.parts[0]))

        working = [each for each in whole.parts if self.run(RunRequest.of_base(each)).passed] or whole.parts
        suites = self.map_of(whole.base).listed
        # Only its file shows which runner a new test belongs to. A runner that cannot select files runs all its tests.
        shares = {each: files_for(each, request.only, suites) if selects_by_file(each) else [] for each in working}
        runs = [self.run(replace(request, runner=runner, only=only, command=None)) for runner, only in shares.items()]
        return join_runs(" && ".join(each.command for each in runs) if any(shares.values()) else whole.command, runs)

    def _as_suite_run(self, request: RunRequest) -> RunRequest:
        """Fills in the suite's command. A PR's code also gets the base's test scripts, and a time limit."""
        runner, origin = request.runner, request.origin
        command = (command_for_tests(runner, request.only) if request.only else None) or runner.command
        request = replace(request, command=command, scope="full" if command == runner.command else "targeted")
        if pinned := self.pinned_files(request.revision, runner):
            files = {name: text.encode() for name, text in pinned.items()}
            tree = self.revisions.mirror.with_files(request.revision, files)
            vouched = (tree,) if request.revision in origin.vouched else ()
            request = replace(request, revision=tree, origin=origin._replace(vouched=vouched))
        if runner.base and not request.is_base:
            request = replace(request, timeout=min(filter(None, [request.timeout, self.time_limit(runner)])))
        return request

    def _recall_or_run(self, request: RunRequest) -> SuiteResult:
        revision, command, recipe, built = request.revision, request.line, request.runner.recipe, ""
        if recipe and not recipe.needs_no_environment:  # two runs are compared only in one build of the environment
            try:
                built = self.environments.of_base(recipe, request.runner.base).environment.layer.id
            except BuildFailed as failure:
                return failed_run(command, failure)
        key = digest(revision, command, request.attempt, setup_digest(self.config), recipe, built, request.head)
        key = digest(key, "emptied") if request.has_emptied_tests else key
        # Workers that want the same base wait for one run. Locks are shared between keys to bound their number.
        with locks.hold(
            self._locks / f"suite-{key[:2]}.lock", wait_seconds=self._lock_wait_seconds, what="the same tests"
        ):
            if result := self.cache.recall(key, request, self.config.test_timeout_seconds):
                return result
            with self._log.progress("running the tests", after_seconds=20), self._slot():
                result = replace(self._execution.run(request), watched=digest(request.watch))
            if result.not_tested:
                return result
            self.cache.keep(key, result)
        self._on_run(result)
        counts = {"seconds": result.seconds, "passed": len(result.passed), "failed": len(result.failed)}
        self._log.write("suite", revision=revision, command=command, scope=request.scope or "targeted", **counts)
        return result

    @property
    def _lock_wait_seconds(self) -> float:
        return 3 * _TIMES_THE_BASE * self.config.test_timeout_seconds + self.config.build_timeout_seconds

    def _slot(self) -> AbstractContextManager[None]:
        """Takes one of the slots that all processes share, since too many suites at once make each other time out."""
        slots = [self._locks / f"suite-slot-{index}.lock" for index in range(self._slots)]
        return locks.hold_any(slots, wait_seconds=self._lock_wait_seconds, what="other tests")


def experiment_seconds(base: SuiteResult) -> int:
    """The timeout for code with mismatched tests, or with a part removed, which may never finish."""
    return _LEAST_EXPERIMENT_SECONDS + 4 * round(base.seconds)


def _until_undamaged(run: Callable[[], T]) -> T:
    for _ in range(4):  # a damaged environment is evicted, and so may be those that it was copied from
        with suppress(Damaged):
            return run()
    raise Deferred("The environment's files keep going missing. Check what cleans _bmad-output/.")
