"""What is due, most urgent first. No I/O."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from prj_core import clock
from prj_core.config import Config
from prj_core.queue import lifecycle
from prj_core.queue.digest_schedule import is_report_due
from prj_core.queue.entries import PrEntry
from prj_core.queue.phases import (
    ADVISE,
    DISCOVER,
    OBEY,
    PUBLISH,
    REPORT,
    RETEST,
    RETESTED_PHASES,
    TO_REVIEW,
    TOGETHER,
    TRIAGE_COMMENTS,
    TRIAGE_PR,
    Action,
    Phase,
)
from prj_core.queue.state import Alert, Notes, Ready, State, base_has_moved

PLEASE_ADVISE = 1000
COMMANDS = 900
DAILY_REPORT = 700
SWEEP = 500
UNSENT_WRITES = 400
OVERDUE_BATCH = 200
STARTED_PR = 150
NEW_PR = 100
FIRST_BATCH = 90  # below NEW_PR, so that the batch starts once no other PR could join it
READY_RETEST = 30  # alone or together
REPORT_IN_A_DRAIN = 20  # last, so that it covers the drain's work
IDLE_RETEST = 10

RETEST_EVERY = timedelta(days=1)  # for a PR that is not ready, since nobody is about to merge it
SWEEP_IN_A_DRAIN_EVERY = timedelta(minutes=30)


class Due(NamedTuple):
    priority: int
    action: Action
    pr: int | None
    why: str
    since: str = ""  # among equals, whatever has waited longest goes first


def due_work(state: State, config: Config, now: datetime, *, draining: bool = False) -> list[Due]:
    notes = state.notes
    active = list(state.not_at_rest(publishes=config.publish))
    work = [due for entry in active if (due := _due_for(entry, config, notes, now))]
    waiting = {entry.pr_number: entry.progress.batch_by for entry in active if entry.awaits_batch}
    if waiting and not _is_backing_off(state, TOGETHER, now):  # if batches fail, each review goes on by itself
        work = [due for due in work if not (due.action == TO_REVIEW.action and due.pr in waiting)]
        priority = FIRST_BATCH if all(clock.is_waiting(each, now) for each in waiting.values()) else OVERDUE_BATCH
        work.append(Due(priority, TOGETHER, None, "PRs wait for the whole suite to be run on them together"))
    batches = state.ready_batches()
    batched = {each.pr for batch in batches.values() for each in batch}
    work = [due for due in work if not (due.priority == READY_RETEST and due.pr in batched)]
    may_batch = all(due.priority <= READY_RETEST for due in work) and not _is_backing_off(state, TOGETHER, now)
    if may_batch and any(is_batch_due(batch, notes, base_ref, now) for base_ref, batch in batches.items()):
        work.append(Due(READY_RETEST, TOGETHER, None, "the ready PRs have not been tested together on this base"))
    if why := _why_sweep(state, config, now, pr_waits=bool(work), draining=draining):
        work.append(Due(SWEEP, DISCOVER, None, why))
    has_something_to_report = state.has_entries or state.alert_messages() or state.notes.last_sweep_at
    if has_something_to_report and is_report_due(state, config, now) and not _is_backing_off(state, REPORT, now):
        work.append(
            Due(REPORT_IN_A_DRAIN if draining else DAILY_REPORT, REPORT, None, "today's digest has not gone out")
        )
    return sorted(work, key=lambda due: (-due.priority, due.since, due.pr or 0))


def is_batch_due(batch: Sequence[Ready], notes: Notes, base_ref: str, now: datetime) -> bool:
    tip = notes.base_tips.get(base_ref)
    return any(
        not each.was_in_a_batch or (base_has_moved(each.tested_base, tip) and _may_retest(each.retested_at, notes, now))
        for each in batch
    )


def _may_retest(retested_at: str | None, notes: Notes, now: datetime) -> bool:
    """Whether a sweep has run since the last retest.

    One retest per sweep prevents a loop: after a force push, the retest and the sweep may see different tips.
    """
    return not (retested_at and notes.last_sweep_at and notes.last_sweep_at < retested_at <= clock.iso(now))


def _due_for(entry: PrEntry, config: Config, notes: Notes, now: datetime) -> Due | None:
    number = entry.pr_number
    if entry.seen.stale or not entry.is_open:
        return None
    waits_for_ack = entry.phase is Phase.PLEASE_ADVISE
    may_act = not entry.seen.draft and not clock.is_waiting(entry.retry.not_before, now)
    if OBEY in entry.progress.errands and not clock.is_waiting(entry.retry.not_before, now):
        return Due(COMMANDS, OBEY, number, "a maintainer has given a command")
    if waits_for_ack and not entry.question.was_asked and may_act:
        return Due(PLEASE_ADVISE, ADVISE, number, "the maintainer has not been told yet")
    may_publish = config.publish and not clock.is_waiting(entry.unsent.not_before, now)
    may_be_disputed = entry.progress.new_comments and entry.verdict.decision and lifecycle.has_unsent_verdict(entry)
    if entry.unsent.items and may_publish and not (may_be_disputed or lifecycle.holds_back_writes(entry)):
        return Due(UNSENT_WRITES, PUBLISH, number, "writes are waiting to go out")
    if waits_for_ack or not may_act:
        return None
    if entry.phase is Phase.DISCOVERED or entry.progress.needs_retriage:
        return Due(NEW_PR, TRIAGE_PR, number, "it has not been triaged")
    if entry.progress.new_comments:
        return Due(STARTED_PR, TRIAGE_COMMENTS, number, "it has new comments")
    if action := next(iter(entry.progress.errands), entry.next_action):
        return Due(STARTED_PR, action, number, f"it is in {entry.phase}")
    verdict = entry.verdict
    if entry.phase in RETESTED_PHASES and base_has_moved(verdict.tested_base, notes.base_tips.get(entry.seen.base_ref)):
        since = verdict.retested_at or entry.progress.phase_entered_at or ""
        if entry.phase is Phase.READY_TO_MERGE and _may_retest(verdict.retested_at, notes, now):
            return Due(READY_RETEST, RETEST, number, "its base has moved", since)
        if clock.has_elapsed(verdict.retested_at, RETEST_EVERY, now):
            return Due(IDLE_RETEST, RETEST, number, "its base has moved", since)
    return None


def _why_sweep(state: State, config: Config, now: datetime, *, pr_waits: bool, draining: bool) -> str:
    notes = state.notes
    if _is_backing_off(state, DISCOVER, now) or (pr_waits and notes.last_was_sweep):
        return ""
    if notes.sweep_wanted:
        return "a PR has changed since the last sweep"
    if draining:
        return "the last sweep is old" if clock.has_elapsed(notes.last_sweep_at, SWEEP_IN_A_DRAIN_EVERY, now) else ""
    if notes.heartbeat_count % config.discover_every_n == 0:
        return f"a sweep is due every {config.discover_every_n} heartbeats"
    return "" if any(state.open_numbers()) else "the queue is empty"


def _is_backing_off(state: State, action: Action, now: datetime) -> bool:
    return clock.is_waiting((state.alert(action.skill) or Alert()).not_before, now)
