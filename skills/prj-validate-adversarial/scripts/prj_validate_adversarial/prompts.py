"""Asks a model to attack a fix that passed the automatic checks. It is not shown the planner's reasoning."""

from __future__ import annotations

from prj_core.agent import schemas
from prj_core.agent.client import Agent
from prj_core.agent.tasks import Answer, ModelFailed, Task
from prj_core.claims import Claim, Gate
from prj_core.claims.checklist import ITEMS, ItemResult
from prj_core.claims.excerpts import excerpts
from prj_core.claims.proof import FixProof
from prj_core.git.changes import Change
from prj_core.model.pulls import PullRequest
from prj_core.text import one_line, templates

_FINDING = schemas.record(item=schemas.one_of(*ITEMS), passes=schemas.BOOLEAN, finding=schemas.STRING)
SCHEMA = schemas.record(
    verdict=schemas.one_of(*map(str, Gate)),
    findings=schemas.array(_FINDING),
    concerns={"type": ["array", "string"], "items": schemas.STRING},
)


def attack(
    agent: Agent, pull: PullRequest, change: Change, claim: Claim, proof: FixProof
) -> tuple[list[ItemResult], bool]:
    """Returns the model's findings, and whether it asks for a person."""
    budget = agent.context_chars
    prompt = templates.render(
        templates.assets_of(__file__),
        "prompt-adversarial.md",
        pull=pull,
        claim=claim,
        budget=budget,
        established=proof.results,
        fix=change.mirror.diff_text(proof.start, claim.fix.commit, context=10),
        diff=change.mirror.diff_text(change.fork_point, change.head),
        excerpts=excerpts(change, claim, budget // 2, [file.path for file in proof.files]),
    )
    try:
        answer = agent.ask(Task("adversarial", pull.number, pull.head_sha, prompt, SCHEMA), incomplete)
    except ModelFailed:
        return [
            ItemResult("worst_case_probe", False, "The model that was to attack it gave no usable answer.", "model")
        ], False
    return findings_of(answer), answer["verdict"] == Gate.ESCALATE


def incomplete(answer: Answer) -> str | None:
    """A rejection may rest on any one item. A pass needs a finding on all six."""
    judged = {finding["item"] for finding in answer["findings"] if finding["finding"].strip()}
    missing = [item for item in ITEMS if item not in judged]
    return (
        f"a pass needs a finding on every item, and there is none on {', '.join(missing)}"
        if missing and answer["verdict"] == Gate.PASS
        else None
    )


def findings_of(answer: Answer) -> list[ItemResult]:
    findings = [
        ItemResult(each["item"], each["passes"], one_line(each["finding"], 600), "model")
        for each in answer["findings"][:20]
    ]
    concerns = [answer["concerns"]] if isinstance(answer["concerns"], str) else answer["concerns"]
    objects = answer["verdict"] != Gate.PASS or not all(each["passes"] for each in answer["findings"])
    if objects and (any(concerns) or all(finding.passes for finding in findings)):
        findings.append(
            ItemResult("worst_case_probe", False, one_line(" ".join(concerns), 1500) or "It gave no reason.", "model")
        )
    return findings
