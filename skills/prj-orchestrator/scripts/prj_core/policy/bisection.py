"""Bisecting PRs that fail together, to find the one or the pair responsible. No I/O."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple


class Cause(NamedTuple):
    pr: int
    partner: int | None = None  # an earlier PR that `pr` fails with, if `pr` passes alone
    failing: tuple[int, ...] = ()  # the fewest PRs that were seen to fail


def find_cause(order: Sequence[int], fails: Callable[[Sequence[int]], bool]) -> Cause:
    """Finds the PR or pair at fault. The base must pass, and the PRs must fail when all are merged in this order."""
    last = bisect_left(range(len(order) - 1), True, key=lambda index: fails(order[: index + 1]))
    culprit, before = order[last], order[:last]
    if not before or fails([culprit]):
        return Cause(culprit, None, (culprit,))
    first = bisect_left(range(len(before) - 1), True, key=lambda index: fails([*before[: index + 1], culprit]))
    pair = (before[first], culprit)
    return Cause(culprit, before[first], pair if fails(pair) else (*before[: first + 1], culprit))
