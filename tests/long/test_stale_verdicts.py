"""A label or a comment must never outlive, or go out after, the facts that it rests on."""

import json
import math

from prj_standin.api import Answer, Fault
from support.projects import DOCS_ONLY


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
    assert drain_when("UNKNOWN") == "request-changes"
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


def test_a_token_that_may_not_read_checks_is_told_which_permissions_it_lacks(bench, github):
    path = ["repository", "pullRequests", "nodes", 0, "commits", "nodes", 0, "commit", "statusCheckRollup"]
    error = {"type": "FORBIDDEN", "path": path, "message": "Resource not accessible by integration"}
    answer = Answer(200, {"data": {}, "errors": [error]})
    bench.api.faults.append(Fault(lambda call: call.path == "graphql", lambda: answer))
    run = bench.heartbeat()
    assert (run["status"], run.code) == ("misconfigured", 2)
    assert "Checks, Commit statuses and Actions" in run["reason"]
