"""Tries to show that a planned fix is wrong: first by running it, and then by asking a model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...model import artifacts
from ...model.steps import ClaimVerdict, Gate
from ...review.case import Case
from ...runtime.open_tasks import CALLER
from ...text import cut, one_line, printable
from .. import Claim, Pages, Rejection, Stage
from ..checklist import ItemResult, doubt_about_test, gate, unjudged
from ..fix_history import fingerprint
from ..proof import prove_fix
from ..wording import render
from .adversary import attack

_STAGES = {Gate.PASS: Stage.IMPLEMENT, Gate.REJECT: Stage.PLAN, Gate.ESCALATE: Stage.DONE}


@dataclass(frozen=True)
class Validated:
    claim: Claim
    pages: Pages
    verdict: Gate  # on this fix; not stored in the claim if its test is now in doubt
    findings: Sequence[ItemResult]


def validate(case: Case, claim: Claim) -> Validated:
    tests = case.tests_with(trusted=claim.report.trusted)
    proof = prove_fix(tests, claim.head_sha, claim.fix.commit, claim.test, pull=case.pull)
    findings, asks_for_a_person = list(proof.results), False
    if case.agent.enabled and gate(findings, 0) is Gate.PASS:
        judged, asks_for_a_person = attack(case, claim, proof)
        findings += judged

    verdict = gate(findings, len(claim.validation.rejections), asks_for_a_person=asks_for_a_person)
    validation, doubt = replace(claim.validation, gate=verdict, unjudged=unjudged(findings)), ""
    if verdict is Gate.PASS:
        checks, by_caller = tuple(result.finding for result in proof.results), case.agent.identity == CALLER
        validation = replace(validation, checks=checks, mended_tests=proof.mended, by_caller=by_caller)
        claim = replace(claim, stage=_STAGES[verdict], validation=validation)
    else:
        failed = [finding for finding in findings if not finding.passes]
        concerns = tuple(finding.finding for finding in failed)
        patch = cut(printable(case.mirror.diff_text(proof.start, claim.fix.commit)), 6000)
        rejection = Rejection(fingerprint(proof.files), patch, concerns, failed[0].output, failed[0].opposed_by)
        validation = replace(validation, rejections=(*validation.rejections, rejection))
        claim = replace(claim, stage=_STAGES[verdict], validation=validation, fix=replace(claim.fix, commit=""))
        if doubt := doubt_about_test(claim, findings):
            validation = replace(validation, gate=None)
            claim = replace(claim, verdict=ClaimVerdict.AMBIGUOUS, stage=Stage.DONE, validation=validation)
    claim = replace(claim, note=one_line(render("validate-note.txt", claim=claim, doubt=doubt), 500))

    pages = {artifacts.ADVERSARIAL: render("adversarial.md", claim=claim, verdict=verdict, findings=findings)}
    if doubt:
        pages[artifacts.VERIFICATION] = render("doubted.md", claim=claim)
    return Validated(claim, pages, verdict, findings)
