"""`prj resolve N`."""

from __future__ import annotations

from argparse import ArgumentParser
from dataclasses import fields
from typing import Any

from prj_core import clock
from prj_core.config import values as config_values
from prj_core.errors import Busy
from prj_core.github.merge_status import METHODS
from prj_core.records import to_json
from prj_core.runtime.cli import Command, Invocation, Result, flag
from prj_core.runtime.failures import as_prj_error
from prj_core.runtime.next_steps import Again
from prj_core.runtime.open_tasks import TaskIsOpen
from prj_core.text import printable

from ..cli import add_common_arguments, open_session, summed_up
from ..references import pull_number
from ..wording import render
from .limits import Limits
from .loop import Options, Resolver
from .result import Ending, Status, blocked, failed, write_result
from .threads import read_ledger

_LIMITS = {
    "max_iterations": (config_values.whole(0), "repairs in one run"),
    "finalize_max_retries": (config_values.whole(0), "checks of the gate while waiting; never under 5"),
    "finalize_backoff_seconds": (config_values.number(0, 86_400), "the first wait, which doubles; 60 at least for CI"),
    "finalize_max_sleep_seconds": (config_values.number(0, 86_400), "the longest wait"),
    "finalize_max_elapsed_seconds": (config_values.number(0), "the time limit"),
}


def _add_arguments(parser: ArgumentParser) -> None:
    add_common_arguments(parser)
    parser.add_argument("--merge-method", choices=METHODS, default="", help="default: the first that is allowed")
    for limit in fields(Limits):
        read, meaning = _LIMITS[limit.name]
        name = f"--{limit.name.replace('_', '-')}"
        parser.add_argument(name, type=flag(read), default=limit.default, metavar="N", help=f"{meaning} (%(default)s)")
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--gate-only", action="store_true", help="check once and merge if allowed; repair nothing")
    only.add_argument("--classify-only", action="store_true", help="check once and write nothing to GitHub")
    parser.add_argument("--allow-model-commits", action="store_true", help="do not ask again about a model's commits")
    parser.add_argument("--parent", default="", metavar="NAME", help="the automation that waits in our place")
    parser.add_argument("--strict-exit-codes", action="store_true", help="exit 0 only when merged; see the manual")


def _run(call: Invocation) -> Result:
    args, resolver = call.args, None
    limits = Limits(**{name: getattr(args, name) for name in _LIMITS})
    options = Options(
        args.merge_method, limits, args.gate_only, args.classify_only, args.allow_model_commits, args.parent.strip()
    )

    def record(ending: Ending) -> dict[str, Any]:
        result: dict[str, Any] = to_json(ending.fields() | _facts(resolver, options))
        if not args.dry_run:
            write_result(call.workspace.root, result)
        return result

    try:
        with call.context() as ctx:
            # If this run is killed, an earlier run's result must not be mistaken for this one's.
            record(failed("unfinished", "The run has not finished."))
            with open_session(call, ctx, "resolve", pull_number(ctx.github, args.pr)) as session:
                resolver = Resolver(session, options)
                ending = resolver.run()
                result = record(ending)
        printed = session.confirmation.printed
        if ending.status is Status.FAILED:
            printed |= {"status": Busy.status if ending.reason == Busy.status else "deferred", "reason": ending.detail}
        elif ctx.has_caller and printed["status"] == "ok" and ending.status not in (Status.MERGED, Status.READY):
            printed["status"] = "blocked"  # only with --emit-task or --answer: older callers expect `ok`
    except TaskIsOpen as stop:
        record(blocked("answer_required", f"The {stop.task.name} task is open.", "answer"))
        raise
    except Exception as error:
        failure = as_prj_error(error, call.log)
        printed = {"status": failure.status, "reason": str(failure)}
        if not (call.workspace.root / "_bmad").is_dir():
            return printed
        ending = failed(failure.status.replace("-", "_"), str(failure))
        result = record(ending)
    code = {"exit_code": ending.strict_exit_code} if args.strict_exit_codes else {}
    facts = {"mode": "resolve", "pr": result["pr"], "merged": ending.status is Status.MERGED, "result": result}
    return summed_up(printed | facts | code, Again() if ending.is_handed_back else None)


def _facts(resolver: Resolver | None, options: Options) -> dict[str, Any]:
    seen = resolver.seen if resolver else None
    return {
        "repo": resolver and str(resolver.session.ctx.config.repo),
        "pr": resolver and resolver.session.number,
        "url": seen and seen.pull.url,
        "head_sha": seen and seen.pull.head_sha,
        "merge_commit": seen.status.merge_commit if seen and seen.pull.state == "MERGED" else None,
        "parent": options.parent or None,
        "blockers": seen.blockers if seen and seen.pull.state != "MERGED" else [],
        "codexReviewGrace": {"expiresAt": resolver.grace_until} if resolver and resolver.grace_until else None,
        "iterations": resolver.repairs if resolver else 0,
        "attempts": resolver.history if resolver else [],
        "pushed": resolver.pushed if resolver else [],
        "ledger": read_ledger(resolver.session) if resolver else {},
        "finished_at": clock.stamp(),
    }


def _describe(result: Result) -> str:
    if result["result"]["status"] == "failed" and result["status"] not in ("deferred", "busy"):
        return ""  # the reason is on stderr
    return printable(render("resolve-report.txt", **result["result"], preview=result.get("preview", "")))


COMMAND = Command(
    "prj-orchestrator --mode resolve",
    "Repairs a PR and merges it: the base, failing CI and review comments, within limits that you confirm.",
    _run,
    _add_arguments,
    _describe,
)
