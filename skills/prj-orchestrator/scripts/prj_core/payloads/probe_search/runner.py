"""What a language supplies: it records calls, runs them on a side, and writes edited calls as code."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

from .budget import Budget
from .trials import Call, Outcome, Seed, Trial
from .values import Change, Constants, Slot
from .workers import Options, Worker, run_on


class Runner:
    # Set by a runner that cannot afford to trace every call. Without coverage to guide it, the search picks at random
    # which variations to vary again, and stops after this many calls.
    wanders_for: ClassVar[int] = 0
    shows_tests_as_written: ClassVar[bool] = False  # report an asked-for difference by the test's own call, unshrunk
    # Patterns for `Type: message`. `slips` are always mistakes in the code. `refusals` always mean invalid input.
    slips: ClassVar[str]
    refusals: ClassVar[str]
    always_wrong: ClassVar[Sequence[str]] = ()  # exceptions that are a bug for any input
    constants: Constants  # the literals in and around the changed lines; set before `seeds` returns

    def __init__(self, job: Mapping[str, Any], base: Worker, head: Worker) -> None:
        self.first_lines: Mapping[str, int] = job["first_lines"]  # the first changed line of each changed file
        self.new_files: Sequence[str] = job["new_files"]
        self._base, self._head = base, head
        self.timers = base, head  # workers whose code is not slowed by tracing

    def seeds(self, budget: Budget) -> Iterable[Seed]:
        """Returns the calls that the project is known to make, the most promising first."""
        raise NotImplementedError

    def guesses(self) -> list[Seed]:
        """Returns calls for code that no test calls. A guess is kept only if it returns on the base."""
        return []

    def follow_ups(self, seed: Seed, trial: Trial) -> Iterable[Seed]:
        """Returns seeds that use the objects which this seed created."""
        return ()

    def run(self, calls: Sequence[Call], options: Options) -> list[Trial]:
        base, head = run_on([call.script for call in calls], (self._base, options), (self._head, options))
        return list(map(Trial, calls, base, head))

    def on_another_base(self, calls: Sequence[Call], options: Options) -> list[Outcome]:
        return run_on([call.script for call in calls], (self.timers[0], options._replace(salt=1)))[0]

    def on_head(self, calls: Sequence[Call]) -> list[Outcome]:
        return run_on([call.script for call in calls], (self._head, Options()))[0]

    def hinted(self) -> list[Call]:
        """Returns calls to added functions, with arguments of their declared types."""
        raise NotImplementedError

    def awaited(self, trial: Trial) -> Call:
        """If the trial's call returns a coroutine, returns a call that awaits it. Otherwise returns the same call."""
        return trial.call

    def finished(self, trial: Trial) -> Call:
        """Returns a call that also does any deferred work, such as consuming a generator."""
        return self.awaited(trial)

    def scaled(self, call: Call, scale: int) -> list[Call]:
        """Returns variants of the call with larger arguments. The variants and their order match at every scale."""
        raise NotImplementedError

    def is_an_entry(self, call: Call) -> bool:
        """Whether the call is public and not to a helper. A helper's callers may validate its input for it."""
        return self.is_public(call)

    def refresh(self) -> None:
        """Drops state left by earlier calls, such as a cache. Not needed if `Options.is_alone` already does that."""

    def slots(self, trial: Trial) -> list[Slot]:
        """Returns the parts of the call that can be varied. A trial picked at random comes without `details`."""
        raise NotImplementedError

    def edited(self, call: Call, edits: Sequence[Sequence[Change]]) -> list[Call]:
        """Returns a call for each group of changes."""
        raise NotImplementedError

    def shorter(self, call: Call) -> list[Call]:
        """Returns calls that each leave out a part of this one, in any order."""
        raise NotImplementedError

    def looking_at(self, call: Call, view: str) -> Call:
        """Returns a call whose value is this view of the call's outcome."""
        return call

    def beginnings(self, call: Call) -> list[Call]:
        """Returns a call that ends at each of this one's earlier statements, in order."""
        raise NotImplementedError

    def is_public(self, call: Call) -> bool:
        """Whether a user of the project might make this call."""
        return True

    def printed(self, trial: Trial) -> str:
        """Returns the program that a person can paste."""
        return trial.call.script

    def close(self) -> None:
        for worker in (self._base, self._head, *self.timers):
            worker.stop()
