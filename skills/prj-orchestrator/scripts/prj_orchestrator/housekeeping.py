"""Keeping the tree bounded. Artifacts and decisions.log are the audit trail, and are never removed."""

from __future__ import annotations

import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from prj_core import clock
from prj_core.context import Context
from prj_core.files import TEMPORARY_SUFFIX
from prj_core.state import State
from prj_core.worktrees import remove_abandoned

CACHE_BYTES = 256 << 20
CACHE_DAYS = 30
LOG_DAYS = 90
_DAY = 86_400


def tidy(ctx: Context, state: State) -> None:
    if ctx.dry_run:
        return
    remove_abandoned(ctx.workspace)
    if not clock.has_elapsed(state.data.get("tidied_at"), timedelta(days=1), clock.now()):
        return
    with ctx.store.transaction() as current:  # first, so that a chore that fails is not tried at every heartbeat
        current.data["tidied_at"] = clock.stamp()
    workspace = ctx.workspace
    _trim_cache(workspace.cache)
    for log in sorted(workspace.logs.glob("*.jsonl"))[:-LOG_DAYS]:  # by count, so that a wrong clock deletes nothing
        log.unlink(missing_ok=True)
    for folder, pattern in (
        (workspace.tree, f".*{TEMPORARY_SUFFIX}"),
        (workspace.tree / "prs", f"**/.*{TEMPORARY_SUFFIX}"),
    ):
        for path in folder.glob(pattern):
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > _DAY:
                    path.unlink()
    if workspace.mirror.is_dir():
        _trim_mirror(ctx, state)


def _trim_cache(cache: Path) -> None:
    files = []
    for path in cache.rglob("*"):
        with suppress(FileNotFoundError):
            if path.is_file():
                files.append((path.stat().st_mtime, path.stat().st_size, path))
    total = 0
    for modified, size, path in sorted(files, reverse=True):
        total += size
        if total > CACHE_BYTES or time.time() - modified > CACHE_DAYS * _DAY:
            path.unlink(missing_ok=True)


def _trim_mirror(ctx: Context, state: State) -> None:
    closed = {number for number, raw in state.raw_entries.items() if raw["phase"] == "Archived"}
    bases = {f"refs/heads/{entry.base_ref}" for entry in state.open_entries()}
    try:
        with ctx.mirror.locked():
            refs = ctx.mirror.git("for-each-ref", "--format=%(refname)").splitlines()
            unused = [
                ref
                for ref in refs
                if (ref not in bases if ref.startswith("refs/heads/") else ref.split("/")[2] in closed)
            ]
            ctx.mirror.git("update-ref", "--stdin", stdin="".join(f"delete {ref}\n" for ref in unused).encode())
            ctx.mirror.git("gc", "--quiet", "--prune=2.days.ago")
    except Exception as error:  # a chore must not cost the heartbeat its action
        ctx.log.write("housekeeping", reason=str(error))
