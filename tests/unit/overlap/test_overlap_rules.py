"""Scoring, proofs, the choice between rivals, and the pointers that follow."""

import pytest

from prj_core.diffs import FileDiff, Hunk
from prj_core.phases import TO_OVERLAP, Decision, Phase, Step
from prj_core.pulls import PullRequest
from prj_core.state import PrEntry, State
from prj_detect_overlap.candidates import is_ready
from prj_detect_overlap.catalog import Card
from prj_detect_overlap.footprints import Description, Footprint, Touched, describe, take_footprint
from prj_detect_overlap.likeness import Index
from prj_detect_overlap.pairs import Pair, Proof, proof_by_tests
from prj_detect_overlap.pointers import settle
from prj_detect_overlap.ruling import Health, Merit, Ruling, Verdict, rule

NOW = "2026-01-01T00:00:00Z"


def footprint(changes, heading="def f():"):
    diffs = [FileDiff(path, path, hunks=[Hunk(1, 1, 1, 1, heading, lines)]) for path, lines in changes.items()]
    return take_footprint(Footprint("head"), [Touched(path, "100644 100644", "a", "b") for path in changes], diffs)


def card(number, closes=(), **fields):
    return Card(number, "main", Footprint(f"head{number}", patch="p", **fields), Description(closes=closes))


def test_a_patch_ignores_tests_and_changelogs_but_not_indentation():
    fix = {"a.py": ["-x = 1", "+x = 2"]}
    dressed = footprint(fix | {"tests/test_a.py": ["+assert x"], "CHANGELOG.md": ["+Fixed"]})
    assert (dressed.patch, dressed.size, dressed.brings_test) == (footprint(fix).patch, 2, True)
    assert footprint({"a.py": ["-x = 1", "+    x = 2"]}).patch != dressed.patch
    assert footprint({"tests/a.py": ["+one"]}).patch != footprint({"tests/a.py": ["+two"]}).patch
    assert not footprint({}).patch


def test_a_description_names_issues_and_skips_the_template():
    body = "<!-- like #1 --> Fixes #22, see other/repo#3 and https://example.test/o/r/issues/44 <!-- #5"
    assert describe(PullRequest(9, "h", "parseHeader", body, linked_issues=(6,)), "").terms["issues"] == "22 44 6"


def test_the_same_edit_outranks_a_crowd_in_the_same_file():
    index = Index()
    for number in range(1, 100):
        index.put(number, footprint({"a.py": [f"-return old{number}", f"+return new{number}"]}).terms)
    index.put(100, footprint({"a.py": ["-return old7", "+return new7 or None"]}).terms)
    first = index.nearest(100)
    assert first[0].pr == 7
    assert [index.nearest(100) for _ in range(3)] == [first] * 3  # the later searches are indexed, not scanned
    index.remove(7)
    assert 7 not in [each.pr for each in index.nearest(100)]


def test_rewriting_one_line_counts_within_a_file_and_a_moved_file_still_meets_its_past():
    index = Index()
    for number, path in enumerate(("old/parser.py", "old/parser.py", "old/lexer.py"), start=1):
        index.put(number, footprint({path: ["-return None", f"+raise Error{number}"]}).terms)
    index.put(4, footprint({"new/parser.rs": ["+other"]}, heading="").terms)
    parts = {each.pr: set(each.parts) for each in index.nearest(1)}
    assert ("rewritten" in parts[2], "rewritten" in parts[3], parts[4]) == (True, False, {"words"})


@pytest.mark.parametrize(
    ("own", "passes_theirs", "passes_ours", "proof"),
    [
        (card(2, brings_test=True), True, True, Proof.TESTS),
        (card(2, brings_test=True), True, False, None),
        (card(2, brings_test=True, size=500), True, True, None),
        (card(2), True, None, None),
        (card(2, closes=[7]), True, None, None),  # it may fix a second bug too, which no test shows
    ],
)
def test_what_tests_prove(own, passes_theirs, passes_ours, proof):
    pair = Pair(card(1, closes=[7], brings_test=True), passes_theirs=passes_theirs, passes_ours=passes_ours)
    assert proof_by_tests(own, pair) == proof


@pytest.mark.parametrize(
    ("older", "newer", "newer_passes", "older_passes", "winner"),
    [
        (Merit(1), Merit(2), None, None, 1),
        (Merit(1, size=5), Merit(2, size=4), None, None, 2),
        (Merit(1, size=1), Merit(2, size=9), True, False, 2),
        (Merit(1, size=1), Merit(2, brings_test=True, size=9), None, None, 2),
        (Merit(1, Health.UNTESTED, brings_test=True), Merit(2), None, None, 2),
        (Merit(1, Health.FAILING), Merit(2, Health.FAILING), None, None, None),
    ],
)
def test_both_rivals_agree_on_the_one_to_take(older, newer, newer_passes, older_passes, winner):
    merits = {1: older, 2: newer}
    first = rule(
        1, [Pair(card(2), proof=Proof.MODEL, passes_theirs=older_passes, passes_ours=newer_passes)], merits, ()
    )
    second = rule(
        2, [Pair(card(1), proof=Proof.MODEL, passes_theirs=newer_passes, passes_ours=older_passes)], merits, ()
    )
    assert (first.duplicate_of, second.duplicate_of) == {1: (None, 1), 2: (2, None), None: (None, None)}[winner]


def test_a_pr_is_never_set_aside_for_one_that_fails_its_new_tests():
    merits = {1: Merit(1), 2: Merit(2, Health.FAILING, brings_test=True)}
    assert rule(2, [Pair(card(1), proof=Proof.MODEL, passes_ours=False)], merits, ()).duplicate_of is None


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
    assert rule(2, [Pair(card(1), score=1, conflicts=[path])], {}, ready).waits_for == waits_for


def queue(*entries):
    state = State.empty("example/project")
    for entry in entries:
        state.put(entry._replace(head_sha="h"))
    return state


def test_two_workers_cannot_point_their_prs_at_each_other():
    state = queue(PrEntry(1, Phase.REVIEWING, duplicate_of=2), PrEntry(2, Phase.REVIEWING, duplicate_of=1))
    settle(state, 2, Ruling(Verdict.REDUNDANT, duplicate_of=1), {1: "h"}, NOW)
    entry = state.entry(2)
    assert (entry.duplicate_of, Step(entry.phase, entry.next_action)) == (None, TO_OVERLAP)


def test_an_outranked_rival_is_woken_once_and_keeps_its_verdict_meanwhile():
    state = queue(PrEntry(1, Phase.READY_TO_MERGE, decision=Decision.READY_TO_MERGE), PrEntry(2, Phase.REVIEWING))
    for _ in range(2):
        settle(state, 2, Ruling(Verdict.COMPLEMENTARY, outranked=(1,)), {}, NOW)
        state.change(1, lambda entry: entry._replace(phase=Phase.REVIEWING))
    assert (state.entry(1).round, state.entry(1).decision) == (1, Decision.READY_TO_MERGE)


def test_a_ready_pr_that_could_not_be_pointed_at_is_not_waited_for():
    """Else the ruling and its recording would disagree, and the PR would be sent back for ever."""
    ready = PrEntry(1, Phase.READY_TO_MERGE, decision=Decision.READY_TO_MERGE)
    assert is_ready(queue(ready), 1)
    assert not is_ready(queue(ready._replace(conflicting=True)), 1)
