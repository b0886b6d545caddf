"""prj-validate-adversarial: tries to show that a planned fix is wrong, and writes adversarial.md."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from prj_core.claims import Advance, Claim, ClaimVerdict, Gate, Rejection, Stage
from prj_core.claims.checklist import ItemResult, doubt_about_test, gate, unjudged
from prj_core.claims.claim_set import open_claims
from prj_core.claims.fix_history import fingerprint
from prj_core.claims.proof import FixProof, prove_fix
from prj_core.context import Context
from prj_core.model import artifacts
from prj_core.review.case import Case
from prj_core.runtime.open_tasks import CALLER
from prj_core.runtime.outcome import Outcome
from prj_core.runtime.skill import Request, Skill
from prj_core.text import cut, one_line, printable, templates

from .prompts import attack

_ASSETS = templates.assets_of(__file__)
_STAGES = {Gate.PASS: Stage.IMPLEMENT, Gate.REJECT: Stage.PLAN, Gate.ESCALATE: Stage.DONE}


def _run(ctx: Context, request: Request) -> Outcome:
    claims = open_claims(ctx, request)
    if (claim := claims.due(Stage.VALIDATE)) is None:
        return claims.nothing_due(Stage.VALIDATE)
    case = ctx.case(claims.entry)
    if lost := claims.replan_unless_in(case.mirror, claim):
        return lost
    advance = _step(case, claim)
    outcome, validation = claims.conclude(advance.claim, advance.pages, **advance.result), advance.claim.validation
    if validation.gate is Gate.ESCALATE:
        record = {"kind": "adversarial-escalation", "claim": claim.id, "concerns": validation.rejections[-1].concerns}
        return replace(outcome, audit=(record,))
    return outcome


def _step(case: Case, claim: Claim) -> Advance:
    tests = case.tests_with(trusted=claim.report.trusted)
    proof = prove_fix(tests, claim.head_sha, claim.fix.commit, claim.test, pull=case.pull)
    findings, asks_for_a_person = list(proof.results), False
    if case.agent.enabled and gate(findings, 0) is Gate.PASS:
        judged, asks_for_a_person = attack(case.agent, case.pull, case.change, claim, proof)
        findings += judged

    verdict = gate(findings, len(claim.validation.rejections), asks_for_a_person=asks_for_a_person)
    validation, doubt = replace(claim.validation, gate=verdict, unjudged=unjudged(findings)), ""
    if verdict is Gate.PASS:
        checks = tuple(result.finding for result in proof.results)
        validation = replace(
            validation, checks=checks, mended_tests=proof.mended, by_caller=case.agent.identity == CALLER
        )
        claim = replace(claim, stage=_STAGES[verdict], validation=validation)
    else:
        rejection = _rejection(case.mirror.diff_text(proof.start, claim.fix.commit), proof, findings)
        validation = replace(validation, rejections=(*validation.rejections, rejection))
        claim = replace(claim, stage=_STAGES[verdict], validation=validation, fix=replace(claim.fix, commit=""))
        if doubt := doubt_about_test(claim, findings):
            validation = replace(validation, gate=None)
            claim = replace(claim, verdict=ClaimVerdict.AMBIGUOUS, stage=Stage.DONE, validation=validation)
    claim = replace(claim, note=one_line(templates.render(_ASSETS, "note.txt", claim=claim, doubt=doubt), 500))

    page = templates.render(_ASSETS, "adversarial.md", claim=claim, verdict=verdict, findings=findings)
    pages = {artifacts.ADVERSARIAL: page}
    if doubt:
        pages[artifacts.VERIFICATION] = templates.render(_ASSETS, "doubted.md", claim=claim)
    shown = [{"item": each.item, "passes": each.passes, "finding": each.finding, "by": each.by} for each in findings]
    return Advance(claim, pages, {"verdict": verdict, "findings": shown, "unjudged": validation.unjudged})


def _rejection(patch: str, proof: FixProof, findings: Sequence[ItemResult]) -> Rejection:
    failed = [finding for finding in findings if not finding.passes]
    concerns = tuple(finding.finding for finding in failed)
    return Rejection(
        fingerprint(proof.files), cut(printable(patch), 6000), concerns, failed[0].output, failed[0].opposed_by
    )


SKILL = Skill(
    "prj-validate-adversarial",
    "Tries to show that a planned fix is wrong. It rejects by default.",
    _run,
    asks_model=True,
    step=_step,
)
