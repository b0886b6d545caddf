"""Reusable workflows of other public repositories on the same host."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from .. import clock
from ..records import digest, read_record, write_json
from ..workspace import Workspace
from .mirror import Mirror

# OWNER/REPO/.github/workflows/FILE@VERSION.
_USES = re.compile(r"(\w[\w.-]*/(?!\.+/)[\w.-]+)/(\.github/workflows/[\w.-]+)@(\w[\w./-]*)", re.ASCII)
_FRESH_FOR = timedelta(hours=1)  # a branch or a tag may move


@dataclass(frozen=True)
class _Copy:
    text: str = ""
    asked_at: str = ""


class SharedWorkflows:
    """Each method takes a job's `uses:`, and returns "" for a workflow that we do not have."""

    def __init__(self, workspace: Workspace, mirror: Mirror) -> None:
        self._workspace = workspace
        self._repo = mirror.repo

    def stored(self, uses: str) -> str:
        return self._copy(uses).text

    def fetched(self, uses: str) -> str:
        """Returns the workflow, fetching it if our copy is stale. An outage keeps the old copy, and so the recipe."""
        copy, named = self._copy(uses), _USES.fullmatch(uses)
        if not (named and clock.has_elapsed(copy.asked_at, _FRESH_FOR, clock.now())):
            return copy.text
        slug, path, version = named.groups()
        store, ref = Mirror(self._workspace, self._repo, self._workspace.submodules), f"refs/workflows/{digest(uses)}"
        done = store.fetch_anonymously(f"https://{self._repo.host}/{slug}.git", "--depth=1", f"+{version}:{ref}")
        text = store.read_text(store.git("rev-parse", f"{ref}^{{commit}}"), path) or "" if done.ok else copy.text
        write_json(self._file(uses), _Copy(text, clock.stamp()), durable=False)
        return text

    def _copy(self, uses: str) -> _Copy:
        return read_record(_Copy, self._file(uses)) or _Copy()

    def _file(self, uses: str) -> Path:
        return self._workspace.cache / "workflows" / f"{digest(uses)}.json"
