"""`prj do [N ...]`."""

from __future__ import annotations

from argparse import ArgumentParser
from dataclasses import dataclass, field, replace
from pathlib import Path

from prj_core import clock
from prj_core.context import Context
from prj_core.errors import Deferred, Misconfigured, Outdated, PrjError
from prj_core.github.merge_status import METHODS
from prj_core.records import digest, from_json, read_record, to_json, write_json
from prj_core.runlog import working_on
from prj_core.runtime.cli import Command, Invocation, Result, pr_number
from prj_core.runtime.next_steps import DRAIN, TODAY
from prj_core.text import one_line, printable

from ..cli import open_session
from ..confirmation import Confirmation, Proposal, is_at_a_terminal
from ..pipeline import require_skills
from ..wording import render
from .plan import Act, Left, Plan, Step, plan_steps
from .steps import carry_out
from .walk import choose

_MODE = "do"
_DONE_AS = {"merged": Act.MERGE, "fixed": Act.MERGE_FIX, "closed": Act.CLOSE}  # the result's keys


@dataclass(frozen=True)
class StepResult:
    pr: int
    action: Act
    done: bool
    detail: str


@dataclass(frozen=True)
class Record:
    """The last confirmed plan, and how far it has come."""

    digest: str = ""
    plan: Plan = field(default_factory=Plan)
    results: tuple[StepResult, ...] = ()

    @property
    def unfinished(self) -> list[Step]:
        tried = {each.pr for each in self.results}
        return [step for step in self.plan.steps if step.pr not in tried]


def _add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("prs", nargs="*", type=pr_number, metavar="N", help="only these items of `prj today`")
    parser.add_argument("--confirm", default="", metavar="DIGEST", help="go ahead with the plan that has this digest")
    parser.add_argument("--merge-method", choices=METHODS, default="", help="default: the first that is allowed")


def _run(call: Invocation) -> Result:
    with call.context() as ctx, ctx.hold(f"modes-{_MODE}"):
        confirmation = Confirmation(
            ctx, _MODE, None, ctx.workspace.scratch / "modes" / _MODE, call.args.confirm.strip()
        )
        file = confirmation.folder / "confirmed.json"
        record = read_record(Record, file) or Record()
        plan, left = _plan(ctx, Plan(tuple(sorted(set(call.args.prs))), call.args.merge_method), confirmation, record)
        if plan.steps and _asks_item_by_item(confirmation):
            plan = replace(plan, steps=tuple(choose(ctx, plan.steps)))
            if not (plan.steps or plan.named):
                file.unlink(missing_ok=True)  # the rest of any interrupted plan has now been declined
        if not plan.steps:
            return _summed_up({"status": "idle", "next": TODAY}, (), left)
        preview = printable(render("do-preview.txt", plan=plan, left=left))
        proposal = Proposal(digest(_MODE, str(ctx.config.repo), plan), to_json(plan), preview, clock.stamp())
        if not confirmation.ask(proposal):
            return _summed_up(confirmation.printed, (), left)
        require_skills(ctx.workspace.root)
        done = tuple(each for each in record.results if each.done and record.digest == proposal.digest)
        record, ending = _run_steps(call, ctx, Record(proposal.digest, plan, done), file)
        return _summed_up(confirmation.printed | ending, record.results, left)


def _asks_item_by_item(confirmation: Confirmation) -> bool:
    return is_at_a_terminal() and not (confirmation.given or confirmation.why_read_only)


def _plan(ctx: Context, asked: Plan, confirmation: Confirmation, record: Record) -> tuple[Plan, list[Left]]:
    """Returns the plan that --confirm names, or else a new plan, and the PRs left out of it.

    A confirmed plan is reused even if its PRs have changed, since each step checks for changes itself.
    """
    shown = record.plan if record.digest == confirmation.given else from_json(Plan, confirmation.confirmed.plan)
    if confirmation.given and shown.steps and replace(shown, steps=()) == asked:
        return shown, []
    steps, left = plan_steps(
        ctx, asked.named, record.unfinished, with_doubts=bool(asked.named) or _asks_item_by_item(confirmation)
    )
    return replace(asked, steps=tuple(steps)), left


def _run_steps(call: Invocation, ctx: Context, record: Record, file: Path) -> tuple[Record, Result]:
    """Runs the unfinished steps, saving each result. Stops early only for an outage or a misconfiguration."""
    write_json(file, record)
    for step in record.unfinished:
        try:
            with open_session(call, ctx, _MODE, step.pr) as session, working_on(step.pr):
                session.say(f"{step.action} ({len(record.results) + 1} of {len(record.plan.steps)})")
                result = StepResult(step.pr, step.action, True, carry_out(session, step, record.plan.merge_method))
        except PrjError as error:
            if isinstance(error, Deferred | Misconfigured) and not isinstance(error, Outdated):
                return record, {"status": error.status, "reason": str(error)}
            result = StepResult(step.pr, step.action, False, one_line(error, 600))
        record = replace(record, results=(*record.results, result))
        write_json(file, record)
    return record, {"next": DRAIN}


def _summed_up(printed: Result, results: tuple[StepResult, ...], left: list[Left]) -> Result:
    lists = {key: [each.pr for each in results if each.done and each.action is act] for key, act in _DONE_AS.items()}
    lists["skipped"] = [each.pr for each in results if not each.done]
    summary = one_line(render("do-summary.txt", printed=printed, lists=lists), 1000)
    return printed | lists | {"mode": _MODE, "results": to_json(results), "left": to_json(left), "summary": summary}


def _describe(result: Result) -> str:
    if "preview" in result:  # at a terminal, the confirmation prompt has just shown the preview
        has_asked = is_at_a_terminal() and result["status"] != "dry-run"
        return result["reason"] if has_asked else f"{result['preview']}\n\n{result['reason']}"
    return printable(render("do-report.txt", **result))


COMMAND = Command(
    "prj-orchestrator --do",
    "Merges, takes fixes and closes, as `prj today` advises, after one confirmation.",
    _run,
    _add_arguments,
    _describe,
)
