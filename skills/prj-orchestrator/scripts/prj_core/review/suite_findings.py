"""What the runs showed, as findings with a file and a line."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..environments.build_logs import last_exception
from ..git.changes import Change
from ..model.artifacts import Finding, Severity, finding
from ..model.results import SETUP, STEP, WHOLE_SUITE
from ..policy.blame import Fate
from ..policy.comparison import compare
from ..testing.locations import locate_test
from ..testing.pull_tests import PullTests
from ..testing.reruns import Examination
from ..testing.weakened_suite import ONE_ASSERTION, defined_test, find_weakenings
from ..text import one_line, plural, some_of
from .weakened_tests import LOST_TESTS, TEST_CONFIG

_LISTED = 20
_SUBJECTS = {WHOLE_SUITE: "The test run", SETUP: "Installing it"}


def failures(change: Change, found: Examination, blamed: Sequence[str]) -> Iterator[Finding]:
    differing = found.tests[Fate.FAILS_DIFFERENTLY]
    listed = sorted(blamed, key=lambda name: name.startswith(STEP))[:_LISTED]
    unlisted = len(blamed) - len(listed) + len(found.tests[Fate.NOT_RERUN])
    for name in listed:
        message = next((run.messages[name] for run in found.head if name in run.messages), "")
        if name == WHOLE_SUITE and (exception := last_exception(found.head[0].output)):
            message += f", after {one_line(exception, 200)}"
        subject = _SUBJECTS.get(name) or (f"The step {name.removeprefix(STEP)}" if name.startswith(STEP) else name)
        claim = f"{subject} fails, and {_on_base(name, found, is_different=name in differing)}{f': {message}' if message else '.'}"
        made = finding("test-failure", Severity.BLOCKER, *locate_test(change.mirror, change, name), claim)
        yield replace(made, subject=name, unlisted=unlisted if name == listed[-1] else 0)


def _on_base(name: str, found: Examination, *, is_different: bool) -> str:
    if is_different:
        return (
            "fails in fewer subtests on the base"
            if name in found.head[0].subtests
            else "not in the way that it does on the base"
        )
    if any(name in run.passed or (name in _SUBJECTS and not run.failed) for run in found.base):
        return "passes on the base" + (
            ", though not every time" if any(name in run.failed for run in found.base) else ""
        )
    return "does not fail on the base"


def notes(tests: PullTests, found: Examination, passed_in_ci: Sequence[str], *, is_blamed: bool) -> Iterator[Finding]:
    """Yields findings that block nothing, but that a maintainer should see."""
    change, comparison = tests.change, compare(found.base[-1], found.fullest)
    if (lost := comparison.lost) and not is_blamed:
        claim = f"{plural(len(lost), 'test')} that passed on the base no longer ran: {some_of(lost, 5)}"
        is_replaced = len(comparison.gained) >= len(lost) or (comparison.gained and _are_merged(change, lost))
        severity = Severity.MINOR if is_replaced else Severity.MAJOR
        yield finding(LOST_TESTS, severity, *locate_test(change.mirror, change, lost[0]), claim)
    if old := [name for name in passed_in_ci if name in found.base[0].passed]:
        claim = f"CI passes, but here this PR fails {some_of(old)}, which the base passes."
        yield finding("fails-here", Severity.MAJOR, *locate_test(change.mirror, change, old[0]), claim)
    reported = [each.file for each in find_weakenings(change.files) if each.kind == TEST_CONFIG]
    for file in change.files:
        if file.old_path in tests.pinned_files and file.path not in reported:
            claim = "It changes a script that the test command calls. The tests were run with the base's version."
            yield finding(TEST_CONFIG, Severity.MAJOR, file.path, file.first_line, claim)


def _are_merged(change: Change, lost: Sequence[str]) -> bool:
    """Whether the PR deletes as many tests as were lost, and still ends with no fewer assertions."""
    removed = [line for file in change.files for _, line in file.removed]
    added = [line for file in change.files for _, line in file.added]
    before, after = (sum(bool(ONE_ASSERTION.match(line)) for line in lines) for lines in (removed, added))
    return len(list(filter(defined_test, removed))) >= len(lost) and after >= before
