"""The page behind `prj status --html`: one file that loads nothing else."""

from __future__ import annotations

import base64
import hashlib
import math
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from prj_core import clock
from prj_core.model import artifacts
from prj_core.queue.entries import PrEntry
from prj_core.queue.phases import Phase
from prj_core.queue.waits import Wait, wait_of
from prj_core.text import one_line, templates
from prj_core.workspace import Workspace

from . import agenda, history, prose
from .health import check_health
from .items import Item, pr_item
from .snapshot import Snapshot
from .wording import ASSETS, say, when

_RESULT_FIELDS = ("tests_status", "verdict", "classification", "tests")


class ShownArtifact(NamedTuple):
    name: str
    result: str = ""
    html: str = ""
    problem: str = ""  # why it does not count


class Row(NamedTuple):
    item: Item
    standing: Wait
    author: str
    head_sha: str
    days: int | None  # in this phase
    evidence: tuple[ShownArtifact, ...]


def render_page(workspace: Workspace, snapshot: Snapshot) -> str:
    today = snapshot.now.astimezone().date()
    merge_positions = {slot.pr: position for position, slot in enumerate(snapshot.merge_order, start=1)}
    entries = sorted(snapshot.open_entries, key=lambda entry: _urgency(entry, merge_positions))
    rows = [_row(workspace, snapshot, entry) for entry in entries]
    script = (ASSETS / "page.js").read_text(encoding="utf-8")
    return templates.render(
        ASSETS,
        "page.html",
        repo=snapshot.config.repo,
        made=f"{when(snapshot.now)} {snapshot.now.astimezone():%Z}",
        today=agenda.today(snapshot),
        needs=agenda.needs(snapshot, every_flag=True),
        health=check_health(snapshot),
        rows=rows,
        parties=history.PARTIES,
        waiting=Counter(row.standing.waits_for for row in rows),
        labels=Counter(row.standing.label for row in rows),
        bars=history.bars(history.with_today(workspace.reports, today, snapshot.open_entries), today),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _urgency(entry: PrEntry, merge_positions: dict[int, int]) -> tuple[int, bool, float, str]:
    """Sorts as the digest does: PRs that wait for the maintainer first, with questions ahead of the merge order."""
    wait, position = wait_of(entry), merge_positions.get(entry.pr_number, math.inf)
    return history.PARTIES.index(wait.waits_for), entry.phase is not Phase.PLEASE_ADVISE, position, wait.label


def _row(workspace: Workspace, snapshot: Snapshot, entry: PrEntry) -> Row:
    wait = wait_of(entry)
    return Row(
        pr_item(snapshot, entry.pr_number, wait.why),
        wait,
        one_line(entry.seen.author or "", 60),
        entry.head_sha,
        _days_since(entry.progress.phase_entered_at, snapshot.now),
        tuple(_evidence(workspace.pr_dir(entry.pr_number), entry.head_sha)),
    )


def _days_since(stamp: str | None, now: datetime) -> int | None:
    return max(0, (now.astimezone().date() - clock.parse(stamp).astimezone().date()).days) if stamp else None


def _evidence(folder: Path, head_sha: str) -> Iterator[ShownArtifact]:
    for name in artifacts.ALL:
        try:
            artifact = artifacts.read(folder / name)
        except ValueError as error:
            yield ShownArtifact(name, problem=say("unreadable", error=error))
            continue
        if artifact and artifact.head_sha != head_sha:
            yield ShownArtifact(name, problem=say("outdated", sha=artifact.head_sha))
        elif artifact:
            result = next(filter(None, map(artifact.fields.get, _RESULT_FIELDS)), "")
            yield ShownArtifact(name, one_line(result, 30), prose.as_html(artifact.body))
