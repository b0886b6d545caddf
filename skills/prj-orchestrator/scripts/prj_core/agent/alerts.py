"""Keeps an operator alert about the model's account or server until a call succeeds. Nothing is posted on a PR."""

from __future__ import annotations

from datetime import timedelta

from .. import clock
from ..errors import Deferred
from ..files import read_json
from ..records import write_json
from ..workspace import Workspace

_FILE = "model-trouble.json"
_KEPT = timedelta(hours=3)  # each failed call renews the alert, so an older alert is about a model no longer in use


class ModelUnavailable(Deferred):
    """The model cannot be used now, so an immediate retry cannot help."""


class ModelTooSlow(ModelUnavailable):
    """The call timed out, and may still have been charged."""


def note_trouble(workspace: Workspace, reason: str) -> None:
    write_json(workspace.tree / _FILE, [reason, clock.stamp()], durable=False)


def clear_trouble(workspace: Workspace) -> None:
    (workspace.tree / _FILE).unlink(missing_ok=True)


def read_trouble(workspace: Workspace) -> str:
    reason, at = read_json(workspace.tree / _FILE) or ("", None)
    return "" if clock.has_elapsed(at, _KEPT, clock.now()) else f"Work that needs the model waits: {reason}"
