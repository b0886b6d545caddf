"""Turns the evidence on each pair and group into one verdict. No I/O."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from prj_core.model.overlaps import OverlapVerdict

from .group_ranking import Group
from .pairs import Pair


class Cover(NamedTuple):
    """A better rival that does some or all of what this PR does."""

    pr: int
    merits: tuple[str, ...] = ()
    unaccounted: str = ""  # the first thing that it is not shown to do


@dataclass(frozen=True)
class OverlapResult:
    verdict: OverlapVerdict = OverlapVerdict.INDEPENDENT
    duplicate_of: int | None = None
    waits_for: int | None = None
    cover: Cover | None = None
    recommended: tuple[int, ...] = ()  # the PR to take from each of its groups
    ordered_by: str = ""  # who has said that it is a duplicate

    def verdict_on(self, pair: Pair) -> OverlapVerdict:
        """The verdict on one pair. Only the PR in `duplicate_of` or `waits_for` is `redundant` or `conflicting`."""
        if pair.number in (self.duplicate_of, self.waits_for):
            return self.verdict
        return OverlapVerdict.COMPLEMENTARY if pair.is_related else OverlapVerdict.INDEPENDENT


def rule(
    own: int,
    pairs: Sequence[Pair],
    ready: Collection[int],
    groups: Sequence[Group] = (),
    cover: Cover | None = None,
    waiting: Collection[int] = (),
) -> OverlapResult:
    """Decides the PR's overlap verdict. `ready` may include `own`. No PR may wait for one of the `waiting` PRs."""
    winners = [best for group in groups if (best := group.recommended)]
    recommended = tuple(dict.fromkeys(best.pr for best in winners))
    if cover and not cover.unaccounted:
        return OverlapResult(OverlapVerdict.REDUNDANT, cover.pr, cover=cover, recommended=recommended)

    beaten = {number for group in groups if group.is_won_by(own) for number in group.numbers}
    # A conflict in or with a stack is left to the merge order, or a parent could wait for its own child.
    clashing = {pair.number for pair in pairs if pair.clashes and not (pair.stack or pair.has_other_base)} - beaten
    ahead = clashing.intersection(best.pr for best in winners if best.is_fit and best.pr not in waiting)
    if not ahead and own not in ready:  # a ready PR waits only for its group's recommended PR
        ahead = clashing.intersection(ready)
    if ahead:
        return OverlapResult(OverlapVerdict.CONFLICTING, waits_for=min(ahead), cover=cover, recommended=recommended)
    is_related = bool(groups) or any(pair.is_related for pair in pairs)
    verdict = OverlapVerdict.COMPLEMENTARY if is_related else OverlapVerdict.INDEPENDENT
    return OverlapResult(verdict, cover=cover, recommended=recommended)
