"""The `/prj` comment commands as `prj` verbs, for an operator who cannot or would rather not comment."""

from __future__ import annotations

import json
from argparse import ArgumentParser
from dataclasses import replace
from functools import partial

from prj_core import clock
from prj_core.errors import BadArgs
from prj_core.github import commands
from prj_core.model.pulls import ORDERS_FILE, Comment, Person, PullRequest, Source, with_orders
from prj_core.queue.entries import PrEntry
from prj_core.queue.phases import OBEY, Phase
from prj_core.records import to_json
from prj_core.runtime.cli import Command, Invocation, Result, pr_number
from prj_core.runtime.executor import commit
from prj_core.runtime.outcome import Outcome
from prj_core.runtime.skill import Request
from prj_core.text import one_line

from ..scheduler.comment_commands import after_command, has_effect, obey, what_happened

_OPERATOR = Person("the operator", association="OWNER")
_DESCRIPTIONS = {
    commands.RETEST: "Starts a PR again, and runs its tests afresh.",
    commands.ACK: "Lets a PR in PleaseAdvise carry on.",
    commands.HOLD: "Keeps a PR from ready-to-merge until `prj unhold`.",
    commands.UNHOLD: "Lifts the maintainers' holds on a PR.",
    commands.REJECT: "Marks a PR as not wanted. It is not closed.",
    commands.DISMISS: "Sets one finding aside.",
    commands.PREFER: "Makes a PR the one to take of its group.",
    commands.DUPLICATE_OF: "Marks a PR as a duplicate of another.",
}


def add_pr_argument(parser: ArgumentParser) -> None:
    parser.add_argument("pr", type=pr_number, metavar="N", help="the PR's number")


def _add_arguments(verb: str, parser: ArgumentParser) -> None:
    add_pr_argument(parser)
    if verb == commands.DISMISS:
        parser.add_argument("what", metavar="FINDING-ID", help="as `prj show N` lists it")
    if verb == commands.DUPLICATE_OF:
        parser.add_argument("what", type=pr_number, metavar="M", help="the PR to take in its place")
    if verb == commands.REJECT:
        parser.add_argument("--reason", dest="what", type=one_line, default="", metavar="TEXT", help="for its author")
    if verb in (*commands.RULINGS, commands.DISMISS):
        parser.add_argument("--undo", action="store_true", help="take back what this verb did earlier")


def _run(verb: str, call: Invocation) -> Result:
    number, what = call.args.pr, str(getattr(call.args, "what", ""))
    with call.context() as ctx:
        ctx.store.read().entry(number)  # raises for an unknown PR before a lock file is created
        with ctx.hold(number, wait_seconds=60):
            entry, folder = ctx.store.read().entry(number), ctx.workspace.pr_dir(number)
            _check(verb, entry)
            pull = ctx.stored_pull(number) or with_orders(PullRequest(number, entry.head_sha), folder)
            serial = len(entry.progress.obeyed) + 1
            order = Comment(Source.DISCUSSION, -serial, _OPERATOR, f"/prj {verb} {what}".strip(), clock.stamp())
            if getattr(call.args, "undo", False):
                given, outcome = _undo(pull, verb, order)
                done = outcome.summary
            elif has_effect(commands.Command(verb, (what,), order), entry, folder):
                given, done = (*pull.orders, order), what_happened(verb, has_effect=True)
                outcome = obey(entry, replace(pull, orders=given), folder, ctx.config.maintainer_logins)
            else:
                raise BadArgs(f"{what_happened(verb, has_effect=False).capitalize()} See `prj show {number}`.")
            after = commit(ctx, OBEY, entry, replace(outcome, files={ORDERS_FILE: json.dumps(to_json(given))}))
    call.log.write(verb, pr=number)
    summary = f"{done} The next heartbeats bring GitHub up to date."
    if verb == commands.ACK:
        summary = f"carries on with {after.entry(number).next_action}"
    return {"status": "dry-run" if call.args.dry_run else "ok", "pr": number, "summary": summary}


def _check(verb: str, entry: PrEntry) -> None:
    if verb == commands.ACK and entry.phase is not Phase.PLEASE_ADVISE:
        raise BadArgs(f"PR #{entry.pr_number} is in {entry.phase}, and asks nothing. `prj status` lists those that do.")
    Request(pr=entry).refuse_closed_pr()


def _undo(pull: PullRequest, verb: str, order: Comment) -> tuple[tuple[Comment, ...], Outcome]:
    def is_taken_back(body: str) -> bool:
        return body.startswith("/prj reject") if verb == commands.REJECT else body == order.body  # whatever its reason

    kept = tuple(each for each in pull.orders if not is_taken_back(each.body))
    if kept == pull.orders:
        raise BadArgs(f"`prj {verb}` was not given so on PR #{pull.number}. To take back a comment, delete it.")
    record = {"kind": "command", "command": verb, "by": _OPERATOR.name, "answer": f"`{order.body}` was taken back."}
    return kept, Outcome("taken back.", audit=(record,), update=partial(after_command, verb=verb))


COMMANDS = {
    verb: Command(f"prj {verb}", description, partial(_run, verb), partial(_add_arguments, verb))
    for verb, description in _DESCRIPTIONS.items()
}
