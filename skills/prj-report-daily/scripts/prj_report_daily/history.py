"""The backlog over time: daily counts of PRs by whom they wait for, and the chart's bars."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

from prj_core.files import read_json
from prj_core.queue import waits
from prj_core.queue.entries import PrEntry
from prj_core.records import write_json

HISTORY_FILE = "history.json"  # under reports/
PARTIES = (waits.MAINTAINER, waits.CONTRIBUTOR, waits.ANOTHER_PR, waits.JANGLER)
KEPT_DAYS = 400
FEWEST_BARS, MOST_BARS = 14, 60

History = dict[str, dict[str, int]]


class Bar(NamedTuple):
    day: date
    counts: Mapping[str, int] | None  # None for a day with no digest, as distinct from a day with no PRs

    @property
    def total(self) -> int:
        return sum((self.counts or {}).values())


def with_today(reports: Path, today: date, entries: Iterable[PrEntry]) -> History:
    stored = read_json(reports / HISTORY_FILE)
    history = {
        day: {party: counts[party] for party in PARTIES if isinstance(counts.get(party), int)}
        for day, counts in (stored if isinstance(stored, dict) else {}).items()
        if isinstance(counts, dict)
    }
    history[today.isoformat()] = dict(Counter(waits.wait_of(entry).waits_for for entry in entries))
    return history


def record_today(reports: Path, today: date, entries: Iterable[PrEntry]) -> None:
    kept = sorted(with_today(reports, today, entries).items())[-KEPT_DAYS:]
    write_json(reports / HISTORY_FILE, dict(kept))


def bars(history: History, today: date) -> list[Bar]:
    days = [today - timedelta(days=back) for back in reversed(range(MOST_BARS))]
    every = [Bar(day, history.get(day.isoformat())) for day in days]
    first = next((index for index, bar in enumerate(every) if bar.counts is not None), MOST_BARS)
    return every[min(first, MOST_BARS - FEWEST_BARS) :]
