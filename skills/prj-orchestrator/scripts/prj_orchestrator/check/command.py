"""The command line of `prj check`, and the settings and cache that it runs with."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from prj_core.config import Config, build_config, values
from prj_core.config.layers import Setting, settings
from prj_core.config.values import Repo
from prj_core.context import Context
from prj_core.errors import BadArgs, Busy, Deferred, PrjError
from prj_core.git.changes import Change
from prj_core.queue.phases import Decision
from prj_core.runlog import RunLog
from prj_core.runtime.cli import Command, Invocation, Result, flag
from prj_core.text import one_line, plural
from prj_core.workspace import Workspace, find_root

from ..modes.references import numbered_reference
from ..scheduler.housekeeping import tidy
from .clone import Clone
from .formats import FORMATS, as_markdown
from .pipeline import judge
from .subjects import Subject, local_change, merged_changes, real_pull

NOT_READY = 3
# A clone may be anyone's, so without --project-root only these settings are read. None reaches outside the sandbox.
_PROJECT_SETTINGS = (
    *("prj_test_runner", "prj_setup_command", "prj_environment", "prj_services", "prj_tools", "prj_test_env"),
    *("prj_test_timeout_seconds", "prj_build_timeout_seconds", "prj_probe_seconds", "prj_ready_requires"),
    "prj_definite_no_patterns",
)


def _add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("what", nargs="?", metavar="REF | N | URL", help="a commit or a PR (default: the working tree)")
    parser.add_argument("--base", metavar="REF", help="what it would be merged into (default: the default branch)")
    parser.add_argument(
        "--merged", metavar="COUNT", type=flag(values.whole(1)), help="judge the base's last changes, one line each"
    )
    parser.add_argument("--format", choices=FORMATS, default="text")
    parser.add_argument(
        "--allow-empty", action="store_true", help="exit with 0 if there is no change, as a hook should"
    )


def _run(call: Invocation) -> Result:
    args = call.args
    if args.merged and (args.what or args.format != "text"):
        raise BadArgs("--merged prints text or --json for the base's own changes. Name another base with --base.")
    try:
        return _check(call) | {"format": args.format, "next": None}
    except (Deferred, Busy) as error:  # no heartbeat follows, and exit code 0 would mean ready
        raise PrjError(str(error).replace("It will be tried again", "Try again")) from None


def _check(call: Invocation) -> Result:
    args = call.args
    repo, number, clone = _locate(args)
    workspace = Workspace.in_user_cache(
        f"{repo.host}/{repo.slug}".lower(), args.project_root and find_root(args.project_root)
    )
    ctx = Context(
        workspace,
        _config(args, repo),
        RunLog(workspace, verbose=args.verbose, shows_progress=True),
        transport=call.transport,
    )
    tidy(ctx, ctx.store.read())
    if clone and args.merged:
        subjects, changes = merged_changes(clone, ctx.mirror, args.merged, args.base), list[Result]()
        for each in subjects:
            changes.append(change := _replay(ctx, each))
            _say(f"[{len(changes)}/{len(subjects)}] {change['decision'] or 'not judged'}: {change['summary']}")
        ready = sum(each["decision"] == Decision.READY_TO_MERGE for each in changes)
        summary = f"{ready} of {plural(len(changes), 'change')} would have been called ready."
        return {
            "status": "ok",
            "summary": summary,
            "merged": changes,
            "exit_code": NOT_READY if ready < len(changes) else 0,
        }
    subject = local_change(clone, ctx.mirror, args.what, args.base) if clone else real_pull(ctx, number, args.base)
    if why := _why_empty(ctx, subject):
        return {"status": "idle" if args.allow_empty else BadArgs.status, "reason": why, "summary": why}
    result = _judge(ctx, subject)
    if args.format == "github" and (summary_file := os.environ.get("GITHUB_STEP_SUMMARY")):
        with open(summary_file, "a", encoding="utf-8") as file:
            print(as_markdown(result), file=file)
    return result | {"exit_code": 0 if result["decision"] == Decision.READY_TO_MERGE else NOT_READY}


def _locate(args: Namespace) -> tuple[Repo, int, Clone | None]:
    """The repository, and either a PR's number or the clone that has the change."""
    repo, number = numbered_reference(args.what or "") or (None, 0)
    if repo:
        return repo, number, None
    try:
        clone = Clone(Path.cwd())
    except BadArgs:
        clone = Clone(find_root(args.project_root))
    if not number or (len(args.what) >= 7 and clone.commit(args.what)):  # a short hash may be all digits
        return clone.repo or clone.made_up_repo, 0, clone
    if not clone.repo:
        raise BadArgs(f"No remote of this clone is on GitHub, so PR #{number} cannot be found. Give its URL.")
    return clone.repo, number, None


def _config(args: Namespace, repo: Repo) -> Config:
    given = [
        each for each in settings(find_root(args.project_root)) if args.project_root or each.key in _PROJECT_SETTINGS
    ]
    config, warnings = build_config([*given, Setting("", "prj_repo", repo.url)])
    for warning in warnings:
        _say(warning)
    return config._replace(publish=False, agent="none")


def _why_empty(ctx: Context, subject: Subject) -> str:
    pull = subject.pull
    if Change(ctx.mirror, pull.base_sha, pull.head_sha).files:
        return ""
    remedy = "Make a change, name another base with --base, or try `prj check --merged 5`."
    return f"There is no change to check: {subject.name} adds nothing to {pull.base_ref}. {remedy}"


def _judge(ctx: Context, subject: Subject) -> Result:
    pull, notes = subject.pull, [subject.note] if subject.note else []
    if ctx.sandbox.kind == "none":
        done = "your code runs without one" if subject.is_own else "its code is not run"
        notes.append(f"There is no sandbox here, so {done}. On Linux, install bubblewrap.")
    for news in (f"checking {subject.name} against {pull.base_ref} ({pull.base_sha[:7]})", *notes):
        _say(news)
    with ctx.log.progress(f"still checking {subject.name}", after_seconds=10):
        return {"status": "ok", **judge(ctx, subject), **_about(subject), "notes": notes}


def _replay(ctx: Context, subject: Subject) -> Result:
    """Judges one merged change. An error is returned as its result, so that the other changes are still judged."""
    unjudged: Result = {**_about(subject), "decision": None, "proof": None, "tests_status": None, "findings": []}
    try:
        if _why_empty(ctx, subject):
            return unjudged | {"status": "idle", "summary": "It changes nothing."}
        return _judge(ctx, subject)
    except PrjError as error:
        return unjudged | {"status": error.status, "summary": str(error)}


def _about(subject: Subject) -> Result:
    return {"head_sha": subject.pull.head_sha, "base_sha": subject.pull.base_sha, "title": subject.pull.title}


def _say(news: str) -> None:
    print(f"prj: {one_line(news, 500)}", file=sys.stderr, flush=True)


def _describe(result: Result) -> str:
    if result["status"] == "ok":
        return FORMATS[result["format"]](result)
    return result["summary"] if result["status"] == "idle" else ""


COMMAND = Command(
    "prj check",
    "Gives the verdict on your working tree, a commit or a PR. It needs no set-up, and writes only to its own cache.",
    _run,
    _add_arguments,
    _describe,
    workspace=Workspace.in_user_cache,
)
