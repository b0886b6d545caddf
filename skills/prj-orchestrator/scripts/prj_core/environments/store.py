"""Environments on disk. Each is built once under a lock, marked complete last, never changed, and evicted whole."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from enum import StrEnum
from pathlib import Path

from .. import clock, locks
from ..config import limits
from ..errors import Busy
from ..files import read_json, remove_tree, write_atomic
from ..git.layers import Layer
from ..model.recipes import Prefix
from ..records import from_json, to_json
from ..workspace import Workspace

_RECORD, _USED = "complete.json", "used"
_DAY = 86_400


@dataclass(frozen=True)
class Environment:
    key: str
    layer: Layer
    commit: str = ""  # the base commit that its compiler caches were built from
    tags: str = ""  # a digest of that base's tags
    is_warm: bool = False  # that base's project is installed in it
    hosts: tuple[str, ...] = ()  # the hosts that its fetch reached
    trouble: str = ""  # why its dependencies' install scripts fail offline
    packages: tuple[str, ...] = ()  # the names of the installed packages
    prefixes: tuple[Prefix, ...] = ()  # for a check's tools: the toolchains that they were installed for


class Fault(StrEnum):
    BROKEN = "broken"
    OUTAGE = "outage"
    NEEDS_TRUST = "needs-trust"
    EXTERNAL = "not-its-own"  # not the revision's fault, as when the base fails in the same way


class BuildFailed(Exception):
    def __init__(self, fault: Fault, cause: str, output: str = "") -> None:
        super().__init__(cause)
        self.fault = fault
        self.output = output


class EnvironmentStore:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._folder = workspace.environments
        self._loaded: dict[tuple[str, int], Environment] = {}

    def get(self, key: str, build: Callable[[Path], Environment], wait_seconds: float) -> Environment:
        """Loads or builds the environment. `build` gets the folder to fill, and its failure is cached for a while."""
        if found := self.load(key):
            return found
        with self._lock(key, wait_seconds):
            if found := self.load(key):
                return found
            with self.remembering_failure(key):
                remove_tree(folder := self._folder / key)
                environment = build(folder / "files")
            write_atomic(folder / _USED, str(sum(environment.layer.sizes.values())), durable=False)
            write_atomic(folder / _RECORD, json.dumps(to_json(environment)))
        self.trim()
        return environment

    @contextmanager
    def remembering_failure(self, key: str) -> Iterator[None]:
        """For a while after the block has failed, raises the same failure in place of running it."""
        note = self._folder / "failures" / f"{key}.json"
        if (failed := read_json(note)) and clock.is_waiting(failed["until"], clock.now()):
            raise BuildFailed(Fault(failed["fault"]), failed["cause"], failed["output"])
        try:
            yield
        except BuildFailed as failure:
            until = clock.iso(clock.now() + timedelta(minutes=4 if failure.fault is Fault.OUTAGE else 60))
            record = {"fault": failure.fault, "cause": str(failure), "output": failure.output, "until": until}
            write_atomic(note, json.dumps(record), durable=False)
            raise

    def note_file(self, key: str, name: str) -> Path:
        """Returns a path for data about an environment, which is deleted along with it."""
        return self._folder / key / name

    def forget_failures(self) -> None:
        remove_tree(self._folder / "failures")

    def evict(self, key: str) -> None:
        with suppress(Busy), self._lock(key, 0):
            (self._folder / key / _RECORD).unlink(missing_ok=True)
            remove_tree(self._folder / key)

    def trim(self) -> None:
        """Evicts by age and size. Age counts from the build, so that unpinned dependencies are eventually updated."""
        used = []
        for folder in self._folder.glob("*-*"):
            try:
                last_use, size = (folder / _USED).stat().st_mtime, int((folder / _USED).read_text())
                since = last_use if folder.name.startswith("tool-") else (folder / _RECORD).stat().st_mtime
            except (OSError, ValueError):
                last_use = since = size = 0
            used.append((last_use, since, size, folder.name))
        total = 0
        for position, (_, since, size, key) in enumerate(sorted(used, reverse=True)):
            total += size
            if time.time() - since > limits.ENVIRONMENT_DAYS * _DAY or (
                total > limits.ENVIRONMENT_BYTES and position > 2
            ):
                self.evict(key)
        for note in self._folder.glob("failures/*"):
            with suppress(FileNotFoundError):
                if time.time() - note.stat().st_mtime > 90 * _DAY:
                    note.unlink()

    def load(self, key: str) -> Environment | None:
        folder = self._folder / key
        with suppress(OSError, ValueError):
            version = (key, (folder / _RECORD).stat().st_mtime_ns)
            if version not in self._loaded:
                found = from_json(Environment, read_json(folder / _RECORD))
                self._loaded = dict(list(self._loaded.items())[-3:])
                self._loaded[version] = replace(found, layer=replace(found.layer, store=str(folder / "files")))
            (folder / _USED).touch()
            return self._loaded[version]
        return None

    def _lock(self, key: str, wait_seconds: float) -> AbstractContextManager[None]:
        """Locks are shared between keys to bound their number."""
        path = self._workspace.locks / f"environment-{key[-2:]}.lock"
        return locks.hold(path, wait_seconds=wait_seconds, what="the same environment")
