"""Filling the verdict's templates."""

from __future__ import annotations

import re
from typing import Any

from prj_core.model.artifacts import ALREADY_ON_BASE, Severity
from prj_core.model.overlaps import OverlapVerdict, StoredOverlap
from prj_core.model.reviews import ProofLevel, StoredReview
from prj_core.model.steps import Classification, StoredTriage
from prj_core.policy.blockers import CLASH, MERGE_OTHER_FIRST, NEEDS_OTHER, REJECTED, count_findings, may_dismiss
from prj_core.queue.entries import PrEntry
from prj_core.review.api_breaks import API_BREAK
from prj_core.review.base_tests import REWRITTEN_TEST
from prj_core.review.differences import BEHAVIOUR_CHANGE, NEW_CRASH
from prj_core.review.unfinished import UNFINISHED
from prj_core.text import code, one_line, templates

from .evidence import CANCELLED, HOLD, VerdictInputs
from .rubric import Recommendation, own_faults, without_a_fix

_ASSETS = templates.assets_of(__file__)
_SPAN_OR_TEST = re.compile(r"`[^`]{1,300}`|(?<!\S)([\w./-]{1,200}(?:::|\.test_)[\w:./\[\]-]{0,200}[\w\]])")
# The finding categories that lead the summary of a PR whose tests pass, most important first.
_LEADS = (CLASH, NEW_CRASH, ALREADY_ON_BASE, BEHAVIOUR_CHANGE, REWRITTEN_TEST, API_BREAK, UNFINISHED)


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
    overlap = evidence.documents.overlap
    has_doubt = ruling.ground != "clean" or evidence.proof.level is ProofLevel.UNEXERCISED or _merge_first(evidence)
    names_other_prs = overlap and (overlap.notes or overlap.groups)
    return any((has_doubt, evidence.findings, evidence.claims, evidence.answers, names_other_prs))


def _merge_first(evidence: VerdictInputs) -> list[str]:
    return [each.detail for each in evidence.blockers if each.reason == MERGE_OTHER_FIRST]


def _values(entry: PrEntry, evidence: VerdictInputs, ruling: Recommendation) -> dict[str, Any]:
    findings = [finding for finding in without_a_fix(evidence) if finding.category not in (HOLD, REJECTED)]
    majors = [finding for finding in findings if finding.severity is Severity.MAJOR]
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
        "blockers": [each for each in own_faults(evidence) if each.severity is Severity.BLOCKER],
        "majors": majors,
        "partly_done": next((each for each in majors if each.category == ALREADY_ON_BASE), None),
        "lead": next((each for category in _LEADS for each in majors if each.category == category), None),
        "fix_urls": list(dict.fromkeys(urls)) or ([fix.url] if fix and fix.url else []),
        "cache_paths": [f"prs/{entry.pr_number}/{name}" for name in documents.names],
    }
