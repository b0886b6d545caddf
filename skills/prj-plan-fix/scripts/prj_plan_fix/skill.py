"""prj-plan-fix: makes one commit of a verified claim's test and a fix, in the mirror, and writes fix-plan.md."""

from __future__ import annotations

from prj_core.claims import Stage
from prj_core.claims.claim_set import NO_FIX_OF_ITS_OWN, ClaimSet, share_fix
from prj_core.claims.fix_history import FixHistory
from prj_core.claims.steps.plan import plan
from prj_core.context import Context
from prj_core.model.steps import ClaimVerdict
from prj_core.runtime.outcome import Outcome
from prj_core.runtime.skill import Request, Skill


def _run(ctx: Context, request: Request) -> Outcome:
    claims = ClaimSet(ctx, request)
    claim = claims.due(
        Stage.PLAN, reopens=lambda claim: claim.verdict is ClaimVerdict.VERIFIED and claim.offer.delivery is None
    )
    if claim is None:
        return claims.nothing_due(Stage.PLAN)
    case = ctx.case(claims.entry)
    others = [other for other in claims.claims if other.id != claim.id]
    for other in others:
        if shared := share_fix(case, claim, other):
            return claims.conclude(shared, NO_FIX_OF_ITS_OWN, source=shared.fix.source, commit=shared.fix.commit)
    declined = FixHistory(claims.folder, claims.entry).declined
    planned = plan(case, claim, [other.test.path for other in others], declined, is_stacked=False)
    fix = planned.claim.fix
    source = fix.source if fix.commit else None
    return claims.conclude(planned.claim, planned.pages, source=source, commit=fix.commit or None)


SKILL = Skill("prj-plan-fix", "Plans the smallest fix for a verified claim.", _run, asks_model=True)
