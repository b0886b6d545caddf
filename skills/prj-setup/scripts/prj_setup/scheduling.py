"""Putting the job on a schedule: a crontab line, a systemd timer, or a GitHub Actions workflow."""

from __future__ import annotations

import os
from argparse import Namespace
from pathlib import Path
from typing import Any

from prj_core import pack
from prj_core.context import Context
from prj_core.files import write_atomic
from prj_core.templates import assets_of, render

from . import copying, crontab
from .job import Job, is_in_a_cache, lasting_copy, plan_job

DEFAULT_MINUTES = 5
ACTIONS_MINUTES = 30  # each run starts a machine, and is billed in private repositories
WORKFLOW = ".github/workflows/pr-jangler.yml"
_ASSETS = assets_of(__file__)


def schedule(ctx: Context, args: Namespace) -> dict[str, Any]:
    """Always words the crontab line; installs only what was asked for."""
    every, workspace = args.every or DEFAULT_MINUTES, ctx.workspace
    job = plan_job(ctx.config, workspace, every)
    result: dict[str, Any] = {"cron_line": crontab.line_for(job, every)}
    if is_in_a_cache(pack.find_skill(pack.ORCHESTRATOR, workspace.root) or "") and not ctx.dry_run:
        copying.copy_skills([copying.ALL], lasting_copy(workspace), workspace, dry_run=False, keep_old=False)
        result["pack_copy"] = str(lasting_copy(workspace))
    if args.install_cron:
        changed = crontab.update(job.name, result["cron_line"], dry_run=ctx.dry_run)
        result["crontab"] = "installed" if changed else "unchanged"
    files: dict[Path, str] = {}
    if args.write_systemd:
        folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd/user"
        files |= {folder / name: text for name, text in systemd_units(job, every).items()}
        result["timer"] = f"{job.name}.timer"
    if args.write_actions:
        skills = workspace.root / pack.PROJECT_SKILLS
        result["copied"] = copying.copy_skills([copying.ALL], skills, workspace, dry_run=ctx.dry_run)
        minutes = max(args.every or ACTIONS_MINUTES, 5)  # GitHub's shortest interval
        files[workspace.root / WORKFLOW] = render(_ASSETS, "actions-workflow.yml", minutes=minutes) + "\n"
        result["workflow"] = WORKFLOW
    for path, text in () if ctx.dry_run else files.items():
        copying.keep_if_different(path, text, workspace)
        write_atomic(path, text)
    return result | {"schedule_files": list(map(str, files))}


def systemd_units(job: Job, every_minutes: int) -> dict[str, str]:
    values = {
        "command": " ".join(_unit_word(word).replace("$", "$$") for word in job.argv),
        "variables": [_unit_word(f"{name}={value}") for name, value in job.env.items()],
        "secrets_file": str(job.secrets_file).replace("%", "%%"),
        "minutes": every_minutes,
    }
    return {f"{job.name}.{kind}": render(_ASSETS, f"systemd.{kind}", **values) + "\n" for kind in ("service", "timer")}


def _unit_word(word: str) -> str:
    return '"{}"'.format(word.replace('"', r"\"").replace("%", "%%"))
