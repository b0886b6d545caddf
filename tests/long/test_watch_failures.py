"""`prj watch` when the PR or GitHub moves or fails under it. The changes are prose, so that no suite has to run."""

import pytest

from support import modes
from support.modes import before_request, effects, head_file, preview
from support.standin.api import Answer, Fault, bad_gateway

FIX = ("--address", "all")


def watch(bench, pull, *flags):
    return modes.start(bench, "watch", pull, *flags)


def reasons(run):
    assert run["result"]["classification"] == "blocked-with-owner"
    return [(each["reason"], each["owner"]) for each in run["result"]["blockers"]]


def misspelt(bench, **options):
    pull = bench.github.open_pull("Guide", {"guide.md": "Wrods.\n"}, **options)
    bench.github.inline(pull, "guide.md", 1, "typo:\n```suggestion\nWords.\n```")
    return pull


@pytest.fixture
def pull(bench):
    pull = misspelt(bench)
    bench.may_push_to.add(pull.head_ref)
    return pull


@pytest.mark.parametrize("api_shows_it", [True, False])
def test_a_push_by_someone_else_after_the_yes_is_never_overwritten(bench, github, pull, monkeypatch, api_shows_it):
    digest, theirs = preview(bench, "watch", pull, *FIX, "--publish"), []
    if not api_shows_it:
        monkeypatch.setattr(github, "branch_moved", lambda repo, branch: None)
    before_request(
        bench, lambda: theirs.append(github.push(pull, {"more.md": "More.\n"})), lambda _: bench.log("confirmed")
    )

    run = watch(bench, pull, *FIX, "--publish", "--confirm", digest)

    result = run["result"]
    assert reasons(run)[-1] == ("push_failed", "operator") and "Run the command again" in run["reason"]
    assert (result["pushed"], len(result["unpushed"]), result["report_url"]) == ([], 1, None)
    assert result["findings"][0]["disposition"] == "verified-locally"
    assert [github.repo.tip(pull.head_ref)] == theirs and effects(bench) == 0


def test_a_push_that_the_api_never_shows_is_reported_and_nothing_is_concluded(bench, github, pull, monkeypatch):
    flags = (*FIX, "--publish", "--hand-off", "maintainer")
    digest = preview(bench, "watch", pull, *flags)
    monkeypatch.setattr(github, "branch_moved", lambda repo, branch: None)

    run = watch(bench, pull, *flags, "--confirm", digest)

    result = run["result"]
    assert reasons(run) == [("incomplete_reading", "operator")] and not result["tape"]["complete"]
    assert [commit["sha"] for commit in result["pushed"]] == [github.repo.tip(pull.head_ref)] != [result["head_sha"]]
    assert (len(github.pushes), bench.api.writes) == (1, [])


def test_a_head_that_keeps_changing_is_an_incomplete_reading(bench, github, pull):
    def push(call):
        if "mergeStateStatus" in call.body.get("query", ""):
            github.push(pull, {"more.md": f"{github.next_id()}\n"})

    bench.api.before = push
    run = watch(bench, pull, *FIX, "--publish")
    assert reasons(run)[0] == ("incomplete_reading", "operator")
    assert "kept changing" in run["result"]["blockers"][0]["detail"]
    assert "digest" not in run and effects(bench) == 0


def test_a_report_that_cannot_be_posted_hands_nothing_off(bench, github):
    pull = github.open_pull("Guide", {"guide.md": "Words.\n"})
    flags = ("--publish", "--hand-off", "maintainer")
    flags += ("--confirm", preview(bench, "watch", pull, *flags))
    for effect, status, owner in (
        (lambda: Answer(403, {"message": "Issue is locked"}), "error", "operator"),
        (bad_gateway, "deferred", "GitHub"),
    ):
        bench.api.faults[:] = [Fault(lambda call: call.is_write, effect, times=99)]
        run = watch(bench, pull, *flags)
        assert (run["status"], reasons(run)) == (status, [("cycle_failed", owner)])
        assert (run["result"]["report_url"], run["result"]["handed_to"], pull.comments) == (None, None, [])

    bench.api.faults.clear()
    assert watch(bench, pull, *flags)["result"]["classification"] == "handed-off" and len(pull.comments) == 1


def test_a_push_is_reported_apart_from_the_report_that_failed_after_it(bench, github, pull):
    github.is_read_only = True  # for the API alone
    run = modes.confirmed(bench, "watch", pull, *FIX, "--publish")
    result = run["result"]
    assert (run.code, reasons(run)[-1]) == (1, ("cycle_failed", "operator"))
    assert [commit["sha"] for commit in result["pushed"]] == [pull.head_sha] == [result["head_sha"]]
    assert (result["unpushed"], result["report_url"], head_file(pull, "guide.md")) == ([], None, "Words.\n")


def test_the_default_branch_is_never_pushed_to(bench, github):
    github.commit({"release.md": "One.\n"}, "release", parent=github.repo.tip("main"))
    run = watch(bench, misspelt(bench, branch="main", base="release"), *FIX, "--publish")
    assert reasons(run)[-1] == ("no_branch", "operator")
    assert "default branch" in run["result"]["blockers"][-1]["detail"]
    assert "digest" not in run and effects(bench) == 0


def test_a_rejected_token_is_the_operators_to_mend(bench, pull):
    bench.api.faults.append(Fault(lambda call: True, lambda: Answer(401, {"message": "Bad credentials"}), times=99))
    run = watch(bench, pull, *FIX, "--publish")
    assert (run.code, reasons(run)) == (2, [("incomplete_reading", "operator")])
    assert "gh auth login" in run["reason"] and effects(bench) == 0
