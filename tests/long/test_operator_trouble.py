"""Trouble that is the operator's to mend is shown to them, and costs no PR anything."""

import math
from itertools import islice

import pytest

from prj_core.languages.registry import command_for_tests
from prj_core.languages.runners import configured_runner
from support import tools
from support.projects import CALC, feature
from support.shop import JS, JS_HEAD, innocent, js_test, outcome
from support.standin.api import Answer, Fault


def test_a_setting_under_another_table_stops_the_run(bench, github):
    innocent(github)
    with open(bench.root / "_bmad/config.toml", "a") as file:
        file.write('\n[modules.bmm]\nproject_name = "shop"\nprj_publish = false\n')
    run = bench.heartbeat("--drain")
    assert (run.code, bench.api.calls) == (2, [])
    assert "_bmad/config.toml" in run["reason"] and "[modules.bmm]" in run["reason"]


def test_when_few_retests_fit_in_a_day_the_longest_waiting_go_first(bench, github):
    for index in range(4):  # ready PRs would be tested together
        github.open_pull(f"Part {index}", {"calc.py": CALC.replace("a + b", f"a + b + {index + 1}")})
    bench.drain()
    retested = []
    for day in range(2):
        github.advance(days=1, minutes=1)
        github.commit(feature(f"day_{day}"))
        bench.run("discover")
        runs = (bench.heartbeat() for _ in range(12))
        retested += islice((run["pr"] for run in runs if run.get("mode") == "retest"), 2)
    assert sorted(retested) == [1, 2, 3, 4]


@pytest.mark.parametrize("flags", [(), ("--drain",)])
def test_a_revoked_token_is_an_alert_in_status_and_in_the_digest(bench, github, flags):
    innocent(github)
    bench.drain()
    bench.api.faults.append(
        Fault(lambda call: True, lambda: Answer(401, {"message": "Bad credentials"}), times=math.inf)
    )
    github.advance(hours=1)
    assert "misconfigured" in {bench.heartbeat(*flags)["status"] for _ in range(3)}
    github.advance(days=3, hours=9)
    bench.heartbeat(*flags)
    (digest,) = bench.tree.glob("reports/*.md")
    assert "rejected gh's token" in digest.read_text() and "rejected gh's token" in bench.prj("status").stdout

    bench.api.faults.clear()
    bench.drain()
    assert bench.prj("status", "--json")["alerts"] == []


def test_a_deleted_comment_and_labels_are_respected_and_said(bench, github):
    pull = innocent(github)
    bench.drain()
    writes = len(bench.api.writes)
    github.advance(minutes=1)
    pull.comments.clear()
    pull.labels.clear()
    github.touch(pull)
    bench.drain()
    assert len(bench.api.writes) == writes
    assert "removed our comment and labels" in bench.prj("status", "--json")["prs"][0]["why"]
    github.label(pull, "prj/needs-retriage")
    bench.drain()
    assert bench.verdict(pull) == "ready-to-merge" and "removed" not in bench.prj("status").stdout


def test_a_lock_is_named_and_the_token_is_not_suspected(bench, github):
    innocent(github)
    refusal = Answer(403, {"message": "Unable to create comment because issue is locked."})
    bench.api.faults.append(Fault(lambda call: call.is_write, lambda: refusal, times=math.inf))
    bench.drain(troubled=True)
    error = bench.prj("status", "--json")["prs"][0]["last_error"]
    assert "conversation is locked" in error and "token" not in error


@pytest.mark.parametrize(
    ("command", "kept"),
    [
        ("pytest -c ci/pytest.ini tests", "pytest -c ci/pytest.ini"),
        ("uv run --with pytest pytest", "uv run --with pytest pytest"),
        ("python -m pytest --rootdir=src -W error -m 'not slow' tests", "python -m pytest --rootdir src -W error"),
    ],
)
def test_a_targeted_run_keeps_the_arguments(command, kept):
    assert command_for_tests(configured_runner(command, ""), ["a.py::test_a"]) == f"{kept} a.py::test_a"


def test_a_runner_that_never_exits_is_ended_soon_after_its_results(make_bench):
    mocha = tools.TOOLS / "runners/node_modules/.bin/mocha"
    if not mocha.exists():
        tools.missing("mocha")
    project = {"shop.js": JS, "test/shop.js": JS_HEAD + "setInterval(() => {}, 1000);\n" + js_test("adds")}
    bench = make_bench(
        project=project, test_runner=str(mocha), sandbox_paths=[str(mocha.parents[1])], test_timeout_seconds=60
    )
    pull = innocent(bench.github)
    bench.drain()
    assert outcome(bench, pull) == ("ready-to-merge", "pass") and "1 passed" in bench.verdict_comment(pull)
