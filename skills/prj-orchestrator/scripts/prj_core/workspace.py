"""Where everything lives under a project root."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

from .errors import BadArgs

TREE = Path("_bmad-output/pr-workflow")


class Workspace(NamedTuple):
    root: Path
    queue: Path  # holds state.json and prs/. It is `tree`, except for a temporary queue such as `prj check`'s
    scratch: Path  # holds the mirror, worktrees, caches and locks. It is `tree`, except in a dry run
    outside_tree: Path | None = None  # used as `tree` when nothing may be written under the root

    @classmethod
    def at(cls, root: Path) -> Workspace:
        return cls(root, root / TREE, root / TREE)

    @classmethod
    def in_user_cache(cls, name: str = "", root: Path | None = None) -> Workspace:
        given = Path(os.environ.get("XDG_CACHE_HOME", ""))
        tree = (given if given.is_absolute() else Path.home() / ".cache") / "pr-jangler" / name
        return cls(root or tree, tree, tree, tree)

    @property
    def tree(self) -> Path:
        return self.outside_tree or self.root / TREE

    @property
    def state_file(self) -> Path:
        return self.queue / "state.json"

    @property
    def logs(self) -> Path:
        return self.tree / "logs"

    @property
    def reports(self) -> Path:
        return self.tree / "reports"

    @property
    def mirror(self) -> Path:
        return self.scratch / "mirror.git"

    @property
    def worktrees(self) -> Path:
        return self.scratch / "worktrees"

    @property
    def spare_worktrees(self) -> Path:
        return self.scratch / "spare-worktrees"

    @property
    def environments(self) -> Path:
        return self.scratch / "environments"

    @property
    def toolchains(self) -> Path:
        return self.scratch / "toolchains"

    @property
    def submodules(self) -> Path:
        return self.scratch / "submodules.git"

    @property
    def histories(self) -> Path:
        return self.scratch / "histories"

    @property
    def cache(self) -> Path:
        return self.scratch / "cache"

    @property
    def locks(self) -> Path:
        return self.scratch / "locks"

    def pr_dir(self, number: int) -> Path:
        return self.queue / "prs" / str(number)

    def ensure_tree(self) -> None:
        """Creates the tree with its own .gitignore, to keep it out of git status without editing the user's files."""
        ignore = self.tree / ".gitignore"
        if not ignore.is_file() or not ignore.stat().st_size:
            self.tree.mkdir(parents=True, exist_ok=True)
            ignore.write_text("*\n")


def find_root(given: str | None) -> Path:
    """The nearest folder upward with `_bmad/`; else the nearest clone; else the working directory."""
    if given is not None:
        root = Path(given).expanduser()
        if not root.is_dir():
            raise BadArgs(f"--project-root {given} is not a directory. Name the folder that holds _bmad/.")
        return root.resolve()
    here = Path.cwd()
    for landmark in ("_bmad", ".git"):
        for folder in (here, *here.parents):
            if (folder / landmark).exists():
                return folder
    return here
