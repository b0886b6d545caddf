"""Our one line of the user's crontab. Every other line stays as it is."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess

from prj_core.errors import Misconfigured
from prj_core.text import one_line

from .job import ScheduledJob

_LONGEST_COMMAND = 990  # Vixie cron and its derivatives take 1,000 bytes at most


def line_for(job: ScheduledJob, every_minutes: int) -> str:
    """Returns the crontab line. It leaves stderr for cron to mail, and escapes %, which cron reads as a line break."""
    minutes = {1: "*", 60: "0"}.get(every_minutes, f"*/{every_minutes}")
    command = f"{job.shell_prefix} {shlex.join(job.argv)} >/dev/null".replace("%", r"\%")
    return f"{minutes} * * * * {command} # {job.name}"


def with_line(table: str, name: str, line: str | None) -> str:
    """Replaces our line in place, or removes it if `line` is None."""
    lines = table.removesuffix("\n").split("\n") if table else []
    ours = [index for index, each in enumerate(lines) if _is_ours(each, name)]
    kept = [each for index, each in enumerate(lines) if index not in ours]
    if line:
        kept.insert(ours[0] if ours else len(kept), line)
    return "".join(f"{each}\n" for each in kept)


def installed_line(name: str) -> str:
    return next((line for line in _read().split("\n") if _is_ours(line, name)), "")


def update(name: str, line: str | None, *, dry_run: bool) -> bool:
    """Returns whether the crontab changed, or in a dry run whether it would."""
    if line and len(os.fsencode(line)) > _LONGEST_COMMAND:
        raise Misconfigured(
            "The line is too long for cron. Use --write-systemd, or move the project to a shorter path."
        )
    old = _read()
    new = with_line(old, name, line)
    if new != old and not dry_run and (written := _crontab("-", stdin=new)).returncode:
        raise _refusal(written)
    return new != old


def _is_ours(line: str, name: str) -> bool:
    return line.rstrip().endswith(f"# {name}")


def _read() -> str:
    if not shutil.which("crontab"):
        raise Misconfigured("crontab is not on PATH. Install cron, or use --write-systemd.")
    listed = _crontab("-l")
    if listed.returncode and b"no crontab" not in listed.stderr.lower() and b"No such file" not in listed.stderr:
        raise _refusal(listed)  # treating it as empty would erase the user's crontab
    return os.fsdecode(listed.stdout)


def _crontab(flag: str, stdin: str = "") -> subprocess.CompletedProcess[bytes]:
    env = os.environ | {"LC_ALL": "C"}
    return subprocess.run(["crontab", flag], input=os.fsencode(stdin), capture_output=True, env=env)


def _refusal(done: subprocess.CompletedProcess[bytes]) -> Misconfigured:
    message = one_line(os.fsdecode(done.stderr), 200)
    return Misconfigured(
        f"crontab refused ({message}), and is unchanged. Edit it with `crontab -e`, or use --write-systemd."
    )
