"""prj-validate-adversarial: tries to show that a planned fix is wrong, and writes adversarial.md."""

from __future__ import annotations

from dataclasses import replace

from prj_core.claims import Stage
from prj_core.claims.claim_set import ClaimSet
from prj_core.claims.steps.validate import validate
from prj_core.context import Context
from prj_core.model.steps import Gate
from prj_core.runtime.outcome import Outcome
from prj_core.runtime.skill import Request, Skill


def _run(ctx: Context, request: Request) -> Outcome:
    claims = ClaimSet(ctx, request)
    if (claim := claims.due(Stage.VALIDATE)) is None:
        return claims.nothing_due(Stage.VALIDATE)
    case = ctx.case(claims.entry)
    if lost := claims.replan_unless_in(case.mirror, claim):
        return lost
    tried = validate(case, claim)
    validation = tried.claim.validation
    shown = [{"item": one.item, "passes": one.passes, "finding": one.finding, "by": one.by} for one in tried.findings]
    outcome = claims.conclude(
        tried.claim, tried.pages, verdict=tried.verdict, findings=shown, unjudged=validation.unjudged
    )
    if validation.gate is Gate.ESCALATE:
        record = {"kind": "adversarial-escalation", "claim": claim.id, "concerns": validation.rejections[-1].concerns}
        return replace(outcome, audit=(record,))
    return outcome


SKILL = Skill(
    "prj-validate-adversarial",
    "Tries to show that a planned fix is wrong. It rejects by default.",
    _run,
    asks_model=True,
)
