"""Reads objects through one long-lived `git cat-file`. A review reads dozens, and starting git costs more than a read."""

from __future__ import annotations

import os
import re
import subprocess
import threading
import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..errors import PrjError

_FOUND = re.compile(rb"([0-9a-f]{40}) (\w+) (\d+)\n")
_BAD_NAME = 128  # git's exit code for a name that it cannot even look up


class GitObject(NamedTuple):
    id: str
    kind: str
    content: bytes  # empty unless it was asked for


class ObjectReader:
    """Starts git on first use. Git rescans when an object is missing, so it also sees objects fetched later."""

    def __init__(self, git: Sequence[str], env: Mapping[str, str], folder: Path) -> None:
        self._argv, self._env, self._folder = [*git, "cat-file", "--batch-command", "-z"], env, folder
        self._running: list[subprocess.Popen[bytes]] = []
        self._lock = threading.Lock()
        weakref.finalize(self, _stop, self._running)

    def close(self) -> None:
        _stop(self._running)

    def find(self, name: str, *, with_content: bool = False) -> GitObject | None:
        with self._lock:
            try:
                return None if "\0" in name else self._ask(os.fsencode(name), with_content=with_content)
            except BaseException:  # an answer that is half read would be taken for the next one
                self.close()
                raise

    def _ask(self, name: bytes, *, with_content: bool) -> GitObject | None:
        if not self._running:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            self._running.append(subprocess.Popen(self._argv, env=self._env, cwd=self._folder, **pipes))  # type: ignore[call-overload]
        (git,) = self._running
        assert git.stdin and git.stdout
        with suppress(BrokenPipeError):
            git.stdin.write(b"%s %s\0" % (b"contents" if with_content else b"info", name))
            git.stdin.flush()
        if not (header := git.stdout.readline()):
            if git.wait() != _BAD_NAME:
                raise PrjError("git cat-file was stopped. If this persists, delete mirror.git; it is fetched again.")
            self.close()
            return None
        if not (found := _FOUND.fullmatch(header)):
            repeats_name = header.startswith(name.partition(b"\n")[0])  # as in `NAME missing`, which may span lines
            for _ in range(name.count(b"\n") if repeats_name else 0):
                git.stdout.readline()
            return None
        size = int(found[3]) + 1 if with_content else 0
        if len(content := git.stdout.read(size)) < size:
            raise PrjError(f"git cannot read the object {found[1].decode()}. Delete mirror.git; it is fetched again.")
        return GitObject(found[1].decode(), found[2].decode(), content[:-1])


def _stop(running: list[subprocess.Popen[bytes]]) -> None:
    while running:
        with suppress(BrokenPipeError), running.pop() as git:
            git.kill()
