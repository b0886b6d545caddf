"""Records which PR duplicates or waits for which, under the state's lock. No I/O.

A link is set only if its target is available at that moment. When a PR becomes a duplicate, the PRs linked to it are
compared again. So no cycle can form, however the workers interleave.
"""

from __future__ import annotations

from collections.abc import Sequence

from prj_core.queue import lifecycle
from prj_core.queue.entries import PrEntry
from prj_core.queue.phases import TO_OVERLAP, Decision, Phase
from prj_core.queue.state import State

from .eligibility import is_present
from .verdict import OverlapResult

_REMEMBERED = 100


def settle(
    state: State, number: int, ruling: OverlapResult, target: PrEntry | None, at: str, behind: Sequence[int] = ()
) -> None:
    """Saves the PR's links, or has it compared again if `target` has changed since it was read.

    `target` is the PR that it duplicates or waits for. `behind` are group members that must be compared again.
    """
    own = state.entry(number)
    if target and not ruling.ordered_by and not _may_point_at(state.get(target.pr_number), target, ruling):
        own = own.with_related(duplicate_of=None, waits_for=None, recommended=None, also_recommended=())
        state.put(lifecycle.move(own, TO_OVERLAP, at))
        return
    if ruling.duplicate_of:
        lifecycle.wake_dependants(state, {number}, at)
    leaders = [each for each in ruling.recommended if not _leads_to(state, each, number)]
    state.put(own.with_related(recommended=next(iter(leaders), None), also_recommended=tuple(leaders[1:])))
    winners = ",".join(map(str, ruling.recommended))
    for rival in map(state.get, behind):
        if rival and _was_already_compared(rival):
            _compare_again_once(state, rival, f"{number}:{own.head_sha[:7]}:{rival.head_sha[:7]}:{winners}", at)


def _may_point_at(other: PrEntry | None, as_seen: PrEntry, ruling: OverlapResult) -> bool:
    if other is None or other.head_sha != as_seen.head_sha or not is_present(other):
        return False
    if other.verdict.decision is Decision.READY_TO_MERGE:
        return True
    is_next = other.pr_number in ruling.recommended and other.related.waits_for is None
    return other.verdict.decision is as_seen.verdict.decision and bool(ruling.duplicate_of or is_next)


def _leads_to(state: State, start: int, goal: int) -> bool:
    """Whether recommendations lead from `start` to `goal`. In a cycle, PRs would be compared again for ever."""
    reached, pending = set(), {start}
    while pending:
        reached.add(number := pending.pop())
        if entry := state.get(number):
            pending |= {entry.related.recommended or number, *entry.related.also_recommended} - reached
    return goal in reached


def _was_already_compared(entry: PrEntry) -> bool:
    return entry.phase not in (Phase.DISCOVERED, Phase.ARCHIVED, Phase.PLEASE_ADVISE) and not entry.seen.draft


def _compare_again_once(state: State, rival: PrEntry, cause: str, at: str) -> None:
    """Has a rival compared again, keeping its verdict. Only once per `cause`, so rivals that disagree cannot loop."""
    if cause not in (earlier := rival.related.woken_by):
        woken = lifecycle.next_round(rival).with_related(woken_by=(*earlier, cause)[-_REMEMBERED:])
        state.put(lifecycle.move(woken, TO_OVERLAP, at))
