"""Bringing a used worktree to a wanted state, and writing only what differs.

Code has run in it, so nothing is taken on trust. A file stays only if its inode's change time, which no program can
set, is the one that we saw after we wrote it.
"""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from ..files import remove_tree

Written = dict[str, tuple[str, int]]  # path -> what we wrote there, and its change time


def prune(root: Path, wanted: Mapping[str, str], folders: Collection[str], written: Written) -> Written:
    """Removes all but `folders`, and the files that still hold what is wanted there. Follows no link."""
    kept: Written = {}
    pending = [""]
    while pending:
        parent = pending.pop()
        with os.scandir(f"{root}/{parent}") as listing:
            entries = list(listing)
        for entry in entries:
            path, status = parent + entry.name, entry.stat(follow_symlinks=False)
            if not stat.S_ISDIR(status.st_mode):
                if (record := written.get(path)) and record == (wanted.get(path), status.st_ctime_ns):
                    kept[path] = record
                else:
                    os.unlink(entry.path)
                continue
            if stat.S_IMODE(status.st_mode) != 0o755:
                os.chmod(entry.path, 0o755)
            if path in folders:
                pending.append(f"{path}/")
            else:
                remove_tree(Path(entry.path))
                if os.path.lexists(entry.path):
                    raise PermissionError(13, "A test run left files that cannot be removed", entry.path)
    return kept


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
