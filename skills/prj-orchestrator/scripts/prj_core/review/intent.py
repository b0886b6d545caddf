"""Finds what a PR does on purpose, which is listed among its changes and not its findings. No I/O."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from ..model.artifacts import Finding, Severity, gravest_first
from ..model.reviews import SuiteStatus
from .aims import REMOVAL, Aims
from .api_breaks import API_BREAK
from .base_tests import REMOVES, REWRITTEN_TEST
from .differences import BEHAVIOUR_CHANGE, NEW_CRASH
from .project_checks import PROJECT_CHECK, is_a_tools_complaint
from .proof import VACUOUS_TEST
from .result import Review
from .weakened_tests import CI_CONFIG, DELETED_SAFEGUARD, DELETED_TEST, LOST_TESTS, SKIPPED_TEST, TEST_CONFIG

_MOST_DIFFERENCES = 2
_GUESSED = (DELETED_TEST, SKIPPED_TEST, TEST_CONFIG)  # read from the diff, and never run
# Each group keeps one finding, of its earliest category. For removed tests, that is a test that would now fail.
_ONE_FINDING_EACH = ((REWRITTEN_TEST, LOST_TESTS, DELETED_TEST), (TEST_CONFIG,))


def without_the_intended(review: Review, aims: Aims) -> Review:
    """Moves what the PR does on purpose from its findings to its changes."""
    differences = [each for each in review.findings if each.category == BEHAVIOUR_CHANGE]
    is_one_described = any(aims.inputs_named(each.call) for each in differences)
    findings, changes = list[Finding](), list(review.changes)
    was_run = bool(review.tested and (review.tested.runs or review.tested.evidence.broken))
    only_comments = bool(review.tested and review.tested.runs) and not review.proof.note
    for each in review.findings:
        if each.category == NEW_CRASH and each.severity is Severity.MAJOR:  # a crash is never intended
            findings += [each] if _is_another_cause(each, findings) else []
        elif each.category != BEHAVIOUR_CHANGE:
            (changes if _is_meant(each, aims, was_run=was_run, only_comments=only_comments) else findings).append(each)
        elif _is_asked_for(each, aims, has_proof=review.proof.is_needed, is_one_described=is_one_described):
            changes.append(each)
        elif _is_another_cause(each, findings) and not _follows_from_a_break(each, review.findings):
            findings.append(replace(each, severity=Severity.MAJOR))
    for kinds in _ONE_FINDING_EACH:
        repeats = [each for kind in kinds for each in findings if each.category == kind][1:]
        findings = [each for each in findings if each not in repeats]
        changes += repeats
    if not was_run and review.tests_status is not SuiteStatus.PASS:  # no verdict rests on the tests that it edits
        findings = [replace(each, severity=Severity.MINOR) if each.category in _GUESSED else each for each in findings]
    changes = [replace(each, severity=Severity.NIT) for each in changes]
    return review._replace(findings=gravest_first(findings), changes=tuple(changes))


def _is_another_cause(difference: Finding, found: Sequence[Finding]) -> bool:
    """Whether the difference needs its own finding: it is on a new line, and only a few have been reported so far."""
    locations = [(each.file, each.line) for each in found if each.category in (BEHAVIOUR_CHANGE, NEW_CRASH)]
    return len(locations) < _MOST_DIFFERENCES and (difference.file, difference.line) not in locations


def _follows_from_a_break(difference: Finding, found: Sequence[Finding]) -> bool:
    """Whether the call now fails because it uses a name whose removal is already reported as an API break."""
    breaks = " ".join(each.claim for each in found if each.category == API_BREAK)
    unknown = re.findall(r"'(\w+)'", difference.on_head) if re.match(r"\w+Error: ", difference.on_head) else []
    return any(re.search(rf"\b{name}`", breaks) for name in unknown)


def _is_meant(finding: Finding, aims: Aims, *, was_run: bool, only_comments: bool) -> bool:
    """Whether a finding about tests, settings or checks is intended. `was_run`: the base's tests were run on the PR."""
    removes = bool(REMOVAL.search(aims.words))
    return {
        CI_CONFIG: True,
        DELETED_SAFEGUARD: _title_removes(aims.title, finding),
        TEST_CONFIG: was_run,
        DELETED_TEST: was_run or removes,
        SKIPPED_TEST: was_run or removes,
        VACUOUS_TEST: aims.intends_no_change or bool(REMOVAL.search(aims.title)),  # no test can need what is gone
        PROJECT_CHECK: (aims.intends_no_change or only_comments)
        and finding.severity is Severity.MINOR
        and not is_a_tools_complaint(finding),
        LOST_TESTS: removes or finding.severity is Severity.MINOR,
        REWRITTEN_TEST: not aims.intends_no_change and (removes or not finding.claim.startswith(REMOVES)),
    }.get(finding.category, False)


def _title_removes(title: str, deletion: Finding) -> bool:
    """Whether the title says that it removes the one file that is deleted."""
    is_named = PurePosixPath(deletion.file or "").stem.lower() in re.findall(r"[\w-]+", title.lower())
    return is_named and bool(REMOVAL.search(title)) and " and " not in deletion.claim and "`" in deletion.claim


def _is_asked_for(found: Finding, aims: Aims, *, has_proof: bool, is_one_described: bool) -> bool:
    """Whether the PR intends this difference, judging by its severity from `differences.py` and the PR's text."""
    if found.severity is Severity.NIT or aims.intends_no_change:
        return found.severity is Severity.NIT
    if found.severity is Severity.MINOR:
        return True
    if has_proof and aims.intends_refusals and re.match(r"\w+: ", found.on_head):  # the call now raises
        return True
    if is_one_described and not aims.inputs_named(found.call):
        return False  # the PR describes one kind of input, and this call has another
    last = found.call.rpartition("\n")[2]
    options = re.findall(r"(\w+)[=:]", last)
    # The exception, or a field that the result gains.
    shown, was_shown = (set(re.findall(r"^\w+(?=:)|\w+(?==)", each)) for each in (found.on_head, found.on_base))
    if aims.names([*options, *(shown - was_shown)]):
        return True
    # Tests say more exactly than words what a PR is for, so a mention counts only if no test needs the change.
    is_announced = aims.names(re.findall(r"(\w+)\(", last)) or bool(aims.inputs_named(found.call))
    return is_announced and not has_proof
