import pytest

from prj_core.backlog.facts import PrFacts
from prj_core.backlog.ranking import rank
from prj_core.backlog.relations import Group
from prj_core.github.issues import claimed_issues
from prj_core.model.pulls import Check, CheckState, PullRequest
from prj_core.policy.bisection import find_cause
from prj_core.queue.entries import PrEntry
from prj_core.queue.phases import Decision, Phase
from prj_core.review.unfinished import unfinished_title
from prj_core.text import one_line


def pr(number, proof="exercised", decision=Decision.READY_TO_MERGE, **facts):
    entry = PrEntry(number, Phase.READY_TO_MERGE).with_verdict(decision=decision, proof=proof)
    return PrFacts(entry, **{"lines": 20} | facts)


def order(*facts, groups=()):
    return [task.facts.pr for task in rank({each.pr: each for each in facts}, groups)]


@pytest.mark.parametrize(
    "better", [{"proof": "proven"}, {"approvals": 1}, {"lines": 2}, {"days_open": 20}, {"is_unanswered_newcomer": True}]
)
def test_each_merit_alone_moves_a_pr_up(better):
    assert order(pr(1), pr(2)) == [1, 2]
    assert order(pr(1), pr(2, **better)) == [2, 1]


def test_a_group_is_one_item_and_gains_by_what_it_settles():
    assert order(pr(1), pr(2), pr(3), groups=[Group((2, 3), 2, "")]) == [2, 1]


def test_a_rival_that_is_still_needed_comes_after_the_one_to_take():
    assert order(pr(1, lines=2), pr(2, lines=900), groups=[Group((1, 2), 2, "", still_needed=(1,))]) == [2, 1]


def test_bumps_are_one_item_led_by_one_that_passes_and_a_contributors_move_is_left_out():
    failing = {"decision": Decision.REQUEST_CHANGES}
    bump = {"is_bump": True, "kind": "dependencies"}
    (task,) = rank({each.pr: each for each in (pr(1, **bump, **failing), pr(2, **bump), pr(3, **failing))}, [])
    assert (task.move, task.facts.pr, [each.pr for each in task.others]) == ("merge", 2, [1])


@pytest.mark.parametrize("guilty", [{0}, {199}, {77}, {0, 199}, {3, 4}, {10, 20, 30}])
def test_bisection_names_the_pr_or_the_pair_in_few_runs(guilty):
    runs = []
    cause = find_cause(range(200), lambda some: runs.append(some) or guilty <= set(some))
    assert (cause.pr, cause.partner) == (max(guilty), sorted(guilty)[-2] if len(guilty) > 1 else None)
    assert guilty <= set(cause.failing) and len(runs) <= (9 if len(guilty) == 1 else 18)


def test_a_template_left_as_the_title_is_told_from_a_title_about_one():
    assert all(map(unfinished_title, ["Your title here", "[Title]", "type(scope): add it", "fix: <subject>"]))
    assert not any(map(unfinished_title, ["Fix the title", "Add a description to the template", "typing: add hints"]))


def test_only_an_issue_that_a_pr_says_it_fixes_counts():
    body = "See #1. This does not fix #2.\n> Fixes #3\n<!-- Fixes #4 -->\nPartially fixes #5. Resolves: #6"
    assert claimed_issues(PullRequest(9, "", "Fix issue #7", body, linked_issues=(8,))) == [8, 7, 6]


def test_a_line_is_cut_between_words():
    assert one_line("the quick brown foxes jump", 20) == "the quick brown…"


def test_a_label_check_is_told_from_a_check_that_only_has_the_word():
    names = [
        "label",
        "check-labels",
        "Require PR label",
        "enforce_label",
        "build label-maker",
        "test (labels)",
        "check",
    ]
    assert [Check(name, CheckState.FAILED).asks_for_a_label for name in names] == [True] * 4 + [False] * 3
