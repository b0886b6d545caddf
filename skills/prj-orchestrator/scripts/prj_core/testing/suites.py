"""Running tests on a revision, in the sandbox, remembering what was run."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import lru_cache
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from .. import locks
from ..config import Config
from ..environments.builds import Environments
from ..environments.recipe_selection import choose, runner_for
from ..environments.revisions import Revisions
from ..environments.store import BuildFailed, Environment, EnvironmentStore
from ..errors import Deferred
from ..files import read_json, write_atomic
from ..git import paths
from ..git.layers import Damaged
from ..git.mirror import Mirror
from ..languages.behaviour import ToolCall
from ..languages.capture import Watch
from ..languages.registry import command_for_tests, owner_of
from ..languages.runners import configured_runner, plain_runner, recipes
from ..languages.shell_scripts import changed_test_scripts
from ..languages.suite_list import find_suites
from ..model.recipes import Recipe, Runner, Unavailable
from ..model.results import SETUP, WHOLE_SUITE, SuiteResult
from ..policy.comparison import Comparison, compare
from ..records import digest, from_json, to_json
from ..runlog import RunLog
from ..sandbox.caps import why_stopped
from ..sandbox.process import Completed
from ..sandbox.sandbox import Sandbox
from ..workspace import Workspace
from .execution import NOT_BUILT, Execution, failed_run
from .locations import defined_tests

if TYPE_CHECKING:
    from ..environments.recipe_prompt import Ask
    from ..languages.checks import Checker, Needs

T = TypeVar("T")
_CACHE = "suites"
_TIMES_THE_BASE = 3
_SAYS_HOW_TO_TEST = re.compile(r"(?:^|/)(?:package\.json|(?:GNU)?[Mm]akefile|[^/]*\.sh|run[^/]*\.py)$")
# A run that passed nothing, or did not finish, usually met trouble that may since have gone.
_NO_PASS_SUFFIX, _NO_PASS_SECONDS = ".no-pass.json", 3600


def setup_digest(config: Config) -> str:
    """Changes with any setting that could change a test result."""
    return digest(
        config.test_runner,
        config.setup_command,
        config.environment,
        config.sandbox,
        config.sandbox_paths,
        config.test_timeout_seconds,
        config.build_timeout_seconds,
        config.test_memory_mb,
        config.test_processes,
        config.test_disk_mb,
    )


def forget_runs_with_no_pass(workspace: Workspace) -> None:
    EnvironmentStore(workspace).forget_failures()
    for path in (workspace.cache / _CACHE).glob(f"*{_NO_PASS_SUFFIX}"):
        path.unlink(missing_ok=True)


class Suites:
    """Runs code as trusted, which is right for the base branch. For a PR's code, use `for_code`."""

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
    ) -> None:
        self._config = config
        self._workspace = workspace
        self._mirror = mirror
        self.sandbox = sandbox
        self._log = log
        self._ask = ask
        self._slots = slots
        self._doubtful: set[Path] = set()
        self.revisions = Revisions(workspace, mirror)
        self.environments = Environments(config, workspace, self.revisions, sandbox, log)
        self._execution = Execution(config, self.revisions, self.environments, sandbox)
        self._runners: dict[str, Runner | None] = {}
        self.longest_seconds = 0.0
        self.suites_of = lru_cache(maxsize=2)(lambda base: find_suites(self.revisions.source(base)))
        self.defined_tests = lru_cache(maxsize=3)(lambda revision: defined_tests(mirror, revision))
        self._base_seconds: dict[tuple[str, str], float] = {}

    def for_code(self, *, trusted: bool) -> Suites:
        """Returns self, with its caches, if the sandbox may run this code, or else a Suites that refuses to run."""
        if self.sandbox.may_run(trusted=trusted):
            return self
        refusing = Sandbox(self._config, self._workspace, trusted=False)
        return Suites(self._config, self._workspace, self._mirror, refusing, self._log, slots=self._slots)

    def candidates(self, base: str) -> tuple[list[Recipe], Runner | None]:
        """Returns the recipes to try, and the runner to use without one. Runs nothing."""
        config, source = self._config, self.revisions.source(base)
        configured = configured_runner(config.test_runner, base) if config.test_runner else None
        found = recipes(source, configured) if self._builds_environments else []
        if self.sandbox.has_project_venv:
            found = [recipe for recipe in found if recipe.ecosystem != "python"]
        return found, configured or plain_runner(source, base)

    def runner(self, base: str, *, attempt: int = 0) -> Runner | None:
        """The first call builds the environment and tries the base's suite in it. An `attempt` chooses again."""
        if attempt or base not in self._runners:
            self._runners[base] = self._with_model(self._by_rules(base, attempt), base, attempt)
        return self._runners[base]

    def run(
        self, revision: str, runner: Runner, only: Sequence[str] = (), *, attempt: int = 0, watch: Watch | None = None
    ) -> SuiteResult:
        """The suite on a commit or tree id, or just `only` where the runner can select. Each attempt is run once."""
        command = (command_for_tests(runner, only) if only else None) or runner.command
        if pinned := self.pinned_files(revision, runner):
            is_vouched_for = revision in runner.vouched
            revision = self._mirror.with_files(revision, {name: text.encode() for name, text in pinned.items()})
            runner = replace(runner, vouched=(revision,) if is_vouched_for else ())
        if runner.base not in ("", revision):
            runner = replace(runner, timeout=min(filter(None, [runner.timeout, self._time_limit(runner)])))
        return self._run(revision, command, runner, attempt, "full" if command == runner.command else "targeted", watch)

    def try_on_base(
        self,
        runner: Runner,
        subject: Sequence[str],
        files: Callable[[], Mapping[str, bytes]],
        read: Callable[[SuiteResult], list[str]],
        *,
        attempt: int,
    ) -> list[str]:
        """Runs the base with these files. The answer is cached until the recipe, test scripts or test config change."""
        source = self.revisions.source(runner.base)
        scripts = [path for path in source.files if paths.is_test_config(path) or _SAYS_HOW_TO_TEST.search(path)]
        entries = self.revisions.entries(runner.base)
        how = (runner.command, runner.recipe, setup_digest(self._config), [entries[path] for path in scripts])
        memory = self._workspace.cache / "recipes" / f"{digest(subject, how)}.garbled.json"
        if (known := read_json(memory)) or (known is not None and not attempt):  # a retest doubts only a no
            return list(known)
        tree = self._mirror.with_files(runner.base, files())
        runner = replace(runner, head="", vouched=(tree,), timeout=self._time_limit(runner))
        result = self._run(tree, runner.command, runner, attempt, "garbled")
        if result.not_tested:
            return []
        found = read(result)
        if not (result.stopped or SETUP in result.tests):
            write_atomic(memory, dumps(found), durable=False)
        return found

    def why_stopped(self, result: SuiteResult) -> str:
        return why_stopped(result.stopped, self._config)

    def _time_limit(self, runner: Runner) -> float:
        """Returns the timeout for a PR's run. It grows with the base's time, to leave room for new slow tests."""
        if (key := (runner.base, runner.command)) not in self._base_seconds:
            self._base_seconds[key] = self.run(runner.base, replace(runner, timeout=0)).seconds
        return max(self._config.test_timeout_seconds, _TIMES_THE_BASE * self._base_seconds[key])

    def run_tool(
        self,
        revision: str,
        call: ToolCall,
        runner: Runner,
        *,
        event: str,
        timeout: float = 0,
        attempt: int = 0,
        tools: Environment | None = None,
    ) -> Completed:
        """Runs something other than tests, such as a linter. It is cached as tests are, and logged under `event`."""
        key = digest(revision, call, attempt, setup_digest(self._config), runner.recipe, tools and tools.layer.id)
        path = self._cached(key, ".tool.json")
        if data := read_json(path):
            return from_json(Completed, data)
        with self._slot():
            done = _until_undamaged(lambda: self._execution.run_tool(revision, call, runner, timeout, tools))
        if done.stopped != NOT_BUILT:
            write_atomic(path, dumps(to_json(done)), durable=False)
        self._log.write(event, revision=revision, seconds=round(done.seconds, 2))
        return done

    def tools_for(self, checker: Checker, needs: Needs, base: str, instead_of: Needs | None) -> Environment | None:
        if self._config.environment == "auto" and self.sandbox.has_cache:
            with suppress(BuildFailed, Damaged, Unavailable):
                return self.environments.of_tools(checker, needs, base, instead_of)
        return None

    def forget_runs_without_a_pass(self) -> None:
        """Drops the cached no-pass runs that this process has used, once they are known to be due to an outage."""
        while self._doubtful:
            self._doubtful.pop().unlink(missing_ok=True)

    def pinned_files(self, revision: str, runner: Runner) -> dict[str, str]:
        """Returns the files to restore from the base, so that the PR cannot change what the test command does."""
        if runner.base in ("", revision):
            return {}
        base, source = map(self.revisions.source, (runner.base, revision))
        return owner_of(runner.kind).pinned_files(base, source) | changed_test_scripts(runner.command, base, source)

    def run_against(self, before: SuiteResult, revision: str, runner: Runner) -> tuple[SuiteResult, Comparison]:
        """New failures get a second full run: alone, a test that another one breaks would pass and look flaky."""
        after = self.run(revision, runner)
        comparison = compare(before, after)
        if comparison.broken and not (after.stopped or after.not_tested):
            comparison = compare(before, after, self.run(revision, runner, attempt=1))
        return after, comparison

    def run_command(self, revision: str, command: str, runner: Runner, *, attempt: int = 0) -> SuiteResult:
        """Any command, in the runner's environment."""
        return self._run(revision, command, runner, attempt, "targeted")

    @property
    def _builds_environments(self) -> bool:
        return self._config.environment == "auto" and not self._config.setup_command and self.sandbox.has_cache

    def _by_rules(self, base: str, attempt: int) -> Runner | None:
        found, plain = self.candidates(base)
        if not found or found[0].is_idle:
            return replace(plain, recipe=found[0]) if found and plain else plain
        memory = self._workspace.cache / "recipes" / f"{digest(found, setup_digest(self._config))}.json"
        if not attempt and (index := read_json(memory)) in range(len(found)):
            with suppress(BuildFailed, Damaged):
                self.environments.of_base(found[index], base)
                return runner_for(found[index], base)
        is_configured = bool(self._config.test_runner) or self.sandbox.runs_from_project_venv
        choice = choose(
            found, plain, base, lambda each: self.run(base, each, attempt=attempt), is_configured=is_configured
        )
        if choice.is_settled and choice.runner.recipe:
            write_atomic(memory, dumps(found.index(choice.runner.recipe)), durable=False)
        return choice.runner

    def _with_model(self, runner: Runner | None, base: str, attempt: int) -> Runner | None:
        if not (self._ask and self._builds_environments) or self._config.test_runner:
            return runner
        result = self.run(base, runner, attempt=attempt) if runner else SuiteResult("")
        source = self.revisions.source(base)
        refusal = self._cached(digest("no recipe", base), _NO_PASS_SUFFIX)
        if result.passed or result.stopped or (_is_recent(refusal) and not attempt):
            return runner
        from ..environments.recipe_prompt import propose

        recipe = propose(self._ask, source, result.messages.get(SETUP, ""), self._config.agent_context_chars)
        if recipe and set(self.run(base, proposed := runner_for(recipe, base), attempt=attempt).passed) - {WHOLE_SUITE}:
            return proposed
        write_atomic(refusal, "null", durable=False)
        return runner

    def _run(
        self, revision: str, command: str, runner: Runner, attempt: int, scope: str, watch: Watch | None = None
    ) -> SuiteResult:
        return _until_undamaged(lambda: self._recall_or_run(revision, command, runner, attempt, scope, watch))

    def _recall_or_run(
        self, revision: str, command: str, runner: Runner, attempt: int, scope: str, watch: Watch | None
    ) -> SuiteResult:
        recipe, built = runner.recipe, ""
        if recipe and not recipe.is_idle:  # two runs are compared only in one build of the environment
            try:
                built = self.environments.of_base(recipe, runner.base).environment.layer.id
            except BuildFailed as failure:
                return failed_run(command, failure)
        head = runner.head if revision != runner.base else ""  # a test may read the history
        key = digest(revision, command, attempt, setup_digest(self._config), recipe, built, head)
        # Workers that want the same base wait for one run. Locks are shared between keys to bound their number.
        with locks.hold(
            self._workspace.locks / f"suite-{key[:2]}.lock", wait_seconds=self._patience, what="the same tests"
        ):
            self._doubtful.add(no_pass := self._cached(key, _NO_PASS_SUFFIX))
            data = read_json(no_pass if _is_recent(no_pass) else self._cached(key, ".json"))
            # A cached timeout is rerun if the limit is now higher, as it can be for the same tree from another base.
            had_less_time = data and data.get("stopped") == "timeout" and data.get("seconds", 0) < 0.9 * runner.timeout
            if data and not had_less_time and (not watch or data.get("watched") == digest(watch)):
                return from_json(SuiteResult, data)
            with self._log.progress("running the tests", after_seconds=20), self._slot():
                result = replace(self._execution.run(revision, command, runner, watch), watched=digest(watch))
            if result.not_tested:
                return result
            is_lasting = result.passed and not result.stopped
            write_atomic(self._cached(key, ".json") if is_lasting else no_pass, dumps(to_json(result)), durable=False)
        self.longest_seconds = max(self.longest_seconds, result.seconds)
        counts = {"passed": len(result.passed), "failed": len(result.failed)}
        self._log.write("suite", revision=revision, command=command, scope=scope, seconds=result.seconds, **counts)
        return result

    @property
    def _patience(self) -> float:
        return 3 * _TIMES_THE_BASE * self._config.test_timeout_seconds + self._config.build_timeout_seconds

    def _slot(self) -> AbstractContextManager[None]:
        """Takes one of the slots that all processes share, since too many suites at once make each other time out."""
        slots = [self._workspace.locks / f"suite-slot-{index}.lock" for index in range(self._slots)]
        return locks.hold_any(slots, wait_seconds=self._patience, what="other tests")

    def _cached(self, key: str, suffix: str) -> Path:
        return self._workspace.cache / _CACHE / f"{key}{suffix}"


def _until_undamaged(run: Callable[[], T]) -> T:
    for _ in range(4):  # a damaged environment is evicted, and so may be those that it was copied from
        with suppress(Damaged):
            return run()
    raise Deferred("The environment's files keep going missing. Check what cleans _bmad-output/.")


def _is_recent(path: Path) -> bool:
    return path.exists() and abs(time.time() - path.stat().st_mtime) < _NO_PASS_SECONDS
