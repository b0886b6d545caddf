"""Something else happens at the worst moment: another worker, a sweep, `prj ack`, or a child that exits."""

import os
import selectors
import time

import pytest

from prj_core import clock
from prj_core.config import Config
from prj_core.config.values import repo
from prj_core.context import Context
from prj_core.queue import lifecycle
from prj_core.queue.entries import Advice
from prj_core.queue.phases import REFRESH, TO_DECISION, TO_OVERLAP, TO_REVIEW, Phase
from prj_core.runlog import RunLog
from prj_core.runtime.executor import execute
from prj_core.runtime.outcome import Outcome
from prj_core.runtime.skill import Request, Skill
from prj_core.sandbox.process import run_bounded
from prj_core.workspace import Workspace
from prj_orchestrator.scheduler.heartbeat import retry_now
from support.entries import changed, make_entry

REVIEWING = make_entry(1, Phase.REVIEWING, next_action=TO_REVIEW.action, signals="before")
ASKING = make_entry(1, Phase.PLEASE_ADVISE, advice=Advice("no-evidence", "Well?", TO_REVIEW))


@pytest.fixture
def ctx(tmp_path):
    workspace = Workspace.at(tmp_path)
    return Context(workspace, Config(repo("example/project"), publish=False), RunLog(workspace))


def put(ctx, entry):
    with ctx.store.transaction() as state:
        state.put(entry)


@pytest.mark.parametrize(
    ("skill", "begun", "meanwhile"),
    [
        ("prj-review", REVIEWING, lifecycle.move(changed(REVIEWING, round=1), TO_OVERLAP, "")),
        ("prj-review", REVIEWING, changed(REVIEWING, signals="CI has finished", errands=(REFRESH,))),
        ("prj-orchestrator", ASKING, lifecycle.acknowledge(ASKING, "")),
    ],
    ids=["woken by a rival", "checks changed", "acknowledged"],
)
def test_overtaken_work_is_dropped_and_is_no_trouble(ctx, skill, begun, meanwhile):
    def run(ctx, request):
        put(ctx, meanwhile)
        return Outcome("done", files={"review.md": "old news"}, step=TO_DECISION)

    put(ctx, begun)
    result = execute(ctx, Skill(skill, "", run), Request(None, begun))
    state = ctx.store.read()
    assert (result["status"], result["dropped"]) == ("ok", True)
    assert (state.entry(1), state.data.get("sweep_wanted")) == (meanwhile, None)
    assert not (ctx.workspace.pr_dir(1) / "review.md").exists()


def test_a_held_pr_whose_original_ended_meanwhile_is_compared_again(ctx):
    put(ctx, changed(ASKING, advice=Advice(lifecycle.REPOSITORY_CAUSE, "No test passes.", TO_REVIEW), duplicate_of=2))
    with ctx.store.transaction() as state:
        lifecycle.wake_dependants(state, {2}, clock.stamp())
    retry_now(ctx)
    assert ctx.store.read().entry(1).next_action == TO_OVERLAP.action


def test_output_is_kept_when_a_child_prints_and_exits_between_two_looks(tmp_path, monkeypatch):
    class Descheduled(selectors.DefaultSelector):
        def select(self, timeout):
            if not (ready := super().select(timeout)):
                (tmp_path / "go").touch()
                time.sleep(0.5)
            return ready

    monkeypatch.setattr(selectors, "DefaultSelector", Descheduled)
    script = "until [ -e go ]; do sleep 0.02; done; echo 1 failed"
    assert run_bounded(["sh", "-c", script], cwd=tmp_path, env=os.environ, timeout=30).output == "1 failed\n"
