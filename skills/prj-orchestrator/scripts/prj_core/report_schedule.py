"""When the daily digest is due. The orchestrator asks; prj-report-daily records."""

from __future__ import annotations

from datetime import datetime

from . import clock
from .config import Config
from .state import State


def is_report_due(state: State, config: Config, now: datetime) -> bool:
    local = now.astimezone()
    last = state.data.get("last_report_sent")
    return local.hour >= config.report_hour_local and (
        not last or clock.parse(last).astimezone().date() != local.date()
    )
