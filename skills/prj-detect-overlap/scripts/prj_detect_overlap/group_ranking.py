"""Groups of PRs that do the same thing, and which PR to take from each. No I/O."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from .shared_aims import Aim


class Health(IntEnum):
    FAILING = 0  # or a draft, or otherwise not to be recommended
    UNTESTED = 1
    PASSING = 2


class Score(NamedTuple):
    passed: int
    total: int


@dataclass(frozen=True)
class Member:
    """One PR in one group. Its tests for other aims are not counted."""

    pr: int
    health: Health = Health.PASSING
    size: int = 0
    fixes_issue: bool | None = None  # by the issue's reproduction
    scores: Mapping[int, Score] = field(default_factory=dict)  # results on members' new tests, by owner
    is_proven: bool = False  # one of its new tests fails on the base
    brings_test: bool = False
    drops_tests: bool = False  # a test that passes on the base no longer runs
    does_more: bool = False  # it has a test that proves something else
    approvals: int = 0
    preferred_at: str = ""
    is_only_a_duplicate: bool = False

    @property
    def failed(self) -> int:
        return sum(score.total - score.passed for score in self.scores.values())

    @property
    def is_fit(self) -> bool:
        return self.health is not Health.FAILING and self.fixes_issue is not False

    @property
    def rank(self) -> tuple[object, ...]:
        results = ({True: 2, None: 1, False: 0}[self.fixes_issue], -self.failed, self.health)
        tests = (not self.drops_tests, self.is_proven, self.brings_test)
        return self.preferred_at, *results, *tests, self.approvals, not self.does_more, -self.size, -self.pr


@dataclass(frozen=True)
class Group:
    aim: Aim
    numbers: tuple[int, ...]
    members: Mapping[int, Member]  # the members that were tested; a large group has more
    base_shows_bug: bool = False

    @property
    def recommended(self) -> Member | None:
        fit = (each for each in self.members.values() if each.preferred_at or each.is_fit)
        return max(fit, key=lambda each: each.rank, default=None)

    def is_won_by(self, number: int) -> bool:
        return self.recommended is not None and self.recommended.pr == number

    def better_than(self, number: int) -> list[Member]:
        """The fit members that outrank this one, the best first."""
        better = (each for each in self.members.values() if each.is_fit and each.rank > self.members[number].rank)
        return sorted(better, key=lambda each: each.rank, reverse=True)


def reasons_for(best: Member, other: Member) -> tuple[str, ...]:
    """The ways in which `best` beats `other`, in ranking order. The template has wording for each."""
    reasons = {
        "preferred": bool(best.preferred_at),
        "fixes-issue": bool(best.fixes_issue) and not other.fixes_issue,
        "passes-more": best.failed < other.failed,
        # A duplicate is unfit only because it lost, so its health cannot be the reason.
        "tests-pass": best.health > other.health and not other.is_only_a_duplicate,
        "keeps-tests": other.drops_tests and not best.drops_tests,
        "brings-test": (best.is_proven, best.brings_test) > (other.is_proven, other.brings_test),
        "approved": best.approvals > other.approvals,
        "does-only-this": other.does_more and not best.does_more,
        "smaller": best.size < other.size,
        "older": best.pr < other.pr,
    }
    return tuple(name for name, is_true in reasons.items() if is_true)
