"""Taking turns with the ports of a run's own servers, where runs share a loopback."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from .. import locks


@contextmanager
def reserved(ports: Sequence[int], wait_seconds: float) -> Iterator[None]:
    """Waits for the other runs that this machine has started to finish with the ports."""
    with ExitStack() as held:
        for port in sorted(ports):
            lock = Path(f"/tmp/pr-jangler-{os.getuid()}-port-{port}.lock")  # $TMPDIR differs under a scheduler
            held.enter_context(locks.hold(lock, wait_seconds=wait_seconds, what=f"tests that use port {port}"))
        yield
