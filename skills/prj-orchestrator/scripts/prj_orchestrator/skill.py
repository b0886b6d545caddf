"""The orchestrator's command line."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace

from prj_core.config import values as config_values
from prj_core.context import Context
from prj_core.errors import BadArgs
from prj_core.runtime.cli import Command, Invocation, Result, add_exchange_arguments, describe_action, flag, pr_number
from prj_core.runtime.next_steps import Again

from .scheduler.heartbeat import heartbeat, retry_now, select_only

MODES = ("watch", "resolve", "feedback")
_OTHER_COMMANDS = {  # flag: the module that holds its COMMAND
    "--status": "commands.status",
    "--today": "commands.today",
    "--check": "check.command",
    "--do": "modes.do.command",
}
_HOW_TO_PUBLISH = (
    "Publishing is off, so nothing is written to GitHub. `prj setup --publish` turns it on (prj_publish = true)."
)


def _add_arguments(parser: ArgumentParser) -> None:
    how = parser.add_mutually_exclusive_group()
    how.add_argument("--once", action="store_true", help="one heartbeat (the default)")
    how.add_argument("--drain", action="store_true", help="a sweep, then heartbeats until nothing is due")
    how.add_argument("--select-only", action="store_true", help="print the next action and change nothing")
    parser.add_argument(
        "--max-minutes", type=flag(config_values.number(0.001)), metavar="M", help="begin no action after this long"
    )
    parser.add_argument(
        "--jobs", type=flag(config_values.whole(1, 64)), metavar="J", help="work on this many PRs at once"
    )
    parser.add_argument("--pr", type=pr_number, metavar="N", help="take only this PR to its verdict")
    parser.add_argument("--retry-now", action="store_true", help="ignore our own back-off, never GitHub's")
    parser.add_argument(
        "--progress", action="store_true", help="report each action of a drain on stderr, as at a terminal"
    )
    add_exchange_arguments(parser)
    parser.epilog = (
        "--status and --today show the backlog, and --check judges a change in a clone. "
        f"A person can also start --do, or --mode {{{','.join(MODES)}}} --pr N. "
        "Add --help to one for its flags."
    )


def _run(call: Invocation) -> Result:
    args = call.args
    if (args.jobs or args.max_minutes or args.pr) and not args.drain:
        raise BadArgs("--jobs, --max-minutes and --pr belong to a drain. Add --drain.")
    if args.pr and args.dry_run:
        raise BadArgs(f"A dry run makes one heartbeat, on any PR. Try `prj review {args.pr} --dry-run`.")
    if call.is_exchange and (not args.drain or args.dry_run or (args.jobs or 1) > 1):
        raise BadArgs("--emit-task and --answer need --mode, or --drain with neither --dry-run nor --jobs.")
    with call.context(read_only=args.select_only) as ctx:
        if args.select_only:
            return select_only(ctx)
        if args.retry_now:
            retry_now(ctx)
        note = {} if ctx.config.publish else {"publishing": _HOW_TO_PUBLISH}
        if args.drain and not args.dry_run:
            return _drain(ctx, args) | note
        result = heartbeat(ctx) | note
        if result["status"] != "ok":
            return result
        return result | ({"status": "dry-run"} if args.dry_run else {"next": Again()})


def _drain(ctx: Context, args: Namespace) -> Result:
    from functools import partial

    from .scheduler.drain import drain

    show_progress = args.progress or args.verbose or sys.stderr.isatty()
    run = partial(
        drain, ctx, jobs=args.jobs or 1, max_minutes=args.max_minutes, show_progress=show_progress, only=args.pr
    )
    if not ctx.has_caller:
        return run()
    from .scheduler.agent_drain import drain_with_caller

    return drain_with_caller(ctx, lambda begin: run(begin=begin))


def _describe(result: Result) -> str:
    return "\n".join(
        filter(None, [describe_action(result), *result.get("not_installed", ()), result.get("publishing")])
    )


def mode_command(mode: str) -> Command:
    """Returns a mode's command. Only the command line calls this, so no heartbeat can start a mode."""
    return _command_in(f"modes.{mode}.command")


def _command_in(module: str) -> Command:
    from importlib import import_module

    command: Command = import_module(f"{__package__}.{module}").COMMAND
    return command


def _route(argv: list[str]) -> tuple[Command, list[str]] | None:
    words = [part for word in argv for part in (word.split("=", 1) if word.startswith("--mode=") else [word])]
    if other := next((word for word in words if word in _OTHER_COMMANDS), None):
        return _command_in(_OTHER_COMMANDS[other]), [word for word in argv if word != other]
    if "--mode" not in words:
        return None
    at = words.index("--mode")
    if (mode := "".join(words[at + 1 : at + 2])) not in MODES:
        raise BadArgs(f"--mode must be one of {', '.join(MODES)}. See `prj --help`.")
    return mode_command(mode), words[:at] + words[at + 2 :]


SKILL = Command(
    "prj-orchestrator", "Runs one heartbeat: the one most urgent action.", _run, _add_arguments, _describe, _route
)
