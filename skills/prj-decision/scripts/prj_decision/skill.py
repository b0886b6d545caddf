"""prj-decision: applies the rubric, then labels, comments and logs. It never closes or merges."""

from __future__ import annotations

from argparse import ArgumentParser
from dataclasses import replace
from functools import partial
from typing import Any

from prj_core import clock
from prj_core.context import Context
from prj_core.errors import BadArgs
from prj_core.git.stacks import find_held, note_held
from prj_core.github.writes import PostComment
from prj_core.queue import lifecycle
from prj_core.queue.entries import WAITING, Advice, PrEntry, Prerequisite
from prj_core.queue.phases import TO_DECISION, VERDICT_PHASES, Decision, Phase, Step
from prj_core.queue.prerequisites import prerequisites_of
from prj_core.runtime.outcome import Outcome
from prj_core.runtime.skill import Request, Skill

from .comment import has_news, render_comment, summary
from .evidence import VerdictInputs, read_inputs
from .rubric import MATRIX, Recommendation, all_obstacles, closes_on_silence, decide, hard_obstacles, without_a_fix

PLEASE_ADVISE = "please-advise"


def _run(ctx: Context, request: Request) -> Outcome:
    entry = request.entry
    override, rationale = request.options.get("override"), (request.options.get("rationale") or "").strip()
    if bool(override) != bool(rationale):
        raise BadArgs("--override and --rationale go together. Give both.")
    folder, state = ctx.workspace.pr_dir(entry.pr_number), ctx.store.read()
    base = entry.verdict.tested_base
    contained = find_held(ctx.mirror, state, entry.seen.base_ref, base) if base else []
    note_held(state, contained)
    needed = prerequisites_of(state.entry(entry.pr_number), state.get)
    evidence = read_inputs(folder, entry, ctx.config, needed, is_from_1_0=state.is_from_1_0(entry.pr_number))
    ruling = decide(evidence, clock.now())
    if entry.phase not in MATRIX[ruling.decision][0]:
        return _too_late_or_early(entry, ruling, dry_run=ctx.dry_run)

    def verdict(given: Recommendation, notes: str = "") -> Outcome:
        outcome = _verdict(ctx, entry, evidence, needed, given, notes)
        return replace(outcome, change_state=partial(note_held, held=contained))

    if not override:
        return verdict(ruling)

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
    outcome = verdict(replace(ruling, decision=Decision(override), ground=ground), rationale)
    return replace(outcome, audit=(record, *outcome.audit))


def _step(ctx: Context, entry: PrEntry) -> dict[str, Any]:
    """The verdict on a PR that is judged alone, with nothing stored or posted."""
    evidence = read_inputs(ctx.workspace.pr_dir(entry.pr_number), entry, ctx.config, ())
    ruling = decide(evidence, clock.now())
    review = evidence.documents.review
    kinds = {each.id: each.category for each in (review.findings if review else ())}  # more specific than "verified"
    return {
        "decision": ruling.decision,
        "ground": ruling.ground,
        "summary": summary(entry, evidence, ruling),
        "findings": [replace(each, category=kinds.get(each.id, each.category)) for each in without_a_fix(evidence)],
        "comment": render_comment(entry, evidence, ruling),
    }


def _verdict(
    ctx: Context,
    entry: PrEntry,
    evidence: VerdictInputs,
    needed: tuple[Prerequisite, ...],
    ruling: Recommendation,
    notes: str,
) -> Outcome:
    line = summary(entry, evidence, ruling)
    comment = render_comment(entry, evidence, ruling, notes)
    is_behind_a_rival = ruling.ground == "conflicting" and entry.related.waits_for is not None
    is_queued_behind_another = is_behind_a_rival or ruling.ground == WAITING
    obstacles = () if ruling.decision is Decision.READY_TO_MERGE else tuple(all_obstacles(evidence))
    may_close = ruling.decision is Decision.REQUEST_CHANGES and closes_on_silence(evidence)
    is_silent = not (ctx.config.comment == "always" or has_news(evidence, ruling))
    footer = f"PR Jangler, run {ctx.log.run_id}"
    return Outcome(
        f"{ruling.decision}: {line}",
        result=_result(ruling) | ({"comment": comment} if ctx.dry_run else {}),
        audit=({"kind": "decision", **_result(ruling), "summary": line, "artifacts": evidence.documents.names},),
        update=lambda current: lifecycle.with_decision(current, ruling.decision, line).with_verdict(
            awaits_silence=may_close,
            proof=evidence.proof.level,
            has_fix=bool(evidence.fixable),
            is_silent=is_silent,
            obstacles=obstacles,
            prerequisites=needed,
        ),
        step=Step(Phase.BLOCKED if is_queued_behind_another else MATRIX[ruling.decision][1]),
        writes=(PostComment(lifecycle.VERDICT_KEY, comment, footer, editable=True, only_edits=is_silent),),
        sync_labels=True,
    )


def _too_late_or_early(entry: PrEntry, ruling: Recommendation, *, dry_run: bool) -> Outcome:
    if entry.phase in VERDICT_PHASES or not entry.is_open:
        result = {"decision": entry.verdict.decision}
        return Outcome(
            f"it is already in {entry.phase}",
            "already-decided",
            result,
            step=Step(entry.phase) if entry.next_action else None,
        )
    why = f"it is in {entry.phase}, and a verdict comes only after its review and its claims"
    return Outcome(why, "dry-run" if dry_run else "deferred", _result(ruling))


def _check_override(override: str, evidence: VerdictInputs, ruling: Recommendation) -> None:
    if ruling.confidence != "low":
        raise BadArgs(
            f"The rubric is sure of {ruling.decision}, so it cannot be overridden. Change the evidence instead."
        )
    if override == Decision.CLOSE_AS_NOT_NOW:
        raise BadArgs("Only the rubric can give close-as-not-now. Use --override please-advise.")
    if override == Decision.READY_TO_MERGE and (obstacles := hard_obstacles(evidence)):
        raise BadArgs(f"No override can give ready-to-merge over {obstacles[0]}. Use --override please-advise.")


def _result(ruling: Recommendation) -> dict[str, Any]:
    return {
        "decision": ruling.decision,
        "confidence": ruling.confidence,
        "ambiguity_signals": ruling.ambiguity_signals,
    }


def _add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--override", choices=[*map(str, Decision), PLEASE_ADVISE], help="settle a low-confidence verdict by judgement"
    )
    parser.add_argument("--rationale", metavar="TEXT", help="why; it goes into the comment and decisions.log")


SKILL = Skill("prj-decision", "Gives the verdict on a reviewed PR.", _run, add_arguments=_add_arguments, step=_step)
