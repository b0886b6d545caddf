"""What a review has found so far. Each step takes a `Review` and returns it with additions."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ..model.artifacts import Finding
from ..model.reviews import CheckRun, SuiteStatus
from .proof import Proof
from .suite_evidence import Tested


class Review(NamedTuple):
    findings: list[Finding]
    tested: Tested | None  # None when only documents changed and no suite can run
    proof: Proof = Proof()
    checks: tuple[CheckRun, ...] = ()
    notes: tuple[str, ...] = ()  # sentences on what was measured, which ask nothing of anyone
    changes: tuple[Finding, ...] = ()  # what the PR does on purpose

    @property
    def tests_status(self) -> SuiteStatus | None:
        return self.tested.evidence.status if self.tested else None

    def has(self, category: str) -> bool:
        return any(each.category == category for each in self.findings)

    def adding(self, findings: Iterable[Finding]) -> Review:
        return self._replace(findings=[*self.findings, *findings])
