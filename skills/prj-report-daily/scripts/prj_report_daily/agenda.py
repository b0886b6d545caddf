"""What needs the maintainer, and what else has changed. No I/O."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from prj_core.backlog.relations import Group
from prj_core.queue import lifecycle
from prj_core.queue.entries import PrEntry
from prj_core.queue.phases import VERDICT_PHASES, Decision, Phase
from prj_core.queue.waits import is_being_checked_again, wait_of

from .items import Item, Section, linked, pr_item, section
from .snapshot import Snapshot
from .wording import say

# Outcomes come first, since a long list is cut from the end.
_KINDS_OF_CHANGE = ("merged", "closed", "question", "verdict", "restarted", "opened", "moved")


def needs(snapshot: Snapshot, *, every_flag: bool = False) -> list[Section]:
    sections = [
        section("questions", _questions(snapshot)),
        section("ready", _ready(snapshot)),
        section("retests", _retests(snapshot)),
        section("fixes", _fixes(snapshot)),
        section("duplicates", _duplicates(snapshot)),
        section("closable", _closable(snapshot)),
        section("flagged", _flagged(snapshot, every_flag)),
    ]
    return [each for each in sections if each.items]


def today(snapshot: Snapshot) -> Section:
    items = (
        pr_item(snapshot, each.pr, each.reason, each.action)._replace(command=each.command)
        for each in snapshot.today.items
    )
    return section("today", items)


def changes(snapshot: Snapshot) -> Section:
    """One line for each PR that moved, however often."""
    moved = [
        (_kind_of_change(snapshot, entry), entry) for entry in snapshot.entries.values() if _has_moved(snapshot, entry)
    ]
    return section(
        "changes",
        (
            pr_item(snapshot, entry.pr_number, wait_of(entry).why, say("change", kind=kind, entry=entry))
            for kind, entry in sorted(moved, key=lambda pair: _KINDS_OF_CHANGE.index(pair[0]))
        ),
    )


def besides(news: Section, above: Sequence[Section]) -> Section:
    """Returns `news` without the PRs shown in `above`. A PR cut from a long list stays, or it would appear nowhere."""
    listed = {
        each.pr for part in above if part.key != "flagged" for item in part.items for each in (item, *item.rivals)
    }
    items = tuple(item for item in news.items if item.pr not in listed)
    return news._replace(items=items, total=len(items))


def _has_moved(snapshot: Snapshot, entry: PrEntry) -> bool:
    """Whether the PR changed phase in this period. Checks the queue too, since a crash can lose a log line."""
    return entry.pr_number in snapshot.activity.sources or (entry.progress.phase_entered_at or "") > (
        snapshot.since or ""
    )


def _kind_of_change(snapshot: Snapshot, entry: PrEntry) -> str:
    source = snapshot.activity.sources.get(entry.pr_number, entry.phase)
    if not entry.is_open:
        return "merged" if entry.seen.closed_as == "MERGED" else "closed"
    if entry.phase is Phase.PLEASE_ADVISE:
        return "question"
    if entry.verdict.decision:
        return "verdict"
    if source in (*VERDICT_PHASES, Phase.REVIEWED, Phase.ARCHIVED):
        return "restarted"
    return "opened" if source is None else "moved"


def _item(snapshot: Snapshot, entry: PrEntry, why: str) -> Item:
    """Tags a PR that moved as new, except in a first digest, where everything is new."""
    is_new = snapshot.since and _has_moved(snapshot, entry)
    return pr_item(snapshot, entry.pr_number, why, say("new") if is_new else "")


def _questions(snapshot: Snapshot) -> Iterator[Item]:
    asking = [entry for entry in snapshot.open_entries if entry.phase is Phase.PLEASE_ADVISE]
    held = [entry for entry in asking if lifecycle.is_held_by_repository(entry)]
    for entry in sorted(asking, key=lambda entry: entry.progress.phase_entered_at or ""):
        if not lifecycle.is_held_by_repository(entry):
            yield _item(
                snapshot, entry, entry.question.advice.question if entry.question.advice else wait_of(entry).why
            )
    if held:  # one cause, so one question
        others = tuple(pr_item(snapshot, entry.pr_number, say("held_too")) for entry in held[1:])
        yield _item(snapshot, held[0], wait_of(held[0]).why)._replace(rivals=others)


def _ready(snapshot: Snapshot) -> Iterator[Item]:
    for slot in snapshot.merge_order:
        entry = snapshot.entries[slot.pr]
        if entry.verdict.decision and not is_being_checked_again(entry):
            yield _item(snapshot, entry, say("ready", entry=entry, note=slot.note))


def _retests(snapshot: Snapshot) -> Iterator[Item]:
    for entry in filter(is_being_checked_again, snapshot.open_entries):
        yield _item(snapshot, entry, wait_of(entry).why)


def _fixes(snapshot: Snapshot) -> Iterator[Item]:
    for entry in snapshot.entries.values():
        if not entry.is_open and _has_moved(snapshot, entry):  # reported once: nothing tracks them afterwards
            for fix in (fix for fix in entry.related.fix_prs if fix.state == "OPEN"):
                item = _item(snapshot, entry, say("orphaned_fix", entry=entry))
                yield linked(item, say("fix_link", fix=fix, repo=snapshot.config.repo.slug), fix.url)
    for entry in snapshot.open_entries:
        claims = {claim.id: claim for claim in snapshot.claims.get(entry.pr_number, ())}
        for fix in entry.related.fix_prs:
            if fix.state == "OPEN" and fix.head_sha == entry.head_sha:
                item = _item(snapshot, entry, say("fix", claim=claims.get(fix.claim_id)))
                yield linked(item, say("fix_link", fix=fix, repo=snapshot.config.repo.slug), fix.url)
        for claim in claims.values():
            if claim.offer.patch and not claim.offer.url:
                yield _item(snapshot, entry, say("fix_as_patch", claim=claim, publishes=snapshot.config.publish))


def _duplicates(snapshot: Snapshot) -> Iterator[Item]:
    for group in snapshot.groups:
        rivals = tuple(_rival(snapshot, group, number) for number in group.members if number != group.recommended)
        yield pr_item(snapshot, group.recommended, group.why, say("take"))._replace(rivals=rivals)


def _rival(snapshot: Snapshot, group: Group, number: int) -> Item:
    facts = {
        "entry": snapshot.entries[number],
        "taken": group.recommended,
        "still_needed": number in group.still_needed,
    }
    return pr_item(snapshot, number, say("rival", **facts))


def _closable(snapshot: Snapshot) -> Iterator[Item]:
    rivals = {number for group in snapshot.groups for number in group.settles}
    for entry in snapshot.open_entries:
        if entry.verdict.decision is Decision.CLOSE_AS_NOT_NOW and entry.pr_number not in rivals:
            yield _item(snapshot, entry, wait_of(entry).why)


def _flagged(snapshot: Snapshot, every_flag: bool) -> Iterator[Item]:
    """Yields the flagged comments. Flags are never cleared, so a digest shows only PRs triaged in its period."""
    for comment in snapshot.flagged:
        if every_flag or not snapshot.since or comment.pr in snapshot.activity.triaged:
            yield linked(pr_item(snapshot, comment.pr, say("flag", comment=comment)), say("flag_link"), comment.url)
