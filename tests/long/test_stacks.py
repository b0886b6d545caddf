"""A PR is no readier than the PRs that it needs."""

from support.modes import confirmed, start
from support.projects import BREAKS_ADD, feature

READY, CHANGES = "ready-to-merge", "request-changes"


def on_top_of(github, commit, name):
    github.commit(feature(name), name, parent=commit)
    return open_branch(github, name)


def open_branch(github, name, draft=False):
    options = {"title": f"Add {name}", "body": "", "author": "contributor", "draft": draft}
    return github.create_pull(github.repo, github.repo, name, "main", **options)


def edit(github, pull, **changes):
    vars(pull).update(changes)
    github.advance(minutes=1)
    github.touch(pull)


def refusal(bench, pull):
    return start(bench, "resolve", pull, "--classify-only")["result"]["reason"]


def test_a_stack_follows_the_pr_at_its_bottom(bench, github):
    bottom = github.open_pull("Add one", feature("one"))
    middle = on_top_of(github, bottom.head_sha, "two")
    top = on_top_of(github, middle.head_sha, "three")
    github.label(bottom, "do-not-merge")
    assert refusal(bench, top) == "depends_on"  # with no queue
    bench.drain()
    assert [(bench.verdict(each), bench.entry(each)["phase"]) for each in (middle, top)] == [(CHANGES, "Blocked")] * 2
    assert "PR 1, which is on hold" in bench.verdict_comment(top) and bench.prj("today", "--json")["items"] == []

    edit(github, bottom, labels=[])
    bench.drain()
    assert [bench.verdict(each) for each in (bottom, middle, top)] == [READY] * 3
    assert [item["pr"] for item in bench.prj("today", "--json")["items"]] == [1, 2, 3]
    assert refusal(bench, top) == "ready"

    github.comment(bottom, "/prj hold")
    assert refusal(bench, top) == "depends_on"  # with no sweep
    bench.run("discover")
    assert [bench.verdict(each) for each in (bottom, middle, top)] == [None] * 3

    github.close(bottom)
    bench.drain()
    assert [bench.verdict(each) for each in (middle, top)] == [READY] * 2


def test_commits_are_known_when_their_pr_has_moved_on_or_is_opened_later(bench, github):
    moved_on = github.open_pull("Add one", feature("one"))
    early = on_top_of(github, moved_on.head_sha, "two")
    github.push(moved_on, BREAKS_ADD)
    lower = github.commit(feature("three"), "three", parent=github.repo.tip("main"))
    upper = on_top_of(github, lower, "four")
    bench.drain()
    assert [bench.verdict(each) for each in (moved_on, early, upper)] == [CHANGES, CHANGES, READY]

    open_branch(github, "three", draft=True)
    github.comment(early, f"/prj dismiss depends-on-{moved_on.number}")
    bench.drain()
    assert [bench.verdict(each) for each in (early, upper)] == [READY, CHANGES]
    assert [refusal(bench, each) for each in (early, upper)] == ["ready", "depends_on"]


def test_a_stated_dependency_is_merged_first_and_a_ring_of_them_does_no_harm(bench, github):
    github.open_issue(40, "An issue", "")
    needing = github.open_pull("Add one", feature("one"), body="Depends on #2 and #40.")
    draft = github.open_pull("Add two", feature("two"), draft=True)
    ring = [github.open_pull(f"Add {name}", feature(name), body=f"Needs #{n}") for name, n in (("a", 4), ("b", 3))]
    bench.drain()
    assert [bench.verdict(each) for each in (needing, *ring)] == [CHANGES, READY, READY]
    assert [refusal(bench, each) for each in (needing, ring[0])] == ["depends_on", "ready"]
    assert {row["pr"]: row["waits_for"] for row in bench.prj("status", "--json")["prs"]}[1] == "another PR"

    edit(github, draft, draft=False)
    edit(github, ring[1], title="DO NOT MERGE: add b")
    bench.drain()
    assert [bench.verdict(each) for each in (needing, *ring)] == [READY, CHANGES, CHANGES]
    assert [item["pr"] for item in bench.prj("today", "--json")["items"]] == [2, 1]
    assert refusal(bench, needing) == "merge_order" and "Merge PR 2 first" in bench.verdict_comment(needing)
    assert confirmed(bench, "resolve", draft)["merged"] and confirmed(bench, "resolve", needing)["merged"]

    edit(github, ring[0], body="")
    bench.drain()
    assert bench.verdict(ring[0]) == READY


def test_a_pr_of_a_native_stack_is_refused_before_any_run_or_question(bench, github):
    pull = github.open_pull("Add one", feature("one"))
    pull.stack = {"id": 7, "number": 3, "size": 2, "position": 1, "base": {"ref": "main"}}
    run = start(bench, "resolve", pull)
    assert (run["result"]["status"], run["result"]["reason"], run["merged"]) == ("blocked", "native_stack", False)
    assert not bench.log("suite") and not bench.api.writes
