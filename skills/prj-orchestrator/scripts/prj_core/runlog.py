"""The run log: one JSON line for everything that happens, in logs/YYYY-MM-DD.jsonl (UTC days)."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from . import clock
from .files import append_line
from .workspace import Workspace

_PROGRESS_SECONDS = 15
_PR: ContextVar[int | None] = ContextVar("pr", default=None)


@contextmanager
def working_on(pr: int | None) -> Iterator[None]:
    """Makes this thread's progress lines name the PR."""
    before = _PR.set(pr)
    try:
        yield
    finally:
        _PR.reset(before)


class RunLog:
    def __init__(self, workspace: Workspace, *, verbose: bool = False, shows_progress: bool = False) -> None:
        self.run_id = os.urandom(6).hex()
        self._workspace = workspace
        self._verbose = verbose
        self._shows_progress = shows_progress

    def write(self, event: str, **fields: Any) -> None:
        """Appends one event. Never raises, so that a full disk cannot hide the error that is being logged."""
        moment = clock.now()
        entry = {"ts": clock.iso(moment), "run_id": self.run_id, "event": event, **fields}
        if self._verbose:
            print(f"prj: {event} {fields!a}", file=sys.stderr)
        try:
            self._workspace.ensure_tree()
            append_line(self._workspace.logs / f"{moment:%Y-%m-%d}.jsonl", entry)
        except OSError as error:
            print(f"prj: the run log cannot be written ({error.strerror}).", file=sys.stderr)

    @contextmanager
    def progress(self, doing: str, after_seconds: float = 2) -> Iterator[None]:
        """Prints periodic progress lines on stderr while a slow step runs."""
        from threading import Event, Thread

        started, finished = time.monotonic(), Event()
        doing = f"#{pr}: {doing}" if (pr := _PR.get()) else doing

        def report() -> None:
            pause = after_seconds
            while not finished.wait(pause):
                print(f"prj: {doing} ({time.monotonic() - started:.0f} s)", file=sys.stderr)
                pause = _PROGRESS_SECONDS

        if self._shows_progress:
            Thread(target=report, daemon=True).start()
        try:
            yield
        finally:
            finished.set()
