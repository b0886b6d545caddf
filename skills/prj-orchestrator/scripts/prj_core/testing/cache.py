"""Results of earlier runs, on disk, shared by every process."""

from __future__ import annotations

import time
from contextlib import suppress
from pathlib import Path

from ..config import Config
from ..environments.store import EnvironmentStore
from ..languages.capture import installing_hooks
from ..model.results import SuiteResult
from ..records import digest, read_record, write_json
from ..workspace import Workspace
from .requests import RunRequest

_FOLDER = "suites"
# A run that passed nothing or did not finish, and a model's failure to find a recipe, usually come from trouble that
# may since have gone. They are kept apart, and only for an hour.
_NO_PASS, _NO_RECIPE, _SHORT_LIFE_SECONDS = ".no-pass.json", ".no-recipe.json", 3600


def setup_digest(config: Config) -> str:
    """Changes with any setting that could change a test result, and with our hooks, which decide how tests are named."""
    return digest(
        installing_hooks(),
        config.test_runner,
        config.setup_command,
        config.environment,
        config.services,
        config.test_env,
        config.sandbox,
        config.sandbox_paths,
        config.tools,
        config.conda_channel,
        config.test_timeout_seconds,
        config.build_timeout_seconds,
        config.test_memory_mb,
        config.test_processes,
        config.test_disk_mb,
    )


def forget_failures(workspace: Workspace) -> None:
    """Forgets failed builds, failed searches for a recipe and runs with no pass, so that all are tried again."""
    EnvironmentStore(workspace).forget_failures()
    cache = RunCache(workspace)
    cache.forget_runs_without_a_pass()
    cache.forget(_NO_RECIPE)


class RunCache:
    def __init__(self, workspace: Workspace) -> None:
        self._folder = workspace.cache / _FOLDER
        self._recipes = workspace.cache / "recipes"

    def recall(self, key: str, request: RunRequest, usual_timeout: float) -> SuiteResult | None:
        no_pass = self._folder / f"{key}{_NO_PASS}"
        if not (result := read_record(SuiteResult, no_pass if _is_recent(no_pass) else self._folder / f"{key}.json")):
            return None
        # The limit may now be higher, as it can be for the same tree from another base.
        had_less_time = result.stopped == "timeout" and result.seconds < 0.9 * (request.timeout or usual_timeout)
        lacks_traces = request.watch and result.watched != digest(request.watch)
        return None if had_less_time or lacks_traces else result

    def keep(self, key: str, result: SuiteResult) -> None:
        suffix = ".json" if result.passed and not result.stopped else _NO_PASS
        (self._folder / f"{key}{_NO_PASS}").unlink(missing_ok=True)  # it would be recalled first
        store(self._folder / f"{key}{suffix}", result)

    def tool_file(self, key: str) -> Path:
        return self._folder / f"{key}.tool.json"

    def recipe_file(self, key: str) -> Path:
        """The file for a fact learnt about a recipe, which stays valid for later bases."""
        return self._recipes / f"{key}.json"

    def has_no_recipe(self, base: str) -> bool:
        return _is_recent(self._folder / f"{base}{_NO_RECIPE}")

    def note_no_recipe(self, base: str) -> None:
        store(self._folder / f"{base}{_NO_RECIPE}", None)

    def forget_runs_without_a_pass(self) -> None:
        self.forget(_NO_PASS)

    def forget(self, suffix: str) -> None:
        for path in self._folder.glob(f"*{suffix}"):
            path.unlink(missing_ok=True)


def store(path: Path, value: object) -> None:
    write_json(path, value, durable=False)


def _is_recent(path: Path) -> bool:
    with suppress(FileNotFoundError):
        return abs(time.time() - path.stat().st_mtime) < _SHORT_LIFE_SECONDS
    return False
