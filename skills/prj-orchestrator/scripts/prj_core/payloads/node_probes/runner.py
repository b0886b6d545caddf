"""The JavaScript side of the search. Like the search, it must run on Python 3.8.

A call's `structure` is what `described` in editor.cjs returns.
"""

# ruff: noqa: B905
from __future__ import annotations

import json
import math
import re
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from ..probe_search import commands
from ..probe_search.budget import Budget
from ..probe_search.runner import Runner
from ..probe_search.trials import LOST, Call, Distance, Gravity, Outcome, Seed, Trial, contrast_of
from ..probe_search.values import A_KEY, Change, Constants, Items, Offer, Shape, Slot
from ..probe_search.workers import Options, Worker, run_on

_TIMEOUT = 6  # seconds for one answer, including loading
_EDITOR_TIMEOUT = 60  # it runs nothing that can hang
_FOR_A_TEST_FILE, _FOR_RECORDING, _FOR_A_FIRST_CALL = 0.15, 0.3, 0.45  # shares of the time
_TRACED_OF_A_KIND = 3  # in one batch; the other differences of that kind are dropped
_REPLAYS, _SECONDS_FOR_A_REPLAY = 2, 1


class NodeRunner(Runner):
    slips = r"TypeError: Cannot (read|set|destructure)|ReferenceError"
    refusals = r"RangeError: Maximum call stack"
    wanders_for = 8000
    shows_tests_as_written = True

    def __init__(self, job: Mapping[str, Any]) -> None:
        super().__init__(job, _worker(earlier=job["earlier"]), _worker())
        self._job = job
        self._changed = {f"{change['file']}:{line}" for change in job["changes"] for line in change["lines"]}
        self._tracer = _worker(changes=job["changes"])
        self._editor = _worker("editor.cjs", _EDITOR_TIMEOUT, changes=job["changes"])

    def seeds(self, budget: Budget) -> list[Seed]:
        """Returns the calls that the tests make, alternating between functions.

        Calls that already differ come first, since there may be no time to trace them all.
        """
        recorded = self._record(budget)
        trials = super().run([Call(script) for script in recorded], Options())
        returned = [trial.head.kind == "returns" for trial in trials]  # a test of bad input shows no usual types
        learnt = self._editor.ask("learn", calls=[call for call, _ in recorded.values()], returned=returned)
        self.constants = Constants(learnt["hints"]["numbers"], learnt["hints"]["strings"])
        by_function: dict[str, list[Seed]] = {}
        for each, (_, file) in zip(learnt["calls"], recorded.values()):
            seed = Seed(_call({**each, "isRecorded": True}), file in self._job["editedTests"], is_a_whole_test=True)
            by_function.setdefault(each["name"], []).append(seed)
        seeds = [seed for turn in zip_longest(*by_function.values()) for seed in turn if seed]
        added = {trial.call.script for trial in trials if trial.base.kind == LOST.kind}
        differing = added.union(trial.call.script for trial in trials if contrast_of(trial))
        return sorted(seeds, key=lambda seed: (seed.call.script not in differing, seed.call.distance))

    def hinted(self) -> list[Call]:
        calls = (self._head.ask("hinted", wanted=self._job["hinted"]) if self._job["hinted"] else None) or []
        return list(map(_call, self._editor.ask("learn", calls=calls, returned=[True] * len(calls))["calls"]))

    def scaled(self, call: Call, scale: int) -> list[Call]:
        return list(map(Call, self._editor.ask("scaled", call=call.structure["call"], scale=scale) or ()))

    def _record(self, budget: Budget) -> dict[str, tuple[object, str]]:
        """Maps each script that the tests run to its call, and to the test file that makes it first."""
        recorder, seconds = _worker(), _FOR_A_TEST_FILE * budget.seconds
        found: dict[str, tuple[object, str]] = {}
        for file in self._job["tests"]:
            if budget.spent > (_FOR_RECORDING if found else _FOR_A_FIRST_CALL):
                break
            recorder.send({"verb": "record", "file": file, "seconds": seconds})
            for script, call in recorder.receive(2 * seconds) or ():
                found.setdefault(script, (call, file))
        recorder.stop()
        return found

    def run(self, calls: Sequence[Call], options: Options) -> list[Trial]:
        """Runs the calls on both sides. A third process finds the lines reached, only where needed since it is slow."""
        if options.with_details:
            sides = ((worker, options) for worker in (self._base, self._head, self._tracer))
            base, head, traced = run_on([call.script for call in calls], *sides)
            trials = list(map(self._with_hits, map(Trial, calls, base, head), traced))
            return [trial if self._is_fair(trial) else trial._replace(head=LOST) for trial in trials]
        trials = super().run(calls, options)
        kept = self._shortest_differences(trials)
        (traced,) = run_on([trial.call.script for trial in kept], (self._tracer, options))
        located = {trial.call.script: trial for trial in map(self._with_hits, kept, traced)}
        return [
            located.get(each.call.script, each._replace(head=LOST)) if contrast_of(each) else each for each in trials
        ]

    def _shortest_differences(self, trials: Sequence[Trial]) -> list[Trial]:
        by_kind: dict[object, list[Trial]] = {}
        for trial in sorted(filter(contrast_of, trials), key=lambda trial: len(trial.call.script)):
            alike = by_kind.setdefault((contrast_of(trial), trial.call.distance), [])
            if len(alike) < _TRACED_OF_A_KIND and self._is_fair(trial):
                alike.append(trial)
        return [trial for alike in by_kind.values() for trial in alike]

    def _with_hits(self, trial: Trial, traced: Outcome) -> Trial:
        near = [hit.rpartition(":") for hit in traced.hits[-1:]]
        hits = [hit for hit in traced.hits if hit in self._changed] or [f"{path}:-{line}" for path, _, line in near]
        return trial._replace(head=trial.head._replace(hits=tuple(hits)))

    def _is_fair(self, trial: Trial) -> bool:
        """Whether the arguments are plausible. JavaScript accepts any type, so an unusual one needs more proof."""
        about, contrast = trial.call.structure, contrast_of(trial)
        if not contrast or about["isUsual"] or about.get("isRecorded"):
            return True
        if about["controls"]:
            ((of_list, of_nothing),) = run_on(about["controls"], (self._base, Options()))
            return of_list.comparable == trial.base.comparable != of_nothing.comparable
        is_crash = contrast.gravity == Gravity.CRASH and trial.head.is_accident
        return is_crash or (trial.base.kind == "returns" and not about["hasStrayNull"])

    def refresh(self) -> None:
        self._base.stop()
        self._head.stop()

    def slots(self, trial: Trial) -> list[Slot]:
        return [_slot(each) for each in self._editor.ask("slots", call=trial.call.structure["call"]) or ()]

    def edited(self, call: Call, edits: Sequence[Sequence[Change]]) -> list[Call]:
        written = [[_written(change) for change in edit if _is_finite(change.value)] for edit in edits]
        return list(map(_call, self._editor.ask("edited", call=call.structure["call"], edits=written) or ()))

    def shorter(self, call: Call) -> list[Call]:
        return list(map(_call, self._editor.ask("shorter", call=call.structure["call"]) or ()))

    def beginnings(self, call: Call) -> list[Call]:
        lines = call.script.split("\n")
        made = (re.fullmatch(r"(?:const [\w$]+ = )?(?!import |require\()(.+);", line) for line in lines[:-1])
        return [call._replace(script="\n".join([*lines[:at], each[1]])) for at, each in enumerate(made) if each]

    def printed(self, trial: Trial) -> str:
        setup, _, last = trial.call.script.rpartition("\n")
        awaits = trial.base.details.get("awaits") or trial.head.details.get("awaits")
        return f"{setup}\nawait {last}" if awaits else trial.call.script

    def close(self) -> None:
        super().close()
        self._tracer.stop()
        self._editor.stop()


def _worker(program: str = "worker.cjs", timeout: float = _TIMEOUT, **settings: object) -> Worker:
    command = ["node", "--max-old-space-size=512", str(Path(__file__).with_name(program))]
    return Worker(command, settings, {"NODE_ENV": "test"}, timeout)


def _call(described: Mapping[str, Any]) -> Call:
    return Call(described["script"], Distance.USUAL if described["isUsual"] else Distance.OTHER_TYPE, described)


def _slot(found: Mapping[str, Any]) -> Slot:
    """Converts the editor's answer to a Slot. `place` and `offers` stay as JSON text, which the search can compare."""
    value = found.get("value")
    if "length" in found:
        value = Items(tuple(range(found["length"])), Shape.MAPPING if found["isMapping"] else Shape.LIST)
    elif type(value) is int:
        value = float(value)  # so that fractions are tried
    offers = [Offer(json.dumps(each), rank=0) for each in found.get("offers", ())]
    rank, role = (2, A_KEY) if found.get("isKey") else (0, "")
    place, is_detail = json.dumps(found["place"]), not found.get("isWhole")
    return Slot(place, value, offers, samples=found.get("samples", ()), rank=rank, is_detail=is_detail, role=role)


def _is_finite(value: object) -> bool:
    return not isinstance(value, float) or math.isfinite(value)


def _written(change: Change) -> dict[str, object]:
    place, value = json.loads(change.place), change.value
    if isinstance(value, Offer):
        return {"place": place, "offer": json.loads(value.replacement)}
    return {"place": place, "items": value.items} if isinstance(value, Items) else {"place": place, "value": value}


def _replay(calls: list[str]) -> None:
    """Replays each call in new processes, as if a person had pasted it."""
    workers = [_worker(isReplay=True) for _ in range(_REPLAYS)]
    commands.replay([[call] for call in calls], workers, _SECONDS_FOR_A_REPLAY)


if __name__ == "__main__":
    commands.main(NodeRunner, _replay)
