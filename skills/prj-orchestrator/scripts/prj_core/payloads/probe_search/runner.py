"""What a language supplies: it records calls, runs them on a side, and writes edited calls as code."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

from .budget import Budget
from .trials import Call, Outcome, Seed, Trial
from .values import Change, Constants, Slot
from .workers import Options, Worker, run_on


class Runner:
    # For a runner that cannot afford to trace every call, so that coverage cannot say which variations to vary again.
    # Chance then picks them, until this many have been tried.
    wanders_for: ClassVar[int] = 0
    shows_tests_as_written: ClassVar[bool] = False  # report an asked-for difference by the test's own call, unshrunk
    # Patterns for `Type: message`. A slip is never how a function turns down its input, and a refusal always is.
    slips: ClassVar[str]
    refusals: ClassVar[str]
    always_wrong: ClassVar[Sequence[str]] = ()  # exceptions that no input excuses
    constants: Constants  # those in and around the changed lines; set by the time that `seeds` returns

    def __init__(self, job: Mapping[str, Any], base: Worker, head: Worker) -> None:
        self.first_lines: Mapping[str, int] = job["first_lines"]  # the first changed line of each changed file
        self.new_files: Sequence[str] = job["new_files"]
        self._base, self._head = base, head
        self.timers = base, head  # workers whose code is not slowed by tracing

    def seeds(self, budget: Budget) -> Iterable[Seed]:
        """Returns the calls that the project is known to make, the most promising first."""
        raise NotImplementedError

    def guesses(self) -> list[Seed]:
        """Returns calls for code that no test calls. One is kept only if it returns on the base."""
        return []

    def follow_ups(self, seed: Seed, trial: Trial) -> Iterable[Seed]:
        """Returns seeds that go on to use what this one made."""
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
        """Returns a call that runs the coroutine which this one only makes, or else this one."""
        return trial.call

    def finished(self, trial: Trial) -> Call:
        """Returns a call that also does the work which this one puts off, as a generator does."""
        return self.awaited(trial)

    def scaled(self, call: Call, scale: int) -> list[Call]:
        """Returns the call with larger arguments, in the same ways and order at every scale."""
        raise NotImplementedError

    def is_an_entry(self, call: Call) -> bool:
        """Whether it is public, and no mere helper, whose callers may check what they pass."""
        return self.is_public(call)

    def refresh(self) -> None:
        """Drops what earlier calls have left behind, such as in a cache, unless `Options.is_alone` does."""

    def slots(self, trial: Trial) -> list[Slot]:
        """Returns the places where the call can be varied. The trial has its details, unless chance picked it."""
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
