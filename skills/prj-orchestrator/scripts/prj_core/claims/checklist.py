"""The six items of the adversarial checklist, and how their results add up to a verdict. No I/O."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from ..model.steps import Gate
from . import Claim

REJECTS_TO_ESCALATE = 2


class Item(StrEnum):
    TEST_VALIDITY = "test_validity"
    SCOPE = "scope"
    SIDE_EFFECTS = "side_effects"
    REGRESSIONS = "regressions"
    AC_ALIGNMENT = "ac_alignment"
    WORST_CASE_PROBE = "worst_case_probe"


MACHINE_ITEMS = (Item.TEST_VALIDITY, Item.SCOPE, Item.REGRESSIONS)


@dataclass(frozen=True)
class ItemResult:
    item: Item
    passes: bool
    finding: str
    by_model: bool = False
    output: str = ""
    opposed_by: tuple[str, ...] = ()

    @property
    def by(self) -> str:
        return "model" if self.by_model else "machine"


def gate(findings: Sequence[ItemResult], earlier_rejections: int, *, asks_for_a_person: bool = False) -> Gate:
    """Rejects by default: a pass needs every machine item to have been checked, and nothing to have failed."""
    checked = {finding.item for finding in findings if not finding.by_model}
    if checked >= set(MACHINE_ITEMS) and all(finding.passes for finding in findings):
        return Gate.PASS
    return Gate.ESCALATE if asks_for_a_person or earlier_rejections + 1 >= REJECTS_TO_ESCALATE else Gate.REJECT


def unjudged(findings: Sequence[ItemResult]) -> tuple[str, ...]:
    return tuple(item for item in Item if all(finding.item != item for finding in findings))


def doubt_about_test(claim: Claim, findings: Sequence[ItemResult]) -> str:
    """Returns why a model's test no longer proves a bug, or "". `claim` must already include this rejection."""
    if not claim.test.by_model:
        return ""
    opposed = [set(rejection.opposed_by) for rejection in claim.validation.rejections]
    if len(opposed) >= REJECTS_TO_ESCALATE and (always := set.intersection(*opposed)):
        return f"each change that satisfies it breaks the PR's own test {min(always)}"
    faulted = (each for each in findings if each.by_model and each.item is Item.TEST_VALIDITY and not each.passes)
    if not claim.test.passes_on_base and (finding := next(faulted, None)):
        return f"the base does not show what is right, and a second reading faults the test ({finding.finding})"
    return ""
