"""Whether a merge keeps the behaviour of both its parents."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from ..languages.behaviour import HANGS, RAISES, RETURNS, CallOutcome
from ..testing.pull_tests import PullTests
from ..text import code
from .behaviour_diff import probers_for, replay_calls, search_calls
from .differences import comparable, in_words


@dataclass(frozen=True)
class Replayed:
    """One call on the four revisions of a merge."""

    call: str
    ancestor: CallOutcome
    head: CallOutcome
    base: CallOutcome
    merge: CallOutcome

    @property
    def _outcomes(self) -> tuple[CallOutcome, ...]:
        return self.ancestor, self.head, self.base, self.merge

    @property
    def changed_by(self) -> str:
        """The side that changes the call's outcome, `PR` or `base`. Empty if both do, or neither."""
        ancestor, head, base, _ = map(comparable, self._outcomes)
        return "" if (head == ancestor) == (base == ancestor) else "PR" if base == ancestor else "base"

    @property
    def is_dropped(self) -> bool:
        """Whether the merge gives the ancestor's result, although one side changed it."""
        ancestor, head, base, merge = map(comparable, self._outcomes)
        return merge == ancestor and not ancestor == head == base

    @property
    def is_alien(self) -> bool:
        """Whether both sides agree on the outcome, and the merge gives another."""
        _, head, base, merge = map(comparable, self._outcomes)
        return head == base != merge

    @property
    def is_a_choice(self) -> bool:
        """Whether both sides change it, or the merge loses one side's result. Only a person can judge such a call."""
        ancestor, head, base, merge = map(comparable, self._outcomes)
        return len({ancestor, head, base}) == 3 or merge not in (head, base) or self.is_dropped

    @property
    def words(self) -> str:
        names = ("before either change", "on the PR", "on the base", "once merged")
        results = (f"{code(in_words(each), 80)} {name}" for each, name in zip(self._outcomes, names, strict=True))
        return f"{code(self.call.rpartition(chr(10))[2], 120)} gives {', '.join(results)}"


def find_loss(calls: Sequence[Replayed]) -> str:
    """Returns what the merge plainly gets wrong, as a clause, or "".

    One side's guard may rightly narrow what the other adds, so a side counts as lost only if no call keeps its change.
    """
    kept = {each.changed_by for each in calls if each.changed_by and not each.is_a_choice}
    for each in calls:
        if each.is_alien:
            return f"it behaves as neither side does: {each.words}"
        if each.is_dropped and each.changed_by not in kept:
            return f"it drops the {each.changed_by or 'base'}'s change: {each.words}"
    return ""


def replay_on_parents(tests: PullTests, merge: str, files: Collection[str], seconds: float) -> Iterator[Replayed]:
    """Yields the calls that show what either side, or the merge, does to these files."""
    change = tests.change
    if not (seconds and tests.is_isolated):
        return
    pairs = [pair for side in (change.base, change.head) for pair in ((change.fork_point, side), (side, merge))]
    steps = [tests.between(*pair) for pair in pairs]
    probers = {type(prober): prober for step in steps for prober in probers_for(step)}
    for prober in probers.values():
        touching = [
            step for step in steps if any(e.path in files and e.path.endswith(prober.suffixes) for e in step.edits.code)
        ]
        found = [search_calls(step, prober, step.head(0).traces or {}, seconds, files) for step in touching]
        if probes := list({probe.call: probe for each in found for probe in each}.values()):
            revisions = (change.fork_point, change.head, change.base, merge)
            runs = [replay_calls(tests, prober, probes, each, len(steps) * seconds) for each in revisions]
            for probe, *outcomes in zip(probes, *runs, strict=True):
                if all(each and each.kind in (RETURNS, RAISES, HANGS) for each in outcomes):
                    yield Replayed(probe.call, *outcomes)
