"""What a pasted snippet gave on the head and on the base, and what the two results mean. No I/O."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ...languages.project import Reproduction, Watched
from ...languages.registry import snippets_for
from ...languages.snippets import SHOWN
from ...model.results import WHOLE_SUITE, SuiteResult
from ...text import one_line
from .failures import CANNOT_START, CRASH, TIMEOUT, Failure, read_failures
from .pasted_code import is_about_line_breaks, is_same, lines_of

_LACKS_THE_NAME = re.compile(r"has no attribute|is not a (?:function|constructor)")


@dataclass(frozen=True)
class Observation:
    values: dict[int, str]  # by step
    passed: bool
    missed: int | None = None  # the step that did not give the expected value
    failure: Failure | None = None
    is_accident: bool = False  # the project's code raised an exception by accident, not on purpose

    @property
    def way(self) -> object:
        """How the run failed: a value that is equal for two runs that fail in the same way."""
        return self.missed or (self.failure and (self.failure.kind, self.failure.line, len(self.values)))

    @property
    def failed_a_check(self) -> bool:
        return bool(self.missed or (self.failure and self.failure.is_failed_check and self.failure.is_in_test))

    @property
    def lacks_the_code(self) -> bool:
        failure = self.failure
        return bool(failure and (failure.never_ran or (failure.is_in_test and _LACKS_THE_NAME.search(failure.message))))


def passes(result: SuiteResult) -> bool:
    return not result.failed and any(name != WHOLE_SUITE for name in result.passed)


def observe(result: SuiteResult, test: Reproduction) -> Observation:
    found = SHOWN.findall(result.output)
    values = {int(step): text.strip()[:2200] for step, _, text in found}
    missed = next((int(step) for step, mark, _ in found if mark), None)
    failure = next(iter(read_failures(result, test.path)), None)
    passed = passes(result)
    if failure is None or missed:
        return Observation(values, passed, missed, failure)
    snippets = snippets_for(test.path)
    is_accident = bool(snippets and snippets.is_accident(failure.message, result.output))
    is_stopped = failure.kind in (TIMEOUT, CRASH, CANNOT_START)
    return Observation(values, passed, None, failure, is_accident and not failure.is_in_test and not is_stopped)


def is_reported(failure: Failure, test: Reproduction) -> bool:
    """Whether the report complains of this exception. If it names none, as with a Go or Rust panic, any counts."""
    if failure.never_ran and (failure.is_in_test or failure.kind not in test.exceptions):
        return False
    return test.crashes and (not test.exceptions or failure.kind in test.exceptions)


def gives_what_is_wanted(head: Observation, base: Observation, test: Reproduction) -> bool:
    """Whether a passing head shows that the report's expected results are met."""
    expectations = [each for each in test.watched if each.wanted]
    if not test.is_conclusive or any(each.step not in head.values for each in expectations):
        return False
    if base.passed and not test.is_brief:
        return False  # the code passes on both sides, but a long report may describe a bug that it does not cover
    if base.passed and test.crash_is_shown and not expectations:
        return False  # it crashed for the reporter, so the test lacks something that they ran
    if any(_shows_what_was_seen(head, each) and each.seen != each.wanted for each in expectations):
        return False  # it still gives the reported value, such as 6.0 where 6 is expected
    # With no expected value, a changed value may be the reported bug, so the values must match the base's.
    return bool(expectations) or not base.passed or _without_addresses(head) == _without_addresses(base)


def is_a_new_bug(head: Observation, base: Observation, test: Reproduction) -> bool:
    """Whether the PR caused the failure, given that the head fails and the base does not fail in the same way."""
    assert head.failure
    if head.failed_a_check:
        step = next((each for each in test.watched if each.step == head.missed), None)
        is_as_reported = bool(step and _shows_what_was_seen(head, step) and not is_same(step.seen, step.wanted))
        is_only_expected = base.lacks_the_code and not (step and step.seen)
        is_sure = test.is_conclusive or (step is None and test.is_brief)
        return (base.passed and (test.is_conclusive or test.is_brief)) or (
            is_sure and (is_as_reported or is_only_expected)
        )
    if not is_reported(head.failure, test):
        if base.passed:
            return head.is_accident or any(each.wanted for each in test.watched)
        return head.is_accident and base.lacks_the_code and test.is_brief
    if base.passed:
        # A deliberate exception counts only for a brief report, since a long one may be asking for it.
        return head.is_accident or (test.is_brief and (bool(test.exceptions) or test.is_conclusive))
    is_certain = head.is_accident or (bool(test.exceptions) and not head.failure.may_be_misuse)
    return is_certain and (base.lacks_the_code or (head.is_accident and bool(test.exceptions)))


def is_shared(head: Observation, base: Observation, test: Reproduction) -> bool:
    """Whether the head and the base both show the reported bug."""
    if head.way != base.way or head.failure is None:
        return False
    if head.missed:
        step = next((each for each in test.watched if each.step == head.missed), None)
        is_unchanged = _without_addresses(head).get(head.missed) == _without_addresses(base).get(head.missed)
        # A different value on the base may be the expected one, written another way.
        return bool(step and is_unchanged and (_shows_what_was_seen(head, step) if step.seen else test.is_brief))
    return head.failed_a_check or is_reported(head.failure, test)


def side_by_side(head: Observation, base: Observation, test: Reproduction) -> str:
    """Describes the most telling step: one that missed its expected value, else one that differs, else the last."""
    here, there = _without_addresses(head), _without_addresses(base)
    steps = [each for each in test.watched if each.step in here or each.step in there]
    differing = [each for each in steps if here.get(each.step) != there.get(each.step)]
    missed = [each for each in steps if each.step in (head.missed, base.missed)]
    is_crash = any(each.failure and not each.missed for each in (head, base))
    step = next(iter(missed + differing + ([] if is_crash else steps[::-1])), None)
    subject = one_line(step.code, 60) if step else "its code"
    expectation = f", and the report wants {one_line(step.wanted, 60)}" if step and step.wanted else ""
    on_head, on_base = _outcome(head, step), _outcome(base, step)
    return f"{subject} {on_head} here and {'likewise' if on_base == on_head else on_base} on the base{expectation}"


def _outcome(run: Observation, step: Watched | None) -> str:
    if step and step.step in run.values:
        return f"gives {one_line(_without_addresses(run)[step.step], 80) or 'nothing'}"
    if run.failure and run.failure.kind == TIMEOUT:
        return "does not finish in time"
    if run.failure:
        return "does not get that far" if run.missed else f"stops with {one_line(run.failure.message, 80)}"
    return "runs to its end"


def _shows_what_was_seen(run: Observation, step: Watched) -> bool:
    if not step.seen or step.step not in run.values:
        return False
    value = run.values[step.step]
    return (
        lines_of(value) == lines_of(step.seen)
        if is_about_line_breaks(step.seen, step.wanted)
        else is_same(value, step.seen)
    )


def _without_addresses(run: Observation) -> dict[int, str]:
    return {step: re.sub(r"\b0x[0-9a-f]{6,16}\b", "0x…", text) for step, text in run.values.items()}
