"""The review that needs no model: the merge, the tests and the diff, and then what a green suite does not show."""

from __future__ import annotations

from collections.abc import Sequence

from ..git.diffs import FileDiff
from ..languages import paths
from ..model.artifacts import Finding, Severity, finding, gravest_first
from ..model.pulls import Issue
from ..model.reviews import SuiteStatus
from .aims import aims_of
from .case import Case
from .intent import without_the_intended
from .proof import NOT_RUN_HERE, Proof
from .registry import AFTER_THE_TESTS, FROM_THE_DIFF
from .result import Review
from .secrets_and_markers import MARKER
from .suite_evidence import Tested, run_tests

_MOST_FINDINGS = 200
_MOST_CONFLICTS = 50


def review_by_rules(case: Case) -> Review:
    return look_deeper(case, review_as_ci_would(case))


def review_as_ci_would(case: Case) -> Review:
    change, tested = case.change, _tested(case)
    conflicts = [
        conflict_finding(path, case.mirror.read_text(change.merge.tree, path) or "", case.pull.base_ref)
        for path in change.merge.conflicts[:_MOST_CONFLICTS]
    ]
    found = [*conflicts, *(tested.findings if tested else ()), *inspect_diff(change.files)]
    has_code = any(paths.is_product_code(file.path) for file in change.files)
    return Review(gravest_first(found)[:_MOST_FINDINGS], tested, NOT_RUN_HERE if has_code else Proof())


def look_deeper(case: Case, review: Review, issues: Sequence[Issue] = ()) -> Review:
    for step in AFTER_THE_TESTS.values():
        review = step(case, review)
    review = without_the_intended(review, aims_of(case.pull, case.change.files, issues or case.pull.issues))
    return review._replace(findings=review.findings[:_MOST_FINDINGS], changes=review.changes[:_MOST_FINDINGS])


def inspect_diff(files: Sequence[FileDiff]) -> list[Finding]:
    return [each for find in FROM_THE_DIFF for each in find(files)]


def conflict_finding(path: str, merged_text: str, base_ref: str) -> Finding:
    line = next((number for number, text in enumerate(merged_text.split("\n"), 1) if MARKER.match(text)), 1)
    return finding("conflict", Severity.BLOCKER, path, line, f"It conflicts with {base_ref}.")


def _tested(case: Case) -> Tested | None:
    """Runs the tests. Returns None if only documents changed and no suite can run, as no evidence is then needed."""
    tested = run_tests(case)
    is_prose = all(paths.is_documentation(path) for file in case.change.files for path in (file.path, file.old_path))
    cannot_run = not (tested.evidence.command or tested.base_works) and tested.evidence.status is SuiteStatus.UNKNOWN
    return None if is_prose and cannot_run else tested
