"""One disturbed measurement neither hides a slowdown nor makes one up."""

from types import SimpleNamespace

import pytest

from prj_core.payloads.probe_search import timing
from prj_core.payloads.probe_search.budget import Budget
from prj_core.payloads.probe_search.trials import LOST, Call, Outcome, Trial
from prj_core.review.slowdowns import Timing, judge

LINEAR = {1: 5e-8, 10: 5e-7, 100: 1e-5, 1000: 2e-4}
QUADRATIC = {1: 1e-7, 10: 3e-6, 100: 2e-4, 1000: 2e-2}
MEASUREMENTS = 20  # both sides: at four scales, again at the last, and in five rounds


def findings(monkeypatch, head, disturbed, disturb):
    made = []

    def run_on(scripts, side):
        made.append(Outcome("returns", seconds=side[0][int(scripts[0])]))
        return [[disturb(made[-1]) if len(made) == disturbed + 1 else made[-1]]]

    monkeypatch.setattr(timing, "run_on", run_on)
    runner = SimpleNamespace(
        timers=(LINEAR, head),
        first_lines={"shop.js": 1},
        is_public=lambda call: True,
        finished=lambda trial: trial.call,
        scaled=lambda call, scale: [Call(str(scale))],
        printed=lambda trial: trial.call.script,
    )
    seed = Trial(Call("1"), Outcome("returns"), Outcome("returns", hits=("shop.js:1",)))
    timings = [Timing(**each) for each in timing.find_timings(runner, Budget(600), [seed])]
    return [each.category for each in judge(timings, is_claimed=False)[0]]


def delayed(outcome):
    return outcome._replace(seconds=outcome.seconds + 0.005)


@pytest.mark.parametrize("disturb", [delayed, lambda outcome: LOST], ids=["delayed", "lost"])
def test_a_slowdown_is_found_whichever_measurement_is_disturbed(monkeypatch, disturb):
    missed = [at for at in range(MEASUREMENTS) if findings(monkeypatch, QUADRATIC, at, disturb) != ["slowdown"]]
    assert missed == []


def test_a_delay_makes_no_slowdown(monkeypatch):
    assert [at for at in range(MEASUREMENTS) if findings(monkeypatch, LINEAR, at, delayed)] == []


def test_a_head_that_is_slower_in_only_some_rounds_is_no_slowdown():
    rounds = ((0.001, 0.02), (0.001, 0.02), (0.001, 0.02), (0.001, 0.001), (0.001, 0.001))
    assert judge([Timing("unique(large)", "shop.js", 1, 100, rounds)], is_claimed=False) == ([], ())
