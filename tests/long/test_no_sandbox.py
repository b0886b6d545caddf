"""With prj_sandbox at auto and no working sandbox, nobody's code is run."""

import os
import shutil

import pytest

from prj_core.config import Config
from prj_core.config.values import repo
from prj_core.errors import NotAllowed
from prj_core.git.worktrees import empty_worktree
from prj_core.sandbox.sandbox import Sandbox
from prj_core.sandbox.worktree import Worktree
from prj_core.testing.suites import Suites
from prj_core.workspace import Workspace
from prj_orchestrator.demo.standin.world import MAINTAINER
from support.claims import EMPTY_MEAN, claim_of, report
from support.installs import levels, message, put_on_path
from support.projects import DROPS_GUARD, PROJECT, feature


def test_no_members_or_bases_code_runs_bare_and_finished_ci_stands_in(make_bench, tmp_path):
    trace = tmp_path / "ran"
    leaves_a_trace = f"open({str(trace)!r}, 'w')\n"
    workflow = (
        "on: pull_request\njobs:\n  tests:\n    runs-on: ubuntu-latest\n    steps:\n      - run: python3 -m unittest\n"
    )
    project = PROJECT | {"tests/__init__.py": leaves_a_trace, ".github/workflows/ci.yml": workflow}
    bench = make_bench(project=project, sandbox="auto", setup_command=f"touch '{trace}'", probe_seconds=2)
    for program in ("bwrap", "sandbox-exec"):
        (bench.folder / "home/tools" / program).unlink(missing_ok=True)
        put_on_path(bench, program, "echo 'Permission denied' >&2; exit 1")
    github = bench.github
    green, red, unchecked = (github.open_pull(name, feature(name), author="maintainer") for name in "abc")
    reported = github.open_pull("Simplify mean", DROPS_GUARD, author="maintainer")
    github.comment(reported, report(leaves_a_trace + EMPTY_MEAN), author="reviewer")
    for pull, conclusion in ((green, "SUCCESS"), (red, "FAILURE"), (reported, "SUCCESS")):
        github.check(pull, "tests", conclusion)

    bench.drain()
    doctor = bench.prj("doctor", "--json")

    assert not trace.exists()
    assert [bench.verdict(pull) for pull in (green, red)] == ["ready-to-merge", "request-changes"]
    assert bench.artifact(green, "review.md")["tests"]["source"] == "ci"
    assert bench.artifact(unchecked, "review.md")["tests_status"] == "unknown"
    assert "no sandbox" in claim_of(bench, reported).note
    assert any("There is no sandbox" in alert for alert in bench.prj("status", "--json")["alerts"])
    assert levels(doctor)["sandbox"] == "warn" and "tests" not in levels(doctor)
    assert "Permission denied" in message(doctor, "sandbox") and "prj_sandbox" in message(doctor, "sandbox")


def test_only_the_operators_own_choice_lets_trusted_code_run_unconfined(tmp_path, monkeypatch):
    os.symlink(shutil.which("git"), tmp_path / "git")
    monkeypatch.setenv("PATH", str(tmp_path))
    workspace = Workspace.at(tmp_path)
    auto, none = (Sandbox(Config(repo("a/b"), sandbox=kind), workspace) for kind in ("auto", "none"))
    with empty_worktree(workspace) as worktree:
        with pytest.raises(NotAllowed, match="is not on PATH"):
            auto.run(worktree, "touch fetched", network=True)
        assert not (worktree.code / "fetched").exists()
        assert none.run(worktree, ":").ok and not none.problem
        with pytest.raises(NotAllowed):
            none.run(Worktree(worktree.folder), ">unmarked")
        assert not (worktree.code / "unmarked").exists()


def test_a_strangers_code_is_refused_even_where_no_caller_asks_first(make_bench, monkeypatch):
    bench = make_bench(sandbox="none")
    monkeypatch.setattr(Suites, "require_permission", lambda self, trusted: None)
    test = {"tests/test_trace.py": f"open({str(trace := bench.folder / 'trace')!r}, 'w')\n"}
    for options, has_run in (({"fork": True, "author": "stranger"}, False), ({"author": MAINTAINER}, True)):
        pull = bench.github.open_pull("Add a test", test, **options)
        bench.run("discover")
        bench.run("review", "--pr", pull.number)
        assert trace.exists() == has_run
