"""A mode's `summary` and `next`."""

from __future__ import annotations

from prj_core.runtime.cli import Result
from prj_core.runtime.next_steps import Again
from prj_core.text import one_line

from .session import render


def summed_up(printed: Result, then: Again | None = None) -> Result:
    """Adds `summary`, and `then` as `next` unless the run failed or awaits confirmation."""
    summary = one_line(render("summary.txt", printed=printed, result=printed["result"]), 1000)
    return printed | {"summary": summary} | ({"next": then} if printed["status"] in ("ok", "blocked") else {})
