"""Avoids one full suite run per PR: each PR runs its selected tests, then the whole suite runs once for a batch."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from ..model.reviews import StoredReview, SuiteStatus
from ..policy.comparison import compare
from ..records import digest, read_record
from ..testing.cache import setup_digest, store
from ..testing.pull_tests import PullTests, Selected
from ..testing.selection import run_selected
from .case import Case
from .result import Review
from .steps import review_as_ci_would


def review_or_wait(
    case: Case, earlier: StoredReview | None, *, may_wait: bool, others_wait: bool, is_red: bool
) -> tuple[Case, Review] | None:
    """Returns the review, or None if the PR should wait for a batch. Selected tests alone can fail a PR, not pass it.

    A PR that needs its own full run also waits while others do, so that it does not delay filling their batch.
    """
    can_run = bool(case.tests.change.is_testable and case.tests.runner_if_allowed)
    batch = _batch_of(case.tests) if can_run else None
    may_wait = may_wait and can_run and batch is None
    if (batch or may_wait or _was_selected(case, earlier)) and (selected := run_selected(case.tests)):
        is_failing = bool(compare(case.tests.base(0), selected.result).broken)
        if batch or is_failing or is_red:
            review = review_as_ci_would(shorter := replace(case, selected=selected))
            if batch or review.tests_status is SuiteStatus.FAIL:
                return shorter, _saying_what_ran(review, selected, batch or 0)
        if may_wait and not is_failing:
            return None
    elif may_wait and others_wait and not is_red:
        return None
    return case, review_as_ci_would(case)


def as_reviewed(case: Case, review: StoredReview | None) -> PullTests:
    """Returns the PR's tests, set up so that their first run is the run that this review used."""
    return replace(case.tests, selected=run_selected(case.tests) if _was_selected(case, review) else None)


def note_batch(tests: PullTests, size: int) -> None:
    """Records the size of the batch in which the PR passed, or 0 if the PR needs its own full run."""
    store(_batch_file(tests), size)


def _batch_of(tests: PullTests) -> int | None:
    return read_record(int, _batch_file(tests))


def _batch_file(tests: PullTests) -> Path:
    how = (
        tests.change.head,
        tests.runner,
        tests.retest,
        setup_digest(tests.suites.config),
    )  # the runner names the base
    return tests.suites.cache.tool_file(digest("batch", *how))


def _was_selected(case: Case, review: StoredReview | None) -> bool:
    return bool(review and review.tests.selected and review.base_sha == case.change.base)


def _saying_what_ran(review: Review, selected: Selected, batch: int) -> Review:
    """Adds the selection and the batch to the evidence. Without a batch, only the selected tests are counted."""
    if not (tested := review.tested):
        return review
    evidence, suites = replace(tested.evidence, selected=selected.ran, batch=batch), tested.suites
    if not batch:
        evidence = replace(evidence, passed=selected.passed, ran=selected.ran)
        suites = tuple(replace(each, passed=min(each.passed, selected.passed)) for each in suites)
    return review._replace(tested=replace(tested, evidence=evidence, suites=suites))
