"""The two commands of a language's `runner` module, `search` and `replay`. Each prints lines of JSON."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from .budget import Budget
from .intent import Intent
from .report import Report
from .runner import Runner
from .search import Search
from .workers import Options, Worker, run_on


def main(make_runner: Callable[[Mapping[str, Any]], Runner], replay_calls: Callable[[list[str]], None]) -> None:
    verb, path = sys.argv[1:]
    job = json.loads(Path(path).read_text(encoding="utf-8"))
    if verb == "replay":
        replay_calls(job)
    else:
        search(make_runner(job), Budget(job["seconds"]))


def search(runner: Runner, budget: Budget) -> None:
    """Prints each difference as soon as it is ready, in case the sandbox's own limit ends the run."""
    with closing(runner):
        intent = Intent(runner)
        found = Search(runner, budget, intent).run()
        for each in Report(runner, budget, intent, found):
            print(json.dumps(each._asdict()), flush=True)


def replay(batches: Iterable[Sequence[str]], workers: Sequence[Worker], seconds: float) -> None:
    """Prints each worker's outcomes. Every worker has its own salt, and starts afresh for each batch of scripts."""
    sides = [(worker, Options(seconds, salt, is_alone=True)) for salt, worker in enumerate(workers, 1)]
    runs: list[list[dict[str, Any]]] = [[] for _ in workers]
    for batch in batches:
        for index, outcomes in enumerate(run_on(batch, *sides)):
            runs[index] += (outcome._asdict() for outcome in outcomes)
            workers[index].stop()
    print("\n".join(map(json.dumps, runs)))
