"""Starts the worker processes for the base and the head, and sends them scripts."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

Observation = dict[str, Any]
SECONDS_FOR_A_SCRIPT = 0.2


class Worker:
    def __init__(self, side: str, files: Sequence[object] = (), hash_seed: int = 0) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-c", f"from {__package__}.worker import main; main()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONHASHSEED": str(hash_seed)},
            text=True,
        )
        self._send([side, files])

    def ask(
        self,
        scripts: Sequence[str],
        *,
        is_alone: bool = False,
        salt: int = 0,
        with_views: bool = False,
        with_offers: bool = False,
        seconds: float = SECONDS_FOR_A_SCRIPT,
    ) -> None:
        options = {"salt": salt, "with_views": with_views, "with_offers": with_offers, "seconds": seconds}
        self._send({"scripts": scripts, "is_alone": is_alone, **options})

    def answer(self) -> list[Observation]:
        assert self._process.stdout
        return list(json.loads(self._process.stdout.readline()))

    def close(self) -> None:
        self._process.kill()
        self._process.wait()

    def _send(self, data: object) -> None:
        print(json.dumps(data), file=self._process.stdin, flush=True)


class Sides:
    def __init__(self, files: Sequence[object]) -> None:
        self._workers = Worker("base", files), Worker("head", files)

    def run(self, scripts: Sequence[str], **options: Any) -> list[tuple[Observation, Observation]]:
        """Returns each script's observation on the base and on the head."""
        for worker in self._workers:
            worker.ask(scripts, **options)
        base, head = (worker.answer() for worker in self._workers)
        return list(zip(base, head, strict=True))

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
