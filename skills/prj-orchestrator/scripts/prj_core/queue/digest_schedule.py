"""When the daily digest is due. The orchestrator asks; prj-report-daily records."""

from __future__ import annotations

from datetime import datetime

from .. import clock
from ..config import Config
from .state import State


def is_report_due(state: State, config: Config, now: datetime) -> bool:
    """Whether the report hour has come, and today has no digest yet. A skipped or repeated hour changes nothing."""
    return now.astimezone().hour >= config.report_hour_local and not has_reported_today(state, now)


def has_reported_today(state: State, now: datetime) -> bool:
    last = last_report(state)
    return last is not None and last.astimezone().date() == now.astimezone().date()


def last_report(state: State) -> datetime | None:
    """Returns when the last digest went out. An unreadable time gives None, so that no heartbeat fails on it."""
    try:
        stamp = state.notes.last_report_sent or ""
        is_bare_date = len(stamp) == len("2000-01-01")
        return (datetime.fromisoformat(stamp) if is_bare_date else clock.parse(stamp)).astimezone()
    except (TypeError, ValueError, OverflowError):
        return None
