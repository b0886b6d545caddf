"""Whether the PR fixes the issues that it names, and whether the base still needs it."""

from __future__ import annotations

from collections.abc import Sequence

from prj_core.claims.examples import find_false_examples
from prj_core.claims.issues import issues_not_on_base, try_issues, unfixed_issues
from prj_core.claims.superseded import changes_nothing, find_superseded, overlaps_base_changes
from prj_core.model.artifacts import ALREADY_ON_BASE, Finding, Severity, gravest_first
from prj_core.model.pulls import Issue
from prj_core.model.reviews import IssueResult, IssueTrial, StoredReview
from prj_core.review.case import Case
from prj_core.review.result import Review
from prj_core.review.steps import look_deeper


def review_with_issues(case: Case, review: Review, issues: Sequence[Issue]) -> tuple[Review, list[IssueTrial]]:
    """Adds the findings from the linked issues and the deeper checks. Blockers come first, so probes can be skipped."""
    trials = try_issues(case, issues)
    on_base = {trial.number for trial in trials if trial.result is IssueResult.FIXED_ON_BASE}
    superseded = find_superseded(case, [issue for issue in issues if issue.number in on_base])
    blocking = [*superseded, *unfixed_issues(trials), *find_false_examples(case)]
    review = look_deeper(case, review._replace(findings=[*blocking, *review.findings]), issues)
    found = list(review.findings)
    if not (superseded or review.proof.is_needed):
        if review.proof.has_idle_test:
            superseded = find_superseded(case, is_suspected=True)
        found[:0] = superseded or issues_not_on_base(trials, case.pull.base_ref)
    return review._replace(findings=gravest_first(found)), trials


def may_be_superseded(case: Case, earlier: StoredReview | None) -> bool:
    """For a retest: whether new commits on the base may have made the PR unnecessary."""
    if earlier is None or _is_needless(earlier.findings):
        return False
    return changes_nothing(case.change) or overlaps_base_changes(case.change, earlier.base_sha)


def _is_needless(findings: Sequence[Finding]) -> bool:
    return any(each.category == ALREADY_ON_BASE and each.severity is Severity.BLOCKER for each in findings)
