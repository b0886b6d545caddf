"""GitHub's limits and our own pacing, remembered across heartbeats and shared by all workers."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from .. import clock, locks
from ..config import Config
from ..files import read_json
from ..records import write_json
from ..workspace import Workspace
from .replies import RateLimited

QUOTA_FLOOR = 100  # left for the maintainer's own use of the same account
_FILE = "github-limits.json"


class Throttle:
    def __init__(self, config: Config, workspace: Workspace) -> None:
        self._config = config
        self._workspace = workspace

    def check(self) -> None:
        until = self._read().get("blocked_until")
        if clock.is_waiting(until, clock.now()):
            raise RateLimited(f"GitHub's rate limit holds until {until}. Work resumes then.", until)

    def block(self, until: str) -> None:
        with self._editing() as data:
            data["blocked_until"] = until

    def note_quota(self, remaining: int, reset_epoch: int) -> None:
        if remaining < QUOTA_FLOOR:
            self.block(clock.iso(datetime.fromtimestamp(reset_epoch + 1, UTC)))

    def check_writes(self) -> None:
        self._raise_if_capped(_last_hour(self._read(), clock.now().timestamp()))

    def pace_write(self, *, urgent: bool = False) -> None:
        """Reserves the next write slot, and sleeps until then. An urgent write is counted, but may exceed the cap."""
        with self._editing() as data:
            now = clock.now().timestamp()
            recent = _last_hour(data, now)
            if not urgent:
                self._raise_if_capped(recent)
            slot = max(now, recent[-1] + self._config.write_interval_seconds) if recent else now
            data["writes"] = [*recent, round(slot, 3)]
        clock.sleep(slot - now)

    def _raise_if_capped(self, recent: list[float]) -> None:
        if len(recent) >= (cap := self._config.max_writes_per_hour):
            until = clock.iso(datetime.fromtimestamp(recent[-cap] + 3601, UTC))
            raise RateLimited(
                f"{cap} writes in an hour is the cap (prj_max_writes_per_hour). Publishing resumes at {until}.", until
            )

    def _read(self) -> dict[str, Any]:
        return read_json(self._workspace.scratch / _FILE) or read_json(self._workspace.tree / _FILE) or {}

    @contextmanager
    def _editing(self) -> Iterator[dict[str, Any]]:
        with locks.hold(self._workspace.locks / "github.lock", wait_seconds=60, what="GitHub's limits"):
            data = self._read()
            yield data
            write_json(self._workspace.scratch / _FILE, data, durable=False)


def _last_hour(data: dict[str, Any], now: float) -> list[float]:
    return [moment for moment in data.get("writes", ()) if now - 3600 < moment < now + 900]
