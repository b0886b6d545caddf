"""The pipeline's own health. Stale and stuck work counts as trouble, even with no error logged. No I/O."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from prj_core import clock
from prj_core.queue import waits
from prj_core.queue.entries import PrEntry
from prj_core.queue.phases import Phase
from prj_core.text import one_line

from .activity import Setback
from .items import Item, Section, pr_item, section
from .snapshot import Snapshot
from .wording import say

STALE_AFTER = timedelta(hours=26)  # long enough that a daily drain never counts as late


class Health(NamedTuple):
    troubles: Section  # what is wrong now
    failures: Section  # what went wrong in the period, even if it is over
    deferrals: Section
    failed: int
    deferred: int
    queued: int
    facts: list[tuple[str, str]]

    @property
    def sections(self) -> list[Section]:
        return [each for each in (self.troubles, self.failures, self.deferrals) if each.items]


def check_health(snapshot: Snapshot) -> Health:
    activity = snapshot.activity
    queued = [entry for entry in snapshot.open_entries if _is_queued(entry, publishes=snapshot.config.publish)]
    unsent = sum(1 for entry in snapshot.open_entries if entry.unsent.items)
    names = ["work", "github", "model", *(["publishing"] if unsent or not snapshot.config.publish else [])]
    names += ["silence"] if activity.silence else []
    values = {"snapshot": snapshot, "activity": activity, "queued": len(queued), "unsent": unsent}
    return Health(
        section("troubles", _troubles(snapshot, queued)),
        section("failures", _setbacks(snapshot, activity.failures)),
        section("deferrals", _setbacks(snapshot, activity.deferrals)),
        activity.failures.total(),
        activity.deferrals.total(),
        len(queued),
        [(say(f"{name}_label"), say(f"{name}_fact", **values)) for name in names],
    )


def _troubles(snapshot: Snapshot, queued: list[PrEntry]) -> Iterator[Item]:
    for message in dict.fromkeys(snapshot.alerts.values()):
        yield Item(one_line(message, 600))
    if clock.has_elapsed(snapshot.last_sweep_at, STALE_AFTER, snapshot.now):
        yield Item(say("unswept", at=snapshot.last_sweep_at))
    if snapshot.activity.counts["state-repaired"]:
        yield Item(say("repaired"))
    if crashes := snapshot.activity.counts["crash"]:
        yield Item(say("crashed", count=crashes))
    for entry in queued:
        last = max(entry.progress.last_action_at or "", entry.progress.phase_entered_at or "")
        is_unsent = bool(entry.unsent.items) and snapshot.config.publish
        # A PR that is due for a recheck may have been idle until now, so an old last action does not mean stuck.
        waits_for_us = waits.wait_of(entry).waits_for == waits.JANGLER
        has_waited = entry.retry.last_error or is_unsent or (waits_for_us and not waits.is_being_checked_again(entry))
        if entry.retry.failures and entry.retry.last_error:
            yield pr_item(snapshot, entry.pr_number, say("retrying", entry=entry))
        elif has_waited and clock.has_elapsed(last, STALE_AFTER, snapshot.now):
            yield pr_item(snapshot, entry.pr_number, say("stuck", entry=entry, last=last, is_unsent=is_unsent))


def _is_queued(entry: PrEntry, *, publishes: bool) -> bool:
    wait = waits.wait_of(entry)
    has_work = entry.phase is not Phase.PLEASE_ADVISE and bool(entry.progress.errands or entry.progress.new_comments)
    return not entry.seen.draft and (
        wait.waits_for == waits.JANGLER or has_work or (publishes and bool(entry.unsent.items))
    )


def _setbacks(snapshot: Snapshot, counts: Counter[Setback]) -> Iterator[Item]:
    """One line for each cause, the commonest first: an outage is one fact, however many PRs it held up."""
    causes: dict[tuple[str, str], Counter[int | None]] = defaultdict(Counter)
    for setback, count in counts.items():
        causes[setback.skill, setback.reason][setback.pr] += count
    for (skill, reason), prs in sorted(causes.items(), key=lambda cause: -cause[1].total()):
        why = say("setback", skill=skill, reason=reason, count=prs.total(), others=len(prs) - 1)
        first = next(iter(prs))
        yield pr_item(snapshot, first, why) if first else Item(why)
