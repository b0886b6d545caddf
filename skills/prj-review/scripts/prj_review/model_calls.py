"""A model's part in the behaviour diff: proposing calls, which count only once run, and judging intent."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from prj_core.languages.behaviour import Probe
from prj_core.model.artifacts import Finding, Severity, gravest_first
from prj_core.review.aims import aims_of
from prj_core.review.behaviour_diff import compare_calls, probers_for
from prj_core.review.case import Case
from prj_core.review.differences import BEHAVIOUR_CHANGE
from prj_core.review.intent import without_the_intended
from prj_core.review.registry import is_worth_probing
from prj_core.review.result import Review

from .model_review import ModelReview

# Errors that mean the base lacks what the call uses, as it does for every new feature.
_IS_NEW = re.compile(
    r"(?:Import|ModuleNotFound|Name|Reference)Error|AttributeError: (?!'NoneType')"
    r"|TypeError: .*(?:unexpected keyword|positional argument|is not a (?:function|constructor))"
)


def may_run_calls(case: Case, review: Review) -> bool:
    """Whether the model's calls may run. As for our own probes, only in a sandbox, and not on a blocked PR."""
    if not (case.probe_seconds and review.tested and review.tested.runs and case.tests.is_isolated):
        return False
    return is_worth_probing(case, review.findings) and bool(probers_for(case.tests))


def with_answer(case: Case, review: Review, answer: ModelReview | None) -> Review:
    """Merges the model's answer into the review."""
    if answer is None:
        return review
    calls = (
        _run_calls(case, answer, [*review.findings, *review.changes])
        if answer.calls and may_run_calls(case, review)
        else []
    )
    more = without_the_intended(
        review._replace(findings=calls), aims_of(case.pull, case.change.files, case.pull.issues)
    )
    aims = {aim.id: aim.is_intended for aim in answer.aims}
    found = [judged(each, aims[each.id]) if each.id in aims else each for each in review.findings]
    return review._replace(
        findings=gravest_first(
            [*(each for each in found if each.severity is not Severity.NIT), *more.findings, *answer.findings]
        ),
        changes=(*more.changes, *(each for each in found if each.severity is Severity.NIT)),
    )


def judged(finding: Finding, is_intended: bool) -> Finding:
    """Applies the model's view of whether a major behaviour change is intended. Other findings are unchanged."""
    if finding.category != BEHAVIOUR_CHANGE or finding.severity is not Severity.MAJOR:
        return finding
    if is_intended:
        return replace(finding, severity=Severity.NIT, claim=f"{finding.claim} A model reads this as the PR's aim.")
    return replace(finding, claim=f"{finding.claim} A model reads this as outside the PR's aim.")


def _run_calls(case: Case, answer: ModelReview, known: Sequence[Finding]) -> list[Finding]:
    tests, found = case.tests, []
    changed = {edit.path for edit in tests.edits.code}
    calls = [each for each in answer.calls if each.file in changed and all(each.program != old.call for old in known)]
    for prober in probers_for(tests):
        probes = [Probe(each.program, each.file, each.line) for each in calls if each.file.endswith(prober.suffixes)]
        found += compare_calls(tests, prober, probes, case.probe_seconds)
    ids, meant = {each.id for each in known}, {each.program for each in calls if each.is_meant_to_change}
    unreported = [each for each in found if each.id not in ids and not _IS_NEW.match(each.on_base)]
    return [judged(each, True) if each.call in meant else each for each in unreported]
