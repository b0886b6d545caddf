"""prj-decision: applies the rubric, then labels, comments and logs. It never closes or merges."""

from __future__ import annotations

from argparse import ArgumentParser
from dataclasses import replace
from typing import Any

from prj_core import clock
from prj_core.context import Context
from prj_core.errors import BadArgs
from prj_core.github.writes import PostComment
from prj_core.queue import lifecycle
from prj_core.queue.phases import TO_DECISION, VERDICT_PHASES, Decision, Phase, Step
from prj_core.queue.state import Advice, PrEntry
from prj_core.runtime.outcome import Outcome
from prj_core.runtime.skill import Request, Skill

from .comment import render_comment, summary
from .evidence import Evidence, gather
from .rubric import MATRIX, Ruling, closes_on_silence, decide, hard_obstacles

PLEASE_ADVISE = "please-advise"


def _run(ctx: Context, request: Request) -> Outcome:
    entry = request.entry
    override, rationale = request.options.get("override"), (request.options.get("rationale") or "").strip()
    if bool(override) != bool(rationale):
        raise BadArgs("--override and --rationale go together. Give both.")
    evidence = gather(ctx, entry)
    ruling = decide(evidence, clock.now())
    if entry.phase not in MATRIX[ruling.decision][0]:
        return _too_late_or_early(ctx, entry, ruling)
    if not override:
        return _verdict(ctx, entry, evidence, ruling)

    _check_override(override, evidence, ruling)
    record = {"kind": "llm-override", "from": ruling.decision, "to": override, "rationale": rationale}
    if override == PLEASE_ADVISE:
        result = _result(ruling) | {"override": override}
        return Outcome(
            f"sent to the maintainer: {rationale}",
            result=result,
            audit=(record,),
            advice=Advice("override", rationale, TO_DECISION),
        )
    ground = "overridden" if override == Decision.READY_TO_MERGE else ruling.ground
    outcome = _verdict(ctx, entry, evidence, replace(ruling, decision=Decision(override), ground=ground), rationale)
    return replace(outcome, audit=(record, *outcome.audit))


def _verdict(ctx: Context, entry: PrEntry, evidence: Evidence, ruling: Ruling, notes: str = "") -> Outcome:
    line = summary(entry, evidence, ruling)
    comment = render_comment(entry, evidence, ruling, notes)
    is_queued_behind_another = ruling.ground == "conflicting" and entry.waits_for is not None
    may_close = ruling.decision is Decision.REQUEST_CHANGES and closes_on_silence(evidence)
    return Outcome(
        f"{ruling.decision}: {line}",
        result=_result(ruling) | ({"comment": comment} if ctx.dry_run else {}),
        audit=({"kind": "decision", **_result(ruling), "summary": line, "artifacts": list(evidence.documents)},),
        update=lambda current: lifecycle.with_decision(current, ruling.decision, line)._replace(
            awaits_silence=may_close
        ),
        step=Step(Phase.BLOCKED if is_queued_behind_another else MATRIX[ruling.decision][1]),
        writes=(PostComment(lifecycle.VERDICT_KEY, comment, f"PR Jangler, run {ctx.log.run_id}", editable=True),),
        sync_labels=True,
    )


def _too_late_or_early(ctx: Context, entry: PrEntry, ruling: Ruling) -> Outcome:
    if entry.phase in VERDICT_PHASES or not entry.is_open:
        result = {"decision": entry.decision}
        return Outcome(
            f"it is already in {entry.phase}",
            "already-decided",
            result,
            step=Step(entry.phase) if entry.next_action else None,
        )
    why = f"it is in {entry.phase}, and a verdict comes only after its review and its claims"
    return Outcome(why, "dry-run" if ctx.dry_run else "deferred", _result(ruling))


def _check_override(override: str, evidence: Evidence, ruling: Ruling) -> None:
    if ruling.confidence != "low":
        raise BadArgs(
            f"The rubric is sure of {ruling.decision}, so it cannot be overridden. Change the evidence instead."
        )
    if override == Decision.CLOSE_AS_NOT_NOW:
        raise BadArgs("Only the three close gates can give close-as-not-now. Use --override please-advise.")
    if override == Decision.READY_TO_MERGE and (obstacles := hard_obstacles(evidence)):
        raise BadArgs(f"No override can give ready-to-merge over {obstacles[0]}. Use --override please-advise.")


def _result(ruling: Ruling) -> dict[str, Any]:
    return {"decision": ruling.decision, "confidence": ruling.confidence, "ambiguity_signals": ruling.ambiguity_signals}


def _add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--override", choices=[*map(str, Decision), PLEASE_ADVISE], help="settle a low-confidence verdict by judgement"
    )
    parser.add_argument("--rationale", metavar="TEXT", help="why; it goes into the comment and decisions.log")


SKILL = Skill("prj-decision", "Gives the verdict on a reviewed PR.", _run, add_arguments=_add_arguments)
