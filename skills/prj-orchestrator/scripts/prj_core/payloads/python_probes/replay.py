"""Runs each call in isolation on the checked-out code, in interpreters with different hash and random seeds."""

from __future__ import annotations

import json
import sys
from pathlib import Path

from .sides import Worker

_RUNS = 3
_SECONDS = 0.6


def main(calls: list[str]) -> None:
    workers = [Worker("head", hash_seed=number + 1) for number in range(_RUNS)]
    for number, worker in enumerate(workers):
        worker.ask(calls, is_alone=True, salt=number + 1, seconds=_SECONDS)
    runs = [worker.answer() for worker in workers]
    for worker in workers:
        worker.close()
    print("\n".join(map(json.dumps, runs)))


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")))
