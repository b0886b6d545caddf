"""Running one reproduction on the head and the base, and the rules for what that shows."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum

from ...languages.project import Reproduction
from ...languages.registry import snippets_for
from ...model.results import SuiteResult
from ...model.steps import ClaimVerdict
from ..excerpts import stable_output
from . import observations
from .failures import CANNOT_START, Failure, read_failures
from .intent import may_show_the_bug, reports_crash
from .observations import passes
from .wording import is_brief

HEAD, HEAD_AGAIN, BASE = "head", "head-again", "base"


class Shown(StrEnum):
    """What a trial showed, strongest result first."""

    REPRODUCED = "reproduced"
    ALSO_ON_BASE = "also-on-base"
    CONTRADICTED = "contradicted"
    FLAKY = "flaky"
    TRANSCRIPT = "transcript"
    PASSES = "passes"
    FIXED = "fixed"
    UNUSABLE = "unusable"
    UNTESTED = "untested"

    @property
    def verdict(self) -> ClaimVerdict:
        if self is Shown.REPRODUCED:
            return ClaimVerdict.VERIFIED
        return ClaimVerdict.NOT_VERIFIED if self in (Shown.PASSES, Shown.FIXED) else ClaimVerdict.AMBIGUOUS


@dataclass(frozen=True)
class Trial:
    shown: Shown
    test: Reproduction | None = None
    detail: str = ""  # the failure's message, or why the test is of no use
    output: str = ""
    failing: tuple[str, ...] = ()
    passes_on_base: bool = False
    was_put_to_a_model: bool = False


def try_reproduction(test: Reproduction, prose: str, run: Callable[[str], SuiteResult]) -> Trial:
    """Runs the test and says what it shows. `run` takes HEAD, HEAD_AGAIN or BASE, and is called only as needed."""
    if test.form == "pasted":
        return _try_pasted(test, run)
    head = run(HEAD)
    trial = Trial(Shown.UNUSABLE, test, output=stable_output(head.output))
    if not head.failed:
        if not passes(head):
            return replace(trial, detail="it was skipped, or no test ran")
        is_transcript = may_show_the_bug(test, prose) or _shows_a_change(test, run)
        is_transcript = is_transcript or _may_only_illustrate(test, prose, run)
        return replace(trial, shown=Shown.TRANSCRIPT if is_transcript else Shown.PASSES)

    failures = read_failures(head, test.path)
    if not (real := [failure for failure in failures if not failure.never_ran or _is_the_claim(failure, prose)]):
        return replace(trial, detail=f"it stopped before it could check anything ({failures[0].message})")
    if test.expected_failure and not _shows_expected_failure(test, head.output, real):
        return replace(
            trial, detail=f"its failure ({real[0].message}) does not show the expected {test.expected_failure!r}"
        )
    base = run(BASE)
    on_base = [
        failure for failure in read_failures(base, test.path) if not failure.never_ran or _is_the_claim(failure, prose)
    ]
    if not (real := [failure for failure in real if not failure.may_be_misuse or passes(base)]):
        return replace(trial, detail=f"it may be calling the code wrongly ({failures[0].message})")
    if may_show_the_bug(test, prose) and not passes(base) and all(failure.is_failed_check for failure in real):
        return replace(trial, shown=Shown.TRANSCRIPT, failing=tuple(head.failed))
    repeated = {_signature(failure, test) for failure in read_failures(run(HEAD_AGAIN), test.path)}
    if not (real := [failure for failure in real if _signature(failure, test) in repeated]):
        return replace(trial, shown=Shown.FLAKY)
    shared = {_signature(failure, test) for failure in on_base}
    new_failures = [failure for failure in real if _signature(failure, test) not in shared]
    if new_failures and on_base and test.form in ("test", "script") and not is_brief(prose):
        detail = f"it stops with {new_failures[0].message} here and with {on_base[0].message} on the base"
        return replace(trial, shown=Shown.TRANSCRIPT, detail=detail, failing=tuple(head.failed))
    shown = Shown.REPRODUCED if new_failures else Shown.ALSO_ON_BASE
    return Trial(shown, test, (new_failures or real)[0].message, trial.output, tuple(head.failed), passes(base))


def _try_pasted(test: Reproduction, run: Callable[[str], SuiteResult]) -> Trial:
    """Tries pasted code. Unless the report's expected result decides the matter, only reports both outcomes."""
    result = run(HEAD)
    head = observations.observe(result, test)
    trial = Trial(Shown.UNUSABLE, test, output=stable_output(result.output), failing=tuple(result.failed))
    failure = None if head.missed else head.failure
    if not (head.passed or head.failure):
        return replace(trial, detail="it was skipped, or no test ran")
    if failure and failure.never_ran and not head.values and not observations.is_reported(failure, test):
        return replace(trial, detail=f"it stopped before it could check anything ({failure.message})")
    base = observations.observe(run(BASE), test)
    detail = observations.side_by_side(head, base, test)
    trial = replace(trial, shown=Shown.TRANSCRIPT, detail=detail, passes_on_base=base.passed)
    if head.passed:
        return replace(trial, shown=Shown.PASSES) if observations.gives_what_is_wanted(head, base, test) else trial
    if observations.is_shared(head, base, test):
        return replace(trial, shown=Shown.ALSO_ON_BASE)
    if head.way == base.way and not head.values:
        return replace(trial, shown=Shown.UNUSABLE)
    if head.way == base.way or not observations.is_a_new_bug(head, base, test):
        return trial
    is_steady = observations.observe(run(HEAD_AGAIN), test).way == head.way
    return replace(trial, shown=Shown.REPRODUCED if is_steady else Shown.FLAKY)


def _shows_a_change(test: Reproduction, run: Callable[[str], SuiteResult]) -> bool:
    """Whether a test that passes on the head fails on the base.

    Such a test may record the new, wrong result, or be a call that should raise.
    """
    if test.form == "call":
        return any(not (each.never_ran or each.is_in_test) for each in read_failures(run(BASE), test.path))
    return test.form == "doctest" and not passes(run(BASE))


def _may_only_illustrate(test: Reproduction, prose: str, run: Callable[[str], SuiteResult]) -> bool:
    """Whether a pass on both sides proves nothing: the test may be incidental to a long report, or may only print."""
    has_check = bool((snippets := snippets_for(test.path)) and re.search(snippets.checks, test.source))
    is_the_point = is_brief(prose) and (has_check or reports_crash(prose))
    return test.form in ("test", "script") and not is_the_point and passes(run(BASE))


def _is_the_claim(failure: Failure, prose: str) -> bool:
    """Whether an error that usually means a broken test, such as a NameError, is the reported bug in the project."""
    return (
        failure.kind != CANNOT_START and not failure.is_in_test and failure.line is not None and failure.kind in prose
    )


def _signature(failure: Failure, test: Reproduction) -> tuple[str, str, int | None]:
    """Identifies how a test failed. It omits the line for an existing test, which may have moved since the base."""
    return failure.test, failure.kind, None if test.form == "named" else failure.line


def _shows_expected_failure(test: Reproduction, output: str, failures: list[Failure]) -> bool:
    """Whether the expected failure appears, outside the test's echoed source. pytest often omits "AssertionError"."""
    kinds = {"AssertionError" if failure.kind == "Failed" else failure.kind for failure in failures}
    if test.expected_failure.strip() in kinds:
        return True
    source = {line.strip() for line in test.source.split("\n")}
    said = " ".join(line for line in output.split("\n") if line.lstrip("> ").strip() not in source)
    return " ".join(test.expected_failure.split()) in " ".join(said.split())
