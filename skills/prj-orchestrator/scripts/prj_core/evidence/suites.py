"""Running tests on a revision, in the sandbox, remembering what was run."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from json import dumps

from .. import locks
from ..config import Config
from ..ecosystems.reports import read_run
from ..ecosystems.runners import Runner, configured_runner, detect_runner, pinned_files
from ..files import read_json, write_atomic
from ..git.mirror import Mirror
from ..git.worktrees import checkout
from ..records import digest, from_json, to_json
from ..runtime.runlog import RunLog
from ..sandbox.running import Sandbox
from ..workspace import Workspace
from .results import FAILED, SETUP, Comparison, SuiteResult, compare

# Asks for one line per test, wherever in the command pytest or go is reached.
_REPORTING = {
    "PYTEST_ADDOPTS": "-rfEpxX --continue-on-collection-errors --maxfail=0 --color=no",
    "npm_config_update_notifier": "false",
    "pnpm_config_verify_deps_before_run": "false",  # it would install, and tests have no network
    "GOFLAGS": "-buildvcs=false -v",
    "GOTOOLCHAIN": "local",
}
# Only a setup command can fetch the release of pnpm that a project pins. The names are those of pnpm 10, and of later ones.
_INSTALLED_PNPM = {"npm_config_manage_package_manager_versions": "false", "pnpm_config_pm_on_fail": "ignore"}
_CACHE = "suites"
# A run in which nothing passed usually lacked a dependency, which the operator may since have installed.
_BARREN_SUFFIX, _BARREN_SECONDS = ".barren.json", 3600


def setup_digest(config: Config) -> str:
    """Changes with any setting that could change a test result."""
    return digest(
        config.test_runner,
        config.setup_command,
        config.sandbox,
        config.sandbox_paths,
        config.test_timeout_seconds,
        config.test_memory_mb,
    )


def forget_barren_runs(workspace: Workspace) -> None:
    for path in (workspace.cache / _CACHE).glob(f"*{_BARREN_SUFFIX}"):
        path.unlink(missing_ok=True)


class Suites:
    """Callers check `Sandbox.may_run` before they run anything."""

    def __init__(self, config: Config, workspace: Workspace, mirror: Mirror, sandbox: Sandbox, log: RunLog) -> None:
        self._config = config
        self._workspace = workspace
        self._mirror = mirror
        self._sandbox = sandbox
        self._log = log
        self._runners: dict[str, Runner | None] = {}

    def runner(self, base: str) -> Runner | None:
        if self._config.test_runner:
            return configured_runner(self._config.test_runner, base)
        if base not in self._runners:
            files = set(self._mirror.list_files(base))
            self._runners[base] = detect_runner(files, partial(self._mirror.read_text, base), base)
        return self._runners[base]

    def run(self, revision: str, runner: Runner, only: Sequence[str] = (), *, attempt: int = 0) -> SuiteResult:
        """The suite on a commit or tree id, or just `only` where the runner can select. Each attempt is run once."""
        command = (runner.command_for(only) if only else None) or runner.command
        if revision != runner.base:
            read_base, read_ours = (
                partial(self._mirror.read_text, runner.base),
                partial(self._mirror.read_text, revision),
            )
            if pinned := pinned_files(runner, read_base, read_ours):
                revision = self._mirror.with_files(revision, {name: text.encode() for name, text in pinned.items()})
        return self.run_command(
            revision, command, attempt=attempt, scope="full" if command == runner.command else "targeted"
        )

    def run_against(self, before: SuiteResult, revision: str, runner: Runner) -> tuple[SuiteResult, Comparison]:
        """New failures get a second full run: alone, a test that another one breaks would pass and look flaky."""
        after = self.run(revision, runner)
        comparison = compare(before, after)
        if comparison.broken and not after.stopped:
            comparison = compare(before, after, self.run(revision, runner, attempt=1))
        return after, comparison

    def run_command(self, revision: str, command: str, *, attempt: int = 0, scope: str = "targeted") -> SuiteResult:
        key = digest(revision, command, attempt, setup_digest(self._config))
        # Workers that want the same base wait for one run. Locks are shared between keys to bound their number.
        wait = 3 * self._config.test_timeout_seconds + 60
        with locks.hold(self._workspace.locks / f"suite-{key[:2]}.lock", wait_seconds=wait, what="the same tests"):
            if result := self._recall(key):
                return result
            result = self._execute(revision, command)
            suffix = ".json" if result.passed else _BARREN_SUFFIX
            write_atomic(self._workspace.cache / _CACHE / f"{key}{suffix}", dumps(to_json(result)), durable=False)
        counts = {"passed": len(result.passed), "failed": len(result.failed)}
        self._log.write("suite", revision=revision, command=command, scope=scope, seconds=result.seconds, **counts)
        return result

    def _recall(self, key: str) -> SuiteResult | None:
        folder = self._workspace.cache / _CACHE
        barren = folder / f"{key}{_BARREN_SUFFIX}"
        is_fresh = barren.exists() and abs(time.time() - barren.stat().st_mtime) < _BARREN_SECONDS
        data = read_json(barren if is_fresh else folder / f"{key}.json")
        return from_json(SuiteResult, data) if data else None

    def _execute(self, revision: str, command: str) -> SuiteResult:
        with checkout(self._workspace, self._mirror, revision) as worktree:
            if setup := self._config.setup_command:
                done = self._sandbox.run(worktree, setup, network=True)
                if not done.ok:
                    return replace(
                        read_run(setup, done), tests={SETUP: FAILED}, messages={SETUP: "it failed, so no test ran"}
                    )
            env = _REPORTING if setup else _REPORTING | _INSTALLED_PNPM
            return read_run(command, self._sandbox.run(worktree, command, env=env))
