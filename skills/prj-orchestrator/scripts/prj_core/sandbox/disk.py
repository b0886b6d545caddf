"""How much a run has written, and whether that is more than it may."""

from __future__ import annotations

import os
import stat
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..errors import DiskFull
from .process_tree import Process, open_deleted_files

_LEAST_FREE_BYTES = 1 << 20
_MOST_RESERVED_BYTES = 1 << 30
_QUICK_WALK_ENTRIES = 2000
_LEAST_FILE_BYTES = 4096  # so that a flood of empty files counts too
_GRACE_SECONDS = 5  # time for another run that is filling the disk to be stopped and cleaned up


@dataclass(frozen=True)
class Space:
    size: int  # in bytes
    files: int


def free_space(folder: Path) -> Space:
    usage = os.statvfs(folder)
    return Space(usage.f_bavail * usage.f_frsize, usage.f_favail)


class DiskMeter:
    """A run may write `limit` bytes under `folder`, and must leave a reserve of the disk's free space and inodes.

    Walking a large worktree is slow, so a full walk is done only once free space has dropped enough to matter.
    """

    def __init__(self, folder: Path, limit: int) -> None:
        """Raises DiskFull if no run could work."""
        self._folder = folder
        self._limit = limit
        self._at_start = self._free = free = free_space(folder)
        if free.size < _LEAST_FREE_BYTES:
            raise DiskFull
        self._reserve = Space(min(free.size // 4, _MOST_RESERVED_BYTES), free.files // 20)
        self._most_written = 0  # upper bound: the last full walk's total, plus free space lost since
        self._low_since = 0.0
        self.has_run_low = False
        os.utime(folder)
        status = folder.stat()
        self.device, self._started = status.st_dev, status.st_ctime_ns

    @property
    def largest_file(self) -> int:
        """The file size limit for the kernel to enforce, since one call can fill a disk between two polls."""
        return self._at_start.size - self._reserve.size // 2

    @property
    def stays_low(self) -> bool:
        return bool(self._low_since) and time.monotonic() - self._low_since > _GRACE_SECONDS

    def note_free_space(self) -> bool:
        """Returns whether free space is below the reserve. Cheap enough for every poll."""
        before, self._free = self._free, free_space(self._folder)
        self._most_written += max(0, before.size - self._free.size)
        is_low = self._free.size < self._reserve.size or self._free.files < self._reserve.files
        self._low_since = (self._low_since or time.monotonic()) if is_low else 0
        self.has_run_low |= is_low
        return is_low

    def is_over(self, processes: list[Process]) -> bool:
        """Whether the run is past its limit, or caused over a quarter of the loss that left the disk nearly full."""
        is_whole = bool(self._low_since) or self._most_written > self._limit
        written = self._written(processes, is_whole=is_whole)
        if is_whole:
            self._most_written = written.size
        start, free, reserve = self._at_start, self._free, self._reserve
        return (
            written.size > self._limit
            or (free.size < reserve.size and written.size > (start.size - free.size) / 4)
            or (free.files < reserve.files and written.files > (start.files - free.files) / 4)
        )

    def _written(self, processes: list[Process], *, is_whole: bool) -> Space:
        """The files that have changed since the run began. A hard link counts once, and a sparse file by its blocks."""
        sizes = {
            inode: size for (device, inode), size in open_deleted_files(processes).items() if device == self.device
        }
        total, seen, pending = sum(sizes.values()), 0, deque([str(self._folder)])
        while pending and total <= self._limit and (is_whole or seen < _QUICK_WALK_ENTRIES):
            try:
                entries = _list_folder(pending.popleft())
            except OSError:  # unreadable or too deep: assume that it holds all the space that was lost
                return Space(max(total, self._at_start.size - self._free.size), self._at_start.files - self._free.files)
            seen += len(entries)
            for path, status in entries:
                if stat.S_ISDIR(status.st_mode):
                    pending.append(path)
                if status.st_ctime_ns >= self._started and status.st_ino not in sizes:
                    sizes[status.st_ino] = max(status.st_blocks * 512, _LEAST_FILE_BYTES)
                    total += sizes[status.st_ino]
        return Space(total, len(sizes))


def _list_folder(folder: str) -> list[tuple[str, os.stat_result]]:
    """Skips entries that the run deletes during the listing."""
    found = []
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(FileNotFoundError, NotADirectoryError):
                found.append((entry.path, entry.stat(follow_symlinks=False)))
    return found
