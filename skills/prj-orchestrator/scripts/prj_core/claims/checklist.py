"""The six items of the adversarial checklist, and how their results add up to a verdict. No I/O."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from . import Claim, Gate

ITEMS = ("test_validity", "scope", "side_effects", "regressions", "ac_alignment", "worst_case_probe")
MACHINE_ITEMS = ("test_validity", "scope", "regressions")
REJECTS_TO_ESCALATE = 2


@dataclass(frozen=True)
class ItemResult:
    item: str
    passes: bool
    finding: str
    by: str = "machine"  # or model
    output: str = ""
    opposed_by: tuple[str, ...] = ()


def gate(findings: Sequence[ItemResult], earlier_rejections: int, *, asks_for_a_person: bool = False) -> Gate:
    """Rejects by default: a pass needs every machine item to have been checked, and nothing to have failed."""
    checked = {finding.item for finding in findings if finding.by == "machine"}
    if checked >= set(MACHINE_ITEMS) and all(finding.passes for finding in findings):
        return Gate.PASS
    return Gate.ESCALATE if asks_for_a_person or earlier_rejections + 1 >= REJECTS_TO_ESCALATE else Gate.REJECT


def unjudged(findings: Sequence[ItemResult]) -> tuple[str, ...]:
    return tuple(item for item in ITEMS if all(finding.item != item for finding in findings))


def doubt_about_test(claim: Claim, findings: Sequence[ItemResult]) -> str:
    """Returns why a model's test no longer proves a bug, or "". `claim` must already include this rejection."""
    if not claim.test.by_model:
        return ""
    opposed = [set(rejection.opposed_by) for rejection in claim.validation.rejections]
    if len(opposed) >= REJECTS_TO_ESCALATE and (always := set.intersection(*opposed)):
        return f"each change that satisfies it breaks the PR's own test {min(always)}"
    faulted = (each for each in findings if each.by == "model" and each.item == "test_validity" and not each.passes)
    if not claim.test.passes_on_base and (finding := next(faulted, None)):
        return f"the base does not show what is right, and a second reading faults the test ({finding.finding})"
    return ""
