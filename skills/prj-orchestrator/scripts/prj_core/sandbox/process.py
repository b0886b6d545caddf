"""Running a program with caps on time and output. No process outlives the program, or this process."""

from __future__ import annotations

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ..config import limits

# Our end of the child's stdin closes however we die, SIGKILL included. A subshell then kills the child's group.
_LIFELINE = 'exec 3<&0 <"$0"; (read -r _ <&3; kill -9 0) >/dev/null 2>&1 & exec "$@" 3<&-'
LOOK_SECONDS = 0.05


@dataclass(frozen=True)
class Completed:
    exit_code: int
    output: str  # stdout and stderr together, unless stderr was sent to a file
    seconds: float
    stopped: str = ""  # why we ended it: "timeout", "output", "memory", "processes" or "disk"
    attachment: str = ""  # see Sandbox.run

    @property
    def ok(self) -> bool:
        return self.exit_code == 0 and not self.stopped


class Watcher(Protocol):
    """Enforces further caps on a program. `leader` is the id of its process, and of its process group."""

    def exceeded(self, leader: int) -> str: ...

    def kill(self, leader: int) -> None: ...


def run_bounded(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    timeout: float,
    stdin_file: Path | None = None,
    stderr_file: Path | None = None,
    watcher: Watcher | None = None,
) -> Completed:
    started = time.monotonic()
    with (
        open(stderr_file or os.devnull, "wb") as errors,
        subprocess.Popen(
            ["/bin/sh", "-c", _LIFELINE, str(stdin_file or os.devnull), *argv],
            cwd=cwd,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors if stderr_file else subprocess.STDOUT,
            start_new_session=True,
        ) as child,
    ):
        try:
            output, stopped = _collect(child, started + timeout, watcher)
        finally:
            if watcher:
                watcher.kill(child.pid)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)
    return Completed(child.returncode, output.decode(errors="replace"), time.monotonic() - started, stopped)


def _collect(child: subprocess.Popen[bytes], deadline: float, watcher: Watcher | None) -> tuple[bytes, str]:
    assert child.stdout is not None
    half = limits.OUTPUT_KEPT_BYTES // 2
    kept, total, stopped = bytearray(), 0, ""
    with selectors.DefaultSelector() as selector:
        selector.register(child.stdout, selectors.EVENT_READ)
        while not stopped:
            has_exited = child.poll() is not None  # checked first, so that its final output is already in the pipe
            if not selector.get_map():  # it has closed its output
                with suppress(subprocess.TimeoutExpired):
                    child.wait(LOOK_SECONDS)
                    break
            elif selector.select(LOOK_SECONDS):
                if not (chunk := os.read(child.stdout.fileno(), 1 << 16)):
                    selector.unregister(child.stdout)
                kept += chunk
                total += len(chunk)
                if len(kept) > 3 * half:
                    del kept[half:-half]
            elif has_exited:
                break  # something that it started still holds the pipe
            if total > limits.OUTPUT_KILL_BYTES:
                stopped = "output"
            elif time.monotonic() > deadline:
                stopped = "timeout"
            elif watcher:
                stopped = watcher.exceeded(child.pid)
    if total > 2 * half:
        kept[half:-half] = b"\n[output cut]\n"
    return bytes(kept), stopped
