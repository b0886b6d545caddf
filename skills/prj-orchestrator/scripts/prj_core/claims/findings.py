"""The review's findings, once the claims among them have been tried. No I/O."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from ..model.artifacts import Finding, Severity
from ..model.steps import ClaimVerdict
from ..policy.blockers import VERIFIED_CLAIM
from ..review.differences import NEW_CRASH
from . import Claim, Report


def weigh_findings(
    findings: Iterable[Finding], claims: Sequence[Claim], recorded: Mapping[str, ClaimVerdict] | None = None
) -> Iterator[Finding]:
    """Yields the findings, with severities set by their claims' verdicts. Each reproduced claim is a blocker.

    `recorded` has the verdicts in verification.md, some of which may have no claim file.
    """
    verdicts = {**(recorded or {}), **{claim.id: claim.verdict for claim in claims if claim.verdict}}
    undecided = (claim for claim in claims if claim.verdict is ClaimVerdict.AMBIGUOUS)
    untried = {claim.id for claim in undecided if not (claim.test.command or claim.test.by_model)}
    for finding in findings:
        verdict = verdicts.pop(finding.id, None)
        if verdict is ClaimVerdict.VERIFIED:
            finding = replace(finding, severity=Severity.BLOCKER, category=VERIFIED_CLAIM)
        elif verdict and finding.category == NEW_CRASH:  # seen on the merge, even if its test missed it
            finding = replace(finding, severity=Severity.MAJOR)
        elif verdict and finding.id not in untried:
            finding = replace(finding, severity=Severity.MINOR, claim=f"Unconfirmed: {finding.claim}")
        yield finding
    reports = {claim.id: claim.report for claim in claims}
    for claim_id in (claim_id for claim_id, verdict in verdicts.items() if verdict is ClaimVerdict.VERIFIED):
        report = reports.get(claim_id, Report("A reported bug."))
        yield Finding(claim_id, Severity.BLOCKER, report.file, report.line, report.summary, VERIFIED_CLAIM)
