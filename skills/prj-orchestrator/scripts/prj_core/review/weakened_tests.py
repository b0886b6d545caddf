"""Findings for a diff that deletes or skips tests, changes how they run, or deletes what guards the project. No I/O."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ..git.diffs import FileDiff
from ..languages import paths
from ..model.artifacts import Finding, Severity, finding
from ..testing.weakened_suite import find_weakenings
from ..text import code, plural

DELETED_TEST, SKIPPED_TEST, LOST_TESTS = "deleted-test", "skipped-test", "lost-tests"
TEST_CONFIG, CI_CONFIG, DELETED_SAFEGUARD = "test-config", "ci-config", "deleted-safeguard"
_CLAIMS = {
    DELETED_TEST: "The test {name} is deleted.",
    SKIPPED_TEST: "A test is newly skipped, or singled out: {detail}",
    TEST_CONFIG: "It changes how the tests run.",
    CI_CONFIG: "It changes CI configuration.",
}
_POLICY = re.compile(r"(?:\.github/|docs/)?(?:security|licen[sc]e|copying|codeowners)(?:\.\w+)?", re.I)


def find_weakened_tests(files: Sequence[FileDiff]) -> Iterator[Finding]:
    deleted = _deleted_safeguards(files)
    if deleted:
        policies = [code(path) for path in deleted if _POLICY.fullmatch(path)]
        ci = [code(path) for path in deleted if not _POLICY.fullmatch(path)]
        named = [*([f"{plural(len(ci), 'file')} of CI configuration"] if len(ci) > 2 else ci), *policies]
        yield finding(DELETED_SAFEGUARD, Severity.MAJOR, deleted[0], 1, f"It deletes {' and '.join(named)}.")
    for weak in find_weakenings([file for file in files if file.path not in deleted]):
        claim = "A test's skip is changed: {detail}" if weak.replaces_a_skip else _CLAIMS[weak.kind]
        yield finding(
            weak.kind, Severity.MAJOR, weak.file, weak.line, claim.format(detail=weak.detail, name=code(weak.detail))
        )


def _deleted_safeguards(files: Sequence[FileDiff]) -> list[str]:
    """Returns the deleted CI and policy files, except where the PR adds another file of the same kind."""
    return [
        file.path
        for is_of_the_kind in (paths.is_ci_config, _POLICY.fullmatch)
        if not any(each.status == "added" and is_of_the_kind(each.path) for each in files)
        for file in files
        if file.status == "deleted" and is_of_the_kind(file.path)
    ]
