"""Copying skills out of the pack. A skill copied by name carries the core, so it runs with no sibling."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path

from prj_core import clock, locks, pack
from prj_core.errors import BadArgs, Misconfigured
from prj_core.workspace import Workspace

ALL = "all"
EVERY_SKILL = (pack.HUB, *pack.SKILLS)
Files = dict[Path, Path]  # path in the copy -> source file


def copy_skills(
    names: Sequence[str], into: Path, workspace: Workspace, *, dry_run: bool, keep_old: bool = True
) -> list[dict[str, str]]:
    """Copies the skills, after checking that all exist. `all` copies every available skill, with one shared core."""
    wanted = [_full_name(name) for name in names if name != ALL]
    if ALL in names:
        wanted += [name for name in EVERY_SKILL if pack.find_skill(name, workspace.root)]
    shares_core = ALL in names and pack.ORCHESTRATOR in wanted
    plans = {name: _plan(name, workspace.root, into, with_core=not shares_core) for name in wanted}
    return [_copy(files, into / name, workspace, dry_run=dry_run, keep_old=keep_old) for name, files in plans.items()]


def keep_if_different(path: Path, text: str, workspace: Workspace) -> None:
    """Backs up a generated file before it is overwritten, since someone may have edited it."""
    if path.is_file() and path.read_bytes() != text.encode():
        shutil.copy(path, _backup_path(path, workspace))


def _backup_path(path: Path, workspace: Workspace) -> Path:
    folder = workspace.tree / "replaced"
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{path.name}-{clock.now():%Y%m%dT%H%M%S%f}"


def _full_name(name: str) -> str:
    for candidate in (name, f"prj-{name}"):
        if candidate in EVERY_SKILL:
            return candidate
    raise BadArgs(f"{name!r} is not a skill. Name one of {', '.join(EVERY_SKILL)}, or {ALL}.")


def _plan(name: str, root: Path, into: Path, *, with_core: bool) -> Files:
    if (source := pack.find_skill(name, root)) is None:
        raise Misconfigured(
            f"This copy of PR Jangler has no {name} to copy. Run the same command from a clone or a pip install of it."
        )
    files = _files_in(source)
    is_in_place = source.resolve() == (into / name).resolve()
    has_sibling_core = (into / pack.ORCHESTRATOR / "scripts" / pack.CORE.name).is_dir()
    if with_core and name != pack.HUB and not (is_in_place and has_sibling_core):
        files |= {Path("scripts", pack.CORE.name, path): file for path, file in _files_in(pack.CORE).items()}
    return files


def _files_in(folder: Path) -> Files:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {inner: path for path in files if "__pycache__" not in (inner := path.relative_to(folder)).parts}


def _copy(files: Files, target: Path, workspace: Workspace, *, dry_run: bool, keep_old: bool) -> dict[str, str]:
    report = {"skill": target.name, "path": str(target)}
    present = _files_in(target)
    if present.keys() == files.keys() and all(present[path].read_bytes() == files[path].read_bytes() for path in files):
        return report | {"change": "none"}
    exists = target.exists() or target.is_symlink()
    if dry_run:
        return report | {"change": "replaced" if exists else "copied"}
    with locks.hold(workspace.locks / "copy-skill.lock", wait_seconds=60, what="copying skills"):
        staged = target.with_name(f".{target.name}.new")
        shutil.rmtree(staged, ignore_errors=True)
        for path, source in files.items():
            (staged / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, staged / path)
        if exists and keep_old:  # it may hold someone's edits to a template
            report["kept"] = str(shutil.move(target, _backup_path(target, workspace)))
        elif exists:
            shutil.rmtree(target)
        staged.rename(target)
    return report | {"change": "replaced" if exists else "copied"}
