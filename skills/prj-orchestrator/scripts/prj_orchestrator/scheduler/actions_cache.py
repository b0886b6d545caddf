"""What the GitHub Actions workflow keeps between runs. Each verb prints a step's output, and works in the project root."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from prj_core import clock
from prj_core.config import load_config
from prj_core.context import open_context
from prj_core.files import remove_tree
from prj_core.languages.registry import ECOSYSTEMS
from prj_core.queue.lifecycle import TESTS_ALERT
from prj_core.queue.phases import TOGETHER
from prj_core.records import digest
from prj_core.runlog import RunLog
from prj_core.workspace import Workspace

from .priorities import due_work

KEPT_BYTES = 4 << 30  # before compression. The project's own workflows share a cache of 10 GB with us


def has_work(workspace: Workspace) -> bool:
    """Whether this run may run tests. If not, the workflow saves billed time by not restoring the environments."""
    config = load_config(workspace.root)[0]
    with open_context(workspace, config, RunLog(workspace), dry_run=True) as ctx:
        state = ctx.store.read()
    work = due_work(state, config, clock.now(), draining=True)
    return any(due.pr or due.action == TOGETHER for due in work) or state.alert(TESTS_ALERT) is not None


def trim(workspace: Workspace, most_bytes: int = KEPT_BYTES) -> str:
    """Deletes what is not to be kept, and returns a digest of the rest, or "" if nothing is left."""
    environments, toolchains = (list(workspace.tree.glob(f"{kind}/*-*")) for kind in ("environments", "toolchains"))
    # Any PR's workflow can read the cache, so packages that took a login to fetch must stay out of it.
    is_private = any(each.install.packages.access(os.environ, Path.home()).secrets for each in ECOSYSTEMS.values())
    kept = []
    for folder in sorted([*environments, *toolchains], key=_last_use, reverse=True):
        size = sum(path.lstat().st_size for path in folder.rglob("*"))
        if size > most_bytes or (is_private and folder in environments):
            remove_tree(folder)
        else:
            most_bytes -= size
            kept.append((folder.name, int(folder.stat().st_mtime)))  # a rebuilt folder keeps its name
    return digest(sorted(kept)) if kept else ""


def _last_use(folder: Path) -> float:
    return max(path.lstat().st_mtime for path in (folder, *folder.iterdir()))


if __name__ == "__main__":
    here = Workspace.at(Path.cwd())
    print(f"due={str(has_work(here)).lower()}" if sys.argv[1:] == ["due"] else f"kept={trim(here)}")
