"""Why heartbeats are stuck, for `prj status` and the digest. Kept outside state.json, which stays unchanged."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from .. import clock
from ..agent.alerts import read_trouble
from ..files import read_json
from ..records import write_json
from ..workspace import Workspace


def note_stoppage(workspace: Workspace, skill: str, reason: str) -> None:
    with suppress(OSError):
        path = _folder(workspace) / f"{skill}.json"
        since = (read_json(path) or {}).get("since") or clock.stamp()
        write_json(path, {"reason": reason, "since": since}, durable=False)


def clear_stoppage(workspace: Workspace, skill: str = "*") -> None:
    for path in _folder(workspace).glob(f"{skill}.json"):
        path.unlink(missing_ok=True)


def read_stoppages(workspace: Workspace) -> dict[str, str]:
    """A sentence for each skill that cannot run, and for the model."""
    found = {path.stem: read_json(path) for path in sorted(_folder(workspace).glob("*.json"))}
    return {
        f"stopped:{skill}": f"Work has stopped since {each['since']}: {each['reason']}"
        for skill, each in found.items()
        if each
    } | ({"model": trouble} if (trouble := read_trouble(workspace)) else {})


def _folder(workspace: Workspace) -> Path:
    return workspace.tree / "stoppages"
