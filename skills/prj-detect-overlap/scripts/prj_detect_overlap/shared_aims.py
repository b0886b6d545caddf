"""Groups PRs by what they are shown to do. A PR that does two things has two aims, which stay separate. No I/O."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple


class Section(NamedTuple):
    path: str
    heading: str  # the first line of the function or class; empty at the top of a file


class NewTest(NamedTuple):
    """A test that passes with its owner PR's change, and fails on the base."""

    owner: int
    name: str


@dataclass(frozen=True)
class Aim:
    prs: frozenset[int]
    tests: frozenset[NewTest] = frozenset()
    places: frozenset[Section] = frozenset()  # where its PRs make the change
    issue: int | None = None


@dataclass(frozen=True)
class Evidence:
    places: Mapping[int, frozenset[Section]]  # by PR
    passers: Mapping[NewTest, frozenset[int]]  # the PRs that pass each test
    claimants: Mapping[int, frozenset[int]]  # by issue, the PRs that say they fix it
    tests_needing: Callable[[int, frozenset[Section]], Collection[str]]  # tests that need a PR's edits in those places
    twins: Sequence[tuple[int, int]] = ()  # pairs with the same patch
    rivals: Sequence[tuple[int, int]] = ()  # pairs that a model or an earlier comparison has linked


def find_aims(evidence: Evidence) -> list[Aim]:
    aims: list[Aim] = []
    left = {test: prs for test, prs in evidence.passers.items() if len(prs) > 1}
    while left:
        prs = min(left.values(), key=lambda each: (-len(each), sorted(each)))
        shared = frozenset(test for test, passers in left.items() if passers == prs)
        aims.append(aim := _with_tests(Aim(prs, shared, _common_places(prs, evidence)), evidence))
        left = {test: passers for test, passers in left.items() if test not in aim.tests}
    for issue in sorted(evidence.claimants):
        aims = _with_issue(aims, issue, evidence)
    for pair in evidence.twins:
        aims = [replace(aim, prs=aim.prs.union(pair)) if aim.prs.intersection(pair) else aim for aim in aims]
        aims = _with_pair(aims, frozenset(pair), evidence)
    for pair in evidence.rivals:
        aims = _with_pair(aims, frozenset(pair), evidence)
    return _distinct(aims)


def _with_tests(aim: Aim, evidence: Evidence) -> Aim:
    """Adds tests that only some of the aim's PRs pass, unless they test an unrelated change in their own PR."""
    tests = set(aim.tests)
    for pr in sorted(aim.prs):
        own = {test for test, prs in evidence.passers.items() if test.owner == pr and prs <= aim.prs} - aim.tests
        places = evidence.places[pr]
        if not own:
            continue
        if places.isdisjoint(aim.places):  # it edits other code, so we cannot tell which edits serve this aim
            is_only_evidence = not any(pr in evidence.passers[test] for test in aim.tests)
            tests |= own if is_only_evidence else set()
        elif places <= aim.places:
            tests |= own
        else:
            needing = evidence.tests_needing(pr, aim.places)
            tests |= {test for test in own if test.name in needing}
    return replace(aim, tests=frozenset(tests))


def _with_issue(aims: Sequence[Aim], issue: int, evidence: Evidence) -> list[Aim]:
    """Assigns the issue to one aim: the one with the most PRs that claim to fix it."""
    claimants = evidence.claimants[issue]

    def may_be_for_it(aim: Aim) -> bool:
        inside = aim.prs & claimants
        if aim.issue or len(inside) != 1:
            return not aim.issue and bool(inside)
        # A lone claimant may name the issue because of some other change that it makes.
        others = {place for pr in aim.prs - inside for place in evidence.places[pr]}
        return all(place in others for place in evidence.places[min(inside)] if place.heading)

    fitting = filter(may_be_for_it, aims)
    nearest = max(fitting, key=lambda aim: (len(aim.prs & claimants), -len(aim.prs)), default=None)
    if nearest is None and len(claimants) < 2:
        return list(aims)
    start = nearest or Aim(claimants, places=_common_places(claimants, evidence))
    joined = _with_tests(replace(start, prs=start.prs | claimants, issue=issue), evidence)
    return [joined, *(aim for aim in aims if aim is not nearest and (aim.issue or not aim.tests <= joined.tests))]


def _with_pair(aims: Sequence[Aim], pair: frozenset[int], evidence: Evidence) -> list[Aim]:
    overlapping = [aim for aim in aims if aim.prs & pair]
    if any(pair <= aim.prs for aim in overlapping):
        return list(aims)
    if len(overlapping) == 1:
        return [_with_tests(replace(aim, prs=aim.prs | pair), evidence) if aim in overlapping else aim for aim in aims]
    return [*aims, _with_tests(Aim(pair, places=_common_places(pair, evidence)), evidence)]


def _common_places(prs: Iterable[int], evidence: Evidence) -> frozenset[Section]:
    """The places changed by the largest number of these PRs, if that is at least two."""
    counts = Counter(place for pr in prs for place in evidence.places[pr])
    return frozenset(place for place, count in counts.items() if count == max(2, *counts.values()))


def _distinct(aims: Iterable[Aim]) -> list[Aim]:
    """Merges aims that have the same PRs, and sorts the largest first."""
    by_prs: dict[frozenset[int], Aim] = {}
    for aim in aims:
        first = by_prs.setdefault(aim.prs, aim)
        by_prs[aim.prs] = replace(first, tests=first.tests | aim.tests, issue=first.issue or aim.issue)
    return sorted(by_prs.values(), key=lambda aim: (-len(aim.prs), sorted(aim.prs)))
