"""Detecting changes on GitHub that require a verdict to be checked again."""

from __future__ import annotations

from ..model.pulls import CheckState, Event, PullRequest
from ..records import digest
from .commands import commands_in
from .holds import hold_signals


def signals_of(pull: PullRequest) -> str:
    """A digest of what a verdict takes from GitHub besides the code."""
    failed = sorted(check.name + (" (cancelled)" if check.was_cancelled else "") for check in pull.failed_checks)
    passed = sorted(check.name for check in pull.checks if check.state is CheckState.PASSED)
    skipped = sorted(check.name for check in pull.checks if check.state is CheckState.SKIPPED)
    commands = [each.id for each in commands_in(pull) if each.comment.author.is_trusted(())]
    requests = sorted(review.id for review in pull.change_requests)
    people = {pull.author, *(comment.author for comment in pull.comments)}
    access = sorted(f"{person.login} {signal}" for person in people for signal in person.access_signal)
    unseen = access + (["?"] if pull.may_hide_failure else [])
    # A false code example in the description blocks the PR, so correcting it must trigger a new review.
    examples = [pull.body] if "`" in pull.body or ">>>" in pull.body else []
    return digest(failed, passed, requests, *skipped, *hold_signals(pull), *commands, *unseen, *examples)


def events_since(pull: PullRequest, last_seen_id: str) -> tuple[Event, ...]:
    ids = [event.id for event in pull.events]
    return pull.events[ids.index(last_seen_id) + 1 :] if last_seen_id in ids else pull.events
