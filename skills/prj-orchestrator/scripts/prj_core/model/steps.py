"""What triage and the steps of a claim record in their artifacts."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from .artifacts import ADVERSARIAL, FIX_PLAN, IMPLEMENTATION, TRIAGE, VERIFICATION, FrontMatter


class Classification(StrEnum):
    NEEDS_REVIEW = "needs-review"
    ACTIONABLE = "actionable"
    POSSIBLE_DUPLICATE = "possible-duplicate"
    DEFINITE_NO = "definite-no"


@dataclass(frozen=True)
class FlaggedComment:
    """A comment, or the description, that was shown to the operator and not acted on."""

    id: str = ""
    flag: str = ""
    author: str = ""
    url: str = ""


@dataclass(frozen=True)
class StoredTriage(FrontMatter):
    FILE = TRIAGE

    classification: Classification
    rationale: str = ""
    flagged: tuple[FlaggedComment, ...] = ()


class ClaimVerdict(StrEnum):
    VERIFIED = "verified"
    AMBIGUOUS = "ambiguous"
    NOT_VERIFIED = "not-verified"


@dataclass(frozen=True)
class CheckedClaim:
    id: str
    verdict: ClaimVerdict | None  # None until it has been tried


@dataclass(frozen=True)
class StoredVerification(FrontMatter):
    FILE = VERIFICATION

    verdict: ClaimVerdict
    claims: tuple[CheckedClaim, ...] = ()


@dataclass(frozen=True)
class PlannedClaim:
    id: str
    source: str | None = None
    commit: str | None = None


@dataclass(frozen=True)
class StoredFixPlan(FrontMatter):
    FILE = FIX_PLAN

    claims: tuple[PlannedClaim, ...] = ()

    @staticmethod
    def normalised(fields: dict[str, Any]) -> dict[str, Any]:
        """Discards the stored fields, since `head_sha` is the only one that a fix plan is sure to have."""
        return {}


class Gate(StrEnum):
    """The adversarial check's verdict on the claim's latest fix."""

    ESCALATE = "escalate"
    REJECT = "reject"
    PASS = "pass"


@dataclass(frozen=True)
class GatedClaim:
    id: str
    verdict: Gate
    unjudged: tuple[str, ...] = ()


@dataclass(frozen=True)
class StoredAdversarial(FrontMatter):
    FILE = ADVERSARIAL

    verdict: Gate
    claims: tuple[GatedClaim, ...] = ()


class FixTests(StrEnum):
    PASS = "pass"
    FAIL = "fail"


class Regressions(StrEnum):
    NONE = "none"
    PRESENT = "present"


@dataclass(frozen=True)
class StoredImplementation(FrontMatter):
    FILE = IMPLEMENTATION

    tests: FixTests
    regressions: Regressions
    addresses_finding: tuple[str, ...] = ()
    url: str | None = None

    @property
    def passes(self) -> bool:
        return self.tests is FixTests.PASS and self.regressions is Regressions.NONE

    @staticmethod
    def normalised(fields: dict[str, Any]) -> dict[str, Any]:
        ids = fields.get("addresses_finding") or []
        return fields | {"addresses_finding": [str(each) for each in (ids if isinstance(ids, list) else [ids])]}
