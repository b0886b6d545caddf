"""The clock. If PRJ_CLOCK_FILE is set, that file holds an offset in seconds, and `sleep` just adds to it."""

from __future__ import annotations

import os
import time
from datetime import UTC, datetime, timedelta

# No back-off of ours is this long, so a later deadline means that the clock has jumped back.
LONGEST_WAIT = timedelta(hours=25)


def _offset(path: str) -> float:
    with open(path, encoding="ascii") as file:
        return sum(float(line) for line in file if line.strip())


def now() -> datetime:
    path = os.environ.get("PRJ_CLOCK_FILE")
    return datetime.now(UTC) + timedelta(seconds=_offset(path) if path else 0)


def sleep(seconds: float) -> None:
    if seconds <= 0:
        return
    if path := os.environ.get("PRJ_CLOCK_FILE"):
        with open(path, "a", encoding="ascii") as file:
            file.write(f"{seconds}\n")
    else:
        time.sleep(seconds)


def iso(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def parse(stamp: str) -> datetime:
    moment = datetime.fromisoformat(stamp)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def stamp(after_seconds: float = 0) -> str:
    return iso(now() + timedelta(seconds=after_seconds))


def is_waiting(until: str | None, at: datetime) -> bool:
    return bool(until) and at < parse(until or "") <= at + LONGEST_WAIT


def has_elapsed(since: str | None, span: timedelta, at: datetime) -> bool:
    """Whether `span` has passed since `since`. Also true if `since` is unset, or the clock has jumped back past it."""
    return not since or not -timedelta(minutes=5) <= at - parse(since) < span
