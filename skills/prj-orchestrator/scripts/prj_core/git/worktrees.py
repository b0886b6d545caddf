"""Throw-away copies of a tree. They hold no `.git`, so code in one has no path to the mirror."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from .. import locks
from ..errors import Busy
from ..workspace import Workspace
from .mirror import Mirror


class Worktree(NamedTuple):
    folder: Path

    @property
    def code(self) -> Path:
        return self.folder / "code"

    @property
    def home(self) -> Path:
        return self.folder / "home"

    @property
    def tmp(self) -> Path:
        return self.folder / "tmp"


@contextmanager
def checkout(workspace: Workspace, mirror: Mirror, revision: str) -> Iterator[Worktree]:
    with _free_slot(workspace) as folder:
        worktree = Worktree(folder)
        _remove(folder)
        try:
            for part in (worktree.code, worktree.home, worktree.tmp):
                part.mkdir(parents=True)
            mirror.export(revision, worktree.code, folder / "index")
            yield worktree
        finally:
            _remove(folder)


def remove_abandoned(workspace: Workspace) -> None:
    """A worktree whose lock is free belongs to a process that died."""
    with suppress(FileNotFoundError):
        for folder in list(workspace.worktrees.iterdir()):
            with suppress(Busy), _slot_lock(workspace, folder.name):
                _remove(folder)


@contextmanager
def _slot_lock(workspace: Workspace, name: str) -> Iterator[None]:
    with locks.hold(workspace.locks / f"worktree-{name}.lock", wait_seconds=0, what="a worktree"):
        yield


@contextmanager
def _free_slot(workspace: Workspace) -> Iterator[Path]:
    """Numbered slots keep the set of lock files as small as the most worktrees ever used at once."""
    slot = 0
    with ExitStack() as stack:
        while True:
            try:
                stack.enter_context(_slot_lock(workspace, str(slot)))
                break
            except Busy:
                slot += 1
        yield workspace.worktrees / str(slot)


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():  # tests and Go's module cache leave read-only folders behind
        for parent, children, _ in os.walk(folder):
            for child in children:
                if not os.path.islink(path := os.path.join(parent, child)):
                    with suppress(OSError):
                        os.chmod(path, 0o700)
        shutil.rmtree(folder, ignore_errors=True)
