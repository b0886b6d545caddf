"""The review that needs no model: the merge, the tests and the diff, and then what a green suite does not show."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..git import paths
from ..model.artifacts import Finding, gravest_first
from ..policy.blockers import find_blockers
from .api_breaks import find_api_breaks
from .base_tests import REWRITTEN_TEST
from .behaviour_diff import find_differences
from .case import Case
from .differences import NEW_CRASH
from .inspection import conflict_finding, inspect_diff
from .project_checks import PROJECT_CHECK, Checked, CheckRun, find_failed_checks
from .proof import NOT_RUN_HERE, Proof, find_proof
from .suite_evidence import Tested, run_tests

DEEPER = (NEW_CRASH, PROJECT_CHECK)  # the blockers that only `look_deeper` finds
_MOST_FINDINGS = 200
_MOST_CONFLICTS = 50


class Review(NamedTuple):
    findings: list[Finding]  # gravest first
    tested: Tested | None  # None when only documents changed and no suite can run, or no tests were wanted
    proof: Proof = Proof()
    checks: tuple[CheckRun, ...] = ()


def review_by_rules(case: Case, *, with_tests: bool = True) -> Review:
    return look_deeper(case, review_as_ci_would(case, with_tests=with_tests))


def review_as_ci_would(case: Case, *, with_tests: bool = True) -> Review:
    change = case.change
    tested = run_tests(case.tests, case.pull, case.required_checks, case.red_on_base) if with_tests else None
    is_prose = all(paths.is_documentation(path) for file in change.files for path in (file.path, file.old_path))
    if (
        tested
        and is_prose
        and not (tested.evidence.has_run or tested.base_works)
        and tested.evidence.status == "unknown"
    ):
        tested = None
    conflicts = [
        conflict_finding(path, case.mirror.read_text(change.merge.tree, path) or "", case.pull.base_ref)
        for path in change.merge.conflicts[:_MOST_CONFLICTS]
    ]
    found = [*conflicts, *(tested.findings if tested else ()), *inspect_diff(change.files)]
    has_code = any(paths.is_product_code(file.path) for file in change.files)
    return Review(gravest_first(found)[:_MOST_FINDINGS], tested, NOT_RUN_HERE if has_code else Proof())


def look_deeper(case: Case, review: Review) -> Review:
    """Adds the findings that a green suite does not show, cheapest first."""
    tests, found, proof = case.tests, list(review.findings), review.proof
    checked = find_failed_checks(tests, case.pull) if review.tested else Checked([], [])
    has_failed = review.tested is not None and review.tested.evidence.status == "fail"  # that covers test callers
    found += [each for each in find_api_breaks(tests) if not (has_failed and paths.is_test_material(each.file or ""))]
    found += checked.findings
    tested = review.tested and review.tested.lacking(checked.missing)
    if tested and (runs := tested.runs):
        has_rewritten = any(each.category == REWRITTEN_TEST for each in found)
        proof, vacuous = find_proof(tests, runs, may_run_edited=not has_rewritten)
        found += vacuous
        if is_worth_probing(case, found):
            found += find_differences(tests, runs.head[0].traces or {}, case.probe_seconds)
    return Review(gravest_first(found)[:_MOST_FINDINGS], tested, proof, tuple(checked.checks))


def is_worth_probing(case: Case, found: Sequence[Finding]) -> bool:
    """False for a PR that is blocked anyway, unless by a project check: fixing that does not change behaviour."""
    grave = [each for each in found if each.category != PROJECT_CHECK]
    return not any(blocker.bars_ready for blocker in find_blockers(case.pull, case.maintainers, grave))
