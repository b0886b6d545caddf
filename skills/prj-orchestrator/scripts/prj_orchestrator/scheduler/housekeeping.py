"""Limits the state folder's growth. Artifacts and decisions.log are the audit trail, and are never removed."""

from __future__ import annotations

import shutil
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from prj_core import clock
from prj_core.context import Context
from prj_core.errors import Busy
from prj_core.files import TEMPORARY_SUFFIX, remove_tree
from prj_core.git.mirror import Mirror
from prj_core.git.worktrees import remove_abandoned, remove_idle_spares
from prj_core.queue.state import State
from prj_core.runlog import RunLog
from prj_core.workspace import Workspace

CACHE_BYTES = 256 << 20
CACHE_DAYS = 30
SPARE_DAYS = 7
LOG_DAYS = 90
MODE_DAYS = 90
_DAY = 86_400
# Kept in case the PR is reopened: `prj resolve` needs them to find a model's commits and the verified claims.
_KEPT_FOR_RESOLVE = ("pushes.json", "claims")


def tidy(ctx: Context, state: State) -> None:
    if ctx.dry_run:
        return
    remove_abandoned(ctx.workspace)
    if not clock.has_elapsed(state.notes.tidied_at, timedelta(days=1), clock.now()):
        return
    with ctx.store.transaction() as current:  # first, so that a chore that fails is not tried at every heartbeat
        current.note(tidied_at=clock.stamp())
    workspace = ctx.workspace
    _trim_cache(workspace.cache)
    _trim_environments(workspace)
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
    _trim_modes(ctx, state)
    if workspace.mirror.is_dir():
        _trim_mirror(ctx.mirror, ctx.log, state)


def _trim_cache(cache: Path) -> None:
    files = []
    for path in cache.rglob("*"):
        with suppress(FileNotFoundError):
            if path.is_file():
                files.append((path.stat().st_mtime, path.stat().st_size, path))
    total = 0
    for modified, size, path in sorted(files, reverse=True):
        is_index = path.suffix == ".sqlite"  # its size is bounded by the open PRs, and it would be rebuilt
        total += 0 if is_index else size
        if (total > CACHE_BYTES and not is_index) or time.time() - modified > CACHE_DAYS * _DAY:
            path.unlink(missing_ok=True)


def _trim_environments(workspace: Workspace) -> None:
    from prj_core.environments import conda
    from prj_core.environments.store import EnvironmentStore

    EnvironmentStore(workspace).trim()
    conda.trim(workspace)
    remove_idle_spares(workspace, SPARE_DAYS * _DAY)
    with suppress(FileNotFoundError):
        if time.time() - (workspace.submodules / "config").stat().st_mtime > CACHE_DAYS * _DAY:
            remove_tree(workspace.submodules)


def _trim_modes(ctx: Context, state: State) -> None:
    modes, long_ago = ctx.workspace.tree / "modes", clock.now() - timedelta(days=MODE_DAYS)
    for folder in (*modes.glob("*"), *modes.glob("fixtures/*")):
        if not folder.name.isdecimal():
            continue
        is_real = folder.parent == modes
        entry = state.get(int(folder.name)) if is_real else None
        if entry and (entry.is_open or clock.parse(entry.progress.phase_entered_at or clock.stamp()) > long_ago):
            continue
        kept = _KEPT_FOR_RESOLVE if is_real and not (entry and entry.seen.closed_as == "MERGED") else ()
        with suppress(Busy, OSError), ctx.hold(f"modes-{folder.name}"):
            if all(path.lstat().st_mtime < long_ago.timestamp() for path in folder.rglob("*")):
                _empty(folder, kept)


def _empty(folder: Path, kept: tuple[str, ...]) -> None:
    for path in folder.iterdir():
        if path.name not in kept:
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    if not any(folder.iterdir()):
        folder.rmdir()


def _trim_mirror(mirror: Mirror, log: RunLog, state: State) -> None:
    closed = set(map(str, state.closed_numbers()))
    bases = {f"refs/heads/{entry.seen.base_ref}" for entry in state.open_entries()}
    try:
        with mirror.locked():
            refs = mirror.git("for-each-ref", "--format=%(refname)", "refs/heads", "refs/pull", "refs/prj").splitlines()
            unused = [
                ref
                for ref in refs
                if (ref not in bases if ref.startswith("refs/heads/") else ref.split("/")[2] in closed)
            ]
            mirror.git("update-ref", "--stdin", stdin="".join(f"delete {ref}\n" for ref in unused).encode())
            mirror.git("gc", "--quiet", "--prune=2.days.ago")
    except Exception as error:  # a failed cleanup must not fail the heartbeat
        log.write("housekeeping", reason=str(error))
