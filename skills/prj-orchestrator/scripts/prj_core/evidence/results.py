"""What a test run showed, and how two runs differ."""

from __future__ import annotations

from dataclasses import dataclass, field

PASSED, FAILED, SKIPPED = "passed", "failed", "skipped"

Row = tuple[str, str, str]  # what a report says of one test: its id, its status, and why it failed

# Stand in for a test where a run has no per-test result to show.
WHOLE_SUITE = "(whole suite)"
SETUP = "(setup command)"


@dataclass(frozen=True)
class SuiteResult:
    command: str
    exit_code: int = 0
    stopped: str = ""  # "timeout" or "output"
    seconds: float = 0
    tests: dict[str, str] = field(default_factory=dict)  # id -> passed, failed or skipped
    messages: dict[str, str] = field(default_factory=dict)  # id -> why it failed, where the runner says
    output: str = ""

    def named(self, status: str) -> list[str]:
        return [name for name, outcome in self.tests.items() if outcome == status]

    @property
    def passed(self) -> list[str]:
        return self.named(PASSED)

    @property
    def failed(self) -> list[str]:
        return self.named(FAILED)


@dataclass(frozen=True)
class Comparison:
    broken: tuple[str, ...]  # fail now, and did not before
    already_failing: tuple[str, ...]
    lost: tuple[str, ...]  # passed before, and no longer run
    gained: tuple[str, ...]  # pass now, and did not exist before
    flaky: tuple[str, ...] = ()  # broken in one run, and passing in the next


def compare(before: SuiteResult, after: SuiteResult, rerun: SuiteResult | None = None) -> Comparison:
    newly_failing = [name for name in after.failed if before.tests.get(name) != FAILED]
    flaky = [name for name in newly_failing if rerun and _passes(rerun, name)]
    fullest = rerun if rerun and len(rerun.passed) > len(after.passed) else after
    return Comparison(
        broken=tuple(name for name in newly_failing if name not in flaky),
        already_failing=tuple(name for name in after.failed if before.tests.get(name) == FAILED),
        lost=tuple(
            name for name in before.passed if name != WHOLE_SUITE and fullest.tests.get(name, SKIPPED) == SKIPPED
        ),
        gained=tuple(name for name in fullest.passed if name != WHOLE_SUITE and name not in before.tests),
        flaky=tuple(flaky),
    )


def _passes(result: SuiteResult, name: str) -> bool:
    """A name that is no single test, such as a module that failed to load, passes when the whole run does."""
    return result.tests.get(name) == PASSED or (
        name not in result.tests and result.exit_code == 0 and bool(result.passed)
    )
