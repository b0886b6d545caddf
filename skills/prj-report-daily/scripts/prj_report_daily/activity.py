"""Summarises a period of the run log: phase changes, failures, deferrals and spend."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

from prj_core import clock
from prj_core.files import read_lines
from prj_core.queue.phases import TRIAGE_PR

# Log timestamps are whole seconds, so a digest logs this event to mark how far it read within its second.
READ_UP_TO_HERE = "digest"
LONG_SILENCE = timedelta(hours=26)  # longer than a daily cron job's gap, even when the clocks go back

Line = Mapping[str, Any]


class Setback(NamedTuple):
    skill: str
    pr: int | None
    reason: str


@dataclass
class Activity:
    sources: dict[int, str | None] = field(default_factory=dict)  # PR that moved -> its earlier phase, or None
    triaged: set[int] = field(default_factory=set)
    failures: Counter[Setback] = field(default_factory=Counter)
    deferrals: Counter[Setback] = field(default_factory=Counter)
    counts: Counter[str] = field(default_factory=Counter)  # by event
    spent: Counter[str] = field(default_factory=Counter)  # requests, writes, tokens
    cost_usd: float | None = None  # None when no call stated a price
    silence: tuple[str, str] | None = None  # the longest stretch without a run, if it is long


def read_activity(logs: Path, since: str | None, until: str) -> Activity:
    paths = [path for path in sorted(logs.glob("*.jsonl")) if (since or "")[:10] <= path.stem <= until[:10]]
    return sum_up(_between((line for path in paths for line in read_lines(path)), since, until), since, until)


def _between(lines: Iterable[Line], since: str | None, until: str) -> Iterator[Line]:
    is_past_mark = False
    for line in lines:
        stamp = str(line.get("ts", ""))
        if line.get("event") == READ_UP_TO_HERE:
            is_past_mark = is_past_mark or line.get("until") == since
        elif (since or "") < stamp <= until or (is_past_mark and stamp == since):
            yield line


def sum_up(lines: Iterable[Line], since: str | None, until: str) -> Activity:
    activity = Activity()
    stamps = {until, *([since] if since else [])}
    for line in lines:
        event = str(line.get("event"))
        pr = line["pr"] if isinstance(line.get("pr"), int) else None
        stamps.add(str(line.get("ts")))
        activity.counts[event] += 1
        if event == "transition" and pr:
            activity.sources.setdefault(pr, line.get("source"))
        elif event == "model":
            activity.spent["tokens"] += int(_number(line, "tokens"))
            if cost := _number(line, "cost_usd"):
                activity.cost_usd = (activity.cost_usd or 0) + cost
        elif event in ("action", "failure"):
            _note_action(activity, line, pr)
    activity.silence = _longest_silence(sorted(stamps))
    return activity


def _note_action(activity: Activity, line: Line, pr: int | None) -> None:
    for name in ("requests", "writes"):
        activity.spent[name] += int(_number(line, name))
    setback = Setback(str(line.get("skill", "")), pr, str(line.get("reason") or line.get("summary") or ""))
    if line.get("status") in ("error", "misconfigured"):
        activity.failures[setback] += 1
    elif line.get("status") == "deferred":
        activity.deferrals[setback] += 1
    elif pr and setback.skill == TRIAGE_PR.skill:
        activity.triaged.add(pr)


def _number(line: Line, key: str) -> float:
    value = line.get(key)
    return value if isinstance(value, int | float) else 0


def _longest_silence(stamps: list[str]) -> tuple[str, str] | None:
    longest, found, previous = LONG_SILENCE, None, None
    for stamp in stamps:
        try:
            moment = clock.parse(stamp)
        except ValueError:
            continue
        if previous and moment - previous > longest:
            longest, found = moment - previous, (clock.iso(previous), stamp)
        previous = moment
    return found
