"""The caps on a whole run, and how to tell a person that one was passed."""

from __future__ import annotations

from ..config import Config, limits


def why_stopped(stopped: str, config: Config) -> str:
    """A clause for a value of `Completed.stopped`, which names the setting to raise where there is one."""
    return {
        "timeout": f"it ran past its time limit (prj_test_timeout_seconds is {config.test_timeout_seconds:g})",
        "output": f"it printed more than {limits.OUTPUT_KILL_BYTES >> 20} MB, or wrote a larger report than can be read",
        "memory": f"it used more than {config.test_memory_mb} MB of memory (prj_test_memory_mb)",
        "processes": f"it ran more than {config.test_processes} processes at once (prj_test_processes)",
        "disk": f"it wrote more than {config.test_disk_mb} MB (prj_test_disk_mb), or more than the disk had room for",
    }.get(stopped, stopped)
