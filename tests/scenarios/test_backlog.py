"""A whole backlog, from an empty environment to its verdicts."""

from support.modes import buggy_pull
from support.projects import BREAKS_ADD, UNITTEST, feature

ALREADY_RED = UNITTEST + "\n    def test_known_bug(self):\n        self.assertEqual(calc.clamp(1, 5, 0), 1)\n"


def test_a_push_after_ready_withdraws_the_label_and_earns_a_new_verdict(bench, github):
    pull = github.open_pull("Add a feature", feature("extra"))
    bench.drain()
    assert sorted(pull.labels) == ["prj/decision:ready-to-merge", "prj/phase:ReadyToMerge"]

    github.push(pull, BREAKS_ADD)
    bench.run("discover")
    assert pull.labels == []
    assert "Withdrawn" in bench.verdict_comment(pull)

    bench.drain()
    assert sorted(pull.labels) == ["prj/decision:request-changes", "prj/phase:Decision"]
    assert "test_add" in bench.verdict_comment(pull)
    assert len(pull.comments) == 1


def test_a_fix_that_is_in_no_pr_yet_is_listed_with_where_to_see_it(bench):
    bench.configure(publish=False)
    pull, _ = buggy_pull(bench)
    bench.drain()
    (item,) = bench.prj("today", "--json")["items"]
    assert item["action"] == "merge-fix" and f"`prj show {pull.number}`" in item["reason"]
    assert "if not values:" in bench.prj("show", pull.number).stdout
