"""Proofs, the choice between rivals, and the pointers that follow."""

import pytest

from prj_core.model.overlaps import OverlapVerdict
from prj_core.queue.phases import TO_OVERLAP, Decision, Phase, Step
from prj_core.queue.state import State
from prj_detect_overlap.candidates import is_ready
from prj_detect_overlap.duplicate_links import settle
from prj_detect_overlap.footprints import Card, Footprint
from prj_detect_overlap.group_ranking import Group, Health, Member, Score
from prj_detect_overlap.pairs import Pair
from prj_detect_overlap.shared_aims import Aim, Evidence, NewTest, Section, find_aims
from prj_detect_overlap.verdict import Cover, OverlapResult, rule
from support.entries import changed, make_entry

NOW = "2026-01-01T00:00:00Z"


def card(number, **fields):
    return Card(number, "main", Footprint(f"head{number}", patch="p", **fields))


def group(*members):
    numbers = tuple(each.pr for each in members)
    return Group(Aim(frozenset(numbers)), numbers, {each.pr: each for each in members})


def aims(places, passers=None, claimants=None, **pairs):
    """A letter names a function, and a test is `OWNER LETTER`: it needs its owner's edit to that function."""
    tests = {NewTest(int(name[0]), name): frozenset(prs) for name, prs in (passers or {}).items()}
    evidence = Evidence(
        {pr: frozenset(Section("a.py", letter) for letter in letters) for pr, letters in places.items()},
        tests,
        {issue: frozenset(prs) for issue, prs in (claimants or {}).items()},
        lambda _, undone: {test.name for test in tests if Section("a.py", test.name[1]) in undone},
        **pairs,
    )
    return [(sorted(aim.prs), sorted(test.name for test in aim.tests), aim.issue) for aim in find_aims(evidence)]


def test_a_pr_that_does_two_things_does_not_unite_their_groups():
    passers = {"1x": {1, 2, 3}, "1y": {1, 4, 5}, "4y": {1, 4, 5}}
    found = aims({1: "xy", 2: "x", 3: "x", 4: "y", 5: "y", 6: "x"}, passers, {9: {1, 2, 6}})
    assert found == [([1, 2, 3, 6], ["1x"], 9), ([1, 4, 5], ["1y", "4y"], None)]


def test_a_test_counts_for_a_group_only_where_it_needs_the_same_change():
    assert aims({1: "xy", 2: "x"}, {"2x": {1, 2}, "1x": {1}, "1y": {1}}) == [([1, 2], ["1x", "2x"], None)]


def test_two_prs_that_share_a_second_fix_have_a_group_of_their_own():
    found = aims({1: "xy", 2: "xy", 3: "x"}, {"3x": {1, 2, 3}, "1y": {1, 2}})
    assert found == [([1, 2, 3], ["3x"], None), ([1, 2], ["1y"], None)]


def test_two_ways_to_answer_one_issue_are_one_group():
    found = aims(dict.fromkeys([1, 2, 3, 4], "x"), {"1x": {1, 2}, "3x": {3, 4}}, {9: {1, 2, 3, 4}})
    assert found == [([1, 2, 3, 4], ["1x", "3x"], 9)]


@pytest.mark.parametrize(("claimant", "issue"), [("x", 9), ("xy", None)])
def test_a_lone_claimants_issue_names_the_group_only_if_it_does_nothing_else(claimant, issue):
    assert aims({1: claimant, 2: "x"}, {"2x": {1, 2}}, {9: {1}}) == [([1, 2], ["2x"], issue)]


def test_a_copy_joins_each_group_of_the_pr_that_it_copies():
    found = aims({1: "xy", 2: "x", 3: "y", 4: "xy"}, claimants={8: {1, 2}, 9: {1, 3}}, twins=[(1, 4)])
    assert found == [([1, 2, 4], [], 8), ([1, 3, 4], [], 9)]


@pytest.mark.parametrize(
    ("older", "newer", "winner"),
    [
        (Member(1), Member(2), 1),
        (Member(1, size=5), Member(2, size=4), 2),
        (Member(1, scores={1: Score(1, 1), 2: Score(1, 3)}), Member(2, size=9, scores={1: Score(0, 1)}), 2),
        (Member(1, size=1), Member(2, brings_test=True, size=9), 2),
        (Member(1, is_proven=True, drops_tests=True), Member(2, size=9), 2),
        (Member(1, does_more=True), Member(2, size=9), 2),
        (Member(1, Health.UNTESTED, brings_test=True), Member(2), 2),
        (Member(1, fixes_issue=False), Member(2, Health.FAILING), None),
    ],
)
def test_the_one_to_take(older, newer, winner):
    best = group(older, newer).recommended
    assert (best and best.pr) == winner


@pytest.mark.parametrize(("unaccounted", "duplicate_of", "waits_for"), [("", 1, None), ("a.py:7", None, 1)])
def test_a_loser_with_a_part_left_over_waits_and_is_no_duplicate(unaccounted, duplicate_of, waits_for):
    pairs, groups = [Pair(card(1), conflicts=["a.py"])], [group(Member(1), Member(2))]
    result = rule(2, pairs, {2}, groups, Cover(1, unaccounted=unaccounted))
    assert (result.duplicate_of, result.waits_for, result.recommended) == (duplicate_of, waits_for, (1,))


@pytest.mark.parametrize(
    ("path", "ready", "waits_for"),
    [
        ("a.py", {1}, 1),
        ("a.py", set(), None),
        ("a.py", {1, 2}, None),
        ("CHANGES.rst", {1}, None),
        ("uv.lock", {1}, None),
    ],
)
def test_only_a_real_conflict_with_a_ready_pr_blocks(path, ready, waits_for):
    assert rule(2, [Pair(card(1), score=1, conflicts=[path])], ready).waits_for == waits_for


def queue(*entries):
    state = State.empty("example/project")
    for entry in entries:
        state.put(entry._replace(head_sha="h"))
    return state


@pytest.mark.parametrize("meanwhile", [{"duplicate_of": 2}, {"decision": Decision.REQUEST_CHANGES}])
def test_a_pr_looks_again_when_the_one_that_it_points_at_has_changed_meanwhile(meanwhile):
    state = queue(make_entry(1, Phase.REVIEWING, **meanwhile), make_entry(2, Phase.REVIEWING, duplicate_of=1))
    as_seen = make_entry(1, Phase.REVIEWING, head_sha="h")
    settle(state, 2, OverlapResult(OverlapVerdict.REDUNDANT, duplicate_of=1), as_seen, NOW)
    entry = state.entry(2)
    assert (entry.related.duplicate_of, Step(entry.phase, entry.next_action)) == (None, TO_OVERLAP)


def test_two_prs_that_each_win_a_group_do_not_wake_each_other():
    state = queue(*(make_entry(number, Phase.REVIEWING) for number in (1, 2, 3)))
    for number in (1, 2, 3):
        settle(state, number, OverlapResult(recommended=(1, 2)), None, NOW)
    related = [state.entry(number).related for number in (1, 2, 3)]
    assert [(each.recommended, each.also_recommended) for each in related] == [(2, ()), (None, ()), (1, (2,))]


def test_an_outranked_rival_is_woken_once_and_keeps_its_verdict_meanwhile():
    state = queue(make_entry(1, Phase.READY_TO_MERGE, decision=Decision.READY_TO_MERGE), make_entry(2, Phase.REVIEWING))
    for _ in range(2):
        settle(state, 2, OverlapResult(OverlapVerdict.COMPLEMENTARY, recommended=(2,)), None, NOW, behind=[1])
        state.change(1, lambda entry: entry._replace(phase=Phase.REVIEWING))
    assert (state.entry(1).progress.round, state.entry(1).verdict.decision) == (1, Decision.READY_TO_MERGE)


def test_a_ready_pr_that_could_not_be_pointed_at_is_not_waited_for():
    """Else the ruling and its recording would disagree, and the PR would be sent back for ever."""
    ready = make_entry(1, Phase.READY_TO_MERGE, decision=Decision.READY_TO_MERGE)
    assert is_ready(queue(ready), 1)
    assert not is_ready(queue(changed(ready, conflicting=True)), 1)
