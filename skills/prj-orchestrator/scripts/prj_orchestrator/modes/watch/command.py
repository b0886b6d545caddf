"""`prj watch N`."""

from __future__ import annotations

import re
from argparse import ArgumentParser, ArgumentTypeError

from prj_core.runtime.cli import Command, Invocation, Result
from prj_core.text import printable

from ..cli import add_common_arguments, open_session, summed_up, words
from ..references import pull_number
from ..wording import render
from .cycle import Cycle, Scope


def _login(text: str) -> str:
    if not re.fullmatch(r"@?\w[\w-]{0,38}(?:/[\w-]{1,100}|\[bot\])?", text, re.ASCII):
        raise ArgumentTypeError(f"{text!r} is not a GitHub login or team")
    return text.removeprefix("@")


def _add_arguments(parser: ArgumentParser) -> None:
    add_common_arguments(parser)
    parser.add_argument(
        "--address",
        action="extend",
        nargs="+",
        default=[],
        metavar="ID",
        help="findings to fix and push: ids from the report, or comments, ci or all",
    )
    parser.add_argument("--publish", "--publish-report", action="store_true", help="post the report on the PR")
    parser.add_argument("--hand-off", type=_login, metavar="LOGIN", help="pass what remains to this person")


def _run(call: Invocation) -> Result:
    args = call.args
    with call.context() as ctx, open_session(call, ctx, "watch", pull_number(ctx.github, args.pr)) as session:
        return summed_up(Cycle(session, Scope(words(args.address), args.publish, args.hand_off or "")).run())


def _describe(result: Result) -> str:
    return printable(render("watch-report.txt", **result["result"], preview=result.get("preview", "")))


COMMAND = Command(
    "prj-orchestrator --mode watch",
    "Says what stands between a PR and a merge, and whose move it is. It never merges or forces.",
    _run,
    _add_arguments,
    _describe,
)
