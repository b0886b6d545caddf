"""The processes that run the project's code. Each takes requests and gives answers as lines of JSON."""

from __future__ import annotations

import json
import os
import socket
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from .trials import LOST, Outcome


class Options(NamedTuple):
    """How to run a batch of scripts."""

    seconds: float = 0.2  # for each script
    salt: int = 0  # seeds random numbers and the clock
    is_alone: bool = False  # keep the scripts from affecting each other, where that is cheap
    with_views: bool = False
    with_details: bool = False  # what the runner needs to vary the call
    is_timed: bool = False  # `seconds` is then the mean of several runs, without the time to build the arguments


class Worker:
    """A process that starts on first use, and again after it dies or stops answering.

    It talks over a socket, whose descriptor is its last argument, so that the project's own I/O cannot interfere.
    The first line that it reads is `settings`.
    """

    def __init__(self, command: Sequence[str], settings: object, variables: Mapping[str, str], patience: float) -> None:
        self._command, self._settings, self._variables, self._patience = command, settings, variables, patience
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, verb: str, **given: object) -> Any:
        self.send({"verb": verb, **given})
        return self.receive()

    def send(self, request: object) -> None:
        if not self._process:
            self._start()
        with suppress(OSError):  # `receive` then finds it dead
            self._socket.sendall(json.dumps(request).encode() + b"\n")

    def receive(self, patience: float | None = None) -> Any:
        """Returns the next answer. If none comes in time, stops the process and returns None."""
        try:
            self._socket.settimeout(patience or self._patience)
            return json.loads(self._answers.readline())
        except (OSError, ValueError):
            self.stop()
            return None

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
            self._answers.close()
            self._socket.close()
            self._process = None

    def _start(self) -> None:
        self._socket, theirs = socket.socketpair()
        self._answers = self._socket.makefile("rb")
        with theirs:
            self._process = subprocess.Popen(
                [*self._command, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env={**os.environ, **self._variables},
            )
        self.send(self._settings)


def run_on(scripts: Sequence[str], *sides: tuple[Worker, Options]) -> list[list[Outcome]]:
    """Runs the scripts on all the workers at once, and returns each worker's outcomes."""
    for worker, options in sides if scripts else ():
        worker.send({"verb": "run", "scripts": scripts, "options": options._asdict()})
    return [_outcomes(worker, len(scripts)) for worker, _ in sides]


def _outcomes(worker: Worker, count: int) -> list[Outcome]:
    """Reads `count` outcomes, one to a line. If the worker dies, the remaining ones are `LOST`."""
    found: list[Outcome] = []
    while len(found) < count and (answer := worker.receive()):
        found.append(Outcome(**{**answer, "hits": tuple(answer.get("hits", ()))}))
    return found + [LOST] * (count - len(found))
