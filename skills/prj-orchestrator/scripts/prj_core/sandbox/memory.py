"""How much memory a run uses: private memory, shared memory, and in-memory files."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from contextlib import suppress

from .process_tree import HAS_PROC, Process, open_deleted_files, read_proc

_TMPFS_MOUNT = re.compile(rb"^\d+ \d+ (\d+):(\d+) \S+ (\S+) .* - tmpfs ", re.M)
_SHARED_MAPPING = re.compile(rb"^\S+ ...s \S+ (\w+):(\w+) (\d+).*\n(?:.*\n)*?Pss: +(\d+)", re.M)


def uses_more_than(limit: int, processes: list[Process], disk_device: int) -> bool:
    """Whether the run is over `limit`. RSS overcounts shared pages, so it only decides whether to measure PSS."""
    processes = _one_for_each_address_space(processes)
    resident = sum(process.resident_bytes for process in processes)
    if not HAS_PROC:
        return resident > limit
    mounts = _private_tmpfs_usage(processes)
    files = {key: size for key, size in open_deleted_files(processes).items() if key[0] not in (disk_device, *mounts)}
    in_files = sum(mounts.values()) + sum(files.values())
    if resident + in_files <= limit:
        return False
    return in_files + sum(_share_of(process, mounts, files) for process in processes) > limit


def _one_for_each_address_space(processes: list[Process]) -> list[Process]:
    """Drops children that share their parent's memory. Between vfork and exec, they report exactly its sizes."""
    sizes = {process.pid: (process.virtual_bytes, process.resident_bytes) for process in processes}
    return [process for process in processes if sizes.get(process.parent) != sizes[process.pid]]


def _share_of(process: Process, devices: Collection[int], files: Collection[tuple[int, int]]) -> int:
    """Returns the process's PSS, without program text, cached files, or mappings that are already counted."""
    shares = dict(re.findall(rb"^Pss_(Anon|Shmem): +(\d+)", read_proc(process.pid, "smaps_rollup"), re.M))
    if not shares:  # it has gone, or it hides its mappings
        return sum(map(int, re.findall(rb"^Rss(?:Anon|Shmem):\s+(\d+)", read_proc(process.pid, "status"), re.M))) << 10
    shared = int(shares[b"Shmem"])
    for major, minor, inode, size in _SHARED_MAPPING.findall(read_proc(process.pid, "smaps") if shared else b""):
        device = os.makedev(int(major, 16), int(minor, 16))
        if device in devices or (device, int(inode)) in files:
            shared -= int(size)
    return (int(shares[b"Anon"]) + max(shared, 0)) << 10


def _private_tmpfs_usage(processes: list[Process]) -> dict[int, int]:
    """The bytes in each tmpfs that only the run has mounted, such as its /dev/shm, by device."""
    namespaces = {}
    for process in processes:
        with suppress(OSError):
            namespaces[os.readlink(f"/proc/{process.pid}/ns/mnt")] = process.pid
    ours, used = _tmpfs_mounts("self"), dict[int, int]()
    for pid in namespaces.values():
        for device, mount_point in _tmpfs_mounts(pid).items():
            if device not in ours:
                used[device] = max(used.get(device, 0), _used_bytes(f"/proc/{pid}/root{mount_point}", device))
    return used


def _tmpfs_mounts(pid: int | str) -> dict[int, str]:
    return {
        os.makedev(int(major), int(minor)): os.fsdecode(
            re.sub(rb"\\([0-7]{3})", lambda escape: bytes([int(escape[1], 8)]), mount_point)
        )
        for major, minor, mount_point in reversed(_TMPFS_MOUNT.findall(read_proc(pid, "mountinfo")))
    }


def _used_bytes(path: str, device: int) -> int:
    """Returns the bytes used on the tmpfs at `path`. Zero if another device is there, as during sandbox setup."""
    with suppress(OSError):
        descriptor = os.open(path, os.O_PATH)
        try:
            usage = os.fstatvfs(descriptor)
            if os.fstat(descriptor).st_dev == device:
                return (usage.f_blocks - usage.f_bfree) * usage.f_frsize
        finally:
            os.close(descriptor)
    return 0
