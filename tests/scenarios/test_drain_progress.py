"""One PR's drain, a drain's progress, and doctor's estimate of it."""

from prj_orchestrator.scheduler.progress import Progress
from support.projects import guide


def backlog(bench):
    return next(each["message"] for each in bench.run("setup", "--doctor")["checks"] if each["name"] == "backlog")


def test_a_drain_for_one_pr_touches_only_what_it_needs(bench, github):
    needed, other, another = (guide(github, name) for name in ("needed", "other", "another"))
    wanted = guide(github, "wanted", body="Depends on #1")
    run = bench.drain("--pr", wanted.number, "--progress")
    assert (run["pr"], run["decision"]) == (wanted.number, "ready-to-merge") and "[2/2 PRs]" in run.stderr
    assert bench.verdict(wanted) == bench.verdict(needed) == "ready-to-merge"
    assert bench.entry(other)["phase"] == bench.entry(another)["phase"] == "Discovered"
    assert backlog(bench).startswith("2 open PRs to judge: about")

    github.merge(needed)
    assert bench.drain("--pr", wanted.number)["decision"] == "ready-to-merge"
    assert bench.entry(wanted)["tested_base"] == needed.merge_commit
    assert bench.heartbeat("--drain", "--pr", 99)["status"] == bench.heartbeat("--pr", 2)["status"] == "bad-args"


def test_the_time_left_does_not_count_the_first_prs_setting_up():
    progress = Progress()
    assert progress.describe({1, 2, 3, 4}, 1) == "0/4 PRs"
    assert progress.describe({2, 3, 4}, 100) == "1/4 PRs, about 5 min left"
    assert progress.describe({3, 4}, 110) == "2/4 PRs, about 20 s left"
    assert progress.describe(set(), 130) == "4/4 PRs"
