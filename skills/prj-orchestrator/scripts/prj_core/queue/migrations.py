"""Older state files, brought to today's format."""

from __future__ import annotations

from typing import Any

from .phases import Phase
from .state import VERSION

_KEPT_PHASES = {Phase.ARCHIVED, Phase.PLEASE_ADVISE}


def migrate(data: dict[str, Any]) -> dict[str, Any]:
    """Migrates from format 1.0. Its evidence is tied to no commit, so open PRs start again after a sweep."""
    entries = {key: _entry(raw) for key, raw in data["prs"].items()}
    return data | {"version": VERSION, "prs": entries, "sweep_wanted": True}


def _entry(raw: dict[str, Any]) -> dict[str, Any]:
    keeps_phase = raw["phase"] in _KEPT_PHASES
    return raw | {
        "phase": raw["phase"] if keeps_phase else Phase.DISCOVERED.value,
        "next_action": None if keeps_phase else {"skill": "prj-triage", "mode": "pr"},
        "head_sha": "",
        "stale": raw["phase"] != Phase.ARCHIVED,
        "phase_in_1_0": raw["phase"],
    }
