"""Turns findings into claims to verify and fix: a new crash, or a bug that a model suspects."""

from __future__ import annotations

from collections.abc import Sequence

from prj_core.claims import Claim, Report
from prj_core.model.artifacts import Finding, Severity
from prj_core.review.differences import NEW_CRASH
from prj_core.text import one_line

from .model_review import CORRECTNESS


def claims_of(findings: Sequence[Finding], head_sha: str, *, trusted: bool) -> list[Claim]:
    return [
        Claim(
            each.id,
            head_sha,
            report=Report(one_line(each.claim, 200), _text(each), None, trusted, each.file, each.line),
        )
        for each in findings
        if (each.category, each.severity) in ((NEW_CRASH, Severity.BLOCKER), (CORRECTNESS, Severity.MAJOR))
    ]


def _text(finding: Finding) -> str:
    """The claim's text. For a crash it includes a test, as a reviewer's report would."""
    return f"{finding.claim}\n\n{finding.detail}" if finding.category == NEW_CRASH else finding.claim
