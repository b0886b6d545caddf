"""Which tests are rerun when very many fail."""

from types import SimpleNamespace

import pytest

from prj_core.model.results import SuiteResult
from prj_core.policy.blame import Fate
from prj_core.testing.reruns import examine

IN_A, IN_B = ([f"test_{file}.py::test_{number}" for number in range(21)] for file in "ab")


class Runs:
    """Every test passes on the base. With the PR all fail at first, and `steady` go on failing."""

    def __init__(self, steady, can_select):
        self._steady, self._can_select = steady, can_select

    def base(self, count, only=(), *, is_shared=False):
        return self._run(only, ())

    def head(self, count, only=()):
        return self._run(only, self._steady if count else [*IN_A, *IN_B])

    def _run(self, only, failing):
        only = only if self._can_select else ()
        tests = {name: "failed" if name in failing else "passed" for name in only or [*IN_A, *IN_B]}
        return SuiteResult(" ".join(["pytest", *only]), tests=tests)


@pytest.mark.parametrize(
    ("steady", "can_select", "blamed", "not_rerun"),
    [
        ([*IN_A, *IN_B], True, IN_A[:5], [*IN_A[5:], *IN_B]),
        ([*IN_A, *IN_B], False, [*IN_A, *IN_B], []),
        (IN_B, True, IN_B, []),
        ([], True, [], []),
    ],
    ids=["a few are enough", "whole runs show all", "the few were flaky", "all were flaky"],
)
def test_the_rest_are_rerun_unless_the_first_few_blame_the_pr(steady, can_select, blamed, not_rerun):
    found = examine(Runs(steady, can_select))
    assert (found.blamed, found.tests[Fate.NOT_RERUN]) == (blamed, not_rerun)


def test_the_few_come_from_the_smallest_file():
    class WithASmallFile(Runs):
        def _run(self, only, failing):
            run = super()._run(only, failing)
            return SuiteResult(run.command, tests={name: run.tests[name] for name in run.tests if name not in IN_B[3:]})

    assert examine(WithASmallFile([*IN_A, *IN_B], can_select=True)).blamed == IN_B[:3]


@pytest.mark.parametrize(
    ("old", "new", "is_blamed"),
    [
        ("KeyError: 'No time zone'", "KeyError: 'No time zone'", False),
        ("KeyError: 'No time zone'", "KeyError: 'price'", True),
        ("AssertionError: assert False", "AssertionError: assert False", True),
    ],
)
def test_a_new_test_is_not_blamed_for_the_very_error_that_stops_an_old_one(old, new, is_blamed):
    def run(messages):
        tests = {"t.py::fine": "passed"} | dict.fromkeys(messages, "failed")
        return lambda *_, **__: SuiteResult("pytest", tests=tests, messages=messages)

    found = examine(SimpleNamespace(base=run({"t.py::old": old}), head=run({"t.py::old": old, "t.py::new": new})))
    assert (found.blamed, found.unsettled) == ((["t.py::new"], []) if is_blamed else ([], ["t.py::new"]))
