"""Pure changes to a queue entry that several skills make: moving, withdrawing, restarting, asking for advice."""

from __future__ import annotations

from datetime import datetime, timedelta

from .. import clock
from .entries import Advice, PrEntry, Retry
from .phases import (
    AFTER_REVIEW,
    REFRESH,
    TO_DECISION,
    TO_OVERLAP,
    TO_TRIAGE,
    VERDICT_PHASES,
    Action,
    Decision,
    Phase,
    Step,
)
from .prerequisites import prerequisites_of
from .state import State

# Outbox items with no stored payload. Their content is derived from the entry when they are sent.
SYNC_LABELS = "labels"
WITHDRAW_COMMENT = "withdrawal"
VERDICT_KEY = "verdict"

ACK_LABEL = "prj/user-ack"
RETRIAGE_LABEL = "prj/needs-retriage"
ADVISE_LABEL = "prj/please-advise"
DUPLICATE_LABEL = "prj/duplicate-of:"

READY_LABELS = (Decision.READY_TO_MERGE.label, Phase.READY_TO_MERGE.label)

_MAINTAINER_SILENCE = timedelta(days=30)

DEPENDENCIES_CAUSE = "dependencies"  # once acked, a stranger's dependencies are fetched like a maintainer's
REPOSITORY_CAUSE = "repository"  # the base's tests cannot run. Waiting PRs share one alert, and get no comment
TESTS_ALERT = "tests"
DEFERRED_TESTS_ALERT = "tests-deferred"


def key_of(item: str) -> str:
    """Returns the key of an outbox item, which is written `key` or `key@digest`."""
    return item.rpartition("@")[0] or item


def enqueue(entry: PrEntry, *items: str) -> PrEntry:
    """Adds the items to the outbox, replacing any unsent item with the same key."""
    replaced = {key_of(item) for item in items}
    if VERDICT_KEY in replaced:
        replaced.add(WITHDRAW_COMMENT)
    outbox = [item for item in entry.unsent.items if key_of(item) not in replaced] + list(items)
    # Send the comment, then the labels. When withdrawing, send the labels first: a bot might merge on the ready label.
    withdrawing = WITHDRAW_COMMENT in outbox
    return entry.with_unsent(items=tuple(sorted(outbox, key=lambda item: (item == SYNC_LABELS) != withdrawing)))


def has_unsent_verdict(entry: PrEntry) -> bool:
    return VERDICT_KEY in map(key_of, entry.unsent.items)


def holds_back_writes(entry: PrEntry) -> bool:
    """Whether the unsent writes must wait, because work is due that may change them."""
    if entry.seen.draft or entry.phase is Phase.PLEASE_ADVISE or entry.unsent.has_stale_ready:
        return False
    return bool(entry.progress.errands or (entry.next_action and has_unsent_verdict(entry)))


def move(entry: PrEntry, step: Step, at: str) -> PrEntry:
    entered = entry.progress.phase_entered_at if step.phase is entry.phase else at
    return entry._replace(phase=step.phase, next_action=step.action).with_progress(phase_entered_at=entered)


def add_errand(entry: PrEntry, action: Action) -> PrEntry:
    """Schedules an extra action, to run before the entry's `next_action`."""
    return entry if action in entry.progress.errands else entry.with_progress(errands=(*entry.progress.errands, action))


def retract_ready(entry: PrEntry) -> PrEntry:
    """Marks the ready label for immediate removal, since a bot may merge on it.

    The removal does not wait for a back-off, a pending action or the hourly write cap.
    """
    return entry.with_unsent(has_stale_ready=True, not_before=None)


def with_decision(entry: PrEntry, decision: Decision | None, reason: str) -> PrEntry:
    if entry.verdict.decision is Decision.READY_TO_MERGE and decision is not entry.verdict.decision:
        entry = retract_ready(entry)
    if decision is not entry.verdict.decision:
        entry = entry.with_verdict(batch=0)
    entry = entry.with_seen(removed=()).with_verdict(obstacles=(), prerequisites=(), has_fix=False)
    is_stale = entry.unsent.has_stale_ready and decision is not Decision.READY_TO_MERGE
    return entry.with_verdict(decision=decision, reason=reason, awaits_silence=False, proof="unknown").with_unsent(
        has_stale_ready=is_stale
    )


def maintainers_are_silent(last_activity: datetime | None, now: datetime) -> bool:
    """Whether no maintainer has been active on the PR for 30 days."""
    return last_activity is None or now - last_activity > _MAINTAINER_SILENCE


def withdraw(entry: PrEntry) -> PrEntry:
    """Withdraws the verdict or the question to the maintainer, in the queue and on GitHub."""
    if entry.verdict.decision is None and not entry.question.was_asked:
        return entry
    outbox = tuple(item for item in entry.unsent.items if key_of(item) != VERDICT_KEY)
    entry = with_decision(entry, None, "").with_question(was_asked=False).with_unsent(items=outbox)
    return enqueue(entry, SYNC_LABELS, WITHDRAW_COMMENT)


def next_round(entry: PrEntry) -> PrEntry:
    """Increments the round, which makes the executor discard any work in progress on this PR."""
    return entry.with_progress(round=entry.progress.round + 1)


def want_fresh_tests(entry: PrEntry) -> PrEntry:
    return entry.with_progress(test_attempt=entry.progress.test_attempt + 1)


def restart(entry: PrEntry, at: str) -> PrEntry:
    """Sends the PR back to triage. Withdraws its evidence, and drops the unsent writes based on that evidence."""
    entry = next_round(withdraw(entry))._replace(retry=Retry())
    entry = (
        entry.with_progress(errands=(), batch_by=None, batch_waits=0)
        .with_question(advice=None)
        .with_verdict(reason="", tested_base="")
        .with_seen(closed_as="")
        .with_related(duplicate_of=None, waits_for=None, recommended=None, also_recommended=(), clashes=())
        .with_unsent(items=tuple(item for item in entry.unsent.items if item in (SYNC_LABELS, WITHDRAW_COMMENT)))
    )
    return move(entry, Step(Phase.DISCOVERED) if entry.seen.draft else TO_TRIAGE, at)


def archive(entry: PrEntry, closed_as: str, at: str) -> PrEntry:
    entry = (
        next_round(entry)
        .with_progress(errands=(), new_comments=0)
        .with_seen(closed_as=closed_as, stale=False)
        .with_question(advice=None)
        .with_retry(not_before=None)
        .with_unsent(items=())
    )
    return move(entry, Step(Phase.ARCHIVED), at)


def ask_advice(entry: PrEntry, advice: Advice, at: str) -> PrEntry:
    entry = (
        withdraw(entry)
        .with_question(advice=advice)
        .with_verdict(reason=advice.question)
        .with_retry(failures=0, not_before=None)
    )
    return move(entry, Step(Phase.PLEASE_ADVISE), at)


def acknowledge(entry: PrEntry, at: str) -> PrEntry:
    """Resumes after PleaseAdvise. The ack lasts for this head, so the same question is not asked again."""
    advice = entry.question.advice
    if advice is None:
        return restart(entry, at)
    resume = advice.resume
    if resume.phase in VERDICT_PHASES or resume.action is None:
        resume = TO_TRIAGE if resume.phase in (Phase.DISCOVERED, Phase.REVIEWING) else TO_DECISION
    entry = (
        withdraw(entry)
        .with_question(advice=None, acked=(*entry.question.acked, advice.cause))
        .with_verdict(reason="")
        .with_retry(last_error="")
    )
    return move(entry, resume, at)


def release(entry: PrEntry, at: str) -> PrEntry:
    """Resumes after PleaseAdvise without an ack, since the evidence that was lacking may now be there."""
    resume = entry.question.advice.resume if entry.question.advice else TO_TRIAGE
    entry = entry.with_question(was_asked=False) if is_held_by_repository(entry) else withdraw(entry)
    return move(entry.with_question(advice=None).with_verdict(reason=""), resume, at)


def release_held(state: State, at: str) -> bool:
    """Releases the PRs that wait because the base's tests cannot run. Returns whether there were any."""
    held = [entry for entry in state.open_entries() if is_held_by_repository(entry)]
    for entry in held:
        state.put(release(entry, at))
    return bool(held)


def tests_retry_time(since: str, now: datetime) -> str:
    """Waits as long as the problem has already lasted, but at least an hour and at most a day."""
    age = now - clock.parse(since) if since else timedelta()
    return clock.iso(now + min(max(age, timedelta(hours=1)), timedelta(days=1)))


def dependants_need_comparing(before: PrEntry, after: PrEntry) -> bool:
    """Whether the PRs that refer to this PR must be compared with it again.

    They must when it enters PleaseAdvise or its decision changes, except from no decision to ready-to-merge.
    """
    if after.phase is Phase.PLEASE_ADVISE and before.phase is not Phase.PLEASE_ADVISE:
        return True
    is_first_ready = before.verdict.decision is None and after.verdict.decision is Decision.READY_TO_MERGE
    return after.verdict.decision is not before.verdict.decision and not is_first_ready


def wake_dependants(state: State, numbers: set[int], at: str) -> None:
    """Sends back for comparison the PRs that duplicate, wait for, recommend or clash with one of `numbers`."""
    for dependant in state.pointing_at(numbers):
        clashes = tuple(clash for clash in dependant.related.clashes if clash.pr not in numbers)
        entry = dependant.with_related(
            duplicate_of=None, waits_for=None, recommended=None, also_recommended=(), clashes=clashes
        )
        if advice := entry.question.advice:
            state.put(entry.with_question(advice=advice._replace(resume=TO_OVERLAP)))
        elif entry.is_open and entry.phase is not Phase.PLEASE_ADVISE:
            state.put(compare_again(entry, at))


def follow_base_and_prerequisites(state: State) -> None:
    """Updates the verdicts whose base or prerequisite PRs have changed. Runs before every save."""
    for entry in state.needing_others():
        needed = prerequisites_of(entry, state.get)
        if needed == entry.verdict.prerequisites:
            continue
        if entry.verdict.decision is Decision.READY_TO_MERGE and any(each.obstacle for each in needed):
            entry = withdraw(entry)
        has_nothing_due = entry.phase in AFTER_REVIEW and entry.next_action is None
        state.put(add_errand(entry, REFRESH) if has_nothing_due else entry)
    for entry in state.with_outdated_retest_flag():
        state.put(entry.with_verdict(awaits_retest=not entry.verdict.awaits_retest))


def compare_again(entry: PrEntry, at: str) -> PrEntry:
    return move(next_round(withdraw(entry)), TO_OVERLAP, at)


def wanted_labels(entry: PrEntry) -> set[str]:
    if entry.phase is Phase.PLEASE_ADVISE:
        return (
            {entry.phase.label, ADVISE_LABEL}
            if entry.question.was_asked and not is_held_by_repository(entry)
            else set()
        )
    if entry.verdict.decision is None:
        return set()
    phase_to_show = entry.phase if entry.phase in VERDICT_PHASES else Phase.REVIEWED
    duplicate = {f"{DUPLICATE_LABEL}{entry.related.duplicate_of}"} if entry.related.duplicate_of else set()
    return {entry.verdict.decision.label, phase_to_show.label} | duplicate


def is_managed_label(name: str) -> bool:
    return name == ADVISE_LABEL or name.startswith(("prj/phase:", "prj/decision:", DUPLICATE_LABEL))


def is_held_by_repository(entry: PrEntry) -> bool:
    """Whether the PR waits in PleaseAdvise because the base's tests cannot run."""
    return entry.question.advice is not None and entry.question.advice.cause == REPOSITORY_CAUSE
