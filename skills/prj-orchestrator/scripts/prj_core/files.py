"""Writing files so that a crash or a full disk leaves the old content or the new, never a mix."""

from __future__ import annotations

import json
import os
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

TEMPORARY_SUFFIX = ".tmp"


def write_atomic(path: Path, content: str | bytes, *, durable: bool = True) -> None:
    """Replaces the file atomically. `durable=False` skips fsync, for caches that can be rebuilt."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.urandom(4).hex()}{TEMPORARY_SUFFIX}")
    try:
        with open(temporary, "wb") as file:
            file.write(content.encode(errors="replace") if isinstance(content, str) else content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(temporary, path)
    except BaseException:
        with suppress(OSError):
            temporary.unlink()
        raise
    if durable:
        directory = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(directory)
        finally:
            os.close(directory)


def free_megabytes(folder: Path) -> float:
    usage = os.statvfs(folder)
    return usage.f_bavail * usage.f_frsize / 2**20


def read_json(path: Path) -> Any:
    """Returns None when the file is missing or damaged. Use it for data that can be rebuilt."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def append_line(path: Path, entry: Mapping[str, Any], *, durable: bool = False) -> None:
    """Appends in one write, so that concurrent writers never interleave. A torn last line gets a newline first."""
    path.parent.mkdir(parents=True, exist_ok=True)
    line = json.dumps(entry, default=str).encode() + b"\n"
    with open(path, "a+b") as file:
        size = file.seek(0, os.SEEK_END)
        if size and os.pread(file.fileno(), 1, size - 1) != b"\n":
            line = b"\n" + line
        file.write(line)
        if durable:
            file.flush()
            os.fsync(file.fileno())


def read_lines(path: Path) -> list[dict[str, Any]]:
    """Returns the JSON objects in a JSONL file, skipping damaged lines."""
    entries = []
    with suppress(FileNotFoundError):
        for line in path.read_bytes().splitlines():
            with suppress(ValueError):
                if isinstance(entry := json.loads(line), dict):
                    entries.append(entry)
    return entries


def remove_tree(folder: Path) -> None:
    """Deletes the folder. Falls back on chmod and rm for read-only, immutable or very deep folders left by tests."""
    with suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
    if folder.is_dir() and not folder.is_symlink():
        import subprocess

        unlock = 'chflags -R nouchg,nouappnd "$0"; chmod -RN "$0";' if sys.platform == "darwin" else ""
        argv = ["/bin/sh", "-c", f'{unlock} chmod -R u+rwx "$0"; rm -rf "$0"', os.path.abspath(folder)]
        subprocess.run(argv, env={"PATH": f"{os.defpath}:{os.environ.get('PATH', '')}"}, capture_output=True)
