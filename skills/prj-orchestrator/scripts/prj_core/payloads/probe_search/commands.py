"""The two commands of a language's `runner` module, `search` and `replay`. Each prints lines of JSON."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from .budget import FOR_ALL, FOR_CRASHES, FOR_FIRST_VARIATIONS, FOR_TIMING, FOR_VARIATIONS, LEAST_FOR_A_STAGE, Budget
from .crashes import Crashes
from .intent import Intent
from .report import Report
from .runner import Runner
from .search import Search
from .timing import find_timings
from .workers import Options, Worker, run_on


def main(make_runner: Callable[[Mapping[str, Any]], Runner], replay_calls: Callable[[list[str]], None]) -> None:
    verb, path = sys.argv[1:]
    job = json.loads(Path(path).read_text(encoding="utf-8"))
    if verb == "replay":
        replay_calls(job)
    else:
        search(make_runner(job), Budget(job["seconds"]), is_thorough=job["is_thorough"])


def search(runner: Runner, budget: Budget, *, is_thorough: bool) -> None:
    """Prints each difference as soon as it is ready, in case the sandbox's own limit ends the run."""
    with closing(runner):
        intent = Intent()
        search = Search(runner, budget, intent)
        search.start()
        if runner.first_lines:  # empty if the PR only adds code
            search.guess()
            search.vary(until=max(FOR_FIRST_VARIATIONS, budget.spent + LEAST_FOR_A_STAGE))
        if is_thorough:
            share = FOR_CRASHES if runner.first_lines else FOR_ALL - min(budget.spent, FOR_VARIATIONS)
            for crash in Crashes(runner, Budget(share * budget.seconds / 2)).find(search.tried):
                print(json.dumps({"crash": crash}), flush=True)
        if not runner.first_lines:
            return
        if is_thorough:
            for timing in find_timings(runner, Budget(FOR_TIMING * budget.seconds), search.tried):
                print(json.dumps({"timing": timing}), flush=True)
        for each in Report(runner, budget, intent, search.vary(until=FOR_VARIATIONS)):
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
