"""Updates a PR's queue entry from what was just fetched from GitHub. No I/O."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta

from prj_core import clock
from prj_core.github.commands import ACK, REJECT, orders, ruling
from prj_core.github.holds import find_hold
from prj_core.github.prerequisites import stated_dependencies
from prj_core.github.signals import events_since, signals_of
from prj_core.model.pulls import Event, PullRequest
from prj_core.queue import lifecycle
from prj_core.queue.entries import PrEntry
from prj_core.queue.phases import AFTER_REVIEW, OBEY, REFRESH, SETTLE_FIX, TO_DECISION, Decision, Phase

_API_LAG = timedelta(minutes=1)


@dataclass(frozen=True)
class Sighting:
    pull: PullRequest
    untriaged: int = 0
    trusted_actors: frozenset[str] = frozenset()  # the trusted logins among those who added a command label
    conflict_is_reviewed: bool = False  # GitHub computes conflicts late, often after our review has found one
    question_is_moot: bool = False  # the open question is about claims that their reporters have since dropped


def commands(entry: PrEntry | None, pull: PullRequest) -> list[Event]:
    """Command labels added since the last sweep and still present. Each counts once, even if we cannot remove it."""
    present = {lifecycle.ACK_LABEL, lifecycle.RETRIAGE_LABEL} & set(pull.labels)
    events = events_since(pull, entry.seen.last_event_id) if entry else ()
    return [event for event in events if event.label in present]


def reconcile(old: PrEntry | None, sighting: Sighting, maintainers: tuple[str, ...], now: datetime) -> PrEntry:
    obeyed = old.progress.obeyed if old else ()
    verbs = {each.verb for each in orders(sighting.pull, maintainers) if each.id not in obeyed}
    has_new_signals = bool(old and old.seen.signals and old.seen.signals != signals_of(sighting.pull))
    if old and ACK in verbs and old.phase is Phase.PLEASE_ADVISE:  # keep the question open until the ack is processed
        old = old.with_seen(signals="")
    entry = _reconcile(old, sighting, maintainers, now)
    resumes_at = entry.question.advice.resume.phase if entry.question.advice else entry.phase
    if has_new_signals and resumes_at in AFTER_REVIEW:  # the review depends on the checks, even in PleaseAdvise
        entry = lifecycle.add_errand(entry, REFRESH)
    return lifecycle.add_errand(entry, OBEY).with_retry(not_before=None) if verbs and entry.is_open else entry


def _reconcile(old: PrEntry | None, sighting: Sighting, maintainers: tuple[str, ...], now: datetime) -> PrEntry:
    pull, at = sighting.pull, clock.iso(now)
    entry = _with_facts(old or PrEntry(pull.number).with_progress(phase_entered_at=at), sighting, maintainers)
    if pull.state != "OPEN":
        return lifecycle.archive(entry, pull.state, at) if entry.is_open else entry.with_progress(new_comments=0)
    if old is None:
        entry = lifecycle.restart(entry, at)
        # Our verdict on an unknown PR means that the state was lost. The verdict stays only if it is for this head.
        verdict = pull.our_comment(lifecycle.VERDICT_KEY)
        if verdict and pull.head_sha[:7] not in verdict.body:
            return _withdraw_from_github(entry, pull)
        return entry

    command_labels = {event.label for event in commands(old, pull) if event.actor.login in sighting.trusted_actors}
    if commands(old, pull):
        entry = lifecycle.enqueue(entry, lifecycle.SYNC_LABELS)
    if entry.head_sha != old.head_sha:
        entry = entry.with_question(acked=()).with_verdict(retested_at=None)
    if (entry.head_sha, entry.seen.base_ref) != (old.head_sha, old.seen.base_ref):
        entry = entry.with_related(holds=())
    if sighting.conflict_is_reviewed:
        old = old.with_seen(conflicting=True)
    if why_restart(old, entry, pull) or lifecycle.RETRIAGE_LABEL in command_labels:
        if any(map(lifecycle.is_managed_label, pull.labels)):  # even if the entry has no record of them
            entry = _withdraw_from_github(entry, pull)
        if lifecycle.RETRIAGE_LABEL in command_labels:
            entry = lifecycle.want_fresh_tests(entry)
        return lifecycle.restart(entry, at).with_progress(needs_retriage=lifecycle.RETRIAGE_LABEL in command_labels)
    entry = entry.with_seen(removed=_removed(entry, pull))
    if sighting.question_is_moot and entry.question.advice:
        return lifecycle.release(entry, at)
    if lifecycle.ACK_LABEL in command_labels and entry.phase is Phase.PLEASE_ADVISE:
        return lifecycle.acknowledge(entry, at)
    if (old.seen.signals and entry.seen.signals != old.seen.signals) or entry.seen.conflicting != old.seen.conflicting:
        is_stopped = find_hold(pull, maintainers) or ruling(pull, maintainers, REJECT)
        is_newly_held = entry.verdict.decision is Decision.READY_TO_MERGE and is_stopped
        return _look_again(lifecycle.withdraw(entry) if is_newly_held else entry, at)
    # git and the API disagree about the head; give the API time.
    if old.seen.stale and entry.seen.fingerprint == old.seen.fingerprint:
        return entry.with_retry(not_before=clock.iso(now + _API_LAG)).with_unsent(not_before=clock.iso(now + _API_LAG))
    return entry


def why_restart(old: PrEntry, new: PrEntry, pull: PullRequest) -> str:
    """Returns why the PR must start again from triage, or "". Heads are compared by hash, never by date."""
    has_verdict = old.verdict.decision is not None
    causes = {
        "pushed": new.head_sha != old.head_sha and bool(old.head_sha or old.phase is not Phase.PLEASE_ADVISE),
        "reopened": not old.is_open
        or any(event.label is None for event in events_since(pull, old.seen.last_event_id) if old.seen.fingerprint),
        "retargeted": bool(old.seen.base_ref) and new.seen.base_ref != old.seen.base_ref,
        "draft": new.seen.draft != old.seen.draft,
        "conflict": has_verdict and new.seen.conflicting and not old.seen.conflicting,
        "checks": has_verdict and new.seen.checks_red and not old.seen.checks_red,
    }
    return next((cause for cause, applies in causes.items() if applies), "")


def with_fix_states(entry: PrEntry, states: dict[tuple[str, int], str]) -> PrEntry:
    fixes = tuple(fix._replace(state=states.get((fix.repo, fix.number), fix.state)) for fix in entry.related.fix_prs)
    return (
        entry if fixes == entry.related.fix_prs else lifecycle.add_errand(entry.with_related(fix_prs=fixes), SETTLE_FIX)
    )


def after_silence(entry: PrEntry, now: datetime) -> PrEntry:
    """Queues a new verdict once silence makes a PR closable. A sweep does this, so the latest comments are known."""
    last_activity = entry.seen.last_maintainer_activity_at
    has_nothing_due = entry.phase in (Phase.REVIEWED, Phase.BLOCKED) and entry.next_action is None
    if has_nothing_due and lifecycle.maintainers_are_silent(clock.parse(last_activity) if last_activity else None, now):
        return entry._replace(next_action=TO_DECISION.action).with_verdict(awaits_silence=False)
    return entry


def _removed(entry: PrEntry, pull: PullRequest) -> tuple[str, ...]:
    """Returns which of our comment and labels someone removed. They stay removed: that may be to stop a merge bot."""
    if entry.verdict.decision is None or entry.unsent.items:
        return ()
    is_there = {
        "comment": pull.our_comment(lifecycle.VERDICT_KEY) or entry.verdict.is_silent,
        "labels": entry.verdict.decision.label in pull.labels,
    }
    return tuple(what for what, found in is_there.items() if not found)


def _withdraw_from_github(entry: PrEntry, pull: PullRequest) -> PrEntry:
    if any(label in pull.labels for label in lifecycle.READY_LABELS):
        entry = lifecycle.retract_ready(entry)
    return lifecycle.enqueue(entry, lifecycle.SYNC_LABELS, lifecycle.WITHDRAW_COMMENT)


def _look_again(entry: PrEntry, at: str) -> PrEntry:
    if entry.phase in AFTER_REVIEW:
        return lifecycle.add_errand(entry, REFRESH)
    if entry.question.advice and entry.question.advice.cause in (
        lifecycle.REPOSITORY_CAUSE,
        lifecycle.DEPENDENCIES_CAUSE,
        "no-evidence",
    ):
        return lifecycle.release(entry, at)  # CI may now stand in for the tests
    return entry if entry.retry.failures else entry.with_retry(not_before=None)


def _with_facts(entry: PrEntry, sighting: Sighting, maintainers: tuple[str, ...]) -> PrEntry:
    pull = sighting.pull
    activity = [
        comment.created_at
        for comment in pull.comments
        if not comment.ours and not comment.author.is_bot and comment.author.is_trusted(maintainers)
    ]
    activity += [event.created_at for event in commands(entry, pull) if event.actor.login in sighting.trusted_actors]
    was_conflicting = entry.seen.conflicting and (entry.head_sha, entry.seen.base_ref) == (pull.head_sha, pull.base_ref)
    return (
        entry.with_seen(
            author=pull.author.login or None,
            title=pull.title[:200],
            base_ref=pull.base_ref,
            draft=pull.draft,
            conflicting=was_conflicting if pull.mergeable == "UNKNOWN" else pull.mergeable == "CONFLICTING",
            checks_red=bool(pull.failed_checks),
            checks_running=pull.has_pending_checks,
            stated_dependencies=stated_dependencies(pull),
            fingerprint=pull.fingerprint,
            signals=signals_of(pull),
            last_event_id=pull.events[-1].id if pull.events else "",
            stale=False,
            last_maintainer_activity_at=max(
                filter(None, [entry.seen.last_maintainer_activity_at, *activity]), default=None
            ),
        )
        ._replace(head_sha=pull.head_sha)
        .with_progress(new_comments=max(sighting.untriaged, entry.progress.new_comments))
    )
