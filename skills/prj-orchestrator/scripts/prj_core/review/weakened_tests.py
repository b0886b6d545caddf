"""Findings for a diff that deletes or skips tests, or changes how they run. No I/O."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..git.diffs import FileDiff
from ..model.artifacts import Finding, Severity, finding
from ..testing.weakened_suite import find_weakenings

_CLAIMS = {
    "deleted-test": "The test {detail} is deleted.",
    "skipped-test": "A test is newly skipped, or singled out: {detail}",
    "test-config": "It changes how the tests run, so their result deserves a second look.",
    "ci-config": "It changes CI configuration.",
}


def find_weakened_tests(files: Sequence[FileDiff]) -> Iterator[Finding]:
    for weak in find_weakenings(files):
        claim = "A test's skip is changed: {detail}" if weak.replaces_a_skip else _CLAIMS[weak.kind]
        yield finding(weak.kind, Severity.MAJOR, weak.file, weak.line, claim.format(detail=weak.detail))
