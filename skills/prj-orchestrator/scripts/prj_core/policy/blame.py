"""Decides whether a failing test is the PR's fault, or whether more runs are needed to tell."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from ..model.results import FAILED, PASSED
from .failures import Failure

# A test that fails at random one time in three gives six failures on the PR and five passes on the base about twice in
# 10,000 tries.
HEAD_RUNS, BASE_RUNS = 6, 5
RUNS_IF_NEW = 8  # the base has no such test to compare with
_FAILURES_BESIDE_A_FLAKE = 3


class Observation(NamedTuple):
    """One test in one run."""

    status: str  # passed, failed, skipped, or empty when the run does not name it
    way: Failure | None = None  # how it failed


class Fate(StrEnum):
    FINE = "fine"
    FLAKY = "flaky"
    ALREADY_FAILING = "already-failing"
    BROKEN = "broken"
    FAILS_DIFFERENTLY = "fails-differently"
    UNSETTLED = "unsettled"  # it never passed with the PR, and its failures are not shown to be the PR's
    NOT_RERUN = "not-rerun"  # skipped, since other new failures were already shown to be the PR's
    # Undecided: another run is needed.
    RUN_HEAD = "run-head"
    RUN_BASE = "run-base"


def fate_of(base: Sequence[Observation], head: Sequence[Observation]) -> Fate:
    """Returns the test's fate, or which side to run next. The base's first run may be days old, so it is rerun.

    Base and PR runs alternate, so that a temporary problem with the machine cannot affect only the PR.
    """
    failures = [each.way for each in head if each.way]
    if not failures or any(each.status == PASSED for each in head):
        return Fate.FLAKY if failures else Fate.FINE
    if len(base) < 2:
        return Fate.RUN_BASE
    old = [each.way for each in base if each.way]
    if all(each.status == FAILED for each in base[1:]):
        is_worse = all(failure.is_worse_than(each) for failure in failures for each in old)
        if not (is_worse and _is_steady(old) and _is_steady(failures)):
            return Fate.ALREADY_FAILING if len(old) == len(base) or len(base) >= BASE_RUNS else Fate.RUN_BASE
        return _next_run(base, head, HEAD_RUNS) or Fate.FAILS_DIFFERENTLY
    # A failure that the base has also shown, even once, does not count against the PR.
    new = [failure for failure in failures if not any(map(failure.is_like, old))]
    if all(each.status not in (PASSED, FAILED) for each in base):
        return Fate.RUN_HEAD if len(head) < RUNS_IF_NEW else Fate.BROKEN if len(new) == len(head) else Fate.UNSETTLED
    is_proven = len(new) >= (_FAILURES_BESIDE_A_FLAKE if old else HEAD_RUNS)
    return _next_run(base, head, HEAD_RUNS) or (Fate.BROKEN if is_proven else Fate.UNSETTLED)


def _next_run(base: Sequence[Observation], head: Sequence[Observation], wanted: int) -> Fate | None:
    if len(head) < wanted and (len(head) < len(base) or len(base) >= BASE_RUNS):
        return Fate.RUN_HEAD
    return Fate.RUN_BASE if len(base) < BASE_RUNS else None


def _is_steady(failures: Sequence[Failure]) -> bool:
    """Whether all the failures match. A message that varies, as with a time or random value, cannot be compared."""
    return all(failure.is_like(failures[0]) for failure in failures)
