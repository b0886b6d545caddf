"""Bringing a used worktree to a wanted state, and writing only what differs.

Code has run in it, so nothing is taken on trust. A file or folder stays only if its inode's change time, which no
program can set, is the one that we saw after we wrote it. That one rule covers content, mode, owner, ACLs, extended
attributes and flags.
"""

from __future__ import annotations

import errno
import os
import stat
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..files import remove_tree

FOLDER = "folder"
Written = dict[str, tuple[str, int]]  # path -> what we wrote there, and its change time


def prune(root: Path, wanted: Mapping[str, str], written: Written) -> set[str]:
    """Removes all but what still holds what is wanted there, and returns the paths that stay. Follows no link.

    `wanted` has FOLDER for each folder. One that has changed is made anew, and its unchanged files are moved over.
    """
    kept: set[str] = set()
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
                pending += [(f"{path}/", target)] if is_folder else []
                kept.add(path)
            elif is_folder and wanted.get(path) == FOLDER:
                replaced.append(old := f"{root}/replaced-{os.urandom(8).hex()}")
                os.chmod(entry.path, 0o700)
                os.rename(entry.path, old)
                os.mkdir(target)
                pending.append((f"{path}/", old))
                kept.add(path)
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
    """Returns once the file system's clock has ticked, since a change within the same tick would not show."""
    written = {path: (wanted[path], os.lstat(f"{root}/{path}").st_ctime_ns) for path in paths}
    newest, tick = max((changed for _, changed in written.values()), default=0), root / "tick"
    for _ in range(3000):
        tick.touch()
        if tick.stat().st_ctime_ns > newest:
            return written
        time.sleep(0.001)
    return {}


def folders_above(paths: Iterable[str]) -> set[str]:
    folders: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    return folders
