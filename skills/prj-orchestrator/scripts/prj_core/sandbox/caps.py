"""Enforcing the resource caps on a whole run, and explaining which one was exceeded."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from ..config import Config, limits
from ..errors import DiskRanLow
from . import memory
from .cgroup import Cgroup, run_cgroup
from .disk import DiskMeter
from .process import LOOK_SECONDS, Completed
from .process_tree import ProcessTree
from .worktree import Worktree

_WAIT_PER_SECOND_SPENT = 50  # measuring a large run is slow, so it is done less often
_LONGEST_WAIT_SECONDS = 1


def why_stopped(stopped: str, config: Config) -> str:
    """A clause for a value of `Completed.stopped`, which names the setting to raise where there is one."""
    return {
        "timeout": f"it ran past its time limit (prj_test_timeout_seconds is {config.test_timeout_seconds:g})",
        "output": f"it printed more than {limits.OUTPUT_KILL_BYTES >> 20} MB, or wrote a larger report than can be read",
        "memory": f"it used more than {config.test_memory_mb} MB of memory (prj_test_memory_mb)",
        "processes": f"it ran more than {config.test_processes} processes at once (prj_test_processes)",
        "disk": f"it wrote more than {config.test_disk_mb} MB (prj_test_disk_mb), or more than the disk had room for",
    }.get(stopped, stopped)


def most_tasks(config: Config) -> int:
    """The kernel's limits count threads too, so they are set far above the cap, only to contain a fork loop."""
    return max(8192, 32 * config.test_processes)


@contextmanager
def capped(config: Config, worktree: Worktree, mark: str) -> Iterator[Caps]:
    """Yields the caps for one run. Raises DiskFull. See ProcessTree for `mark`."""
    with run_cgroup(memory_bytes=config.test_memory_mb << 20, tasks=most_tasks(config)) as cgroup:
        yield Caps(config, DiskMeter(worktree.folder, config.test_disk_mb << 20), ProcessTree(mark), cgroup)


class Caps:
    """Polls one run's memory, processes and disk. It polls even in a cgroup, which caps only memory exactly."""

    def __init__(self, config: Config, disk: DiskMeter, tree: ProcessTree, cgroup: Cgroup | None) -> None:
        self._config = config
        self._disk = disk
        self._tree = tree
        self._cgroup = cgroup
        checks: list[Callable[[int], str]] = [self._check_processes, self._check_memory, self._check_disk]
        self._due = dict.fromkeys(checks, time.monotonic() + LOOK_SECONDS)
        self._due[self._check_disk] += _LONGEST_WAIT_SECONDS  # `judge` covers short runs; `exceeded` covers low disk

    @property
    def largest_file(self) -> int:
        return self._disk.largest_file

    @property
    def wrapper(self) -> list[str]:
        """The command's prefix. It joins the cgroup, and makes the run the OOM killer's first choice."""
        lines = ["echo 1000 >/proc/self/oom_score_adj", *([self._cgroup.joining_line] if self._cgroup else [])]
        return ["/bin/sh", "-c", f'{{ {"; ".join(lines)}; }} 2>/dev/null; exec "$@"', "sh"]

    def exceeded(self, leader: int) -> str:
        """Returns the cap that the run has exceeded, or "". Raises DiskRanLow."""
        if self._disk.note_free_space():
            self._due[self._check_disk] = 0
        stopped = next(filter(None, (self._when_due(check, leader) for check in self._due)), "")
        if not stopped and self._disk.stays_low:
            raise DiskRanLow
        return stopped

    def kill(self, leader: int) -> None:
        self._tree.kill(leader)

    def judge(self, done: Completed) -> Completed:
        """Catches a cap exceeded since the last poll. Raises DiskRanLow if a low disk may be why the run failed."""
        if self._cgroup and self._cgroup.ran_out_of_memory:
            return replace(done, stopped="memory")
        self._disk.note_free_space()
        if not done.stopped and self._disk.is_over([]):
            return replace(done, stopped="disk")
        if self._disk.has_run_low and done.exit_code and not done.stopped:
            raise DiskRanLow
        return done

    def _when_due(self, check: Callable[[int], str], leader: int) -> str:
        if time.monotonic() < self._due[check]:
            return ""
        before = time.thread_time()
        stopped = check(leader)
        wait = min(_WAIT_PER_SECOND_SPENT * (time.thread_time() - before), _LONGEST_WAIT_SECONDS)
        self._due[check] = time.monotonic() + max(wait, LOOK_SECONDS)
        return stopped

    def _check_processes(self, leader: int) -> str:
        return "processes" if self._tree.has_more_than(self._config.test_processes, leader) else ""

    def _check_memory(self, leader: int) -> str:
        limit, device = self._config.test_memory_mb << 20, self._disk.device
        # Processes are read one after another, so a page can be counted twice as one forks or exits. Hence two readings.
        readings = (memory.uses_more_than(limit, self._tree.members(leader), device) for _ in range(2))
        return "memory" if all(readings) else ""

    def _check_disk(self, leader: int) -> str:
        return "disk" if self._disk.is_over(self._tree.members(leader)) else ""
