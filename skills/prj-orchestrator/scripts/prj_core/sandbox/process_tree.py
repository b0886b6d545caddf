"""Finding and killing every process of one run, the daemons that left its process group included."""

from __future__ import annotations

import os
import signal
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

HAS_PROC = os.path.exists("/proc/self/stat")
MARK_VARIABLE = "PRJ_RUN"
_KILL_SECONDS = 10


@dataclass(frozen=True)
class Process:
    pid: int
    parent: int
    group: int
    resident_bytes: int
    virtual_bytes: int
    is_marked: bool = False


class ProcessTree:
    """Create this before the run starts, so that processes that already existed can be skipped.

    A daemon is no descendant of the run once its parent has exited. It is known by `mark`, the value of MARK_VARIABLE
    in its environment. A sandbox with a process namespace adopts its own daemons, and needs no mark.
    """

    def __init__(self, mark: str) -> None:
        self._entry = f"{MARK_VARIABLE}={mark}".encode() if mark else b""
        self._older = _pids() if HAS_PROC else set()

    def members(self, leader: int) -> list[Process]:
        children, pending = defaultdict(list), []
        for process in self._from_proc() if HAS_PROC else self._from_ps():
            children[process.parent].append(process)
            if process.group == leader or process.is_marked:
                pending.append(process)
        found = {}
        while pending:
            process = pending.pop()
            found[process.pid] = process
            pending += children.pop(process.pid, [])
        return list(found.values())

    def has_more_than(self, count: int, leader: int) -> bool:
        """Whether the run has over `count` processes. Reads the tree only if the machine has that many new ones."""
        return (not HAS_PROC or len(_pids() - self._older) > count) and len(self.members(leader)) > count

    def kill(self, leader: int) -> None:
        """Kills the run's processes, and waits for them to die, so that none writes to a worktree being cleaned."""
        deadline, dying = time.monotonic() + _KILL_SECONDS, set[int]()
        while time.monotonic() < deadline:
            alive = {process.pid for process in self.members(leader)}
            for pid in alive:
                with suppress(ProcessLookupError, PermissionError):
                    os.kill(pid, signal.SIGKILL)
            dying = alive | {pid for pid in dying if _read_stat(pid)}
            if not dying:
                return
            time.sleep(0.002)

    def _from_proc(self) -> Iterator[Process]:
        pids = _pids()
        self._older &= pids  # an exited process's pid may be reused
        for pid in pids - self._older:
            if fields := _read_stat(pid):
                parent, group, virtual, pages = (int(fields[index]) for index in (1, 2, 20, 21))
                is_marked = bool(self._entry) and parent in self._older and self._entry in read_proc(pid, "environ")
                yield Process(pid, parent, group, pages * os.sysconf("SC_PAGE_SIZE"), virtual, is_marked)

    def _from_ps(self) -> Iterator[Process]:
        argv = ["/bin/ps", "axeww", "-o", "pid=,ppid=,pgid=,rss=,vsz=,stat=,command="]
        for line in subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True).stdout.splitlines():
            words = line.split()
            if len(words) > 6 and all(map(bytes.isdigit, words[:5])) and not words[5].startswith(b"Z"):
                pid, parent, group, resident, virtual = map(int, words[:5])
                yield Process(pid, parent, group, resident << 10, virtual << 10, self._entry in words)


def read_proc(pid: int | str, name: str) -> bytes:
    """Returns b"" if the process has exited, or the file is unreadable."""
    try:
        return Path(f"/proc/{pid}/{name}").read_bytes()
    except OSError:
        return b""


def open_deleted_files(processes: list[Process]) -> dict[tuple[int, int], int]:
    """Returns the size of each open but deleted file, by device and inode. This includes memfd_create memory."""
    found = {}
    for process in processes:
        with suppress(OSError), os.scandir(f"/proc/{process.pid}/fd") as descriptors:
            for descriptor in descriptors:
                with suppress(OSError):
                    if not (status := descriptor.stat()).st_nlink:
                        found[status.st_dev, status.st_ino] = status.st_blocks * 512
    return found


def _pids() -> set[int]:
    return {int(name) for name in os.listdir("/proc") if name.isdigit()}


def _read_stat(pid: int) -> list[bytes]:
    """The fields after the program's name. Empty once every thread has exited."""
    fields = read_proc(pid, "stat").rpartition(b")")[2].split()
    return [] if not fields or (fields[0] in b"ZX" and int(fields[17]) <= 1) else fields
