"""Gathers evidence on the closest pairs, cheapest evidence first, within a budget for each action."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from prj_core.agent.client import Agent
from prj_core.errors import Busy, Deferred, Misconfigured, PrjError
from prj_core.model.overlaps import RivalProof
from prj_core.queue.state import State
from prj_core.runlog import RunLog
from prj_core.workspace import Workspace

from .candidates import is_contender, is_ready
from .footprints import Card, is_bookkeeping, may_collide, may_collide_unseen
from .model_comparison import add_opinion, comparison_prompt
from .pair_trials import PairTrials
from .pairs import Pair

_BUDGET = {"merges": 10, "bookkeeping merges": 3, "tests": 4, "opinions": 3}  # in pairs


@contextmanager
def skipping_trouble(log: RunLog, number: int) -> Iterator[None]:
    """Logs and skips an error that concerns one PR. Outages, misconfiguration and busy locks are re-raised."""
    try:
        yield
    except (Deferred, Misconfigured, Busy):
        raise
    except PrjError as error:
        log.write("overlap-skipped", pr=number, reason=str(error))


class PairExaminer:
    def __init__(
        self, state: State, own: Card, trials: PairTrials, agent: Agent, workspace: Workspace, log: RunLog
    ) -> None:
        self._agent = agent
        self._workspace = workspace
        self._log = log
        self._state = state
        self._own = own
        self._trials = trials
        self._spent: Counter[str] = Counter()
        self._displaced: set[int] = set()

    def examine(self, pairs: Sequence[Pair]) -> list[Pair]:
        """Returns the pairs with evidence, in the given order. Group leaders and ready PRs get the budget first."""
        contenders = [pair.other for pair in pairs if is_contender(self._state, pair.number)]
        if on_this_base := [card for card in contenders if card.base_ref == self._own.base_ref]:
            self._displaced = self._trials.displaced([self._own, *on_this_base])
        leaders = {self._target(pair) for pair in pairs}
        ordered = sorted(pairs, key=lambda pair: (pair.number not in leaders, not is_ready(self._state, pair.number)))
        examined = {pair.number: self._examine(pair) for pair in ordered}
        return [examined[pair.number] for pair in pairs]

    def _examine(self, pair: Pair) -> Pair:
        own, trials = self._own, self._trials
        if not (pair.lands_alongside and own.footprint.patch):
            return pair
        if target := self._target(pair):
            return replace(pair, proof=RivalProof.SETTLED) if pair.may_be_rivals and target == own.number else pair
        prompt, is_whole = "", False
        with skipping_trouble(self._log, pair.number):
            if self._is_worth_merging(pair):
                pair = replace(pair, conflicts=trials.conflicts(own, pair.other))
            if pair.may_be_rivals and trials.is_same_patch(own, pair.other):
                return replace(pair, proof=RivalProof.SAME_PATCH)
            if not pair.is_suspect:
                return pair
            if trials.can_cross_test(own, pair.other) and self._can_afford("tests"):
                pair = replace(
                    pair,
                    passes_theirs=trials.passes_new_tests(own, of=pair.other),
                    passes_ours=trials.passes_new_tests(pair.other, of=own),
                )
                pair = replace(pair, proof=RivalProof.TESTS if pair.passes_theirs and pair.passes_ours else None)
            if not (pair.proof or pair.is_refuted) and self._agent.enabled and self._can_afford("opinions"):
                prompt, is_whole = comparison_prompt(
                    self._workspace, trials.mirror, own, pair, self._agent.context_chars
                )
        return add_opinion(self._agent, self._workspace, own, pair, prompt, is_whole=is_whole) if prompt else pair

    def _target(self, pair: Pair) -> int:
        """The PR that the other one duplicates, or 0."""
        return self._state.summary(pair.number).duplicate_of or 0

    def _is_worth_merging(self, pair: Pair) -> bool:
        ours, theirs = self._own.footprint, pair.other.footprint
        contends = is_contender(self._state, pair.number)
        if contends and (self._displaced & {self._own.number, pair.number} or may_collide_unseen(ours, theirs)):
            return True
        if not pair.files:
            return False
        if all(map(is_bookkeeping, pair.files)):
            return self._can_afford("bookkeeping merges")
        if is_ready(self._state, pair.number):  # a conflict with it would block this PR, so always try the merge
            return True
        return may_collide(ours, theirs) and (contends or self._can_afford("merges"))

    def _can_afford(self, what: str) -> bool:
        self._spent[what] += 1
        return self._spent[what] <= _BUDGET[what]
