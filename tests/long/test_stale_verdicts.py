"""A label or a comment must never outlive, or go out after, the facts that it rests on."""

import json
import math

from support import claims
from support.modes import require_checks
from support.projects import DOCS_ONLY
from support.standin.api import Answer, Fault


def guide(github, name):
    return github.open_pull(f"Write {name}", {f"docs/{name}.md": f"All about {name}\n"})


def test_an_unsent_verdict_is_not_published_once_it_is_being_reconsidered(bench, github):
    bench.configure(publish=False)
    objected, disputed, conflicted = (guide(github, name) for name in ("objected", "disputed", "conflicted"))
    bench.drain()
    github.review(objected, "CHANGES_REQUESTED")
    github.comment(disputed, "This is a bug: it crashes with an IndexError on an empty list.")
    bench.run("discover")
    github.commit({"docs/conflicted.md": "Someone got here first\n"})
    bench.configure(publish=True)
    bench.heartbeat()
    bench.drain(troubled=True)
    verdicts = [bench.verdict(pull) for pull in (objected, disputed, conflicted)]
    assert verdicts == ["request-changes", "please-advise", "request-changes"]
    assert [call.path for call in bench.api.writes if "ready-to-merge" in json.dumps(call.body)] == []


def test_mergeability_that_github_works_out_late_neither_churns_nor_hides_a_change(bench, github):
    pull = guide(github, "late")
    github.commit({"docs/late.md": "Someone got here first\n"})

    def drain_when(mergeable):
        pull.mergeable = mergeable
        bench.drain()
        return bench.verdict(pull)

    assert drain_when("UNKNOWN") == "request-changes"
    writes = len(bench.api.writes)
    assert (drain_when(None), len(bench.api.writes)) == ("request-changes", writes)

    github.commit({"docs/late.md": None})  # the base gives way
    assert drain_when("UNKNOWN") == "ready-to-merge"
    assert drain_when(None) == "ready-to-merge"

    github.commit({"docs/late.md": "Here again\n"})
    assert drain_when(None) == "request-changes"
    github.push(pull, {"docs/late.md": "Rebased\n"}, force=True)
    assert drain_when("UNKNOWN") == "ready-to-merge"
    github.commit({"docs/late.md": "And once more\n"})
    pull.mergeable = None
    bench.run("discover")
    assert bench.verdict(pull) is None


def test_ready_is_taken_back_despite_a_red_rollup_a_locked_conversation_or_another_prj_bot_user(bench, github):
    bench.configure(bot_user="an-earlier-bot")
    github.protection["main"] = {"required_status_checks": {"contexts": ["tests"]}}
    red, locked = guide(github, "red"), guide(github, "locked")
    github.check(red, "coverage", "FAILURE")
    tests = github.check(red, "tests", "SUCCESS")
    bench.drain()
    bench.run("discover")  # sees our own writes
    assert (bench.verdict(red), bench.verdict(locked)) == ("ready-to-merge", "ready-to-merge")

    tests.conclusion = "FAILURE"  # the rollup's state and count stay as they were
    refusal = Answer(403, {"message": "Unable to update comment because issue is locked."})
    path = f"/comments/{locked.comments[0].id}"
    bench.api.faults.append(Fault(lambda call: call.path.endswith(path), lambda: refusal, times=math.inf))
    github.review(locked, "CHANGES_REQUESTED")
    github.advance(hours=1)
    assert bench.drain(troubled=True)["failed"] == 1
    assert (bench.verdict(red), len(red.comments), bench.verdict(locked)) == ("request-changes", 1, None)


def test_a_state_with_only_the_documented_keys_knows_and_withdraws_its_verdicts(bench, github):
    ready, objected = guide(github, "ready"), guide(github, "objected")
    github.review(objected, "CHANGES_REQUESTED")
    bench.drain()
    keys = ("pr_number", "phase", "head_sha", "next_action")
    entries = {number: {key: entry[key] for key in keys} for number, entry in bench.state()["prs"].items()}
    (bench.tree / "state.json").write_text(json.dumps({"version": "2.0", "repo": "example/project", "prs": entries}))
    shown = bench.prj("status", "--json")["prs"][0]
    assert (shown["pr"], shown["standing"], shown["waits_for"]) == (1, "ready-to-merge", "maintainer")

    for pull in (ready, objected):
        github.push(pull, DOCS_ONLY)
    bench.run("discover")
    assert (ready.labels, objected.labels) == ([], [])
    assert "Withdrawn" in bench.verdict_comment(objected)


def test_no_path_of_this_machine_reaches_a_comment(bench, github):
    (runner := bench.root / "tools/run-tests").parent.mkdir()
    runner.write_text('#!/bin/sh\necho "run by $0"\ntest ! -e breaks.py\n')
    runner.chmod(0o755)
    bench.configure(test_runner=f"'{runner}'", sandbox_paths=[str(runner.parent)])
    broken, doomed = github.open_pull("Break it", {"breaks.py": "x = 1\n"}), guide(github, "doomed")
    (bench.tree / "prs/2/triage.md").mkdir(parents=True)
    bench.expects_crashes = True
    for _ in range(3):
        bench.drain("--retry-now", troubled=True)
    assert "run by" in bench.verdict_comment(broken) and "run-tests`" in bench.verdict_comment(broken).replace("'", "")
    assert "triage.md" in bench.verdict_comment(doomed)
    for pull in (broken, doomed):
        assert bench.root.name not in bench.verdict_comment(pull)


def test_the_write_cap_never_keeps_a_ready_label_up(bench, github):
    pushed, objected, waiting = (guide(github, name) for name in ("pushed", "objected", "waiting"))
    bench.configure(max_writes_per_hour=4)
    bench.drain(troubled=True)
    assert [bench.verdict(pull) for pull in (pushed, objected, waiting)] == ["ready-to-merge", "ready-to-merge", None]

    github.label(pushed, "prj/user-ack")  # its removal is refused by the cap, so this PR's writes are backing off
    bench.drain(troubled=True)
    github.push(pushed, DOCS_ONLY)
    github.review(objected, "CHANGES_REQUESTED")
    bench.run("discover")
    assert pushed.labels == ["prj/user-ack"]
    bench.drain(troubled=True)
    assert (objected.labels, waiting.labels) == ([], [])
    assert [call.method for call in bench.api.writes[4:]] == ["DELETE"] * 4

    bench.configure(discover_every_n=1000)  # a sweep would read the PR for its command label
    requests = len(bench.api.calls)
    bench.heartbeat("--retry-now")  # with the labels gone, the cap is met before any request
    assert not [call for call in bench.api.calls[requests:] if "pullRequest(number" in call.body.get("query", "")]

    bench.configure(max_writes_per_hour=450)
    bench.drain("--retry-now")
    verdicts = [bench.verdict(pull) for pull in (pushed, objected, waiting)]
    assert verdicts == ["ready-to-merge", "request-changes", "ready-to-merge"]


def test_a_pr_is_ready_only_once_our_fix_is_in_it_even_if_an_earlier_release_said_so(bench, github):
    pull = claims.buggy_pull(github, "extra")
    bench.drain()
    assert bench.verdict(pull) == "request-changes"
    assert [item["action"] for item in bench.prj("today", "--json")["items"]] == ["merge-fix"]

    state = bench.state()
    state["prs"][str(pull.number)] |= {"phase": "ReadyToMerge", "decision": "ready-to-merge"}
    del state["ready_rules"]
    (bench.tree / "state.json").write_text(json.dumps(state))
    pull.labels[:] = ["prj/decision:ready-to-merge"]
    bench.run("discover")
    assert bench.entry(pull)["errands"] and pull.labels == []

    github.merge(*claims.fixes_for(github, pull))
    bench.drain()
    assert bench.verdict(pull) == "ready-to-merge"


def test_the_close_gate_is_looked_at_again_when_the_thirty_days_have_passed(bench, github):
    quiet, discussed = (github.open_pull(name, {}) for name in ("Nothing", "Still nothing"))  # so definite-no
    objected = guide(github, "objected")
    github.review(objected, "CHANGES_REQUESTED")
    for pull in (quiet, discussed):
        github.comment(pull, "Thanks!", days_ago=1)

    def verdicts_after(days):
        github.advance(days=days)
        bench.drain()
        return [bench.verdict(pull) for pull in (quiet, discussed)]

    assert verdicts_after(0) == verdicts_after(28) == ["request-changes", "request-changes"]
    github.comment(discussed, "Thanks again!")
    assert verdicts_after(2) == ["close-as-not-now", "request-changes"]
    assert verdicts_after(29) == ["close-as-not-now", "close-as-not-now"]
    decided = [line["pr"] for line in bench.log("action") if line["skill"] == "prj-decision"]
    assert (decided.count(quiet.number), decided.count(objected.number)) == (2, 1)


def test_a_plan_without_rulesets_hides_no_protection_and_a_long_ruleset_is_read_whole(bench, github):
    optional, required = guide(github, "optional"), guide(github, "required")
    github.check(optional, "coverage", "FAILURE")
    upgrade = Answer(403, {"message": "Upgrade to GitHub Pro or make this repository public to enable this feature."})
    bench.api.faults.append(Fault(lambda call: "/rules/" in call.path, lambda: upgrade, times=math.inf))
    bench.drain()
    assert bench.verdict(optional) == "ready-to-merge" and "coverage" in bench.verdict_comment(optional)

    bench.api.faults.clear()
    github.rules["main"] = [{"type": "deletion"}] * 100
    require_checks(github, "tests")
    github.check(required, "tests", "FAILURE")
    github.advance(hours=1)
    bench.drain()
    assert bench.verdict(required) == "request-changes"
