"""Every source of findings beside the merge and the tests. To add one, add a line to `FROM_THE_DIFF` or `AFTER_THE_TESTS`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from ..git.diffs import FileDiff
from ..languages import paths
from ..languages.behaviour import Traces
from ..model.artifacts import Finding
from ..model.reviews import SuiteStatus
from ..policy.blockers import find_blockers
from . import budget
from .aims import aims_of
from .api_breaks import API_BREAK, find_api_breaks
from .base_tests import REWRITTEN_TEST
from .behaviour_diff import also_found, find_differences
from .case import Case
from .differences import NEW_CRASH
from .new_code_crashes import CRASH_IN_NEW_CODE, find_crashes
from .project_checks import PROJECT_CHECK, find_failed_checks
from .proof import VACUOUS_TEST, find_proof, traces_of
from .result import Review
from .secrets_and_markers import find_secrets_and_markers
from .slowdowns import SLOWDOWN, Timing, claims_speed, judge
from .unfinished import find_unfinished_files
from .weak_tests import WEAK_TEST, add_weak_tests
from .weakened_tests import find_weakened_tests


def _add_api_breaks(case: Case, review: Review) -> Review:
    """Leaves out callers in tests when the tests fail, since their failure already says so."""
    has_failed = review.tests_status is SuiteStatus.FAIL
    breaks = find_api_breaks(case.tests, aims_of(case.pull, case.change.files, case.pull.issues))
    return review.adding(each for each in breaks if not (has_failed and paths.is_test_material(each.file or "")))


def _add_project_checks(case: Case, review: Review) -> Review:
    if not review.tested:
        return review
    checked = find_failed_checks(case.tests, case.pull)
    tested = review.tested.lacking(checked.missing)
    return review.adding(checked.findings)._replace(tested=tested, checks=tuple(checked.checks))


def _add_proof(case: Case, review: Review) -> Review:
    if not (review.tested and review.tested.runs):
        return review
    proof, vacuous = find_proof(case.tests, review.tested.runs, may_run_edited=not review.has(REWRITTEN_TEST))
    return review.adding(vacuous)._replace(proof=proof)


def _traces_to_search(case: Case, review: Review) -> Traces | None:
    runs = review.tested.runs if review.tested else ()
    return traces_of(runs) if runs and is_worth_probing(case, review.findings) else None


def _add_differences(case: Case, review: Review) -> Review:
    if (traces := _traces_to_search(case, review)) is None:
        return review
    seconds = case.probe_seconds * budget.PROBES
    return review.adding(find_differences(case.tests, traces, seconds, has_proof=review.proof.is_needed))


def _add_crashes(case: Case, review: Review) -> Review:
    if (traces := _traces_to_search(case, review)) is None:
        return review
    return review.adding(find_crashes(case.tests, traces, case.probe_seconds * budget.PROBES))


def _add_slowdowns(case: Case, review: Review) -> Review:
    if (traces := _traces_to_search(case, review)) is None:
        return review
    found = also_found("timing", Timing, case.tests, traces, case.probe_seconds * budget.PROBES)
    is_claimed = claims_speed(case.pull.title, case.pull.body)
    findings, notes = judge([timing for _, timings in found for timing in timings], is_claimed=is_claimed)
    return review.adding(findings)._replace(notes=(*review.notes, *notes))


def _add_weak_tests(case: Case, review: Review) -> Review:
    return add_weak_tests(case, review) if is_worth_probing(case, review.findings) else review


def is_worth_probing(case: Case, found: Sequence[Finding]) -> bool:
    """False for a PR that is blocked anyway, unless by a project check: fixing that does not change behaviour."""
    grave = [each for each in found if each.category != PROJECT_CHECK]
    return not any(blocker.bars_ready for blocker in find_blockers(case.pull, case.maintainers, grave))


FROM_THE_DIFF: tuple[Callable[[Sequence[FileDiff]], Iterable[Finding]], ...] = (
    find_secrets_and_markers,
    find_unfinished_files,
    find_weakened_tests,
)
# These follow the tests, cheapest first, and an unchanged retest skips all but the project's checks.
# Each key is the category of the step's most severe findings, so that a retest does not mistake a skipped
# step for a fixed problem.
AFTER_THE_TESTS: dict[str, Callable[[Case, Review], Review]] = {
    API_BREAK: _add_api_breaks,
    PROJECT_CHECK: _add_project_checks,
    VACUOUS_TEST: _add_proof,
    NEW_CRASH: _add_differences,
    CRASH_IN_NEW_CODE: _add_crashes,
    SLOWDOWN: _add_slowdowns,
    WEAK_TEST: _add_weak_tests,
}
