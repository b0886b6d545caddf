"""`prj feedback N [--fix]`."""

from __future__ import annotations

from argparse import ArgumentParser
from pathlib import Path

from prj_core.config import values as config_values
from prj_core.errors import BadArgs
from prj_core.github.fixtures import read_fixtures
from prj_core.model.merge_status import MergeStatus
from prj_core.runtime.cli import Command, Invocation, Result, flag
from prj_core.runtime.next_steps import Again
from prj_core.text import printable

from ..cli import add_common_arguments, open_session, printed_status, summed_up, words
from ..references import parse_reference, pull_number
from .decisions import parse_decision
from .flow import MOST_ROUNDS
from .report import markdown_report, propose_learning
from .result import Status, machine_result, per_comment, validate
from .workflow import Options, Workflow


def _add_arguments(parser: ArgumentParser) -> None:
    add_common_arguments(parser)
    parser.add_argument("--fix", action="store_true", help="carry out the plan, then answer every comment")
    parser.add_argument("--comment-ids", action="extend", nargs="+", default=[], metavar="ID", help="only these")
    parser.add_argument(
        "--max-fix-rounds",
        type=flag(config_values.whole(1)),
        default=MOST_ROUNDS,
        metavar="N",
        help=f"review the fix PR at most this often; it only lowers the limit of {MOST_ROUNDS}",
    )
    parser.add_argument("--context-doc", type=Path, metavar="FILE", help="the project's conventions and decisions")
    parser.add_argument("--fixtures", type=Path, metavar="DIR", help="read the PR from JSON files, and post nothing")
    parser.add_argument(
        "--decide",
        type=flag(parse_decision),
        action="append",
        default=[],
        metavar="ID=ANSWER",
        help="your answer on a comment: uphold, defer, dismiss:WHY, or a reading's number",
    )


def _run(call: Invocation) -> Result:
    try:
        return _give_feedback(call)
    except BadArgs as error:
        return {"status": error.status, "reason": str(error), "report": f"STATUS: {Status.BLOCKED}"}


def _give_feedback(call: Invocation) -> Result:
    args = call.args
    if args.confirm and not args.fix:
        raise BadArgs("--confirm answers the question that --fix asks. Add --fix.")
    with call.context() as ctx:
        recorded = None
        if args.fixtures:
            reference = parse_reference(args.pr, ctx.config.repo)
            recorded = read_fixtures(args.fixtures, reference if isinstance(reference, int) else None, ctx.bot_login)
        number = recorded.number if recorded else pull_number(ctx.github, args.pr)
        with open_session(call, ctx, "feedback", number, offline=bool(recorded)) as session:
            has_context = args.context_doc and args.context_doc.is_file()
            if args.context_doc and not has_context:
                session.say(f"There is no file {args.context_doc}, so there is no context.")
            context = args.context_doc.read_text(errors="replace") if has_context else ""
            rounds = min(args.max_fix_rounds, MOST_ROUNDS)
            options = Options(args.fix, words(args.comment_ids), rounds, context, tuple(args.decide))
            workflow = Workflow(session, options, MergeStatus(recorded) if recorded else session.read_status())
            workflow.run()
            found = workflow.found
            found.learning_proposal = propose_learning(session, found)
            result, report = machine_result(found), printable(markdown_report(session, found))
            validate(result)
            session.save("feedback/result.json", result)
            session.save_text("feedback/report.md", report)
    details = {"result": result, "comments": per_comment(found), "report": report}
    may_fix = found.entries and not (args.fix or recorded or found.status in (Status.BLOCKED, Status.NEEDS_CONTEXT))
    return summed_up(printed_status(session, workflow.failure) | details, Again(("--fix",)) if may_fix else None)


def _describe(result: Result) -> str:
    parts = ("report", "preview", "reason") if "preview" in result else ("report",)
    return "\n\n".join(result[part] for part in parts)


COMMAND = Command(
    "prj-orchestrator --mode feedback",
    "Checks each reviewer's comment against the code and plans the fixes. With --fix, lands them and replies.",
    _run,
    _add_arguments,
    _describe,
)
