"""How far a drain has come, counted in PRs."""

from __future__ import annotations

from dataclasses import dataclass, field

from prj_core.queue.state import State
from prj_core.queue.waits import JANGLER, wait_of
from prj_core.text import duration


def waiting_for_us(state: State) -> set[int]:
    return {entry.pr_number for entry in state.not_at_rest(publishes=False) if wait_of(entry).waits_for == JANGLER}


@dataclass
class Progress:
    _seen: set[int] = field(default_factory=set)
    _first_done: tuple[int, float] | None = None  # how many, and when

    def describe(self, waiting: set[int], seconds: float) -> str:
        self._seen |= waiting
        done = len(self._seen - waiting)
        count = f"{done}/{len(self._seen)} PRs"
        if not (done and waiting):
            return count
        # The first PR's time includes building the environment and testing the base. Leave it out once more are done.
        self._first_done = self._first_done or (done, seconds)
        before, since = self._first_done if done > self._first_done[0] else (0, 0)
        return f"{count}, about {duration((seconds - since) / (done - before) * len(waiting))} left"
