"""Cached views of revisions: as sources for languages to read, and as layouts for worktrees."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import lru_cache

from ..formats.source import Source
from ..git.history import History
from ..git.layers import Layer
from ..git.mirror import Mirror
from ..git.shared_workflows import SharedWorkflows
from ..git.submodules import Submodules
from ..git.worktrees import Layout, open_worktree
from ..languages.workflows import all_jobs
from ..sandbox.worktree import Worktree
from ..workspace import Workspace


class Revisions:
    def __init__(self, workspace: Workspace, mirror: Mirror) -> None:
        self.mirror = mirror
        self._workspace = workspace
        self._submodules = Submodules(workspace, mirror)
        self._workflows = SharedWorkflows(workspace, mirror)
        self.entries = lru_cache(maxsize=3)(mirror.list_entries)
        self._blob = lru_cache(maxsize=1000)(mirror.content)
        self.history = lru_cache(maxsize=2)(lambda base: History(workspace, mirror, base))
        self.changed = lru_cache(maxsize=8)(lambda old, new: [] if old == new else mirror.changed_paths(old, new))

    def source(self, revision: str) -> Source:
        entries = self.entries(revision)
        return Source(
            entries,
            lambda path: self._blob(entries[path][-40:]) if " blob " in entries.get(path, "") else None,
            shared_workflow=self._workflows.stored,
        )

    def fetch_workflows(self, base: str) -> None:
        """Gets the workflows that the base calls in other repositories. Those that only a PR names are never fetched."""
        all_jobs(replace(self.source(base), shared_workflow=self._workflows.fetched))

    def layout(
        self,
        revision: str,
        base: str,
        layer: Layer | None = None,
        changed: Collection[str] | None = None,
        *,
        is_trusted: bool = False,
    ) -> Layout:
        """A trusted revision may take its submodules from anywhere. The base is always trusted."""
        contents = self._submodules.contents(
            self.entries(revision), revision, base or revision, trusted=is_trusted or revision == base
        )
        return Layout(revision, contents, self.history(base) if base else None, layer, changed)

    def open(self, layout: Layout) -> AbstractContextManager[Worktree]:
        return open_worktree(self._workspace, self.mirror, layout)
