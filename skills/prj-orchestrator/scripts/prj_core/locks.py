"""Named locks between processes and threads. The kernel frees a dead holder's lock, so none goes stale."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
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
