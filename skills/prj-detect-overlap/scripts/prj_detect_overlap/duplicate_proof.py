"""Whether a better member of its group does all that a PR does, which makes that PR a duplicate."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from prj_core.languages import paths
from prj_core.model.overlaps import RivalProof
from prj_core.runlog import RunLog

from .footprints import Card, may_fix_more
from .group_ranking import Group, reasons_for
from .pair_evidence import skipping_trouble
from .pair_trials import PairTrials
from .pairs import Pair
from .verdict import Cover

if TYPE_CHECKING:
    from prj_core.claims.parts import Fails

# Given an issue and the other PR, returns the issue's reproduction as a test. Both PRs must fix the issue.
IssueTest = Callable[[int, Card], "Fails | None"]

_MOST_TRIED = 3


def find_cover(
    own: Card, pairs: Sequence[Pair], groups: Sequence[Group], trials: PairTrials, issue_test: IssueTest, log: RunLog
) -> Cover | None:
    """The first better rival that does all that this PR does, or else the best that does part of it."""
    if any(group.is_won_by(own.number) for group in groups):
        return None
    by_number = {pair.number: pair for pair in pairs}
    rivals = {
        member.pr: (group, member)
        for group in groups
        for member in group.better_than(own.number)
        if group.is_won_by(member.pr) or by_number[member.pr].proof
    }
    partial = None
    for group, member in list(rivals.values())[:_MOST_TRIED]:
        pair, ours = by_number[member.pr], group.members[own.number]
        with skipping_trouble(log, pair.number):
            checks = list(_shared_tests(own, pair.other, trials))
            if group.aim.issue and ours.fixes_issue and member.fixes_issue:
                checks += filter(None, [issue_test(group.aim.issue, pair.other)])
            cover = Cover(pair.number, reasons_for(member, ours), _unaccounted(own, pair, trials, checks))
            if not cover.unaccounted:
                return cover
            partial = partial or (cover if checks or pair.proof else None)
    return partial


def _shared_tests(own: Card, other: Card, trials: PairTrials) -> Iterator[Fails]:
    """For each of the two PRs, yields a check made of its new tests that the other PR passes too.

    A check is yielded only if at least one of its tests fails on the base.
    """
    for owner, card in ((own, other), (other, own)):
        passed = trials.passed(card, of=owner) or set()
        if passed.intersection(trials.tests_of(owner).needing):
            yield trials.failure_check(own, owner, passed)


def _unaccounted(own: Card, pair: Pair, trials: PairTrials, checks: Sequence[Fails]) -> str:
    """The first thing in `own` that the other PR is not shown to do: a code location, a test or `history`. Else ""."""
    from prj_core.claims.parts import first_unaccounted
    from prj_core.git.branches import joins_history

    other, mirror = pair.other, trials.mirror
    passed = trials.passed(other, of=own)
    failing = [name for name in trials.tests_of(own).new if passed is not None and name not in passed]
    if tests := failing or sorted(trials.lost(own) - trials.lost(other)):
        return tests[0]
    ignored = _tests_accounted_for(own, other, trials)
    if pair.proof is RivalProof.MODEL and not checks:
        # With nothing to run, accept the model's verdict, but only for the code that both PRs change.
        elsewhere = {place.path for place in trials.places(own) - trials.places(other)}
        ignored |= set(pair.substance) - elsewhere
    elif pair.proof is RivalProof.SAME_PATCH:
        ignored |= set(own.footprint.substance)
    start, end = trials.span(own)
    fails = (lambda tree: any(check(tree) for check in checks)) if checks else None
    if place := first_unaccounted(mirror, start, end, trials.span(other)[1], fails, ignored=ignored):
        return place
    return "history" if joins_history(mirror, own.footprint.head, trials.base, other.footprint.head) else ""


def _tests_accounted_for(own: Card, other: Card, trials: PairTrials) -> set[str]:
    """This PR's test files, except those that may be code and those whose new tests all pass on the base."""
    from prj_core.claims.parts import files_holding

    footprint, tests = own.footprint, trials.tests_of(own)
    files = set(filter(paths.is_test, footprint.files)) - {*footprint.substance, *may_fix_more(footprint)}
    if not (trials.is_proven(own) or trials.is_proven(other)):
        return files
    new, proving = (files_holding(trials.mirror, footprint.head, files, each) for each in (tests.new, tests.needing))
    return files - (new - proving)
