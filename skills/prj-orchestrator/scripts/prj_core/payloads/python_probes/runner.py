"""The Python side of the search. A call's `structure` is its `_control`."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..probe_search import commands
from ..probe_search.budget import Budget
from ..probe_search.runner import Runner
from ..probe_search.trials import LOST, Call, MadeUp, Seed, Trial, contrast_of
from ..probe_search.values import Change, Constants, Offer, Slot
from ..probe_search.workers import Options, Worker
from . import scripts
from .hinted import hinted_scripts
from .objects import Objects
from .scaling import scaled
from .seeds import find_seeds, guessed_seeds
from .shorter import beginnings, shorter
from .slots import apply, slots_in
from .usage import Usage

_TIMEOUT = 600  # seconds; a worker stops its own scripts, and the sandbox stops the search
_REPLAYS, _SECONDS_FOR_A_REPLAY = 3, 0.6


class PythonRunner(Runner):
    slips = r"(Index|ZeroDivision|Name|UnboundLocal|Syntax)Error|.*'NoneType'"
    refusals = r"RecursionError|\w+: ('?pop.* empty|\[Errno)"
    always_wrong = ("NameError",)

    def __init__(self, job: Mapping[str, Any]) -> None:
        files = [file | {"old_module": scripts.module_of(file["old_path"])} for file in job["files"]]
        super().__init__(job, _worker("base", files), _worker("head", files))
        self._job, self._objects = job, Objects(job["files"])
        self._usage = Usage()
        self._unlisted = {f"from {file['old_module']} import {name}" for file in files for name in file["unlisted"]}
        no_marks: dict[str, object] = {"lines": [], "entries": [], "changes_globals": True}
        unmarked = [file | no_marks | {"old_marks": file["old_marks"] | no_marks} for file in files]
        self.timers = _worker("base", unmarked), _worker("head", unmarked)
        values = [ast.literal_eval(each) for each in job["constants"]]
        values = [each.decode("latin-1") if isinstance(each, bytes) else each for each in values]
        texts = [each for each in values if isinstance(each, str)]
        self.constants = Constants([each for each in values if each not in texts], texts)

    def seeds(self, budget: Budget) -> Iterator[Seed]:
        for seed in find_seeds(self._job):
            self._usage.note(seed)
            yield seed

    def guesses(self) -> list[Seed]:
        return guessed_seeds(self._job)

    def hinted(self) -> list[Call]:
        return [Call(script) for file in self._job["files"] if file["added"] for script in hinted_scripts(file)]

    def awaited(self, trial: Trial) -> Call:
        return self.looking_at(trial.call, " asyncio.run(_)") if trial.head.details.get("is_coroutine") else trial.call

    def finished(self, trial: Trial) -> Call:
        is_lazy = trial.head.text == "<iterator>"
        return self.looking_at(trial.call, " list(itertools.islice(_, 9999))") if is_lazy else self.awaited(trial)

    def scaled(self, call: Call, scale: int) -> list[Call]:
        return list(map(Call, scaled(call.script, scale)))

    def is_an_entry(self, call: Call) -> bool:
        called = set(map(scripts.callee_of, scripts.calls_in(ast.parse(call.script))))
        return self.is_public(call) and called.isdisjoint(self._job["helpers"])

    def follow_ups(self, seed: Seed, trial: Trial) -> Iterator[Seed]:
        return self._objects.follow_ups(seed, trial.base.details)

    def slots(self, trial: Trial) -> list[Slot]:
        options = trial.base.details.get("options") or trial.head.details.get("options", ())  # none if it raises
        try:
            return list(slots_in(trial.call.script, options, self._usage, set(self._job["words"])))
        except (SyntaxError, ValueError, IndexError):
            return []

    def edited(self, call: Call, edits: Sequence[Sequence[Change]]) -> list[Call]:
        return [
            Call(apply(call.script, edit), max(call.distance, *(each.distance for each in edit)), _control(call, edit))
            for edit in edits
        ]

    def run(self, calls: Sequence[Call], options: Options) -> list[Trial]:
        """Drops a difference on a value of another type if the base takes any object there, and so never looks at it."""
        trials = super().run(calls, options)
        doubtful = [each.call for each in trials if each.call.structure and contrast_of(each)]
        controls = self.on_another_base([Call(each.structure) for each in doubtful], Options())
        void = {call.script for call, control in zip(doubtful, controls, strict=True) if control.kind == "returns"}
        return [each._replace(head=LOST) if each.call.script in void else each for each in trials]

    def shorter(self, call: Call) -> list[Call]:
        return [call._replace(script=script) for script in shorter(call.script)]

    def looking_at(self, call: Call, view: str) -> Call:
        variable, _, expression = view.partition(" ")
        return call._replace(script=scripts.looking_at(call.script, variable, expression))

    def beginnings(self, call: Call) -> list[Call]:
        return [call._replace(script=script) for script in beginnings(call.script)]

    def printed(self, trial: Trial) -> str:
        """Adds `repr()` where the call itself returns, and only showing its value raises."""
        is_in_repr = any(side.details.get("is_in_repr") for side in (trial.base, trial.head))
        return (self.looking_at(trial.call, " repr(_)") if is_in_repr else trial.call).script

    def is_public(self, call: Call) -> bool:
        return not scripts.uses_private_modules(call.script) and self._unlisted.isdisjoint(call.script.split("\n"))


def _control(call: Call, edit: Sequence[Change]) -> str | None:
    """Returns the edited script with a bare object for each value of another type, or None if it has no such value."""
    if not (retyped := [each for each in edit if each.made_up in (MadeUp.NOTHING, MadeUp.CONVERTED)]):
        return None
    return apply(call.script, [each._replace(value=Offer("object()")) if each in retyped else each for each in edit])


def _worker(side: str, files: Sequence[object] = (), hash_seed: int = 0) -> Worker:
    command = ["python3", "-c", f"from {__package__}.worker import main; main()"]
    return Worker(command, [side, files], {"PYTHONHASHSEED": str(hash_seed)}, _TIMEOUT)


def _replay(calls: list[str]) -> None:
    workers = [_worker("head", hash_seed=number + 1) for number in range(_REPLAYS)]
    commands.replay([calls], workers, _SECONDS_FOR_A_REPLAY)


if __name__ == "__main__":
    commands.main(PythonRunner, _replay)
