"""Who a PR waits for, and why. `prj status` and the digest say the same thing."""

from __future__ import annotations

from typing import NamedTuple

from ..text import plural
from .entries import PrEntry
from .phases import REFRESH, RETEST, Decision, Phase

MAINTAINER, CONTRIBUTOR, JANGLER, ANOTHER_PR, NOBODY = "maintainer", "contributor", "PR Jangler", "another PR", "nobody"


class Wait(NamedTuple):
    label: str  # the verdict, or else the phase
    waits_for: str
    why: str


def is_being_checked_again(entry: PrEntry) -> bool:
    """Whether a ready PR's base or checks have changed since its verdict. We then do not advise merging."""
    has_work_due = bool(entry.next_action or {REFRESH, RETEST} & set(entry.progress.errands))
    return entry.verdict.decision is Decision.READY_TO_MERGE and (entry.verdict.awaits_retest or has_work_due)


def wait_of(entry: PrEntry) -> Wait:
    wait = _wait_of(entry)
    if wait.label == Decision.READY_TO_MERGE and (others := entry.verdict.batch - 1) > 0:
        together = f"It passed together with {plural(others, 'other ready PR')}, on {entry.verdict.tested_base[:7]}."
        wait = wait._replace(why=f"{wait.why} {together}")
    if not entry.seen.removed:
        return wait
    removed = " and ".join(entry.seen.removed)
    return wait._replace(why=f"{wait.why} Someone removed our {removed}, which is left so until the next verdict.")


def _wait_of(entry: PrEntry) -> Wait:
    label = entry.phase.value
    if not entry.is_open:
        return Wait(label, NOBODY, f"It was {entry.seen.closed_as.lower() or 'closed'}.")
    if entry.seen.draft:
        return Wait("Draft", CONTRIBUTOR, "It is a draft.")
    if entry.phase is Phase.PLEASE_ADVISE:
        return Wait(label, MAINTAINER, entry.verdict.reason or "It needs a look, then the label prj/user-ack.")
    if entry.awaits_batch:
        return Wait(label, JANGLER, "Its review goes on once the whole suite has been run on a batch of PRs.")
    if entry.next_action or entry.verdict.decision is None:
        retry = (
            f" Retry after {entry.retry.not_before}: {entry.retry.last_error}"
            if entry.retry.last_error and entry.retry.not_before
            else ""
        )
        waiting = entry.verdict.reason if entry.verdict.decision is None and not retry else ""
        return Wait(label, JANGLER, waiting or f"Next: {entry.next_action or 'a sweep'}.{retry}")
    if is_being_checked_again(entry):
        change = f"{entry.seen.base_ref} has moved" if entry.verdict.awaits_retest else "something has changed"
        return Wait("Retesting", JANGLER, f"It was ready, but {change} since. Wait for the new result before merging.")
    if entry.phase is Phase.BLOCKED:
        return Wait(entry.verdict.decision.value, ANOTHER_PR, entry.verdict.reason)
    # A duplicate that is too recent to close waits for the maintainer's choice, not for the contributor.
    waits_for_contributor = entry.verdict.decision is Decision.REQUEST_CHANGES and not entry.related.duplicate_of
    return Wait(
        entry.verdict.decision.value, CONTRIBUTOR if waits_for_contributor else MAINTAINER, entry.verdict.reason
    )
