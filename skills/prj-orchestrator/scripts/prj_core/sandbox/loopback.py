"""The ports of a run's own servers. Only bubblewrap gives a run a loopback of its own; elsewhere it is the host's."""

from __future__ import annotations

import errno
import os
import socket
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from .. import locks


class PortInUse(Exception):
    pass


@contextmanager
def reserved(ports: Sequence[int], wait_seconds: float) -> Iterator[None]:
    """Waits for other runs on this machine to finish with the ports. Raises PortInUse if anything else listens there."""
    with ExitStack() as held:
        for port in sorted(ports):
            lock = Path(f"/tmp/pr-jangler-{os.getuid()}-port-{port}.lock")  # $TMPDIR differs under a scheduler
            held.enter_context(locks.hold(lock, wait_seconds=wait_seconds, what=f"tests that use port {port}"))
            if any(_is_taken(address, port) for address in ("127.0.0.1", "0.0.0.0", "::1", "::")):
                raise PortInUse(
                    f"The tests need their own server on port {port}, and a program on this machine listens there. "
                    "Stop it, or move the tests to another port with prj_services and a URL in prj_test_env"
                )
        yield


def _is_taken(address: str, port: int) -> bool:
    try:
        with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((address, port))
    except OSError as error:
        return error.errno == errno.EADDRINUSE
    return False
