"""Putting the job on a schedule: a crontab line, a systemd timer, or a GitHub Actions workflow."""

from __future__ import annotations

import os
import re
from argparse import Namespace
from pathlib import Path
from typing import Any

from prj_core import pack
from prj_core.config import Config
from prj_core.files import write_atomic
from prj_core.text.templates import assets_of, render
from prj_core.workspace import Workspace

from . import crontab, skill_copies
from .job import is_in_a_cache, job_name, lasting_copy, plan_job

INTERVALS = (1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30, 60)  # minutes that divide an hour, as cron needs
DEFAULT_MINUTES = 5
ACTIONS_MINUTES = 30  # each run starts a machine, and is billed in private repositories
_SHORTEST_ON_ACTIONS = 5
WORKFLOW = ".github/workflows/pr-jangler.yml"
_ASSETS = assets_of(__file__)


def put_on_schedule(config: Config, workspace: Workspace, args: Namespace, *, dry_run: bool) -> dict[str, Any]:
    """Always returns the crontab line, but installs only what was asked for."""
    name = job_name(workspace.root)
    every = args.every or _interval_in(crontab.installed_line(name) if args.install_cron else "") or DEFAULT_MINUTES
    line = crontab.line_for(plan_job(config, workspace, every), every)
    result: dict[str, Any] = {"cron_line": line}
    if is_in_a_cache(pack.find_skill(pack.ORCHESTRATOR, workspace.root) or "") and not dry_run:
        skill_copies.copy_skills([skill_copies.ALL], lasting_copy(workspace), workspace, dry_run=False, keep_old=False)
        result["pack_copy"] = str(lasting_copy(workspace))
    if args.install_cron:
        result["crontab"] = "installed" if crontab.update(name, line, dry_run=dry_run) else "unchanged"
    files: dict[Path, str] = {}
    if args.write_systemd:
        files |= _systemd_units(config, workspace, args.every)
        result["timer"] = f"{name}.timer"
    if args.write_actions:
        files |= _workflow(workspace.root / WORKFLOW, args.every, args.release)
        result |= {"workflow": WORKFLOW, "release": args.release}
    for path, text in () if dry_run else files.items():
        skill_copies.keep_if_different(path, text, workspace)
        write_atomic(path, text)
    return result | {"schedule_files": list(map(str, files))}


def _systemd_units(config: Config, workspace: Workspace, every: int | None) -> dict[Path, str]:
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd/user"
    paths = {kind: folder / f"{job_name(workspace.root)}.{kind}" for kind in ("service", "timer")}
    minutes = every or _interval_in(text_of(paths["service"])) or DEFAULT_MINUTES
    job = plan_job(config, workspace, minutes)
    values = {
        "command": " ".join(_unit_word(word).replace("$", "$$") for word in job.argv),
        "variables": [_unit_word(f"{name}={value}") for name, value in job.env.items()],
        "secrets_file": str(job.secrets_file).replace("%", "%%"),
        "minutes": minutes,
    }
    return {path: render(_ASSETS, f"systemd.{kind}", **values) + "\n" for kind, path in paths.items()}


def _workflow(path: Path, every: int | None, release: str) -> dict[Path, str]:
    minutes = max(every or _interval_in(text_of(path)) or ACTIONS_MINUTES, _SHORTEST_ON_ACTIONS)
    return {path: render(_ASSETS, "actions-workflow.yml", minutes=minutes, release=release) + "\n"}


def _interval_in(earlier_schedule: str) -> int | None:
    """Reads an existing schedule's interval, so that rewriting the schedule keeps it."""
    found = re.search(r"--max-minutes\W{1,3}(\d+)", earlier_schedule)
    return int(found[1]) if found and int(found[1]) in INTERVALS else None


def text_of(path: Path) -> str:
    return path.read_text(errors="replace") if path.is_file() else ""


def _unit_word(word: str) -> str:
    return '"{}"'.format(word.replace('"', r"\"").replace("%", "%%"))
