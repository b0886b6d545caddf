"""Damage, a full disk, a jumping clock and dead workers lose nothing."""

import json
import os
import subprocess
import time

import pytest

from prj_core import locks
from prj_core.files import write_atomic
from support import tools
from support.processes import running_with, wait_until
from support.projects import BREAKS_ADD, DOCS_ONLY, feature
from support.standin.api import Answer, Fault


@pytest.mark.parametrize("damage", ["truncated", "missing", "both copies missing"])
def test_a_damaged_state_is_recovered_without_posting_again(bench, github, damage):
    pulls = [github.open_pull("Docs", DOCS_ONLY), github.open_pull("Break it", BREAKS_ADD)]
    bench.drain()
    writes, state_file = len(bench.api.writes), bench.tree / "state.json"
    torn = state_file.read_bytes()[:200]
    state_file.unlink()
    if damage == "truncated":
        state_file.write_bytes(torn)
    if damage == "both copies missing":
        (bench.tree / "state.json.bak").unlink()
    with max(bench.tree.glob("logs/*")).open("a") as log:
        log.write('{"event": "act')

    bench.drain()
    assert [bench.entry(pull)["decision"] for pull in pulls] == ["ready-to-merge", "request-changes"]
    assert len(bench.api.writes) == writes
    assert [path.read_bytes() for path in bench.tree.glob("state.json.damaged-*")] == (
        [torn] if damage == "truncated" else []
    )
    assert [line["skill"] for line in bench.log("action")].count("prj-discover") == 2


def test_a_label_left_by_a_lost_state_does_not_outlive_a_push(bench, github):
    pull = github.open_pull("Docs", DOCS_ONLY)
    bench.drain()
    for copy in bench.tree.glob("state.json*"):
        copy.unlink()
    github.push(pull, BREAKS_ADD)
    bench.run("discover")
    assert pull.labels == []


def test_a_full_disk_defers_and_loses_nothing(bench, github):
    """The tree is copied to a small file system of its own, which is filled to a different level each time."""
    tools.need_bubblewrap()
    bench.configure(sandbox="env")
    pulls = [github.open_pull("Fine", feature("fine")), github.open_pull("Break it", BREAKS_ADD)]
    bench.run("discover")
    script = """
        cp -a "$0.outside/." "$0"
        for spare in 0 4 12 24 48 96 160; do
            cat /dev/zero >"$0/filler" 2>/dev/null; truncate -s "-${spare}K" "$0/filler"
            "$@" --drain --retry-now
            rm "$0/filler"
        done
        "$@" --drain --retry-now
        cp -a "$0/." "$0.outside"
    """
    outside = bench.tree.rename(f"{bench.tree}.outside")
    bench.tree.mkdir()
    mounted = ["bwrap", "--dev-bind", "/", "/", "--size", str(4 << 20), "--tmpfs", str(bench.tree)]
    argv = [*mounted, "sh", "-c", script, str(bench.tree), *bench.argv("orchestrator")]
    done = subprocess.run(argv, cwd=bench.root, env=bench.env, capture_output=True, text=True)
    bench.tree.rmdir()
    outside.rename(bench.tree)

    results = [json.loads(line) for line in done.stdout.splitlines()]
    assert "disk is full" in results[0]["reason"]
    assert all(result["status"] == "deferred" or not result["deferred"] for result in results)  # it stops at once
    assert {result["status"] for result in results} == {"deferred", "ok"} and not any(
        result.get("failed") for result in results
    ), done.stderr
    assert [bench.verdict(pull) for pull in pulls] == ["ready-to-merge", "request-changes"]
    assert "test_add" in bench.verdict_comment(pulls[1])


@pytest.mark.parametrize("days", [-400, 400])
def test_a_clock_that_jumps_strands_nothing(bench, github, days):
    pull = github.open_pull("Docs", DOCS_ONLY)
    (ref := github.repo.path / "refs/pull/1/head").unlink()
    bench.drain(troubled=True)
    ref.write_text(f"{pull.head_sha}\n")
    github.advance(days=days)
    later = github.open_pull("More docs", {"guide.md": "Guide\n"})
    bench.drain()
    assert [bench.verdict(each) for each in (pull, later)] == ["ready-to-merge"] * 2


@pytest.mark.parametrize("sandbox", ["auto", "env"])
def test_a_worker_killed_in_a_hanging_suite_frees_its_pr_and_leaves_nothing(bench, github, sandbox):
    if sandbox == "auto":
        tools.need_bubblewrap()
    duration = f"86399.{os.getpid()}"
    bench.configure(sandbox=sandbox, test_runner=f"if [ -e hang ]; then sleep {duration}; fi; python3 -m unittest -v")
    pull = github.open_pull("Hangs", {"hang": "", **feature("slow")})
    worker = bench.start("--drain")
    wait_until(lambda: running_with("sleep", duration))

    assert bench.run("review", "--pr", 1)["status"] == "busy"
    other = github.open_pull("Docs", DOCS_ONLY)
    assert bench.drain("--jobs", 2)["stopped"] == "busy"  # with one job it would wait for the hanging suite
    assert bench.verdict(other) == "ready-to-merge"

    worker.kill()
    worker.communicate()
    wait_until(lambda: not running_with("sleep", duration))
    (bench.tree / "mirror.git/prj-unfinished").touch()
    (bench.tree / "mirror.git/refs/pull/1").mkdir(parents=True, exist_ok=True)
    (bench.tree / "mirror.git/refs/pull/1/head.lock").touch()
    github.push(pull, {"hang": None})
    bench.drain()
    assert bench.verdict(pull) == "ready-to-merge"


def test_eight_heartbeats_at_once_and_manual_runs_work_no_pr_twice(bench, github):
    pulls = [github.open_pull(name, feature(name)) for name in ("one", "two", "three", "four", "five")]
    beats = 0
    while not all(map(bench.verdict, pulls)):
        assert beats < 160
        crowd = [*(bench.start() for _ in range(8)), bench.start(skill="discover")]
        for process in crowd:
            stdout, stderr = process.communicate()
            assert json.loads(stdout)["status"] in ("ok", "idle", "busy"), stderr
        beats += 8
    assert bench.state()["heartbeat_count"] == beats
    steps = [(line["skill"], line["mode"], line["pr"]) for line in bench.log("action") if line["pr"]]
    assert len(steps) == len(set(steps))
    assert (len(bench.api.writes), len(bench.log("suite"))) == (2 * 5, 2 + 5)


def test_housekeeping_bounds_the_mirror_caches_and_logs_but_not_the_audit_trail(bench, github):
    closed, kept = (github.open_pull(name, feature(name)) for name in ("closed", "kept"))
    bench.drain()
    audit = (bench.tree / "prs/1/decisions.log").read_bytes()
    stale = list(bench.tree.glob("cache/suites/*"))
    for path in stale:
        os.utime(path, (time.time() - 40 * 86_400,) * 2)
    for day in range(100):
        (bench.tree / f"logs/2001-{day:03}.jsonl").touch()
    github.close(closed)
    github.advance(days=2)
    bench.run("discover")
    github.comment(kept, "Thanks!")
    bench.drain()

    refs = subprocess.check_output(
        ["git", "--git-dir", bench.tree / "mirror.git", "for-each-ref", "--format=%(refname)"], text=True
    )
    assert refs.split() == ["refs/heads/main", "refs/pull/2/head"]
    assert stale and not any(path.exists() for path in stale)
    assert len(list(bench.tree.glob("logs/*"))) == 90
    assert (bench.tree / "prs/1/decisions.log").read_bytes() == audit


def test_a_large_fingerprint_index_neither_is_trimmed_nor_pushes_test_results_out(bench, github):
    pulls = [github.open_pull(name, feature(name)) for name in ("one", "two")]
    bench.drain()
    (index,) = bench.tree.glob("cache/*.sqlite")
    os.truncate(index, 300 << 20)  # sparse
    cached = set(bench.tree.glob("cache/**/*"))
    github.advance(days=2)
    github.comment(pulls[0], "Thanks!")
    tidied_at = bench.state()["tidied_at"]
    bench.drain()
    assert bench.state()["tidied_at"] > tidied_at
    assert cached <= set(bench.tree.glob("cache/**/*"))


def test_housekeeping_removes_the_modes_records_of_prs_that_ended_long_ago(bench, github):
    merged, closed, in_use, recent, still_open = (github.open_pull(name, {f"{name}.md": name}) for name in "abcde")
    bench.run("discover")
    modes = bench.tree / "modes"
    for folder in ("1", "2", "3", "4", "5", "99", "fixtures/5"):  # 99 ended before any sweep saw it
        for name in ("watch/report.json", "pushes.json", "claims/i7/claim.json"):
            write_atomic(modes / folder / name, "{}")
    for pull in (merged, in_use):
        github.merge(pull)
    github.close(closed)
    bench.run("discover")
    github.advance(days=60)
    github.merge(recent)
    bench.drain()
    assert len(list(modes.rglob("*.json"))) == 21

    github.advance(days=31)
    github.comment(still_open, "Thanks!")
    with locks.hold(bench.tree / f"locks/modes-{in_use.number}.lock", wait_seconds=0, what="a mode"):
        bench.drain()

    left = {str(folder.relative_to(modes)): sorted(os.listdir(folder)) for folder in modes.glob("**/[0-9]*")}
    whole, if_reopened = ["claims", "pushes.json", "watch"], ["claims", "pushes.json"]
    assert left == {"2": if_reopened, "3": whole, "4": whole, "5": whole, "99": if_reopened}


def test_a_pr_past_a_size_limit_is_refused_at_once_and_alone(bench, github):
    huge = github.open_pull("Huge diff", {"data.csv": ("x" * 99 + "\n") * 350_000})
    wide = github.open_pull("Many files", {f"many/{index}.txt": "" for index in range(20_001)})
    fine = github.open_pull("Fine", feature("fine"))
    assert bench.drain(troubled=True)["failed"] == 2
    assert "over 32 MB" in bench.verdict_comment(huge)
    assert "the limit is 20000" in bench.verdict_comment(wide)
    assert [bench.verdict(pull) for pull in (huge, wide, fine)] == ["please-advise", "please-advise", "ready-to-merge"]


def test_a_drain_is_not_ended_by_words_about_someone_elses_disk(bench, github):
    refused, fine = (github.open_pull(name, {f"{name}.md": name}) for name in ("refused", "fine"))
    answer = Answer(422, {"message": "Our disk is full"})
    bench.api.faults.append(Fault(lambda call: call.is_write, lambda: answer))
    assert bench.drain(troubled=True).get("failed") == 1
    assert (bench.verdict(refused), bench.verdict(fine)) == (None, "ready-to-merge")
