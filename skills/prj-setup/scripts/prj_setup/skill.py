"""prj-setup's command line: setup, doctor, and copying skills."""

from __future__ import annotations

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path

from prj_core import pack
from prj_core.config import load_config
from prj_core.context import open_context
from prj_core.errors import BadArgs
from prj_core.github.reply_shapes import Recorder
from prj_core.github.transport import GhTransport
from prj_core.runtime.cli import Command, Invocation, Result
from prj_core.runtime.failures import as_prj_error
from prj_core.text.templates import assets_of, render

from . import crontab, settings, skill_copies
from .bug_report import private_names, write_report
from .configure import set_up
from .doctor import doctor
from .job import job_name
from .release import pinned_release
from .schedules import ACTIONS_MINUTES, DEFAULT_MINUTES, INTERVALS, WORKFLOW, text_of

NAME = "prj-setup"
# setting: (its value's name, help)
_FLAGS = {
    "repo": ("OWNER/NAME", "the repository, or its URL (default: this clone's)"),
    "maintainer-logins": ("A,B", "people to trust, beside everyone with triage access or more"),
    "bot-user": ("LOGIN", "the account that gh is logged in as"),
    "test-runner": ("COMMAND", "how to run the tests (default: detected)"),
    "setup-command": ("COMMAND", "how to install the tests' dependencies; it alone gets the network"),
    "sandbox": ("KIND", "auto, bubblewrap, macos, none, or a command prefix"),
    "agent": ("KIND", "none, claude, codex, openai or command; a model's calls may cost money"),
    "email-to": ("A,B", "who gets the daily digest"),
    "email-from": ("ADDRESS", "its sender"),
    "smtp-host": ("HOST", "the mail server"),
    "smtp-port": ("PORT", "its port (default: 587)"),
    "smtp-creds-ref": ("REF", "where its password is kept: op://..., env:NAME or file:PATH"),
}


def _add_test_mail(parser: ArgumentParser) -> None:
    parser.add_argument("--test-mail", action="store_true", help="send a short mail to the digest's recipients")


def _add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("-y", "--yes", action="store_true", help="ask nothing, even at a terminal")
    parser.add_argument("--doctor", action="store_true", help="only check, and run the base branch's tests too")
    _add_test_mail(parser)

    group = parser.add_argument_group("settings", "Saved in _bmad/custom/. Those that you leave out stay as they are.")
    for flag, (metavar, words) in _FLAGS.items():
        group.add_argument(f"--{flag}", metavar=metavar, help=words)
    group.add_argument("--publish", action=BooleanOptionalAction, help="write to GitHub (off until you say so)")
    group.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="any other setting")

    group = parser.add_argument_group("schedule", "The crontab line is always printed, and installed only on request.")
    every = f"minutes between runs (default: {DEFAULT_MINUTES}; on Actions, {ACTIONS_MINUTES})"
    group.add_argument("--every", type=int, choices=INTERVALS, metavar="MINUTES", help=every)
    group.add_argument("--install-cron", action="store_true", help="put the line in your crontab")
    group.add_argument("--remove-cron", action="store_true", help="take it out again, and do nothing else")
    group.add_argument("--write-systemd", action="store_true", help="write a systemd user timer")
    group.add_argument("--write-actions", action="store_true", help="write a GitHub Actions workflow")
    group.add_argument(
        "--release", default="", metavar="URL@TAG", help="what it installs (default: this copy's commit)"
    )

    group = parser.add_argument_group("single skills")
    copy = "copy a skill with the core inside it, or all of them (all); may be repeated"
    group.add_argument("--copy-skill", action="append", default=[], metavar="NAME", help=copy)
    group.add_argument("--into", type=Path, metavar="DIR", help=f"where to (default: {pack.PROJECT_SKILLS})")


def _given_settings(args: Namespace) -> settings.Values:
    texts = {flag: getattr(args, flag.replace("-", "_")) for flag in (*_FLAGS, "publish")}
    for pair in args.set:
        name, equals, text = pair.partition("=")
        if not equals:
            raise BadArgs("--set takes KEY=VALUE, such as --set prj_report_hour_local=7.")
        texts[name] = text
    given = ((settings.full_key(name), str(text)) for name, text in texts.items() if text is not None)
    return {key: settings.typed(key, text) for key, text in given}


def _run(call: Invocation) -> Result:
    args, workspace = call.args, call.workspace
    told = _given_settings(args)
    wants_setup = bool(told or args.install_cron or args.write_systemd or args.write_actions or args.test_mail)
    if args.into and not args.copy_skill:
        raise BadArgs("--into says where --copy-skill copies to. Add --copy-skill NAME.")
    if args.write_actions:  # first, so that a refusal changes nothing
        args.release = pinned_release(args.release, text_of(workspace.root / WORKFLOW))
    elif args.release:
        raise BadArgs("--release says what the Actions workflow installs. Add --write-actions.")
    if args.remove_cron:
        if wants_setup or args.copy_skill:
            raise BadArgs("--remove-cron goes alone. Run the rest as a second command.")
        changed = crontab.update(job_name(workspace.root), None, dry_run=args.dry_run)
        return _logged(call, "setup", {"status": "ok", "crontab": "removed" if changed else "absent"})
    result: Result = {"status": "ok"}
    if args.copy_skill:
        into = args.into.expanduser().absolute() if args.into else workspace.root / pack.PROJECT_SKILLS
        result["copied"] = skill_copies.copy_skills(args.copy_skill, into, workspace, dry_run=args.dry_run)
    if wants_setup or not args.copy_skill:
        result |= set_up(call, told)
    return _logged(call, "setup", result)


def _add_doctor_arguments(parser: ArgumentParser) -> None:
    _add_test_mail(parser)
    parser.add_argument(
        "--report", type=Path, metavar="FILE", help="write what a bug report needs, with no secret or content"
    )
    parser.set_defaults(progress=True)


def _run_doctor(call: Invocation) -> Result:
    config, exchanges = None, []
    try:
        config, warnings = load_config(call.workspace.root)
        recorder = Recorder(call.transport or GhTransport(config.repo.host), private_names(config))
        exchanges = recorder.exchanges
        with open_context(call.workspace, config, call.log, dry_run=call.args.dry_run, transport=recorder) as ctx:
            result = doctor(ctx, warnings, test_mail=call.args.test_mail)
    except Exception as error:  # a failure is when the report is needed most
        failure = as_prj_error(error, call.log)
        result = {"status": failure.status, "reason": str(failure)}
    result = _logged(call, "doctor", result)
    if file := call.args.report:
        write_report(file.expanduser(), result, config, exchanges, call.workspace.logs)
        result["report"] = str(file)
    return result


def _logged(call: Invocation, event: str, result: Result) -> Result:
    if call.args.dry_run and result["status"] == "ok":
        result = result | {"status": "dry-run"}
    fields = ("status", "reason", "checks", "saved", "crontab", "copied")
    call.log.write(event, skill=NAME, **{key: result[key] for key in fields if key in result})
    return result


def _describe(result: Result) -> str:
    return render(assets_of(__file__), "report.txt", result=result).strip("\n")


def _route(argv: list[str]) -> tuple[Command, list[str]] | None:
    return (_DOCTOR, [word for word in argv if word != "--doctor"]) if "--doctor" in argv else None


_DOCTOR = Command(
    f"{NAME} --doctor",
    "Tries everything that a heartbeat needs, the base branch's tests included. It changes no setting and nothing on GitHub.",
    _run_doctor,
    _add_doctor_arguments,
    _describe,
)
SKILL = Command(
    NAME,
    "Configures a repository, checks what it needs, and prints the crontab line. Running it again is harmless.",
    _run,
    _add_arguments,
    _describe,
    _route,
)
