"""Filling the verdict's templates."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from prj_core.model.artifacts import ALREADY_ON_BASE, Finding, Severity
from prj_core.model.overlaps import OverlapVerdict, StoredOverlap
from prj_core.model.reviews import ProofLevel, StoredReview
from prj_core.model.steps import Classification, StoredTriage
from prj_core.policy.blockers import (
    CLASH,
    MERGE_OTHER_FIRST,
    NEEDS_OTHER,
    REJECTED,
    VERIFIED_CLAIM,
    count_findings,
    may_dismiss,
)
from prj_core.queue.entries import PrEntry
from prj_core.review.differences import BEHAVIOUR_CHANGE, NEW_CRASH
from prj_core.review.project_checks import PROJECT_CHECK
from prj_core.review.weakened_tests import DELETED_SAFEGUARD
from prj_core.text import code, one_line, templates

from .evidence import CANCELLED, HOLD, VerdictInputs
from .rubric import Recommendation, own_faults, without_a_fix

_ASSETS = templates.assets_of(__file__)
_SPAN_OR_TEST = re.compile(r"`[^`]{1,300}`|(?<!\S)([\w./-]{1,200}(?:::|\.test_)[\w:./\[\]-]{0,200}[\w\]])")
# Among findings of one severity, these categories come first, in this order.
_LEADS = (DELETED_SAFEGUARD, CLASH, NEW_CRASH, ALREADY_ON_BASE, BEHAVIOUR_CHANGE)
_SHOWN_BY_GITHUB = ("check", "review")
_MOST_SHOWN, _LONGEST_CALL_SHOWN = 3, 8  # findings above the fold, counting the headline; lines of one call


def summary(entry: PrEntry, evidence: VerdictInputs, ruling: Recommendation) -> str:
    """One line of plain text: the verdict's first line, in the comment, the digest and `prj status`."""
    return one_line(templates.render(_ASSETS, "summary.txt", **_values(entry, evidence, ruling)), 500)


def render_comment(entry: PrEntry, evidence: VerdictInputs, ruling: Recommendation, notes: str = "") -> str:
    values = _values(entry, evidence, ruling)
    return templates.render(
        _ASSETS,
        "template-decision-comment.md",
        **values,
        summary=summary(entry, evidence, ruling),
        notes=notes,
        with_code=_with_code,
    )


def _with_code(sentence: str) -> str:
    """Puts test ids in backticks, since runners report them as plain text."""
    return _SPAN_OR_TEST.sub(lambda match: code(match[0]) if match[1] else match[0], sentence)


def has_news(evidence: VerdictInputs, ruling: Recommendation) -> bool:
    """Whether the comment would say more than its label."""
    overlap, review = evidence.documents.overlap, evidence.documents.review
    has_doubt = ruling.ground != "clean" or evidence.proof.level is ProofLevel.UNEXERCISED or _merge_first(evidence)
    names_other_prs = overlap and (overlap.notes or overlap.groups)
    return any(
        (has_doubt, evidence.findings, evidence.claims, evidence.answers, names_other_prs, review and review.notes)
    )


def _merge_first(evidence: VerdictInputs) -> list[str]:
    return [each.detail for each in evidence.blockers if each.reason == MERGE_OTHER_FIRST]


def _worst_first(findings: Sequence[Finding]) -> list[Finding]:
    def rank(each: Finding) -> tuple[int, bool, int]:
        lead = (
            _LEADS.index(each.category) if each.category in _LEADS and each.severity is Severity.MAJOR else len(_LEADS)
        )
        return list(Severity).index(each.severity), each.category == PROJECT_CHECK, lead

    return sorted(findings, key=rank)


def _above_the_fold(findings: Sequence[Finding], lead: Finding | None) -> list[Finding]:
    """Picks the findings to show uncollapsed: the worst of each category.

    Minor findings are left out if anything blocks. Checks and reviews, which GitHub shows, appear only as blockers.
    """
    is_blocked = any(each.severity is Severity.BLOCKER for each in findings)
    severities = (
        (Severity.BLOCKER, Severity.MAJOR) if is_blocked else (Severity.BLOCKER, Severity.MAJOR, Severity.MINOR)
    )
    kinds = {lead.category: lead} if lead else {}
    for each in findings:
        if each.severity in severities and (each.category not in _SHOWN_BY_GITHUB or each.severity is Severity.BLOCKER):
            kinds.setdefault(
                each.id if each.category == VERIFIED_CLAIM or each.source == "model" else each.category, each
            )
    return list({each.id: each for each in kinds.values()}.values())[:_MOST_SHOWN]


def _values(entry: PrEntry, evidence: VerdictInputs, ruling: Recommendation) -> dict[str, Any]:
    findings = _worst_first([each for each in without_a_fix(evidence) if each.category not in (HOLD, REJECTED)])
    majors = [each for each in findings if each.severity is Severity.MAJOR and each.category not in _SHOWN_BY_GITHUB]
    blockers = _worst_first([each for each in own_faults(evidence) if each.severity is Severity.BLOCKER])
    lead = next((each for each in majors if each.source != "model"), None) if ruling.ground == "clean" else None
    if ruling.ground == "blockers":  # a deleted safeguard is the headline rather than a lint error
        is_only_lint = blockers[0].category == PROJECT_CHECK
        lead = next((each for each in majors if is_only_lint and each.category == DELETED_SAFEGUARD), blockers[0])
    documents = evidence.documents
    review, fix = documents.review or StoredReview(), documents.implementation
    urls = [claim.offer.url for claim in evidence.claims if claim.offer.url and claim.id in evidence.fixable]
    return {
        "review": review,
        "tests": review.tests,
        "triage": documents.triage or StoredTriage(Classification.NEEDS_REVIEW),
        "overlap": documents.overlap or StoredOverlap(OverlapVerdict.INDEPENDENT),
        "decision_class": ruling.decision.value,
        "ground": ruling.ground,
        "entry": entry,
        "evidence": evidence,
        "findings": findings,
        "may_dismiss": may_dismiss,
        "count": count_findings,
        "waits": [each.detail for each in evidence.blockers if each.reason == NEEDS_OTHER],
        "merge_first": _merge_first(evidence),
        "cancelled": evidence.blocker(CANCELLED),
        "set_aside": evidence.blocker(REJECTED) or evidence.blocker(ALREADY_ON_BASE),
        "hold": next((finding.claim for finding in evidence.findings if finding.category == HOLD), ""),
        "blockers": blockers,
        "majors": majors,
        "partly_done": next((each for each in majors if each.category == ALREADY_ON_BASE), None),
        "lead": lead,
        "shown": _above_the_fold(findings, lead),
        "is_short": lambda call: call.count("\n") < _LONGEST_CALL_SHOWN,
        "fix_urls": list(dict.fromkeys(urls)) or ([fix.url] if fix and fix.url else []),
    }
