"""Sweeps: what they see, what they cost, and what they withdraw."""

import json
import math

import pytest

from support.projects import feature, guide, many_pulls
from support.standin.api import Answer, Fault, bad_gateway, secondary_limit


def meta(bench, pull):
    return json.loads((bench.tree / f"prs/{pull.number}/meta.json").read_text())


def requests_of(bench, *args):
    before = len(bench.api.calls)
    assert bench.run("discover", *args)["status"] == "ok"
    return len(bench.api.calls) - before


def test_a_thousand_prs_are_all_seen_within_the_request_budget(bench, github):
    pulls = many_pulls(github, 1000)
    assert requests_of(bench) <= 45
    assert len(bench.state()["prs"]) == 1000
    assert requests_of(bench) <= 2

    github.advance(seconds=5)
    for pull in pulls[::100]:
        github.comment(pull, "A thought.")
    assert requests_of(bench) <= 12
    assert sum(entry["new_comments_since_triage"] for entry in bench.state()["prs"].values()) == 10


def test_every_kind_of_comment_is_read_past_the_first_page(bench, github):
    pull = guide(github, "busy", author=None)
    for index in range(250):
        github.comment(pull, f"Comment {index}", author="reviewer[bot]" if index % 2 else None)
    for index in range(60):
        github.review(pull, "COMMENTED", f"Review {index}", author=None)
        thread = github.inline(pull, "docs/busy.md", 1, f"Inline {index}", author="Copilot")
    for index in range(120):
        github.reply(pull, thread, f"Reply {index}", author="contributor")
        github.check(pull, f"job {index}", "SUCCESS")
    github.review(pull, "PENDING", "An unsent draft")

    bench.run("discover")
    stored = meta(bench, pull)
    assert (len(stored["comments"]), len(stored["checks"])) == (490, 120)
    assert bench.entry(pull)["new_comments_since_triage"] == 490
    assert {comment["author"]["login"] for comment in stored["comments"] if comment["author"]["is_bot"]} == {
        "reviewer",
        "Copilot",
    }
    assert bench.entry(pull)["contributor_login"] is None
    assert bench.entry(pull)["last_maintainer_activity_at"] is None


def test_when_page_three_fails_nothing_is_archived(bench, github):
    pulls = many_pulls(github, 250)
    bench.run("discover")
    github.close(pulls[0])
    bench.api.faults.append(Fault(lambda call: call.path == "graphql", bad_gateway, skip=2, times=math.inf))

    run = bench.run("discover", "--full")
    assert (run["status"], run.code) == ("deferred", 0)
    assert {entry["phase"] for entry in bench.state()["prs"].values()} == {"Discovered"}

    bench.api.faults.clear()
    assert bench.run("discover", "--full")["archived"] == [1]


def too_costly():
    error = {"type": "RESOURCE_LIMITS_EXCEEDED", "message": "Resource limits for this query exceeded."}
    return Answer(200, {"data": {"repository": None}, "errors": [error]})


@pytest.mark.parametrize("effect", [bad_gateway, too_costly])
def test_a_query_that_is_too_slow_is_asked_again_with_a_smaller_page(bench, github, effect):
    many_pulls(github, 20)
    too_big = Fault(lambda call: call.body.get("variables", {}).get("size", 0) > 10, effect, times=math.inf)
    bench.api.faults.append(too_big)
    assert len(bench.run("discover")["added"]) == 20
    assert too_big.fired == 2


def test_each_kind_of_news_withdraws_the_verdict_and_the_rest_do_not(bench, github):
    github.commit({}, "release", parent=github.repo.tip("main"))
    names = (
        "forced",
        "reopened",
        "retargeted",
        "relabelled",
        "conflicted",
        "reddened",
        "drafted",
        "commented",
        "meddled",
    )
    pulls = {name: guide(github, name) for name in names}
    bench.drain()
    assert {bench.verdict(pull) for pull in pulls.values()} == {"ready-to-merge"}

    github.push(pulls["forced"], {"docs/forced.md": "Rewritten\n"}, force=True, days_ago=400)
    github.close(pulls["reopened"])
    github.reopen(pulls["reopened"])
    pulls["retargeted"].base_ref = "release"
    github.label(pulls["relabelled"], "prj/needs-retriage")
    github.commit({"docs/conflicted.md": "Someone got here first\n"})
    github.check(pulls["reddened"], "tests", "FAILURE")
    pulls["drafted"].draft = True
    github.comment(pulls["commented"], "Thanks!")
    github.label(pulls["meddled"], "prj/needs-retriage", actor="passer-by")
    github.advance(hours=1)
    bench.run("discover")
    assert [name for name, pull in pulls.items() if bench.verdict(pull)] == ["commented", "meddled"]

    bench.drain()
    verdicts = {name: bench.verdict(pull) for name, pull in pulls.items()}
    blocked = dict.fromkeys(["conflicted", "reddened"], "request-changes")
    assert verdicts == dict.fromkeys(names, "ready-to-merge") | blocked | {"drafted": None}
    assert "The check tests fails" in bench.verdict_comment(pulls["reddened"])
    assert not any("prj/needs-retriage" in pull.labels for pull in pulls.values())

    pulls["drafted"].draft = False
    github.close(pulls["forced"])
    github.merge(pulls["commented"])
    bench.drain()
    assert bench.verdict(pulls["drafted"]) == "ready-to-merge"
    assert [bench.entry(pulls[name])["closed_as"] for name in ("forced", "commented")] == ["CLOSED", "MERGED"]


def test_our_own_writes_queue_nothing_even_under_the_maintainers_login(bench, github):
    github.viewer = "maintainer"
    pull = guide(github, "quiet")
    bench.drain()
    github.commit({"x.md": "x"}, "prj/auto-fix/1-a", parent=pull.head_sha)
    github.create_pull(
        github.repo,
        github.repo,
        "prj/auto-fix/1-a",
        pull.head_ref,
        title="Fix",
        body="",
        author="maintainer",
        draft=False,
    )
    assert bench.drain()["actions"] == 1
    assert list(bench.state()["prs"]) == ["1"]
    assert bench.entry(pull)["last_maintainer_activity_at"] is None

    comment = github.comment(pull, "I wrote this one myself.")
    bench.run("discover")
    assert bench.entry(pull)["last_maintainer_activity_at"] == comment.created_at


def test_forks_are_fetched_by_pull_ref_even_when_named_main_or_deleted(bench, github):
    named_main = github.open_pull("From main", {"calc.py": "broken(\n"}, fork=True, branch="main", author="stranger")
    orphan = github.open_pull("Fork is gone", feature("orphan"), fork=True, author="leaver")
    github.delete_fork(orphan.head_repo)
    bench.drain()
    assert (bench.verdict(named_main), bench.verdict(orphan)) == ("request-changes", "ready-to-merge")


def test_required_checks_and_standing_reviews_block_until_they_clear(bench, github):
    github.rules["main"] = [
        {"type": "required_status_checks", "parameters": {"required_status_checks": [{"context": "ruled"}]}}
    ]
    github.protection["main"] = {"required_status_checks": {"contexts": ["classic"]}}
    names = ("ruled", "classic", "optional", "rerun", "rerun_listed_first", "skipped", "objected", "heckled")
    pulls = {name: guide(github, name) for name in names}
    for name in ("ruled", "classic", "optional"):
        github.check(pulls[name], name, "FAILURE", is_status=name == "classic")
    for name in ("rerun", "rerun_listed_first"):
        github.check(pulls[name], "ruled", "CANCELLED")
        github.check(pulls[name], "ruled", "SUCCESS")
    pulls["rerun_listed_first"].checks[pulls["rerun_listed_first"].head_sha].reverse()
    github.check(pulls["skipped"], "ruled", "SKIPPED")
    github.review(pulls["objected"], "CHANGES_REQUESTED")
    github.review(pulls["objected"], "COMMENTED", "One more thought.")
    github.review(pulls["heckled"], "CHANGES_REQUESTED", author="passer-by")
    bench.drain()
    assert [name for name, pull in pulls.items() if bench.verdict(pull) != "ready-to-merge"] == [
        "ruled",
        "classic",
        "objected",
    ]

    github.advance(hours=1)
    github.check(pulls["ruled"], "ruled", "SUCCESS")
    github.review(pulls["objected"], "APPROVED")
    github.review(pulls["skipped"], "CHANGES_REQUESTED")
    bench.drain()
    assert [name for name, pull in pulls.items() if bench.verdict(pull) != "ready-to-merge"] == ["classic", "skipped"]


@pytest.mark.parametrize(("resource", "left"), [("core", 99), ("graphql", 99), ("graphql", 0)])
def test_a_low_quota_defers_until_it_resets(bench, github, resource, left):
    guide(github, "waiting")
    github.quota[resource] = left
    assert bench.heartbeat()["status"] == "deferred"
    assert bench.heartbeat("--retry-now")["status"] == "deferred"
    assert len(bench.api.calls) == 1
    assert "rate limit" in bench.prj("status").stdout

    github.quota[resource] = 5000
    github.advance(minutes=31)
    assert bench.run("discover")["added"] == [1]


def test_retry_after_is_obeyed_across_heartbeats_and_is_no_prs_failure(bench, github):
    pull = guide(github, "patient")
    bench.api.faults.append(Fault(lambda call: call.is_write, secondary_limit))
    bench.drain(troubled=True)
    calls = len(bench.api.calls)
    bench.drain("--retry-now", troubled=True)
    assert len(bench.api.calls) == calls
    assert "failures" not in bench.entry(pull)

    github.advance(seconds=65)
    bench.drain()
    assert bench.verdict(pull) == "ready-to-merge"


def test_an_enterprise_host_and_an_app_token_work(make_bench):
    bench = make_bench(host="git.example.com")
    bench.github.viewer = "jangler[bot]"
    pull = guide(bench.github, "enterprise")
    bench.drain()
    bench.github.push(pull, {"docs/enterprise.md": "More\n"})
    bench.drain()
    assert (bench.verdict(pull), len(pull.comments)) == ("ready-to-merge", 1)
