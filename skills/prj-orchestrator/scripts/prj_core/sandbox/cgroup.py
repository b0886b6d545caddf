"""A cgroup for one run, where Linux has delegated a cgroup v2 subtree to us. The kernel then enforces the memory cap."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from .process_tree import read_proc

MOUNT = Path("/sys/fs/cgroup")
_PREFIX = "prj-run-"


@dataclass(frozen=True)
class Cgroup:
    folder: Path

    @property
    def joining_line(self) -> str:
        """A shell line that moves that shell, and so all that it starts, into the cgroup."""
        return f"echo 0 >{shlex.quote(str(self.folder / 'cgroup.procs'))}"

    @property
    def ran_out_of_memory(self) -> bool:
        """Whether the cgroup hit its own limit. `oom_kill` would also count kills for machine-wide shortage."""
        with suppress(OSError):
            return bool(re.search(r"^oom [1-9]", (self.folder / "memory.events").read_text(), re.M))
        return False

    def set(self, name: str, value: int) -> None:
        """Ignores errors, since not every kernel has every control file."""
        with suppress(OSError):
            (self.folder / name).write_text(str(value))


@contextmanager
def run_cgroup(*, memory_bytes: int, tasks: int) -> Iterator[Cgroup | None]:
    """Yields None if there is no delegated subtree, or a cgroup cannot be created in it."""
    group = _create()
    if group is None:
        yield None
        return
    try:
        settings = {"memory.max": memory_bytes, "memory.swap.max": 0, "memory.oom.group": 1, "pids.max": tasks}
        for name, value in settings.items():
            group.set(name, value)
        yield group
    finally:
        group.set("cgroup.kill", 1)
        with suppress(OSError):
            group.folder.rmdir()


def delegated_subtree() -> Path | None:
    """Returns our cgroup's parent, if systemd delegated it. Our own has a process, so it cannot limit its children."""
    if match := re.search(rb"^0::/(.+)$", read_proc("self", "cgroup"), re.M):
        parent = (MOUNT / os.fsdecode(match[1])).parent
        for mark in ("user.delegate", "trusted.delegate"):
            with suppress(OSError):
                if os.getxattr(parent, mark) == b"1":
                    return parent
    return None


def _create() -> Cgroup | None:
    if (parent := delegated_subtree()) is None:
        return None
    for controller in ("memory", "pids"):
        with suppress(OSError):
            (parent / "cgroup.subtree_control").write_text(f"+{controller}")
    with suppress(OSError):
        (folder := parent / f"{_PREFIX}{os.urandom(8).hex()}").mkdir()
        return Cgroup(folder)
    return None
