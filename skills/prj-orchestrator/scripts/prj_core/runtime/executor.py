"""The one place where outcomes take effect: files, then the audit log, then state.json, then GitHub.

state.json is the commit point. A crash before it repeats the action; a crash after it leaves the outbox to finish.
"""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from .. import clock
from ..context import Context
from ..errors import Busy, Misconfigured, Outdated, Overtaken
from ..files import append_line, read_lines
from ..model.artifacts import DECISIONS_LOG
from ..queue import lifecycle
from ..queue.entries import PrEntry, Retry
from ..queue.phases import DISCOVER, PUBLISH, REFRESH, Action, Phase
from ..queue.state import State
from ..records import digest, to_json
from . import journal, open_tasks, outbox, stoppages
from .failures import as_prj_error, store_failure
from .outcome import Outcome
from .skill import Request, Skill


def execute(ctx: Context, skill: Skill, request: Request) -> dict[str, Any]:
    """Runs one action and returns what to print. The caller holds `ctx.hold` on its PR or skill."""
    action = Action(skill.name, request.mode)
    started = time.monotonic()
    result: dict[str, Any] = {
        "status": "ok",
        "skill": skill.name,
        "mode": request.mode,
        "pr": request.pr and request.pr.pr_number,
    }
    try:
        if skill.name != "prj-decision":
            request.refuse_closed_pr()
        if request.pr and not ctx.dry_run:
            journal.undo_uncommitted(ctx.workspace.pr_dir(request.pr.pr_number), request.pr)
        outcome = skill.run(ctx, request)
        state = commit(ctx, action, request.pr, outcome)
        if request.pr and (ctx.has_caller or request.by_hand):
            open_tasks.note_closed(ctx.workspace, request.pr.pr_number)
        result |= {"status": outcome.status, "summary": outcome.summary, **to_json(dict(outcome.result))}
        if request.pr:
            result["phase"] = state.entry(request.pr.pr_number).phase
        if ctx.dry_run:
            result |= {
                "status": "dry-run" if outcome.status == "ok" else outcome.status,
                "would_write": [write.key for write in outcome.writes],
            }
        elif ctx.config.publish and request.pr:
            if state.entry(request.pr.pr_number).unsent.items:
                ctx.before_publishing()
            result |= _publish_if_due(ctx, state.entry(request.pr.pr_number), is_the_action=action == PUBLISH)
        elif ctx.config.publish and action == DISCOVER:
            _publish_withdrawals(ctx, state)
    except open_tasks.TaskIsOpen as stop:
        stop.skill = skill.name
        open_tasks.note_open(ctx.workspace, request.entry.pr_number, action, stop.task)
        raise
    except Overtaken as overtaken:
        summary = {"summary": str(overtaken), "dropped": True}
        result |= {"status": overtaken.status, "reason": str(overtaken)} if request.by_hand else summary
    except Exception as error:
        result |= _failed(ctx, action, request.pr, error, counts=not request.by_hand)
    if result["status"] == Misconfigured.status and not (request.by_hand or ctx.dry_run):
        stoppages.note_stoppage(ctx.workspace, skill.name, result["reason"])
    elif result["status"] == "ok":
        stoppages.clear_stoppage(ctx.workspace, skill.name)
    logged = {key: result.get(key) for key in ("status", "skill", "mode", "pr", "summary", "reason") if key in result}
    by_hand = {"by_hand": True} if request.by_hand else {}
    ctx.log.write("action", **logged, **by_hand, seconds=round(time.monotonic() - started, 3), **ctx.take_spend())
    return result


def commit(ctx: Context, action: Action, begun: PrEntry | None, outcome: Outcome) -> State:
    changes_nothing = outcome == Outcome(outcome.summary, outcome.status, outcome.result)
    if changes_nothing and not (begun and action in begun.progress.errands):
        return ctx.store.read()
    if begun is None:
        if not ctx.dry_run:
            journal.write_files(ctx.workspace.queue, outcome.files)
        with ctx.store.transaction(by=action.skill) as state:
            if outcome.change_state:
                outcome.change_state(state)
        return state

    pr_dir, now = ctx.workspace.pr_dir(begun.pr_number), clock.stamp()
    items = [] if ctx.dry_run else [outbox.record(pr_dir, write) for write in outcome.writes]
    writes_files = bool(outcome.files) and not ctx.dry_run
    with ctx.store.transaction(by=action.skill) as state:
        before = state.entry(begun.pr_number)
        if _is_overtaken(action, begun, before):
            raise Overtaken(f"PR #{begun.pr_number} changed while {action.skill} ran, so the result was dropped.")
        after = _apply(before, action, outcome, items, now)
        state.put(after)
        if outcome.change_state:
            outcome.change_state(state)
        if lifecycle.dependants_need_comparing(before, after):
            lifecycle.wake_dependants(state, {after.pr_number}, now)
        if writes_files:
            state.change(after.pr_number, lambda entry: entry.with_progress(files_id=os.urandom(4).hex()))
            journal.write_undoably(pr_dir, outcome.files, before)
        if not ctx.dry_run:
            _audit(ctx.log.run_id, pr_dir / DECISIONS_LOG, after, outcome.audit, now)
    if writes_files:
        journal.confirm(pr_dir, before)
    return state


def _is_overtaken(action: Action, begun: PrEntry, current: PrEntry) -> bool:
    """Whether the entry changed while the action ran, so that the action's result must be discarded.

    A review may rely on CI, so changed checks also discard it. Redoing it is cheap: test runs are cached.
    """
    has_moved = (current.progress.round, current.phase) != (begun.progress.round, begun.phase)
    return has_moved or (action.skill == REFRESH.skill and current.seen.signals != begun.seen.signals)


def _apply(entry: PrEntry, action: Action, outcome: Outcome, items: list[str], now: str) -> PrEntry:
    errands = tuple(errand for errand in entry.progress.errands if errand != action)
    entry = entry.with_progress(last_action_at=now, errands=errands)._replace(retry=Retry())
    if outcome.withdraw:
        entry = lifecycle.withdraw(entry)
    if outcome.update:
        entry = outcome.update(entry)
    if outcome.step:
        if entry.phase is Phase.PLEASE_ADVISE and outcome.step.phase is not Phase.PLEASE_ADVISE:
            entry = lifecycle.withdraw(entry).with_question(advice=None)
        entry = lifecycle.move(entry, outcome.step, now)
    if outcome.advice:
        entry = lifecycle.ask_advice(entry, outcome.advice, now)
    return lifecycle.enqueue(entry, *items, *([lifecycle.SYNC_LABELS] if outcome.sync_labels else []))


def _audit(run_id: str, path: Path, entry: PrEntry, records: tuple[Mapping[str, Any], ...], now: str) -> None:
    """Appends the records to decisions.log. Skips lines already there, since a crash can repeat the action."""
    already = {line.get("id") for line in read_lines(path)[-len(records) :]} if records else set()
    for record in records:
        line = {
            "pr": entry.pr_number,
            "head_sha": entry.head_sha,
            "round": entry.progress.round,
            **to_json(dict(record)),
        }
        if (line_id := digest(line)) not in already:
            append_line(path, {"ts": now, "run_id": run_id, "id": line_id, **line}, durable=True)


def _publish_if_due(ctx: Context, entry: PrEntry, *, is_the_action: bool) -> dict[str, Any]:
    is_due = is_the_action or not (
        lifecycle.holds_back_writes(entry) or clock.is_waiting(entry.unsent.not_before, clock.now())
    )
    return _publish(ctx, entry) if entry.unsent.items and is_due else {}


def _publish_withdrawals(ctx: Context, state: State) -> None:
    """Publishes withdrawals at once, before a bot can merge on the label. Any that cannot be sent now stay due."""
    for entry in state.with_unsent(lifecycle.WITHDRAW_COMMENT):
        with suppress(Busy), ctx.hold(entry.pr_number):
            _publish_if_due(ctx, ctx.store.read().entry(entry.pr_number), is_the_action=False)


def _publish(ctx: Context, entry: PrEntry) -> dict[str, Any]:
    from .publisher import publish

    try:
        return {"published": publish(ctx, entry.pr_number)}
    except Exception as error:
        return _failed(ctx, PUBLISH, entry, error, counts=True)


def _failed(ctx: Context, action: Action, entry: PrEntry | None, error: Exception, *, counts: bool) -> dict[str, Any]:
    failure = as_prj_error(error, ctx.log)
    if not ctx.dry_run and (counts or isinstance(failure, Outdated)):
        store_failure(ctx.store, action, entry, failure)
    details = {"until": getattr(failure, "until", None), "cause": failure.cause}
    return {"status": failure.status, "reason": str(failure)} | {key: value for key, value in details.items() if value}
