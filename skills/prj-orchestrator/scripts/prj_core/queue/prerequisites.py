"""The other PRs that a PR needs: those whose commits it contains, and those that it says it depends on. No I/O."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from .entries import DUPLICATE, HELD, WAITING, PrEntry, Prerequisite
from .phases import Decision

Lookup = Callable[[int], PrEntry | None]


def prerequisites_of(entry: PrEntry, lookup: Lookup) -> tuple[Prerequisite, ...]:
    """Returns direct and indirect prerequisites. Each is judged alone, so PRs that need each other can all be ready."""
    lookup = cache(lookup)
    needed = _reachable(entry, lookup)
    found = []
    for number, other in sorted(needed.items()):
        comes_along = number in entry.related.holds or entry.pr_number in _reachable(other, lookup)
        found.append(Prerequisite(number, _obstacle(other, entry.pr_number), comes_along))
    return tuple(each for each in found if each.pr != entry.pr_number)


def _reachable(start: PrEntry, lookup: Lookup) -> dict[int, PrEntry]:
    """Collects transitive prerequisites. A PR closed unmerged counts only if it is a stated dependency."""
    found: dict[int, PrEntry] = {}
    pending = [start] if start.is_open else []
    while pending:
        entry = pending.pop()
        for number in entry.depends_on:
            if number in found or (other := lookup(number)) is None:
                continue
            if other.is_open:
                found[number] = other
                pending.append(other)
            elif other.seen.closed_as != "MERGED" and number in entry.seen.stated_dependencies:
                found[number] = other
    return found


def _obstacle(other: PrEntry, needed_by: int) -> str:
    if not other.is_open:
        return "was closed without being merged"
    if other.seen.draft:
        return "is a draft"
    if HELD in other.verdict.obstacles:
        return "is on hold"
    if other.verdict.decision is None:
        return "has no verdict yet"
    harmless = {WAITING, DUPLICATE} if other.related.duplicate_of == needed_by else {WAITING}
    only_waits = bool(other.verdict.obstacles) and harmless.issuperset(other.verdict.obstacles)
    return "" if other.verdict.decision is Decision.READY_TO_MERGE or only_waits else "is not ready"
