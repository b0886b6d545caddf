"""Asks a model to attack a fix that passed the automatic checks. It is not shown the planner's reasoning."""

from __future__ import annotations

from ...agent import schemas
from ...agent.tasks import Answer, ModelFailed
from ...model.steps import Gate
from ...review.case import Case
from ...text import one_line
from .. import Claim
from ..checklist import Item, ItemResult
from ..excerpts import excerpts
from ..model_tasks import diff_of, make_task
from ..proof import FixProof

_FINDING = schemas.record(item=schemas.one_of(*map(str, Item)), passes=schemas.BOOLEAN, finding=schemas.STRING)
SCHEMA = schemas.record(
    verdict=schemas.one_of(*map(str, Gate)),
    findings=schemas.array(_FINDING),
    concerns={"type": ["array", "string"], "items": schemas.STRING},
)


def attack(case: Case, claim: Claim, proof: FixProof) -> tuple[list[ItemResult], bool]:
    """Returns the model's findings, and whether it asks for a person."""
    task = make_task(
        case,
        "adversarial",
        "adversarial.md",
        SCHEMA,
        claim=claim,
        established=proof.results,
        fix=case.mirror.diff_text(proof.start, claim.fix.commit, context=10),
        diff=diff_of(case),
        excerpts=excerpts(case.change, claim, case.agent.context_chars // 2, [file.path for file in proof.files]),
    )
    try:
        answer = case.agent.ask(task, incomplete)
    except ModelFailed:
        return [_objection("The model that was to attack it gave no usable answer.")], False
    return findings_of(answer), answer["verdict"] == Gate.ESCALATE


def incomplete(answer: Answer) -> str | None:
    """Returns what the answer lacks, or None. A pass needs a finding on all six items; a rejection does not."""
    judged = {finding["item"] for finding in answer["findings"] if finding["finding"].strip()}
    if answer["verdict"] == Gate.PASS and (missing := [item for item in Item if item not in judged]):
        return f"a pass needs a finding on every item, and there is none on {', '.join(missing)}"
    return None


def findings_of(answer: Answer) -> list[ItemResult]:
    findings = [
        ItemResult(Item(each["item"]), each["passes"], one_line(each["finding"], 600), by_model=True)
        for each in answer["findings"][:20]
    ]
    concerns = [answer["concerns"]] if isinstance(answer["concerns"], str) else answer["concerns"]
    objects = answer["verdict"] != Gate.PASS or not all(each["passes"] for each in answer["findings"])
    if objects and (any(concerns) or all(finding.passes for finding in findings)):
        findings.append(_objection(one_line(" ".join(concerns), 1500) or "It gave no reason."))
    return findings


def _objection(finding: str) -> ItemResult:
    return ItemResult(Item.WORST_CASE_PROBE, False, finding, by_model=True)
