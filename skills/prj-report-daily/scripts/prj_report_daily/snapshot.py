"""Everything that a digest or the page is made from, read once from the tree. GitHub is not asked."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from prj_core import clock
from prj_core.backlog import relations
from prj_core.backlog.today import Today, read_today
from prj_core.claims import Claim, load_claims
from prj_core.config import Config
from prj_core.errors import Deferred
from prj_core.github.throttle import Throttle
from prj_core.model.steps import StoredTriage
from prj_core.queue.entries import PrEntry
from prj_core.queue.state import State
from prj_core.runtime.stoppages import read_stoppages
from prj_core.workspace import Workspace

from .activity import Activity, read_activity


class Flagged(NamedTuple):
    """A comment that triage flagged for the operator."""

    pr: int
    flag: str
    author: str
    url: str


@dataclass(frozen=True)
class Snapshot:
    config: Config
    now: datetime
    since: str | None = None
    entries: Mapping[int, PrEntry] = field(default_factory=dict)  # closed ones too
    groups: Sequence[relations.Group] = ()
    merge_order: Sequence[relations.MergeSlot] = ()
    claims: Mapping[int, Sequence[Claim]] = field(default_factory=dict)
    flagged: Sequence[Flagged] = ()
    alerts: Mapping[str, str] = field(default_factory=dict)
    last_sweep_at: str | None = None
    activity: Activity = field(default_factory=Activity)
    today: Today = field(default_factory=Today)

    @property
    def open_entries(self) -> list[PrEntry]:
        return [entry for entry in self.entries.values() if entry.is_open]

    def url(self, number: int) -> str:
        return f"{self.config.repo.url}/pull/{number}"


def read_snapshot(workspace: Workspace, config: Config, state: State, since: str | None, now: datetime) -> Snapshot:
    entries = {entry.pr_number: entry for entry in sorted(state.entries(), key=lambda entry: entry.pr_number)}
    folders = [(entry, workspace.pr_dir(number)) for number, entry in entries.items() if entry.is_open]
    alerts = read_stoppages(workspace) | state.alert_messages()
    try:
        Throttle(config, workspace).check()
    except Deferred as limit:
        alerts["rate-limit"] = str(limit)
    return Snapshot(
        config,
        now,
        since,
        entries,
        groups=relations.duplicate_groups(workspace, state),
        merge_order=relations.merge_order(workspace, state),
        claims={entry.pr_number: _claims(entry, folder) for entry, folder in folders},
        flagged=[comment for entry, folder in folders for comment in _flagged(entry, folder)],
        alerts=alerts,
        last_sweep_at=state.notes.last_sweep_at,
        activity=read_activity(workspace.logs, since, clock.iso(now)),
        today=read_today(workspace, state, config, now),
    )


def _claims(entry: PrEntry, folder: Path) -> list[Claim]:
    try:
        return load_claims(folder, entry.head_sha)
    except (ValueError, OSError):  # the PR's next action reports this; one PR must not break the digest
        return []


def _flagged(entry: PrEntry, folder: Path) -> list[Flagged]:
    triage = StoredTriage.load(folder, entry.head_sha)
    return [Flagged(entry.pr_number, each.flag, each.author, each.url) for each in (triage.flagged if triage else ())]
