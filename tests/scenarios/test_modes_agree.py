"""The verdict, watch, resolve and feedback rest on the same rules and the same evidence."""

import pytest

from support.claims import EMPTY_MEAN, fix_pulls, report
from support.model import ScriptedModel
from support.modes import ADVERSARY_PASSES, GUARD, buggy_pull, confirmed, head_file, start
from support.projects import BREAKS_ADD, UNITTEST, feature


def reasons(run):
    return [blocker["reason"] for blocker in run["result"]["blockers"]]


def test_a_held_pr_is_ready_for_nobody_until_the_hold_is_lifted(bench, github):
    titled = github.open_pull("DO NOT MERGE: experiment", feature("titled"))
    labelled = github.open_pull("Add a feature", feature("labelled"))
    github.label(labelled, "do-not-merge")
    bench.drain()
    for pull, reason in ((titled, "author_hold"), (labelled, "hold")):
        assert bench.verdict(pull) == "request-changes"
        assert "**On hold**" in bench.verdict_comment(pull) and "Push when" not in bench.verdict_comment(pull)
        assert reasons(start(bench, "watch", pull)) == [reason]
        assert start(bench, "resolve", pull)["result"]["reason"] == reason

    titled.title = "An experiment"
    github.advance(minutes=1)
    github.touch(titled)
    bench.drain()
    assert bench.verdict(titled) == "ready-to-merge"

    github.comment(titled, "Please don't merge this until the release is out.")
    bench.run("discover")
    assert bench.verdict(titled) is None
    bench.drain()
    assert "**On hold**" in bench.verdict_comment(titled)


def test_what_blocks_the_verdict_blocks_watch_and_resolve_even_under_green_ci(bench, github):
    marked = github.open_pull("Add notes", {"notes.txt": "<<<<<<< HEAD\nx = 1\n=======\nx = 2\n>>>>>>> other\n"})
    broken = github.open_pull("Subtract", BREAKS_ADD)
    for pull in (marked, broken):
        github.check(pull, "tests", "SUCCESS")
    assert reasons(start(bench, "watch", marked)) == ["review_finding"]
    bench.drain()
    runs = len(bench.log("suite"))
    assert reasons(start(bench, "watch", broken)) == ["ci_failures"]
    assert start(bench, "resolve", marked)["result"]["reason"] == "review_finding"
    assert len(bench.log("suite")) == runs


@pytest.mark.parametrize("mode", ["watch", "feedback"])
def test_a_suggestion_that_empties_a_test_is_no_fix(bench, github, mode):
    pull = github.open_pull("Test more", {"tests/test_calc.py": UNITTEST.replace("(2, 3), 5", "(2, 4), 6")})
    github.inline(pull, "tests/test_calc.py", 8, "Simpler:\n```suggestion\n        pass\n```")
    if mode == "watch":
        (finding,) = start(bench, mode, pull, "--address", "all")["result"]["findings"]
        assert finding["disposition"] == "not-fixed" and "edits the test file" in finding["detail"]
    else:
        (comment,) = start(bench, mode, pull)["comments"]
        assert comment["verdict"] == "unverified" and "edits the test file" in comment["evidence"]


def test_feedback_builds_on_what_the_pipeline_reproduced_and_fixed(bench, github):
    test = "import unittest, calc\nclass T(unittest.TestCase):\n    def test_empty(self):\n        assert calc.mean([]) == 0\n"
    reproduction = {"path": "tests/test_empty.py", "content": test, "expected_failure": "ZeroDivisionError"}
    ScriptedModel(bench, {"reproduce": reproduction, "adversarial": ADVERSARY_PASSES})
    pull, thread = buggy_pull(bench, comment=f"This crashes on an empty list.\n\n{GUARD}")
    bench.drain()
    (fix,) = fix_pulls(github)
    bench.configure(agent="none")

    runs = len(bench.log("suite"))
    (comment,) = start(bench, "feedback", pull)["comments"]
    assert comment["verdict"] == "valid" and f"/pull/{fix.number}" in comment["evidence"]
    assert len(bench.log("suite")) == runs

    github.merge(fix)
    assert "if not values" in head_file(pull, "calc.py")
    (comment,) = confirmed(bench, "feedback", pull, "--fix")["comments"]
    assert comment["verdict"] == "already-fixed" and "Already fixed" in thread.comments[-1].body
    assert not list(bench.tree.glob("modes/**/state.json"))


def test_feedback_lands_a_fix_that_two_comments_share_and_todays_list_does_not_go_stale(bench, github):
    pull, _ = buggy_pull(bench, comment=f"{report(EMPTY_MEAN)}\n\n{GUARD}")
    second = github.comment(pull, report("from calc import mean\nassert mean(()) == 0\n"))
    bench.drain()
    (fix,) = fix_pulls(github)

    flags = ("--fix", "--comment-ids", f"d{second.id}")
    assert f"/pull/{fix.number} holds the same fix" in start(bench, "feedback", pull, *flags)["preview"]
    confirmed(bench, "feedback", pull, *flags)
    assert "if not values" in head_file(pull, "calc.py")
    today = bench.prj("today", "--json")
    assert today["items"] == [] and today["next"].endswith("--drain") and "changed since" in today["summary"]
