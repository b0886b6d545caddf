"""Worktrees: private copies of a revision to run code in. After use, each is cleaned and kept for the next run."""

from __future__ import annotations

import errno
import marshal
import os
import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from .. import clock, locks
from ..errors import Busy, DiskFull, TestsDeferred, TooLarge
from ..files import free_megabytes, remove_tree, write_atomic
from ..records import digest
from ..sandbox.worktree import Worktree
from ..workspace import Workspace
from . import worktree_restore
from .history import History
from .layers import Layer
from .mirror import Mirror
from .submodules import GITLINK, Contents

_RECORD = "written"
_LONG_AGO = 10**9
_WAIT_FOR_ROOM_SECONDS = 6 * 3600  # many heartbeats, so that other PRs get their turn


@dataclass(frozen=True)
class Layout:
    """What a worktree is to hold."""

    revision: str
    contents: Contents
    history: History | None = None
    layer: Layer | None = None
    # Paths changed since the layer was compiled. Compilers go by file times, so only these may look newer than it.
    changed: Collection[str] | None = None
    head: str = ""  # the PR's newest commit, where the revision comes from a PR

    @property
    def tracked(self) -> dict[str, str]:
        """Content ids by worktree path. Each includes a hash of .gitattributes, which decides line endings."""
        entries = self.contents.entries | self.contents.of_submodules
        attributes = digest([entry for path, entry in entries.items() if path.endswith(".gitattributes")])
        return {f"code/{path}": entry + attributes for path, entry in entries.items() if not entry.startswith(GITLINK)}


@contextmanager
def open_worktree(workspace: Workspace, mirror: Mirror, layout: Layout) -> Iterator[Worktree]:
    with _free_slot(workspace) as folder:
        spare = workspace.spare_worktrees / folder.name
        remove_tree(folder)
        for parent in (folder.parent, spare.parent):
            parent.mkdir(parents=True, exist_ok=True)
        spare.mkdir(exist_ok=True)
        spare.rename(folder)
        try:
            with _disk_full_only_for_this_pr(workspace, layout):
                written = _restore(worktree := Worktree(folder), workspace, mirror, layout)
            yield worktree
            with suppress(OSError):  # a worktree that cannot be cleaned is deleted
                if worktree_restore.shows_every_change(folder.parent):
                    _clean(folder, written)
                    folder.rename(spare)
        finally:
            remove_tree(folder)


@contextmanager
def empty_worktree(workspace: Workspace) -> Iterator[Worktree]:
    with _free_slot(workspace) as folder:
        remove_tree(folder)
        worktree = Worktree(folder, is_trusted=True)  # nobody's code is in it
        try:
            for part in (worktree.code, worktree.home, worktree.tmp):
                part.mkdir(parents=True)
            yield worktree
        finally:
            remove_tree(folder)


def remove_abandoned(workspace: Workspace) -> None:
    """Removes the worktrees that are not locked, since their process has died."""
    _remove_unlocked(workspace, list(workspace.worktrees.glob("*")))


def remove_idle_spares(workspace: Workspace, seconds: float) -> None:
    spares = workspace.spare_worktrees.glob("*")
    with suppress(FileNotFoundError):
        _remove_unlocked(workspace, [each for each in spares if time.time() - each.stat().st_mtime > seconds])


def _remove_unlocked(workspace: Workspace, folders: list[Path]) -> None:
    for folder in folders:
        with suppress(Busy), _slot_lock(workspace, folder.name):
            remove_tree(folder)


@contextmanager
def _disk_full_only_for_this_pr(workspace: Workspace, layout: Layout) -> Iterator[None]:
    """Converts a full disk to another error if only this PR does not fit, since DiskFull would defer all work."""
    room = free_megabytes(workspace.worktrees)
    try:
        yield
    except (DiskFull, OSError) as error:
        is_full = isinstance(error, DiskFull) or error.errno in (errno.ENOSPC, errno.EDQUOT)
        if not (is_full and room > 1 and layout.head and layout.history):
            raise
        if (size := layout.history.bytes_added(layout.revision, layout.head) >> 20) > room / 2:
            raise TooLarge(
                f"The PR adds {size} MB, which the disk here has no room for. Take the large files out of its commits."
            ) from error
        cause = f"A PR's files and dependencies do not fit in the {room:.0f} MB that the disk has free"
        raise TestsDeferred(cause, clock.stamp(_WAIT_FOR_ROOM_SECONDS)) from error


def _restore(worktree: Worktree, workspace: Workspace, mirror: Mirror, layout: Layout) -> worktree_restore.Written:
    root, tracked = worktree.folder, layout.tracked
    folders = worktree_restore.folders_above(tracked)
    layers = [layout.layer.beside(tracked, folders)] if layout.layer else []
    layers += [layout.history.layer()] if layout.history else []
    wanted = dict.fromkeys(folders, worktree_restore.FOLDER) | tracked
    for layer in layers:
        wanted |= dict.fromkeys(layer.folders, worktree_restore.FOLDER) | dict.fromkeys(layer.sizes, layer.id)
    kept = worktree_restore.prune(root, wanted, _read_record(root))
    for part in (worktree.code, worktree.home, worktree.tmp):
        part.mkdir(exist_ok=True)

    # Git goes last, since it never writes through a link.
    for layer in layers:
        layer.copy([path for path in layer.sizes if path not in kept], root)
    _export(worktree, workspace, mirror, layout, [path.removeprefix("code/") for path in tracked if path not in kept])
    fresh = [path for path in wanted if path not in kept]
    if layout.changed is not None:
        fresh += _set_times(root, tracked, {f"code/{path}" for path in layout.changed})
    return kept | worktree_restore.record(root, fresh, wanted)


def _clean(root: Path, written: worktree_restore.Written) -> None:
    """Leaves only what is still as we wrote it, and a record of that."""
    wanted = {path: content for path, (content, _) in written.items()}
    kept = worktree_restore.prune(root, wanted, written)
    kept |= worktree_restore.record(root, [path for path in wanted if wanted[path] == worktree_restore.FOLDER], wanted)
    write_atomic(root / _RECORD, marshal.dumps(kept), durable=False)


def _read_record(root: Path) -> worktree_restore.Written:
    with suppress(FileNotFoundError, EOFError, ValueError, TypeError):
        return dict(marshal.loads((root / _RECORD).read_bytes()))
    return {}


def _export(worktree: Worktree, workspace: Workspace, mirror: Mirror, layout: Layout, paths: list[str]) -> None:
    own, inner = layout.contents.entries, layout.contents.of_submodules
    index, whole = worktree.folder / "index", worktree.folder / "index-with-submodules"
    env = {"GIT_INDEX_FILE": str(index)}
    mirror.git("read-tree", layout.revision, env=env)
    if inner:
        shutil.copyfile(index, whole)
        env = {"GIT_INDEX_FILE": str(whole), "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{workspace.submodules}/objects"'}
        rows = "".join(f"{entry}\t{path}\0" for path, entry in inner.items())
        mirror.git("update-index", "-z", "--replace", "--index-info", stdin=os.fsencode(rows), env=env)
    if paths := [*paths, *(path for path in layout.contents.missing if path in own)]:
        names = os.fsencode("".join(f"{path}\0" for path in paths))
        mirror.git(f"--work-tree={worktree.code}", "checkout-index", "-f", "-z", "--stdin", stdin=names, env=env)
    if layout.history:
        layout.history.write(worktree.code / ".git", layout.revision, layout.head, index)


def _set_times(root: Path, tracked: Collection[str], changed: set[str]) -> list[str]:
    """Sets the mtime of changed files to now, and of the rest to long ago. Returns the paths that it touched.

    A changed submodule counts as a change to all of its files.
    """
    touched, inside = [], tuple(f"{path}/" for path in changed if path not in tracked)
    for path in tracked:
        is_changed = path in changed or path.startswith(inside)
        if is_changed or os.lstat(f"{root}/{path}").st_mtime != _LONG_AGO:
            os.utime(f"{root}/{path}", None if is_changed else (_LONG_AGO, _LONG_AGO), follow_symlinks=False)
            touched.append(path)
    return touched


@contextmanager
def _slot_lock(workspace: Workspace, name: str) -> Iterator[None]:
    with locks.hold(workspace.locks / f"worktree-{name}.lock", wait_seconds=0, what="a worktree"):
        yield


@contextmanager
def _free_slot(workspace: Workspace) -> Iterator[Path]:
    """Locks the lowest free slot, and yields its folder. Reusing slots keeps the number of lock files small."""
    slot = 0
    with ExitStack() as stack:
        while True:
            try:
                stack.enter_context(_slot_lock(workspace, str(slot)))
                break
            except Busy:
                slot += 1
        yield workspace.worktrees / str(slot)
