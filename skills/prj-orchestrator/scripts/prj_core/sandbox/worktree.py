"""The folders that one run may write to, and the toolchains that it has."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from ..model.recipes import Prefix, Service


class Worktree(NamedTuple):
    folder: Path
    prefixes: tuple[Prefix, ...] = ()  # shown read-only. A later one comes earlier on PATH
    is_trusted: bool = False  # it has no stranger's code; required for running without a sandbox
    services: tuple[Service, ...] = ()  # the servers that its commands will start
    code_folder: str = "code"

    @property
    def code(self) -> Path:
        return self.folder / self.code_folder

    @property
    def home(self) -> Path:
        return self.folder / "home"

    @property
    def tmp(self) -> Path:
        return self.folder / "tmp"

    @property
    def cache(self) -> Path:
        """This run's own copy of its environment. Commands know it as $PRJ_CACHE."""
        return self.folder / "cache"
