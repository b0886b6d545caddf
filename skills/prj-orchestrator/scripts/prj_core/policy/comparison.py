"""How two runs of the tests differ."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from ..model.results import FAILED, PASSED, SKIPPED, WHOLE_SUITE, SuiteResult


@dataclass(frozen=True)
class Comparison:
    broken: tuple[str, ...]  # fail now, and did not before
    already_failing: tuple[str, ...]
    lost: tuple[str, ...]  # passed before, and no longer run
    gained: tuple[str, ...]  # pass now, and did not exist before
    flaky: tuple[str, ...] = ()  # broken in one run, and passing in the next


def compare(before: SuiteResult, after: SuiteResult, rerun: SuiteResult | None = None) -> Comparison:
    newly_failing = [name for name in after.failed if not _failed_before(before, after, name)]
    flaky = [name for name in newly_failing if rerun and _passes(rerun, name)]
    fullest = rerun if rerun and len(rerun.passed) > len(after.passed) else after
    return Comparison(
        broken=tuple(name for name in newly_failing if name not in flaky),
        already_failing=tuple(name for name in after.failed if _failed_before(before, after, name)),
        lost=_lost(before, fullest),
        gained=tuple(name for name in fullest.passed if name != WHOLE_SUITE and name not in before.tests),
        flaky=tuple(flaky),
    )


def _passes(result: SuiteResult, name: str) -> bool:
    """Whether the test passed. A name that is no single test, such as an unloadable module, passes if the run does."""
    return result.tests.get(name) == PASSED or (
        name not in result.tests and result.exit_code == 0 and bool(result.passed)
    )


def _failed_before(before: SuiteResult, after: SuiteResult, name: str) -> bool:
    """A test counts as failing before only if each of its failing subtests failed before too."""
    return before.tests.get(name) == FAILED and set(after.subtests.get(name, ())) <= set(before.subtests.get(name, ()))


def _lost(before: SuiteResult, after: SuiteResult) -> tuple[str, ...]:
    """Returns the tests that passed before, and are now missing or skipped.

    A parametrised case is not lost if a new case replaces it, since its id may contain a time or an address.
    """
    new_cases = Counter(name.partition("[")[0] for name in after.passed if "[" in name and name not in before.tests)
    lost = []
    for name in before.passed:
        if name not in after.tests and new_cases[test := name.partition("[")[0]]:
            new_cases[test] -= 1
        elif name != WHOLE_SUITE and after.tests.get(name, SKIPPED) == SKIPPED:
            lost.append(name)
    return tuple(lost)
