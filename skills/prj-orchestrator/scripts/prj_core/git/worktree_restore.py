"""Restoring a used worktree to a wanted state, writing only what differs.

Untrusted code has run in it. A file or folder is kept only if its ctime, which no program can set, is the one that we
recorded after writing it. That one rule covers content, mode, owner, ACLs, extended attributes and flags.
"""

from __future__ import annotations

import errno
import mmap
import os
import stat
import tempfile
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from ..files import remove_tree

FOLDER = "folder"
_LONGEST_TICK_SECONDS = 0.011  # of the clock that Linux stamps files with
Written = dict[str, tuple[str, int]]  # path -> what we wrote there, and its change time


def prune(root: Path, wanted: Mapping[str, str], written: Written) -> Written:
    """Removes everything that is unwanted or has changed, and returns the record of the files kept. Follows no link.

    `wanted` has FOLDER for each folder. A changed folder is recreated, and its unchanged files are moved into it.
    """
    kept: Written = {}
    replaced: list[str] = []
    pending = [("", str(root))]  # each folder's path with a slash, and where its old entries are now
    while pending:
        parent, source = pending.pop()
        with os.scandir(source) as listing:
            entries = list(listing)
        for entry in entries:
            path, status = parent + entry.name, entry.stat(follow_symlinks=False)
            target, is_folder = f"{root}/{path}", stat.S_ISDIR(status.st_mode)
            if written.get(path) == (wanted.get(path), status.st_ctime_ns) and is_folder == (wanted[path] == FOLDER):
                if entry.path != target:
                    os.rename(entry.path, target)
                    status = os.lstat(target)
                if is_folder:
                    pending.append((f"{path}/", target))
                else:
                    kept[path] = (wanted[path], status.st_ctime_ns)
            elif is_folder and wanted.get(path) == FOLDER:
                replaced.append(old := f"{root}/replaced-{os.urandom(8).hex()}")
                os.chmod(entry.path, 0o700)
                os.rename(entry.path, old)
                os.mkdir(target)
                pending.append((f"{path}/", old))
            elif is_folder:
                _remove(entry.path)
            else:
                os.unlink(entry.path)
    for old in replaced:
        os.rmdir(old)
    return kept


def _remove(folder: str) -> None:
    remove_tree(Path(folder))
    if os.path.lexists(folder):
        raise PermissionError(errno.EACCES, "A test run left files that cannot be removed", folder)


def record(root: Path, paths: Iterable[str], wanted: Mapping[str, str]) -> Written:
    """Records each path's ctime, then waits for the file system's clock to tick, so that any later change shows.

    Paths that are not there are left out.
    """
    written = {}
    for path in paths:
        with suppress(FileNotFoundError):
            written[path] = (wanted[path], os.lstat(f"{root}/{path}").st_ctime_ns)
    (tick := root / "tick").touch()
    newest = tick.stat().st_ctime_ns
    for _ in range(3000):
        tick.touch()
        if tick.stat().st_ctime_ns > newest:
            return written
        time.sleep(0.001)
    return {}


@cache
def shows_every_change(folder: Path) -> bool:
    """Whether a write through a memory map updates a file's ctime in this folder. On tmpfs it may not."""
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        file.write(b"1")
        before = os.fstat(file.fileno()).st_ctime_ns
        time.sleep(_LONGEST_TICK_SECONDS)
        with mmap.mmap(file.fileno(), 0) as mapped:
            mapped[0] = mapped[0] + 1
        return os.fstat(file.fileno()).st_ctime_ns != before


def folders_above(paths: Iterable[str]) -> set[str]:
    folders: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    return folders
