"""The modes' pure rules: references, blockers, the gate and its waits."""

from dataclasses import replace

import pytest

from prj_core.config.values import Repo
from prj_core.errors import BadArgs
from prj_core.model.merge_status import MergeStatus
from prj_core.model.pulls import Check, CheckState, Comment, Person, PullRequest, RequiredChecks, Source
from prj_core.policy.blockers import Blocker, BlockerKind, find_blockers
from prj_orchestrator.modes.branch import why_not_pushable
from prj_orchestrator.modes.references import parse_reference
from prj_orchestrator.modes.resolve.gate import Move, lone_first_review, rule
from prj_orchestrator.modes.resolve.limits import Limits

REPO = Repo("github.com", "example", "project")
PULL = PullRequest(1, "a" * 40, mergeable="MERGEABLE", head_repo=REPO.slug, required_checks=RequiredChecks((), True))
FAILED, RUNNING = Check("tests", CheckState.FAILED), Check("slow", CheckState.PENDING)
COMMENT = Blocker("i1", BlockerKind.FINDING, "actionable_comments", "contributor", "")


def status(merge_state="CLEAN", review_decision="", is_queued=False, gaps=(), **pull):
    return MergeStatus(
        replace(PULL, **pull), "", merge_state, review_decision, is_queued, default_branch="main", gaps=gaps
    )


def blockers(status, comments=()):
    return find_blockers(status.pull, (), status=status, comments=comments)


def review(state, login="maintainer", association="OWNER"):
    return Comment(Source.REVIEW, 1, Person(login, association=association), "", "", review_state=state)


@pytest.mark.parametrize(
    ("text", "expected"),
    [(" #12 ", 12), ("https://www.github.com/Example/project/pull/7?w=1", 7), ("fix/12", "fix/12"), ("a:b", "a:b")],
)
def test_references(text, expected):
    assert parse_reference(text, REPO) == expected


@pytest.mark.parametrize(
    "text",
    ["", "0", "#", "#x", "-1", "9" * 5000, "a b", "https://ghe.example/example/project/pull/1", f"{REPO.url}/issues/1"],
)
def test_what_names_no_pr_of_ours_is_refused(text):
    with pytest.raises(BadArgs):
        parse_reference(text, REPO)


@pytest.mark.parametrize("state", ["UNKNOWN", "BLOCKED", "BEHIND", "DIRTY", "DRAFT", "SOMETHING_NEW"])
def test_no_other_merge_state_is_mergeable_even_beside_an_optional_failure(state):
    assert any(blocker.required for blocker in blockers(status(state, checks=(FAILED,))))


def test_a_check_is_required_when_protection_cannot_be_read():
    (blocker,) = blockers(status("UNSTABLE", checks=(FAILED,), required_checks=RequiredChecks()))
    assert blocker.required


@pytest.mark.parametrize(
    ("reading", "findings", "expected"),
    [
        (status(), (), (Move.MERGE, "ready")),
        (status("DIRTY", checks=(FAILED,)), (COMMENT,), (Move.REPAIR, "merge_conflicts")),
        (status("UNSTABLE", checks=(RUNNING, FAILED)), (COMMENT,), (Move.REPAIR, "ci_failures")),
        (status("BLOCKED", "REVIEW_REQUIRED"), (COMMENT,), (Move.REPAIR, "actionable_comments")),
        (status("BLOCKED", "REVIEW_REQUIRED", checks=(RUNNING,)), (), (Move.STOP, "review_required")),
        (status("DIRTY", gaps=("the protection",)), (), (Move.STOP, "incomplete_reading")),
        (status("BEHIND", is_queued=True), (), (Move.WAIT, "merge_queued")),
        (status("UNSTABLE"), (), (Move.WAIT, "ci_running")),
        (status(mergeable="UNKNOWN"), (), (Move.WAIT, "mergeability_unknown")),
        (status(comments=(review("CHANGES_REQUESTED"), review("COMMENTED"))), (), (Move.STOP, "changes_requested")),
        (status(comments=(review("CHANGES_REQUESTED"), review("APPROVED"))), (), (Move.MERGE, "ready")),
        (status(comments=(review("CHANGES_REQUESTED", "passer-by", "NONE"),)), (), (Move.MERGE, "ready")),
    ],
)
def test_the_gate(reading, findings, expected):
    assert rule(blockers(reading, findings))[:2] == expected


def test_the_default_waits():
    assert [Limits().pause("mergeability_unknown", count) for count in (0, 1, 2, 3, 10**6)] == [30, 60, 120, 120, 120]
    assert Limits(finalize_max_sleep_seconds=1).pause("ci_running", 0) == 60
    assert (Limits().checks_allowed(is_stuck=False), Limits().checks_allowed(is_stuck=True)) == (60, 5)


def test_our_own_comment_does_not_end_the_grace_window():
    bot = review("COMMENTED", "gemini-code-assist")
    assert lone_first_review(replace(PULL, comments=(bot, replace(review(""), ours=True)))) == bot
    assert lone_first_review(replace(PULL, comments=(bot, bot))) is None


def test_which_branches_may_be_pushed_to():
    assert "default branch" in why_not_pushable(status(head_ref="main"), "bot")
    forked = status(head_ref="main", is_fork=True, head_repo="Bot/project")
    assert not why_not_pushable(forked, "bot") and why_not_pushable(forked, "other")
