"""The list that `prj today` prints. It also opens the digest and the status page."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ..policy.blockers import count_findings
from ..queue.state import State
from ..text import one_line, templates
from ..workspace import Workspace
from .facts import read_facts
from .ranking import Move, TodoItem, move_for, rank
from .relations import duplicate_groups, merge_order

ONE_SCREEN = 10
_WORDING = Path(__file__).with_name("wording")


@dataclass(frozen=True)
class TodayItem:
    pr: int
    action: str
    reason: str
    title: str = ""
    settles: tuple[int, ...] = ()  # other PRs that the same decision deals with


@dataclass(frozen=True)
class Today:
    items: tuple[TodayItem, ...] = ()  # most useful first
    clashes: tuple[tuple[int, int], ...] = ()


def read_today(workspace: Workspace, state: State, maintainers: tuple[str, ...], now: datetime) -> Today:
    entries = {entry.pr_number: entry for entry in sorted(state.open_entries(), key=lambda entry: entry.pr_number)}
    facts = {number: read_facts(workspace.pr_dir(number), entry, maintainers, now) for number, entry in entries.items()}
    notes = {slot.pr: slot.note for slot in merge_order(workspace, state)}
    tasks = rank(facts, duplicate_groups(workspace, state))
    pairs = ((number, clash.pr) for number, entry in entries.items() for clash in entry.related.clashes)
    return Today(
        tuple(_item(task, notes.get(task.facts.pr, "")) for task in tasks),
        tuple(sorted({(min(pair), max(pair)) for pair in pairs if pair[1] in entries})),
    )


def _item(task: TodoItem, merge_note: str) -> TodayItem:
    ready = [each.pr for each in (task.facts, *task.others) if move_for(each) is Move.MERGE]
    values = {"task": task, "facts": task.facts, "entry": task.facts.entry, "ready": ready, "merge_note": merge_note}
    values["major_count"] = count_findings(task.facts.majors)
    reason = one_line(templates.render(_WORDING, "today.txt", **values), 600)
    title = one_line(task.facts.entry.seen.title, 160)
    return TodayItem(task.facts.pr, task.move.value, reason, title, tuple(each.pr for each in task.others))
