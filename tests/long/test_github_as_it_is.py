"""What GitHub's documentation and other people's reports say that it does: redirects, refusals, timeouts and quotas."""

import json
import math

import pytest

from prj_core.github.throttle import QUOTA_FLOOR
from prj_core.model.pulls import CheckState, read_stored
from support.claims import buggy_pull, fixes_for
from support.projects import guide, many_pulls
from support.standin.api import Answer, Fault, bad_gateway
from support.standin.tokens import ACTIONS, FINE_GRAINED, Token

READY = "ready-to-merge"
WRITES = {"contents": "write", "pull-requests": "write"}


@pytest.fixture
def bench(make_bench):
    """In this process, unless a test says otherwise: most of these make hundreds of requests."""
    bench = make_bench()
    bench.in_process = True
    return bench


def alerts(bench):
    return " ".join(bench.prj("status", "--json")["alerts"])


def stored(bench, pull):
    return read_stored(bench.tree / f"prs/{pull.number}")


def page_size(call):
    return call.body.get("variables", {}).get("size", 0) if "statusCheckRollup" in call.body.get("query", "") else 0


def test_a_repository_that_moves_between_a_reading_and_a_write_is_followed_by_real_gh(bench, github):
    bench.in_process = False
    first = guide(github, "first")
    bench.api.before = lambda call: call.is_write and not github.repo.former_slugs and github.rename("acme/tool")
    bench.drain()
    assert bench.verdict(first) == READY and "(`ready-to-merge`)" in bench.verdict_comment(first)
    assert [call.path.startswith("repos/acme/tool/") for call in bench.api.writes] == [False, True, True]


def test_the_queue_moves_with_its_repository_whether_or_not_the_setting_is_changed_first(bench, github):
    old = guide(github, "old")
    bench.drain()
    github.rename("example/renamed")
    buggy = buggy_pull(github, "one")
    bench.drain()
    assert [fix.head_repo for fix in fixes_for(github, buggy)] == [github.repo]
    assert "prj setup --repo example/renamed" in alerts(bench)

    github.rename("acme/tool")
    assert bench.run("setup", "--repo", "acme/tool")["status"] == "ok"
    reviews = len(bench.log("suite"))
    bench.drain()
    assert (bench.state()["repo"], alerts(bench), bench.verdict(old)) == ("acme/tool", "", READY)
    assert stored(bench, old).head_repo == "acme/tool" and len(bench.log("suite")) == reviews


@pytest.mark.parametrize(
    ("path", "answer"),
    [
        ("/comments", Answer(200, "<html>Sign in to the proxy</html>")),
        ("/comments", Answer(200, [])),  # what a POST gets once a 301 has made a GET of it
        ("/comments", Answer(307, {"message": "Moved Permanently"})),
        ("/labels", Answer(200, [])),
    ],
)
def test_only_a_success_with_the_expected_body_is_a_write_made(bench, github, path, answer):
    pull = guide(github, "lost")
    bench.api.faults.append(Fault(lambda call: call.path.endswith(path), lambda: answer, times=math.inf))
    bench.drain(troubled=True)
    assert bench.entry(pull)["outbox"] and "failures" not in bench.entry(pull)

    bench.api.faults.clear()
    bench.drain("--retry-now")
    assert bench.verdict(pull) == READY and len(pull.comments) == 1


def test_what_github_withholds_costs_that_field_or_that_pr_alone(bench, github):
    known = guide(github, "known")
    bench.drain()
    plain, forked, mute = guide(github, "plain"), guide(github, "forked", fork=True), guide(github, "mute")
    known.forbidden, forked.forbidden, mute.forbidden = {"*"}, {"headRepository"}, {"comments"}
    github.advance(hours=1)
    assert bench.drain()["actions"] < 15
    assert [bench.verdict(pull) for pull in (plain, forked, mute)] == [READY, READY, None]
    assert bench.entry(known)["phase"] != "Archived"
    assert all(words in alerts(bench) for words in ("#1, #4", "fork of #3", "SAML"))

    known.forbidden = forked.forbidden = mute.forbidden = set()
    github.advance(hours=1)
    bench.drain()
    assert (bench.verdict(mute), alerts(bench)) == (READY, "")
    assert stored(bench, forked).head_repo == "contributor/project"


def test_a_first_sweep_goes_past_a_hidden_pr_and_one_that_always_times_out(bench, github):
    pulls = many_pulls(github, 12)
    pulls[1].forbidden = {"*"}

    def holds_the_fifth(call):
        start = int(call.body.get("variables", {}).get("after") or 0)
        return "pr5:" in call.body.get("query", "") or start < 5 <= start + page_size(call)

    bench.api.faults.append(Fault(holds_the_fifth, bad_gateway, times=math.inf))
    assert bench.run("discover")["added"] == [1, 3, 4, *range(6, 13)]
    assert "#5" in alerts(bench) and "would not even name 1 open PR" in alerts(bench)

    bench.api.faults.clear()
    assert bench.run("discover")["added"] == [5]


def test_a_token_short_of_permissions_loses_those_fields_and_never_passes_what_it_cannot_see(bench, github):
    github.is_private = True
    github.use_token(Token(FINE_GRAINED, permissions=WRITES))
    github.open_issue(90, "It is slow", "Very.")
    green, red = guide(github, "green", body="Fixes #90"), guide(github, "red")
    github.check(green, "tests", "SUCCESS")
    github.check(red, "tests", "FAILURE")
    bench.drain()
    assert bench.verdict(green) == READY and stored(bench, green).issues == ()
    assert "may not read" in bench.verdict_comment(red) and "no fault of the PR" in bench.verdict_comment(red)
    assert "checks of #1, #2" in alerts(bench) and "linked issues of #1" in alerts(bench)

    github.use_token(Token())
    github.advance(hours=1)
    bench.drain()
    assert "The check tests fails" in bench.verdict_comment(red)
    assert (stored(bench, green).issues[0].body, alerts(bench)) == ("Very.", "")


@pytest.mark.parametrize("permissions", [{"actions": "read"}, {}])
def test_a_success_does_not_hide_its_failing_twin_and_a_cancelled_twin_hides_nothing(bench, github, permissions):
    github.is_private = True
    github.use_token(Token(ACTIONS, permissions=WRITES | {"checks": "read"} | permissions))
    pull = guide(github, "twins")
    for name, first in (("tests", "FAILURE"), ("lint", "CANCELLED")):
        github.check(pull, name, first)
        github.check(pull, name, "SUCCESS", event="push")
    bench.run("discover")
    assert [(check.name, check.state) for check in stored(bench, pull).failed_checks] == [("tests", CheckState.FAILED)]


def test_a_bot_that_runs_while_the_real_workflows_await_approval_is_no_evidence(make_bench):
    bench = make_bench(sandbox="none")
    bench.in_process = True
    waiting, approved = (bench.github.open_pull(name, {f"{name}.py": f"{name} = 1\n"}) for name in ("one", "two"))
    bench.github.check(waiting, "CI / check PR", "SUCCESS", event="pull_request_target")
    bench.github.check(approved, "CI / check PR", "SUCCESS")
    bench.drain()
    assert [bench.verdict(waiting), bench.verdict(approved)] == ["please-advise", READY]


def test_a_private_members_word_counts_however_many_strangers_there_are(bench, github):
    github.is_in_organization, github.private_members = True, {"quiet", "shy"}
    crowded, objected, held, heckled = (guide(github, name) for name in ("crowded", "objected", "held", "heckled"))
    for index in range(150):
        github.comment(crowded, "+1", author=f"fan-{index}")
    github.review(objected, "CHANGES_REQUESTED", author="quiet")
    github.comment(held, "Do not merge this yet.", author="shy")
    github.review(heckled, "CHANGES_REQUESTED", author="passer-by")

    def lookups():
        return [call.path for call in bench.api.calls if call.path.endswith("/permission")]

    bench.run("discover")
    assert len(lookups()) <= 102 and stored(bench, objected).change_requests[0].author.is_trusted(())
    bench.drain(troubled=True)
    bench.drain()
    assert [bench.verdict(pull) == READY for pull in (objected, held, heckled)] == [False, False, True]
    assert len(lookups()) == len(set(lookups()))

    github.private_members = set()
    github.advance(hours=25)
    github.touch(objected)
    bench.drain()
    assert bench.verdict(objected) == READY


def test_a_first_sweep_keeps_what_it_has_read_and_archives_nothing_until_it_is_whole(bench, github):
    pulls = many_pulls(github, 200)
    github.quota["graphql"] = 110
    stopped = bench.run("discover")
    assert stopped["status"] == "deferred" and 60 <= len(stopped["added"]) < 200

    github.advance(minutes=31)
    github.close(pulls[0])
    bench.api.faults.append(Fault(lambda call: call.path == "graphql", bad_gateway, skip=3, times=math.inf))
    assert bench.run("discover")["status"] == "deferred"
    assert bench.entry(pulls[0])["phase"] != "Archived"

    bench.api.faults.clear()
    calls = len(bench.api.calls)
    assert bench.run("discover")["archived"] == [1]
    assert len(bench.state()["prs"]) == 200 and len(bench.api.calls) - calls <= 7


def test_a_slow_sweep_is_saved_every_few_minutes(bench, github):
    many_pulls(github, 100)
    bench.api.before = lambda call: page_size(call) and github.advance(minutes=3)
    assert len(bench.run("discover")["added"]) == 60 and bench.state()["sweep_wanted"]
    bench.api.before = lambda call: None
    assert len(bench.run("discover")["added"]) == 40 and not bench.state()["sweep_wanted"]


def test_the_page_size_is_remembered_and_grows_back(bench, github):
    many_pulls(github, 120)
    bench.run("discover")
    bench.api.faults.append(too_big := Fault(lambda call: page_size(call) > 30, bad_gateway, times=math.inf))
    bench.run("discover", "--full")
    bench.run("discover", "--full")
    assert too_big.fired == 2

    bench.api.faults.clear()
    calls = len(bench.api.calls)
    for _ in range(3):
        bench.run("discover", "--full")
    assert max(map(page_size, bench.api.calls[calls:])) > 30


def test_a_first_sweep_costs_so_few_points_that_an_actions_token_reads_five_thousand_prs_in_an_hour(bench, github):
    github.use_token(Token(ACTIONS, permissions=WRITES))
    for pull in many_pulls(github, 600)[::20]:
        for line in range(12):
            github.inline(pull, "README.md", 1, f"Note {line}")
    assert len(bench.run("discover")["added"]) == 600
    assert (1000 - github.quota["graphql"]) * 5000 / 600 <= 1000 - QUOTA_FLOOR
    assert len(json.loads((bench.tree / "prs/581/meta.json").read_text())["comments"]) == 12


def test_the_bots_fork_is_synced_when_it_refuses_a_workflow_that_upstream_already_has(bench, github):
    github.use_token(Token(scopes=("repo",)))
    github.fork(github.viewer)
    github.commit({".github/workflows/docs.yml": "on: push\n"})
    pull = buggy_pull(github, "one", reporter="reviewer")
    bench.drain()
    assert [fix.head_repo.slug for fix in fixes_for(github, pull)] == ["jangler-bot/project"]


def test_a_secondary_limit_that_comes_with_a_200_is_obeyed(bench, github):
    limit = Answer(200, {"errors": [{"message": "You have exceeded a secondary rate limit."}]}, {"Retry-After": "600"})
    bench.api.faults.append(Fault(lambda call: call.path == "graphql", lambda: limit))
    assert bench.run("discover")["until"] > github.stamp(days_ago=-0.005)


@pytest.mark.parametrize(
    "refusal", ["", "Resource protected by organization SAML enforcement.", "Repository was archived so is read-only."]
)
def test_a_refusal_of_every_write_is_the_operators_and_no_prs_failure(bench, github, refusal):
    pull = guide(github, "blameless")
    if refusal:
        bench.api.faults.append(Fault(lambda call: call.is_write, lambda: Answer(403, {"message": refusal})))
    else:
        github.use_token(Token(scopes=()))  # which GitHub answers with a 404
    assert bench.drain(troubled=True)["status"] == "misconfigured"
    assert "failures" not in bench.entry(pull) and "prj doctor" in alerts(bench)
