"""Starts the stand-in GitHub, drains its backlog in a subprocess as cron would, and shows the result."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path

import tomli_w

from prj_core.config import Config
from prj_core.config.values import repo
from prj_core.errors import BadArgs, Misconfigured, PrjError
from prj_core.model.pulls import marker_key
from prj_core.model.reviews import StoredReview
from prj_core.review.new_code_crashes import CRASH_IN_NEW_CODE
from prj_core.review.weak_tests import WEAK_TEST
from prj_core.runtime.cli import Command, Invocation, Result
from prj_core.sandbox.sandbox import Sandbox
from prj_core.text import templates
from prj_core.workspace import Workspace

from ..commands import status, today
from .backlog import build
from .standin.api import Api
from .standin.server import serve
from .standin.world import World

_SLUG = "example/shop"


def _add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--dir", type=Path, help="an empty folder to work in (default: a new temporary one)")


def _run(call: Invocation) -> Result:
    if call.args.dry_run:
        return {"status": "dry-run", "reason": "The demo works in a folder of its own, and touches nothing else."}
    if not shutil.which("git"):
        raise Misconfigured("git is not on PATH. Install git 2.38 or later.")
    folder = Path(call.args.dir or tempfile.mkdtemp(prefix="prj-demo-")).resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BadArgs(f"{folder} is not an empty folder. Name a new one.")
    workspace = Workspace.at(folder / "project")
    has_sandbox = Sandbox(Config(repo(_SLUG)), workspace).kind == "bubblewrap"
    settings = {
        "prj_repo": _SLUG,
        "prj_publish": True,
        "prj_write_interval_seconds": 0,
        "prj_report_hour_local": 0,
        "prj_definite_no_patterns": ["empty-diff", "whitespace-only"],
        "prj_sandbox": "auto" if has_sandbox else "env",  # `env` confines nothing; the demo runs only our code
    }
    (workspace.root / "_bmad").mkdir(parents=True)
    (workspace.root / "_bmad/config.toml").write_text(tomli_w.dumps({"modules": {"prj": settings}}))

    api, gh = Api(World(folder / "github", _SLUG)), shutil.which("gh")
    build(api.world)
    with serve(api, folder / "home", gh=gh) as env:
        _prj(workspace, env, "run", "--drain")
        backlog = _prj(workspace, env, "status")
        first = _prj(workspace, env, "today")
        _prj(workspace, env, "status", "--html", str(folder / "status.html"))
    return backlog | {
        "today": first,
        "folder": str(folder),
        "stood_in": ["github", *([] if gh else ["gh"]), *([] if has_sandbox else ["sandbox"])],
        "in_added_code": [
            {"pr": pull.number, "category": each.category, "claim": each.claim}
            for pull in api.world.pulls.values()
            if (review := StoredReview.load(workspace.pr_dir(pull.number), pull.head_sha))
            for each in review.findings
            if each.category in (WEAK_TEST, CRASH_IN_NEW_CODE)
        ],
        "fix_prs": [
            {"pr": pull.number, "title": pull.title}
            for pull in api.world.pulls.values()
            if pull.author == api.world.viewer
        ],
        "replies": [
            {"pr": pull.number, "body": comment.body.partition("\n")[2]}
            for pull in api.world.pulls.values()
            for comment in pull.all_comments
            if marker_key(comment.body) not in (None, "verdict")
        ],
        "digest": next(map(str, workspace.reports.glob("*.md")), None),
    }


def _prj(workspace: Workspace, env: dict[str, str], *arguments: str) -> Result:
    """Runs `prj` in a subprocess. Its HOME is temporary, so PYTHONPATH tells it where our packages are."""
    argv = [sys.executable, "-m", "prj_orchestrator", *arguments, "--json"]
    env = env | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    done = subprocess.run(
        argv, cwd=workspace.root, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
    )
    result: Result = json.loads(done.stdout)
    if result["status"] != "ok" or result.get("failed"):
        raise PrjError(
            f"The demo's `prj {arguments[0]}` failed: {result.get('reason') or result['summary']} The run log is in {workspace.logs}."
        )
    return result


def _describe(result: Result) -> str:
    tables = {"table": status.describe(result), "first": today.describe(result["today"])}
    return templates.render(templates.assets_of(__file__), "demo.txt", **result, **tables)


COMMAND = Command(
    "prj demo",
    "Runs the real pipeline on a made-up repository, with no account and no network.",
    _run,
    _add_arguments,
    _describe,
)
