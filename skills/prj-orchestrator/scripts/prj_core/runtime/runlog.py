"""The run log: one JSON line for everything that happens, in logs/YYYY-MM-DD.jsonl (UTC days)."""

from __future__ import annotations

import os
import sys
from typing import Any

from .. import clock
from ..files import append_line
from ..workspace import Workspace


class RunLog:
    def __init__(self, workspace: Workspace, *, verbose: bool = False) -> None:
        self.run_id = os.urandom(6).hex()
        self._workspace = workspace
        self._verbose = verbose

    def write(self, event: str, **fields: Any) -> None:
        """Never raises: a full disk must not hide the error that is being logged."""
        moment = clock.now()
        entry = {"ts": clock.iso(moment), "run_id": self.run_id, "event": event, **fields}
        if self._verbose:
            print(f"prj: {event} {fields!a}", file=sys.stderr)
        try:
            self._workspace.ensure_tree()
            append_line(self._workspace.logs / f"{moment:%Y-%m-%d}.jsonl", entry)
        except OSError as error:
            print(f"prj: the run log cannot be written ({error.strerror}).", file=sys.stderr)
