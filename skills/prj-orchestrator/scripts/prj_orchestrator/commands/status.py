"""`prj status`: whom each PR is waiting for, and why."""

from __future__ import annotations

import shutil
import textwrap
from argparse import ArgumentParser
from collections import Counter

from prj_core.context import Context
from prj_core.errors import Deferred
from prj_core.pack import load_skill
from prj_core.queue import lifecycle, waits
from prj_core.queue.entries import PrEntry
from prj_core.queue.phases import REPORT
from prj_core.queue.state import State
from prj_core.runtime.cli import Command, Invocation, Result, describe_action
from prj_core.runtime.skill import Request
from prj_core.runtime.stoppages import read_stoppages
from prj_core.text import one_line, plural

_ORDER = (waits.MAINTAINER, waits.CONTRIBUTOR, waits.ANOTHER_PR, waits.JANGLER, waits.NOBODY)


def _add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--all", action="store_true", help="closed PRs too")
    parser.add_argument("--html", nargs="?", const="", metavar="FILE", help="write one page of the whole backlog")


def _run(call: Invocation) -> Result:
    with call.context(read_only=True) as ctx:
        if call.args.html is None:
            return backlog(ctx, with_closed=call.args.all)
        from prj_core.runtime.executor import execute

        return execute(
            ctx,
            load_skill(REPORT.skill, ctx.workspace.root),
            Request("html", None, {"output": call.args.html}, by_hand=True),
        )


def backlog(ctx: Context, *, with_closed: bool = False) -> Result:
    state = ctx.store.read()
    rows = [row(entry) for entry in (state.entries() if with_closed else state.open_entries())]
    return {
        "status": "ok",
        "repo": str(ctx.config.repo),
        "publish": ctx.config.publish,
        "last_sweep_at": state.notes.last_sweep_at,
        "alerts": alerts_of(ctx, state),
        "prs": sorted(rows, key=lambda row: (_ORDER.index(row["waits_for"]), row["standing"], row["pr"])),
    }


def alerts_of(ctx: Context, state: State) -> list[str]:
    alerts = list((read_stoppages(ctx.workspace) | state.alert_messages()).values())
    try:
        ctx.github.throttle.check()
    except Deferred as limit:
        alerts.append(str(limit))
    return list(dict.fromkeys(alerts))


def row(entry: PrEntry) -> Result:
    wait = waits.wait_of(entry)
    labels = ", ".join(sorted(lifecycle.wanted_labels(entry))) or "none"
    return {
        "pr": entry.pr_number,
        "title": entry.seen.title,
        "author": entry.seen.author,
        "head_sha": entry.head_sha,
        "phase": entry.phase,
        "decision": entry.verdict.decision,
        "proof": entry.verdict.proof,
        "standing": wait.label,
        "waits_for": wait.waits_for,
        "why": wait.why,
        "unsent": [
            f"labels ({labels})" if item == lifecycle.SYNC_LABELS else lifecycle.key_of(item)
            for item in entry.unsent.items
        ],
        "last_error": entry.retry.last_error,
    }


def describe(result: Result) -> str:
    if "prs" not in result:
        return describe_action(result)
    rows = result["prs"]
    swept = (
        f"last sweep {result['last_sweep_at']}" if result["last_sweep_at"] else "no sweep yet: try `prj run --drain`"
    )
    counts = ", ".join(f"{count} {name}" for name, count in Counter(row["standing"] for row in rows).items())
    lines = [f"{result['repo']}: {plural(len(rows), 'PR')}{f' ({counts})' if counts else ''}; {swept}"]
    lines += [f"! {one_line(alert, 600)}" for alert in result["alerts"]]
    if rows:
        lines += ["", *_table(rows)]
    if not result["publish"]:
        waiting = sum(1 for row in rows if row["unsent"])
        lines += [
            "",
            f"Publishing is off. Writes for {plural(waiting, 'PR')} would go out. `prj show N` has them; `prj setup --publish` sends them.",
        ]
    return "\n".join(lines)


def _table(rows: list[Result]) -> list[str]:
    cells = [("PR", "STATUS", "WAITS FOR"), *((f"#{row['pr']}", row["standing"], row["waits_for"]) for row in rows)]
    widths = [max(len(line[column]) for line in cells) + 2 for column in range(3)]
    lead = ["".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)) for line in cells]
    room = max(36, min(shutil.get_terminal_size((110, 0)).columns, 140) - sum(widths))
    lines = [f"{lead[0]}TITLE, AND WHY"]
    for start, row in zip(lead[1:], rows, strict=True):
        notes = [row["why"]]
        if row["unsent"]:
            notes.append(f"Unsent: {', '.join(row['unsent'])}. {row['last_error']}")
        lines.append(start + one_line(row["title"], room))
        lines += [
            " " * (sum(widths) + 2) + part for note in notes for part in textwrap.wrap(one_line(note, 600), room - 2)
        ]
    return lines


COMMAND = Command("prj status", "Shows who waits for whom, and why.", _run, _add_arguments, describe)
