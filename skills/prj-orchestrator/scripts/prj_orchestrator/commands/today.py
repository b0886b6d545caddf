"""`prj today`: one screen of what to do first, and why."""

from __future__ import annotations

import shutil
import textwrap
from argparse import ArgumentParser
from collections import Counter

from prj_core import clock
from prj_core.backlog.today import ONE_SCREEN, read_today
from prj_core.queue.waits import MAINTAINER, is_being_checked_again, wait_of
from prj_core.records import to_json
from prj_core.runtime.cli import Command, Invocation, Result
from prj_core.runtime.next_steps import DRAIN
from prj_core.text import one_line, plural

from .status import alerts_of


def _add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--all", action="store_true", help=f"print more than the first {ONE_SCREEN}; JSON always has all"
    )


def _run(call: Invocation) -> Result:
    with call.context(read_only=True) as ctx:
        state = ctx.store.read()
        today = read_today(ctx.workspace, state, ctx.config, clock.now())
        listed = {number for item in today.items for number in (item.pr, *item.settles)}
        rest = Counter(wait_of(entry).waits_for for entry in state.open_entries() if entry.pr_number not in listed)
        summary = f"{plural(len(today.items), 'thing')} to do, for {len(listed)} of {plural(len(listed) + rest.total(), 'open PR')}"
        if changed := state.stale_numbers():
            summary += f"; {plural(len(changed), 'PR')} changed since the last sweep"
        if retests := sum(map(is_being_checked_again, state.open_entries())):
            summary += f"; {plural(retests, 'ready PR')} must be checked again before merging"
        return {
            "status": "ok",
            "next": DRAIN if changed or retests or not state.notes.last_sweep_at else None,
            "repo": str(ctx.config.repo),
            "summary": summary if state.notes.last_sweep_at or listed else "no sweep yet: try `prj run --drain`",
            **to_json(today),
            "shown": len(today.items) if call.args.all else min(len(today.items), ONE_SCREEN),
            "others_wait_for": dict(rest),
            "alerts": alerts_of(ctx, state),
        }


def describe(result: Result) -> str:
    items, width = result["items"][: result["shown"]], max(60, min(shutil.get_terminal_size((110, 0)).columns, 140))
    lines = [f"{result['repo']}: {result['summary']}", *(f"! {one_line(alert, 600)}" for alert in result["alerts"])]
    lines += [f"! #{first} and #{second} pass alone and fail together." for first, second in result["clashes"]]
    margin = max((len(item["action"]) for item in items), default=0) + 2
    for item in items:
        if item is items[0]:
            lines.append("")
        lines.append(f"{item['action']:{margin}}" + one_line(f"#{item['pr']} {item['title']}", width - margin))
        lines += [
            " " * margin + part
            for part in textwrap.wrap(item["reason"], width - margin, break_long_words=False, break_on_hyphens=False)
        ]
        lines.append(f"{'':{margin}}{item['command']}    {item['url']}")
    if any(item["action"] in ("merge", "merge-fix", "close") for item in result["items"]):
        lines += ["", "`prj do` does the merging and closing, after one confirmation."]
    if more := Counter(item["action"] for item in result["items"][len(items) :]):
        counts = ", ".join(f"{count} to {action.replace('-', ' ')}" for action, count in more.items())
        lines += ["", f"And {counts}: `prj today --all`."]
    waits = [f"{count} for {who}" for who, count in result["others_wait_for"].items() if who != MAINTAINER]
    return "\n".join(lines + ([f"The rest wait: {', '.join(waits)}. See `prj status`."] if waits else []))


COMMAND = Command("prj today", "Shows what to merge, close or answer first, and why.", _run, _add_arguments, describe)
