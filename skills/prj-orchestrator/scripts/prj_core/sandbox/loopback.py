"""Locks for the servers' ports, for sandboxes in which runs share the loopback interface."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from .. import locks


@contextmanager
def reserved(ports: Sequence[int], wait_seconds: float) -> Iterator[None]:
    """Holds a lock on each port, waiting for this machine's other runs to release it."""
    with ExitStack() as held:
        for port in sorted(ports):
            lock = Path(f"/tmp/pr-jangler-{os.getuid()}-port-{port}.lock")  # $TMPDIR differs under a scheduler
            held.enter_context(locks.hold(lock, wait_seconds=wait_seconds, what=f"tests that use port {port}"))
        yield
