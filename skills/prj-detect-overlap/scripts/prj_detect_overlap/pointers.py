"""Recording who points at whom, under the state's lock. No I/O.

A pointer is only ever set at a PR that is free to be pointed at in that instant, and a PR that gains one sends its own
dependants back. So no cycle can form, however the workers interleave.
"""

from __future__ import annotations

from collections.abc import Mapping

from prj_core.queue import lifecycle
from prj_core.queue.phases import TO_OVERLAP, Decision, Phase
from prj_core.queue.state import PrEntry, State

from .merit import is_available
from .ruling import Ruling

_WOKEN_BY = "overlap_woken_by"
_REMEMBERED = 100


def settle(state: State, number: int, ruling: Ruling, heads: Mapping[int, str], at: str) -> None:
    """`heads` are the commits that the ruling is true of."""
    own = state.entry(number)
    if target := ruling.duplicate_of or ruling.waits_for:
        other = state.get(target)
        is_free = other is not None and other.head_sha == heads[target] and is_available(other)
        if not (other and is_free and (ruling.duplicate_of or other.decision is Decision.READY_TO_MERGE)):
            state.put(lifecycle.move(own._replace(duplicate_of=None, waits_for=None), TO_OVERLAP, at))
            return
    if ruling.duplicate_of:
        lifecycle.wake_dependants(state, {number}, at)
    for rival in map(state.get, ruling.outranked):
        if rival and _has_already_looked(rival) and rival.duplicate_of is None:
            _wake_once(state, rival, own, at)


def _has_already_looked(entry: PrEntry) -> bool:
    return entry.phase not in (Phase.DISCOVERED, Phase.ARCHIVED, Phase.PLEASE_ADVISE) and not entry.draft


def _wake_once(state: State, rival: PrEntry, by: PrEntry, at: str) -> None:
    """Once for each pair of commits, so that rivals who disagree still come to rest. Its verdict stands meanwhile."""
    key, cause = str(rival.pr_number), f"{by.pr_number}:{by.head_sha[:7]}:{rival.head_sha[:7]}"
    causes = state.raw_entries[key].get(_WOKEN_BY, [])
    if cause not in causes:
        state.put(lifecycle.move(rival._replace(round=rival.round + 1), TO_OVERLAP, at))
        state.raw_entries[key] = state.raw_entries[key] | {_WOKEN_BY: [*causes, cause][-_REMEMBERED:]}
