"""The heartbeat as cron and an operator meet it."""

import json
import math
import os
import re
import shutil
import time
from datetime import datetime

import pytest

from support import tools
from support.projects import BREAKS_ADD, DOCS_ONLY, feature
from support.standin.api import Answer, Fault, bad_gateway, dropped


def snapshot(bench):
    files = (path for path in bench.root.rglob("*") if path.is_file() and "logs" not in path.parts)
    return {path: path.read_bytes() for path in files if path.name != ".gitignore"}


def test_each_heartbeat_does_one_action_and_a_started_pr_is_finished_first(bench, github):
    first, second = (github.open_pull(name, feature(name)) for name in ("first", "second"))
    done = []
    while bench.verdict(second) is None:
        assert len(done) < 20
        done.append(bench.heartbeat())
    assert len(bench.log("action")) == len(done) == bench.state()["heartbeat_count"]
    worked_on = [run["pr"] for run in done if run["pr"]]
    assert worked_on == sorted(worked_on)
    assert [run["skill"] for run in done].count("prj-discover") > 1
    assert bench.verdict(first) == "ready-to-merge"


def test_a_clean_pr_costs_three_requests_and_one_suite_run(bench, github):
    for name in ("one", "two"):
        github.open_pull(name, feature(name))
    bench.drain()
    assert (len(bench.api.calls), len(bench.api.writes)) == (2 + 2 * 3, 2 * 2)
    assert len(bench.log("suite")) == 2 + 2 + 1  # the base whole and garbled, each PR, and both together


def test_select_only_and_dry_runs_change_nothing_but_the_log(bench, github):
    pull = github.open_pull("Break it", BREAKS_ADD)
    for step, args in (("discover", ()), ("triage", ("--pr", 1)), ("review", ("--pr", 1)), ("decision", ("--pr", 1))):
        before = snapshot(bench)
        assert bench.heartbeat("--select-only")["status"] == "ok"
        assert bench.heartbeat("--dry-run")["status"] == "dry-run"
        assert bench.run(step, *args, "--dry-run")["status"] == "dry-run"
        assert (snapshot(bench), bench.api.writes) == (before, [])
        assert bench.run(step, *args)["status"] == "ok"
    assert bench.verdict(pull) == "request-changes"


def test_with_publishing_off_a_read_only_token_will_do_and_later_only_what_is_current_goes_out(bench, github):
    bench.configure(publish=False)
    github.is_read_only = True
    kept, moved, closed = (github.open_pull(name, feature(name)) for name in ("kept", "moved", "closed"))
    github.label(kept, "prj/needs-retriage")
    bench.drain()
    assert bench.drain()["actions"] == 1
    assert bench.api.writes == []
    status = bench.prj("status").stdout
    assert "Publishing is off" in status and "Unsent: verdict" in status and "prj/decision:ready-to-merge" in status
    assert "(`ready-to-merge`)" in bench.prj("show", kept.number).stdout

    github.is_read_only = False
    github.push(moved, BREAKS_ADD)
    github.close(closed)
    bench.configure(publish=True)
    bench.drain()
    assert [bench.verdict(pull) for pull in (kept, moved, closed)] == ["ready-to-merge", "request-changes", None]
    assert not any("Ready" in json.dumps(call.body) for call in bench.api.writes if "/2/" in call.path)


def test_a_push_during_the_tests_is_noticed_before_anything_is_published(bench, github):
    pull = github.open_pull("Looks fine", feature("fine"))
    for step in (("discover",), ("triage", "--pr", 1), ("review", "--pr", 1)):
        bench.run(*step)
    github.push(pull, BREAKS_ADD)
    assert bench.run("decision", "--pr", 1)["status"] == "deferred"
    assert bench.api.writes == []
    bench.drain()
    assert bench.verdict(pull) == "request-changes"


def test_a_failing_pr_backs_off_asks_once_and_resumes_on_a_trusted_ack(bench, github):
    pull = github.open_pull("Doomed", DOCS_ONLY)
    ref = github.repo.path / "refs/pull/1/head"
    ref.unlink()
    assert bench.drain(troubled=True)["failed"] == 1
    assert bench.drain()["actions"] == 1
    for minutes in (6, 16):
        assert pull.comments == []
        github.advance(minutes=minutes)
        assert bench.drain(troubled=True)["failed"] == 1
    assert sorted(pull.labels) == ["prj/phase:PleaseAdvise", "prj/please-advise"]
    assert "failed 3 times" in bench.verdict_comment(pull)
    assert "maintainer" in bench.prj("status").stdout

    ref.write_text(f"{pull.head_sha}\n")
    now = github.stamp()
    github.stamp = lambda days_ago=0: now  # all that follows falls within one second
    github.label(pull, "prj/user-ack", actor="passer-by")
    bench.drain()
    assert bench.verdict(pull) == "please-advise"
    github.label(pull, "prj/user-ack")
    bench.drain()
    assert sorted(pull.labels) == ["prj/decision:ready-to-merge", "prj/phase:ReadyToMerge"]
    assert len(pull.comments) == 1


def test_code_with_no_evidence_is_never_ready_even_after_an_ack(make_bench):
    bench = make_bench(project={"calc.py": "x = 1\n"})
    pull = bench.github.open_pull("Untestable", feature("blind"))
    bench.github.check(pull, "tests", "SKIPPED")
    bench.drain()
    assert bench.verdict(pull) == "please-advise"
    assert bench.prj("ack", 1).code == 0
    bench.drain()
    assert bench.verdict(pull) == "request-changes"
    assert bench.prj("ack", 1).code == 2


@pytest.mark.parametrize("effect", [bad_gateway, dropped])
def test_a_write_that_lands_and_reports_failure_is_not_repeated(bench, github, effect):
    pull = github.open_pull("Docs", DOCS_ONLY)
    github.comment(pull, "<!-- prj:verdict -->\nForged by someone else", author="passer-by")
    bench.api.faults.append(Fault(lambda call: call.is_write, effect, lands=True))
    bench.drain()
    assert [call.path.rpartition("/")[2] for call in bench.api.writes] == ["comments", "labels"]
    assert "(`ready-to-merge`)" in bench.verdict_comment(pull)
    assert pull.comments[0].body.endswith("someone else")


def test_an_outage_is_never_held_against_a_pr(bench, github):
    pull = github.open_pull("Docs", DOCS_ONLY)
    bench.api.faults.append(Fault(lambda call: call.is_write, bad_gateway, times=math.inf))
    for _ in range(4):
        assert bench.drain("--retry-now", troubled=True)["deferred"] == 1
    assert bench.entry(pull)["phase"] == "ReadyToMerge"
    bench.api.faults.clear()
    github.advance(minutes=6)
    bench.drain()
    assert bench.verdict(pull) == "ready-to-merge"


def test_a_pr_that_refuses_every_write_comes_to_rest_and_holds_up_no_other(bench, github):
    locked, other = (github.open_pull(name, {f"{name}.md": name}) for name in ("locked", "other"))
    refusal = Answer(403, {"message": "Unable to create comment because issue is locked."})
    bench.api.faults.append(Fault(lambda call: call.is_write and "/1/" in call.path, lambda: refusal, times=math.inf))
    for _ in range(6):
        bench.drain("--retry-now", troubled=True)
    assert bench.drain("--retry-now")["actions"] == 1
    assert (bench.entry(locked)["phase"], bench.verdict(other)) == ("PleaseAdvise", "ready-to-merge")
    assert "locked" in bench.prj("status", "--json")["prs"][0]["why"]


def test_a_token_that_cannot_write_is_the_operators_problem_and_no_prs(bench, github):
    pull = github.open_pull("Docs", DOCS_ONLY)
    github.is_read_only = True
    run = bench.drain(troubled=True)
    assert (run["status"], run.code) == ("misconfigured", 2) and "prj_publish = false" in run["reason"]
    assert "failures" not in bench.entry(pull)
    github.is_read_only = False
    bench.drain()
    assert bench.verdict(pull) == "ready-to-merge"


def test_writes_are_paced_and_capped_per_hour(bench, github):
    bench.configure(write_interval_seconds=30, max_writes_per_hour=4)
    pulls = [github.open_pull(name, {f"{name}.md": name}) for name in ("a", "b", "c")]
    bench.drain(troubled=True)
    assert [bench.verdict(pull) for pull in pulls] == ["ready-to-merge", "ready-to-merge", None]
    first, second = (datetime.fromisoformat(pull.comments[0].created_at) for pull in pulls[:2])
    assert (second - first).total_seconds() >= 59
    github.advance(hours=1)
    bench.drain()
    assert bench.verdict(pulls[2]) == "ready-to-merge"


def test_a_drain_reports_progress_and_stops_when_its_time_is_up(bench, github):
    github.open_pull("A title with \x1b[31mescapes\nand a newline", DOCS_ONLY)
    assert bench.drain("--max-minutes", 0.001)["stopped"] == "time"
    run = bench.prj("run", "--drain")
    assert "#1 prj-decision: ready-to-merge" in run.stderr
    for shown in (bench.prj("status"), bench.prj("show", "#1")):
        assert "escapes and a newline" in shown.stdout and "\x1b" not in shown.stdout
    assert bench.prj("next").code == 0


def test_the_project_root_is_found_upward_and_the_tree_ignores_itself(bench):
    (deep := bench.root / "a/b").mkdir(parents=True)
    tree, bench.root = bench.tree, deep
    assert bench.heartbeat()["skill"] == "prj-discover"
    assert (tree / ".gitignore").read_text() == "*\n"


@pytest.mark.real_processes
def test_every_mistake_gets_one_line_an_exit_code_and_a_log_entry_and_leaves_the_state_alone(bench, github):
    github.open_pull("Docs", DOCS_ONLY)
    bench.run("discover")
    entries = bench.state()["prs"]

    def expect(status, words, skill, *args, env=None):
        logged = len(bench.log("failure") + bench.log("action"))
        before = (bench.tree / "state.json").read_bytes()
        run = bench.run(skill, *args, env=env)
        assert (run["status"], run.code) == (status, 2), run
        assert words in run["reason"] and run.stderr == f"prj: {run['reason']}\n"
        assert len(bench.log("failure") + bench.log("action")) == logged + 1
        assert (bench.tree / "state.json").read_bytes() == before

    expect("bad-args", "--pr", "decision")
    expect("bad-args", "not a PR number", "review", "--pr", "abc")
    expect("bad-args", "not in the queue", "triage", "--pr", 99)
    expect("bad-args", "unrecognized", "orchestrator", "--drian")
    expect("bad-args", "--drain", "orchestrator", "--jobs", 2)
    expect("bad-args", "--mode must be", "orchestrator", "--mode", "merge")
    expect("bad-args", "not a directory", "orchestrator", "--project-root", "nowhere")
    (bare := bench.folder / "bare-path").mkdir()
    os.symlink(shutil.which("git"), bare / "git")
    for skill, args in (("discover", ()), ("orchestrator", ("--drain",))):
        expect("misconfigured", "gh is not on PATH", skill, *args, env={"PATH": str(bare)})
        expect("misconfigured", "not logged in", skill, *args, env={"GH_TOKEN": "", "GH_ENTERPRISE_TOKEN": ""})
    bench.configure(publish="perhaps")
    expect("misconfigured", "_bmad/config.toml: prj_publish", "orchestrator")
    bench.configure(publish=True, repo="other/project")
    expect("misconfigured", "belongs to example/project", "orchestrator")
    bench.configure(repo="example/project")
    (bench.tree / "state.json").write_text(json.dumps({"version": "3.0", "prs": entries}))
    expect("misconfigured", "Upgrade", "orchestrator")
    assert "prj status" in bench.prj("stauts").stderr


@pytest.mark.real_processes
def test_a_heartbeat_without_gh_leaves_the_state_untouched(bench):
    run = bench.run("orchestrator", env={"PATH": "/nonexistent"})
    assert (run["status"], run.code) == ("misconfigured", 2)
    assert not (bench.tree / "state.json").exists()


def test_a_repository_that_does_not_exist_is_a_configuration_error(make_bench):
    run = make_bench(repo="example/typo").heartbeat()
    assert (run["status"], run.code) == ("misconfigured", 2)
    assert "example/typo" in run["reason"]


@pytest.mark.real_processes
def test_the_newest_gh_and_the_script_that_stands_in_for_gh_agree(make_bench):
    for gh in (None, tools.newest_gh()):
        bench = make_bench(gh=gh)
        pull = bench.github.open_pull("Docs", DOCS_ONLY)
        bench.api.faults.append(Fault(lambda call: call.is_write, bad_gateway, lands=True))
        bench.drain()
        assert (bench.verdict(pull), len(pull.comments)) == ("ready-to-merge", 1)


def test_with_a_slow_suite_the_next_pr_is_worked_on_while_a_verdict_is_published(make_bench):
    bench = make_bench(project={"t.sh": "sleep 1.6; echo '✓ slow'\n"}, test_runner="sh t.sh")
    pulls = [bench.github.open_pull(f"Add {name}", feature(name)) for name in ("one", "two")]

    def wait_for_the_next_run(call):
        if call.method == "POST" and call.path.endswith("issues/1/comments"):
            deadline = time.monotonic() + 60
            while len(bench.log("suite")) < 3 and time.monotonic() < deadline:
                time.sleep(0.05)
            seen.append(len(bench.log("suite")))

    seen = []
    bench.api.before = wait_for_the_next_run
    assert bench.drain()["stopped"] == "idle"
    assert (seen, [bench.verdict(pull) for pull in pulls]) == ([3], ["ready-to-merge"] * 2)


@pytest.mark.real_processes
def test_an_idle_heartbeat_loads_only_what_says_that_nothing_is_due(bench, github):
    github.open_pull("Not yet", feature("unfinished"), draft=True)
    bench.configure(discover_every_n=100)
    bench.drain()

    run = bench.run("orchestrator", env={"PYTHONPROFILEIMPORTTIME": "1"})

    loaded = set(re.findall(r"\| +(prj_core\.\w+)", run.stderr))
    assert run["status"] == "idle" and "prj_core.queue" in loaded
    assert not loaded & {f"prj_core.{room}" for room in ("mail", "git", "sandbox", "languages", "testing", "review")}
