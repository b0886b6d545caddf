"""The list that `prj today` prints. The digest and the status page also begin with it."""

from __future__ import annotations

import shlex
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ..config import Config
from ..policy.blockers import count_findings
from ..queue.lifecycle import is_held_by_repository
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
    settles: tuple[int, ...] = ()  # other PRs covered by this item, such as duplicates to close
    url: str = ""
    command: str = ""  # the `prj` command that acts on it


@dataclass(frozen=True)
class Today:
    items: tuple[TodayItem, ...] = ()  # most useful first
    clashes: tuple[tuple[int, int], ...] = ()


def read_today(workspace: Workspace, state: State, config: Config, now: datetime) -> Today:
    entries = {entry.pr_number: entry for entry in state.open_entries()}
    notes = {slot.pr: slot.note for slot in merge_order(workspace, state)}
    pairs = ((number, clash.pr) for number, entry in entries.items() for clash in entry.related.clashes)
    return Today(
        tuple(
            as_item(task, config, notes.get(task.facts.pr, "")) for task in read_tasks(workspace, state, config, now)
        ),
        tuple(sorted({(min(pair), max(pair)) for pair in pairs if pair[1] in entries})),
    )


def read_tasks(workspace: Workspace, state: State, config: Config, now: datetime) -> list[TodoItem]:
    facts = {
        number: read_facts(workspace.pr_dir(number), state.entry(number), config.maintainer_logins, now)
        for number in sorted(state.open_numbers())
    }
    return rank(facts, duplicate_groups(workspace, state))


def as_item(task: TodoItem, config: Config, merge_note: str = "") -> TodayItem:
    facts, ready = task.facts, [each.pr for each in (task.facts, *task.others) if move_for(each) is Move.MERGE]
    values = {"task": task, "facts": facts, "entry": facts.entry, "ready": ready, "merge_note": merge_note}
    values["major_count"] = count_findings(facts.majors)
    return TodayItem(
        facts.pr,
        task.move.value,
        one_line(templates.render(_WORDING, "today.txt", **values), 600),
        one_line(facts.entry.seen.title, 160),
        tuple(each.pr for each in task.others),
        f"{config.repo.url}/pull/{facts.pr}",
        one_line(shlex.join(["prj", *_command(task)]), 2000),
    )


def _command(task: TodoItem) -> list[str]:
    number = str(task.facts.pr)
    if doable := [str(part.facts.pr) for part in task.parts if part.can_be_done]:
        return ["do", *doable]
    if task.move is Move.JUDGE:
        return ["dismiss", number, task.facts.own_blockers[0].id]
    if is_held_by_repository(task.facts.entry):
        return ["doctor"]
    return [{Move.ANSWER: "ack", Move.MERGE_FIX: "resolve"}.get(task.move, "show"), number]
