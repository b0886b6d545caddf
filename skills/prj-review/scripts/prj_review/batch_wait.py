"""When a first review may stop after the selected tests, and wait for a batch to run the whole suite."""

from __future__ import annotations

from itertools import islice
from pathlib import Path

from prj_core import clock
from prj_core.model.overlaps import StoredOverlap
from prj_core.queue.entries import PrEntry
from prj_core.queue.phases import Phase
from prj_core.queue.state import State
from prj_core.review.case import Case
from prj_core.runtime.outcome import Outcome
from prj_core.runtime.skill import Request

_FEWEST_PRS = 4  # mapping the tests and running the batch cost about three runs of the suite
_MOST_WAITS = 2  # the base may keep moving
_SUITES_TO_WAIT, _LEAST_WAIT_SECONDS = 4, 20
_BEFORE_A_VERDICT = (Phase.DISCOVERED, Phase.TRIAGED, Phase.REVIEWING)


def may_wait(state: State, request: Request) -> bool:
    entry = request.entry
    if request.by_hand or request.mode or entry.awaits_batch or entry.progress.batch_waits >= _MOST_WAITS:
        return False
    in_line = (
        each
        for each in state.not_at_rest(publishes=False)
        if each.phase in _BEFORE_A_VERDICT and each.next_action and each.seen.base_ref == entry.seen.base_ref
    )
    first = list(islice(in_line, _FEWEST_PRS))
    return len(first) == _FEWEST_PRS or any(each.awaits_batch for each in first)


def others_wait(state: State) -> bool:
    return any(each.awaits_batch for each in state.not_at_rest(publishes=False))


def waiting(case: Case, folder: Path) -> Outcome:
    until = clock.stamp(max(_SUITES_TO_WAIT * case.tests.base(0).seconds, _LEAST_WAIT_SECONDS))
    # Other PRs in the batch may become ready first, and this PR must then be checked for conflicts with them.
    was_compared = StoredOverlap.load(folder, case.change.head) is not None

    def wait(entry: PrEntry) -> PrEntry:
        entry = entry.with_progress(batch_by=until, batch_waits=entry.progress.batch_waits + 1)
        return entry.with_verdict(tested_base=case.change.base).with_related(awaits_comparison=was_compared)

    return Outcome("it goes on once the whole suite has been run on a batch", update=wait)
