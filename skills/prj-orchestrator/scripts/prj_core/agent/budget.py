"""The day's allowance of calls and dollars, shared by every process. Days are UTC, as in the run log."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

from .. import clock, locks
from ..config import Config
from ..errors import Deferred
from ..records import read_record, write_json
from ..workspace import Workspace

USAGE_FILE = "model-usage.json"


@dataclass
class Usage:
    day: str = ""
    calls: int = 0
    cost_usd: float = 0


class Budget:
    def __init__(self, config: Config, workspace: Workspace) -> None:
        self._config = config
        self._real = Workspace.at(workspace.root)

    def reserve(self) -> float:
        """Counts a call before it is made, so that a crash cannot make it free. Returns the dollars that are left."""
        most_calls, most_usd = self._config.agent_max_calls_per_day, self._config.agent_max_usd_per_day
        with self._today() as usage:
            if usage.calls >= most_calls:
                raise _spent(f"{most_calls} calls", "prj_agent_max_calls_per_day")
            if self._config.agent == "claude" and usage.cost_usd >= most_usd:  # only claude reports a cost
                raise _spent(f"${most_usd:g}", "prj_agent_max_usd_per_day")
            usage.calls += 1
            return most_usd - usage.cost_usd

    def charge(self, cost_usd: float) -> None:
        if cost_usd:
            with self._today() as usage:
                usage.cost_usd = round(usage.cost_usd + cost_usd, 6)

    def refund(self) -> None:
        """Uncounts a call that never reached a model, so that an outage does not use up the day's budget."""
        with self._today() as usage:
            usage.calls = max(0, usage.calls - 1)

    @contextmanager
    def _today(self) -> Iterator[Usage]:
        path, day = self._real.tree / USAGE_FILE, f"{clock.now():%Y-%m-%d}"
        with locks.hold(self._real.locks / "model-usage.lock", wait_seconds=60, what="the model's budget"):
            stored = read_record(Usage, path)
            usage = stored if stored and stored.day == day else Usage(day)
            yield usage
            write_json(path, usage)


def _spent(allowance: str, key: str) -> Deferred:
    midnight = (clock.now() + timedelta(days=1)).replace(hour=0, minute=0, second=0)
    return Deferred(
        f"The model's daily budget of {allowance} is spent. Work resumes at midnight UTC, or raise {key}.",
        clock.iso(midnight),
    )
