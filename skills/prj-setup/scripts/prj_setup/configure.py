"""Setup itself: collects the settings, checks them, saves them, and sets up the schedule."""

from __future__ import annotations

from typing import Any

from prj_core import pack
from prj_core.config import Config
from prj_core.config import layers as config_files
from prj_core.context import open_context
from prj_core.errors import BadArgs, Misconfigured
from prj_core.github.client import GitHub
from prj_core.runtime.cli import Invocation, Result
from prj_core.text import plural

from . import interview, labels, settings
from .checks import installed_agents
from .doctor import Examination
from .levels import NOTE, OK, Diagnosis
from .schedules import put_on_schedule
from .settings import Values

_PUBLISH = "prj_publish"


def set_up(call: Invocation, told: Values) -> Result:
    args, workspace, root = call.args, call.workspace, call.workspace.root
    layers = list(config_files.settings(root))
    known = settings.in_force(layers)
    is_interview = _PUBLISH not in known and not (args.yes or args.json) and interview.is_possible()
    values = told | _ask_for_missing(call, known | told, is_interview=is_interview)
    wanted = settings.config_with(layers, values)[0]
    with open_context(workspace, wanted, call.log, dry_run=args.dry_run, transport=call.transport) as ctx:
        state = ctx.store.read()  # refuses another repository's queue
    if _PUBLISH not in known | values:
        values[_PUBLISH] = False
    config, warnings = settings.config_with(layers, values)
    edited = settings.edited_files(root, layers, values)

    with open_context(workspace, config, call.log, dry_run=args.dry_run, transport=call.transport) as ctx:
        if not args.dry_run:
            workspace.ensure_tree()
        exam = Examination(ctx, warnings)
        exam.check_access()
        if exam.probes.is_repository_unknown and values.get("prj_repo") not in (None, known.get("prj_repo")):
            raise Misconfigured(f"{exam.checks[-1].message} Nothing was saved.")
        exam.check(
            "labels",
            lambda: _create_labels(ctx.github, publishes=config.publish, dry_run=args.dry_run),
            needs=["repository"],
        )
        publish = config.publish
        if told.get(_PUBLISH) and not exam.has_passed("labels"):  # turn publishing on only once it is seen to work
            publish = settings.typed(_PUBLISH, str(known.get(_PUBLISH, False)))
            edited = settings.edited_files(root, layers, values | {_PUBLISH: publish})
        if not args.dry_run:
            settings.save(root, edited)
            for folder in (workspace.tree / "prs", workspace.logs, workspace.reports, workspace.worktrees):
                folder.mkdir(exist_ok=True)
        exam.check_machine(run_suite=False, test_mail=args.test_mail)

        result = exam.result() | {"publish": publish, "saved": list(edited), "agents_found": installed_agents()}
        result |= {"project_root": str(root), "has_swept": bool(state.notes.last_sweep_at)}
        if result["status"] == "ok":
            result |= _schedule(config, call, is_interview=is_interview)
        return result


def _ask_for_missing(call: Invocation, known: Values, *, is_interview: bool) -> Values:
    values: Values = {}
    if "prj_repo" not in known:
        suggestion = settings.repo_of_clone(call.workspace.root)
        may_ask = not (call.args.yes or call.args.json) and interview.is_possible()
        values["prj_repo"] = interview.ask_repo(suggestion) if may_ask else suggestion
        if not values["prj_repo"]:
            raise BadArgs("No repository is named. Run `prj setup --repo OWNER/NAME`.")
    return values | (interview.ask_extras(known, installed_agents()) if is_interview else {})


def _create_labels(github: GitHub, *, publishes: bool, dry_run: bool) -> Diagnosis:
    if not publishes:
        return NOTE, "none are created while publishing is off"
    missing = labels.missing(github)
    if dry_run:
        return NOTE, f"{plural(len(missing), 'label')} would be created"
    for label in missing:
        labels.create(github, label)
    return OK, f"{plural(len(missing), 'label')} created" if missing else "all are there"


def _schedule(config: Config, call: Invocation, *, is_interview: bool) -> dict[str, Any]:
    args = call.args
    is_asked_for = args.install_cron or args.write_systemd or args.write_actions
    if not is_asked_for and not pack.find_skill(pack.ORCHESTRATOR, call.workspace.root):
        return {}  # the skills check has reported that it is missing
    if is_interview and not is_asked_for:
        args.install_cron = interview.confirm("Add the heartbeat to your crontab now?")
    return put_on_schedule(config, call.workspace, args, dry_run=args.dry_run)
