"""Named locks between processes and threads. The kernel frees a dead holder's lock, so none goes stale."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import cycle
from pathlib import Path

from .errors import Busy


@contextmanager
def hold(path: Path, *, wait_seconds: float, what: str) -> Iterator[None]:
    from filelock import FileLock, Timeout  # slow to import, and read-only commands never lock

    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path, thread_local=False)
    try:
        lock.acquire(timeout=wait_seconds, poll_interval=0.005)
    except Timeout:
        raise Busy(f"Another PR Jangler process is working on {what}. Try again when it has finished.") from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def hold_any(paths: Sequence[Path], *, wait_seconds: float, what: str) -> Iterator[None]:
    """Acquires whichever of the locks becomes free first."""
    deadline = time.monotonic() + wait_seconds
    with ExitStack() as held:
        for tries, path in enumerate(cycle(paths)):
            try:
                held.enter_context(hold(path, wait_seconds=0 if tries < len(paths) else 0.05, what=what))
                break
            except Busy:
                if time.monotonic() > deadline:
                    raise
        yield
