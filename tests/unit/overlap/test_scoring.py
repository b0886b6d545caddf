"""Fingerprints, the index, and the order in which it ranks."""

import sqlite3

import pytest

from prj_core.git.diffs import FileDiff, Hunk
from prj_core.model.pulls import Person, PullRequest
from prj_detect_overlap import terms
from prj_detect_overlap.footprints import Footprint, Touched, may_collide, take_footprint
from prj_detect_overlap.index import Index

FIX = {"a.py": ["-return size", "+return size or limit"]}
SIMILAR_FIX = {"a.py": ["-return size", "+return limit if size is None else size"]}


def reading(changes, heading="def f():", status="modified"):
    def diffs(signs):
        return [
            FileDiff(
                path, path, status, hunks=[Hunk(1, 1, 1, 1, heading, [each for each in lines if each[0] in signs])]
            )
            for path, lines in changes.items()
        ]

    touched = [Touched(path, "100644 100644", "a", "b") for path in changes]
    return take_footprint(Footprint("head"), touched, diffs("+-"), diffs("+- "))


def member(changes, title="", author="", **options):
    footprint, of_diff = reading(changes, **options)
    page = terms.of_page(PullRequest(1, "head", title, author=Person(author)))
    return terms.combined(of_diff, page) | {"patch": [footprint.patch]}


@pytest.fixture
def database():
    connection = sqlite3.connect(":memory:")
    yield connection
    connection.close()


@pytest.fixture
def index(database):
    return Index(database)


def order(index, number):
    return [each.pr for each in index.nearest(number)]


def test_a_patch_ignores_tests_changelogs_and_context_but_not_indentation():
    fix = {"a.py": ["-x = 1", "+x = 2"]}
    dressed = reading({"a.py": [" y = 0", *fix["a.py"]], "tests/test_a.py": ["+assert x"], "CHANGELOG.md": ["+Fixed"]})
    patch = reading(fix).footprint.patch
    assert (dressed.footprint.patch, dressed.footprint.size, dressed.footprint.brings_test) == (patch, 2, True)
    assert reading({"a.py": ["-x = 1", "+    x = 2"]}).footprint.patch != patch
    assert reading({"tests/a.py": ["+one"]}).footprint.patch != reading({"tests/a.py": ["+two"]}).footprint.patch
    assert not reading({}).footprint.patch


def test_a_page_names_issues_and_skips_the_template():
    body = "<!-- like #1 --> Fixes #22, see other/repo#3 and https://example.test/o/r/issues/44\n\n<!-- #5"
    assert terms.of_page(PullRequest(9, "h", "parseHeader", body, linked_issues=(6,)))["issues"] == ["22", "44", "6"]


def test_the_same_edit_outranks_a_crowd_in_the_same_file(index):
    index.put({each: member({"a.py": [f"-return old{each}", f"+return new{each}"]}) for each in range(1, 1200)})
    index.put({1200: member({"a.py": ["-return old7", "+return new7 or None"]})})
    assert order(index, 1200)[0] == 7
    assert 3 in [each.pr for each in index.nearest(1200, also=[3])]
    index.remove([7])
    assert 7 not in order(index, 1200)


def test_a_pr_with_only_common_terms_is_compared_with_its_neighbours(index):
    index.put({each: member({"a.py": ["+import os", f"+name{'x' * (each % 50)}"]}) for each in range(1, 200)})
    index.put({100: member({"a.py": ["+import os"]})})
    assert set(order(index, 100)) == set(range(80, 121)) - {100}


def test_rewriting_one_line_counts_within_a_file_and_a_moved_file_still_meets_its_past(index):
    for number, path in enumerate(("old/parser.py", "old/parser.py", "old/lexer.py"), start=1):
        index.put({number: member({path: ["-return None", f"+raise Error{number}"]})})
    index.put({4: member({"new/parser.rs": ["+other"]}, heading="")})
    shared = {each.pr: each.shared for each in index.nearest(1)}
    assert ("rewritten" in shared[2], "rewritten" in shared[3], shared[4]["vocabulary"]) == (True, False, ["parser"])


def test_insertions_in_one_place_meet_through_the_lines_around_them(index):
    places = {1: " flush(socket)", 2: " render(page)", 3: " flush(socket)"}
    index.put({number: member({"a.py": [place, f"+check{'abc'[number - 1]}()"]}) for number, place in places.items()})
    assert order(index, 3) == [1, 2]


def test_a_title_meets_the_code_of_another(index):
    index.put({1: member({"a.py": ["+timeouts = 3"]}), 2: member({"b.py": ["+wait = 3"]}, "Add a timeout")})
    assert "timeo" in index.nearest(2)[0].shared["topic"]


def test_of_equal_content_the_nearer_number_and_another_author_come_first(index):
    authors = {10: "first", 900: "second", 990: "Contributor"}
    index.put({number: member(SIMILAR_FIX, author=login) for number, login in authors.items()})
    index.put({1000: member(FIX, author="contributor")})
    found = index.nearest(1000)
    assert [each.pr for each in found] == [900, 10, 990]
    assert len({each.content for each in found}) == 1


def test_a_copy_scores_one_however_far_away_and_whoever_wrote_it(index):
    index.put(
        {1: member(FIX, "Fix", "contributor"), 9000: member(FIX, "Fix", "contributor"), 8999: member(SIMILAR_FIX)}
    )
    assert index.nearest(9000)[0][:2] == (1, 1.0)


def test_replacing_and_removing_leave_what_a_fresh_index_would_hold(index, database):
    index.put({1: member(FIX, "Old title"), 2: member(FIX), 3: member({"b.py": ["+gone"]})})
    index.put({1: member(SIMILAR_FIX, "New title")})
    index.remove([3, 4])
    fresh = sqlite3.connect(":memory:")
    Index(fresh).put({1: member(SIMILAR_FIX, "New title"), 2: member(FIX)})
    assert sorted(database.iterdump()) == sorted(fresh.iterdump())
    fresh.close()


@pytest.mark.parametrize(
    ("lines", "status", "collides"),
    [
        ([" one", " two", "+new", " three"], "modified", True),
        ([" eight", " }", "+new", " nine"], "modified", False),
        (["-only"], "modified", True),  # too short a file to tell
        (["-eight", "-nine"], "deleted", True),
        ([" eight", " nine", "+new"], "renamed", True),
    ],
)
def test_which_changes_to_one_file_may_collide(lines, status, collides):
    own = reading({"a.py": [" }", " one", "-two", " three"]}).footprint
    assert may_collide(own, reading({"a.py": lines}, status=status).footprint) is collides
