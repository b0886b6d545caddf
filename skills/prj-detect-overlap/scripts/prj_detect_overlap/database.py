"""The catalog's database file: used under a lock, and rebuilt when it is damaged."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from prj_core import locks
from prj_core.errors import DiskFull, Misconfigured
from prj_core.files import free_megabytes
from prj_core.runlog import RunLog
from prj_core.workspace import Workspace

_FILE = "overlap-4.sqlite"  # raise the number when fingerprints are computed or stored differently
_WAIT_SECONDS = 1800  # as long as a fetch may take

# SQLite has no checksums, so a damaged row shows only when it is used. A real bug fails again after the rebuild.
_SIGNS_OF_DAMAGE = (sqlite3.DatabaseError, ValueError, LookupError, TypeError, AttributeError, ArithmeticError)

T = TypeVar("T")


def use_database(workspace: Workspace, log: RunLog, work: Callable[[sqlite3.Connection], T]) -> T:
    if workspace.queue != workspace.tree:  # a temporary queue has different PRs from the stored catalog
        with closing(sqlite3.connect(":memory:")) as database:
            return work(database)
    path = workspace.cache / _FILE
    path.parent.mkdir(parents=True, exist_ok=True)
    with locks.hold(workspace.locks / "overlap.lock", wait_seconds=_WAIT_SECONDS, what="the PRs' fingerprints"):
        if workspace.scratch != workspace.tree and not path.exists():  # a dry run
            _copy(workspace._replace(scratch=workspace.tree).cache / _FILE, path)
        try:
            return _attempt(path, work)
        except _SIGNS_OF_DAMAGE as error:
            log.write("cache-repaired", file=_FILE, reason=str(error))
        for leftover in (path, path.with_name(f"{_FILE}-journal")):
            leftover.unlink(missing_ok=True)
        try:
            return _attempt(path, work)
        except sqlite3.OperationalError as error:
            raise Misconfigured(
                f"cache/{_FILE} cannot be written ({error}). Run as the user who owns the project root, on a local disk."
            ) from error


def _attempt(path: Path, work: Callable[[sqlite3.Connection], T]) -> T:
    try:
        with closing(sqlite3.connect(path)) as database:
            return work(database)
    except sqlite3.OperationalError as error:
        if getattr(error, "sqlite_errorname", "") == "SQLITE_FULL" or free_megabytes(path.parent) < 1:
            raise DiskFull from error
        raise


def _copy(source: Path, target: Path) -> None:
    """Copies the real file for a dry run, unless it is missing, damaged or being written."""
    with (
        suppress(sqlite3.DatabaseError),
        closing(sqlite3.connect(f"{source.as_uri()}?mode=ro", uri=True)) as real,
        closing(sqlite3.connect(target)) as copy,
    ):
        real.execute("BEGIN")
        real.execute("SELECT count(*) FROM cards")  # takes the read lock; `backup` would wait for it for ever
        real.backup(copy)
