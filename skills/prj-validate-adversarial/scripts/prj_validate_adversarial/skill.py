"""prj-validate-adversarial: tries to show that a planned fix is wrong, and writes adversarial.md."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from prj_core.claims import Claim, Gate, Rejection, Stage, Verdict
from prj_core.claims.fix_history import fingerprint
from prj_core.claims.work import Docket
from prj_core.context import Context
from prj_core.evidence import artifacts
from prj_core.runtime.outcome import Outcome
from prj_core.runtime.skill import Request, Skill
from prj_core.text import cut, one_line, printable, templates

from .asking import ask_adversary
from .checklist import Finding, doubt_about_test, gate, unjudged
from .machine import Machine

_ASSETS = templates.assets_of(__file__)
_STAGES = {Gate.PASS: Stage.IMPLEMENT, Gate.REJECT: Stage.PLAN, Gate.ESCALATE: Stage.DONE}


def _run(ctx: Context, request: Request) -> Outcome:
    docket = Docket(ctx, request)
    if (claim := docket.due(Stage.VALIDATE)) is None:
        return docket.nothing_due(Stage.VALIDATE)
    pull, change = ctx.pull(docket.entry), ctx.change(docket.entry)
    if lost := docket.replan_if_lost(ctx, claim):
        return lost
    machine, asks_for_a_person = Machine(ctx, change, claim), False
    if ctx.sandbox.may_run(trusted=claim.trusted and ctx.trusts(pull.author)):
        findings = machine.check()
    else:
        findings = [
            Finding("test_validity", False, "There is no sandbox, and without one only trusted people's code is run.")
        ]
    if ctx.agent.enabled and gate(findings, 0) is Gate.PASS:
        judged, asks_for_a_person = ask_adversary(ctx, pull, change, claim, machine, findings)
        findings += judged

    verdict = gate(findings, len(claim.rejections), asks_for_a_person=asks_for_a_person)
    claim = replace(claim, gate=verdict, stage=_STAGES[verdict], unjudged=unjudged(findings))
    doubt = ""
    if verdict is Gate.PASS:
        checks = tuple(finding.finding for finding in findings if finding.by == "machine")
        claim = replace(claim, checks=checks, mended_tests=machine.mended)
    else:
        claim = replace(claim, rejections=(*claim.rejections, _rejection(ctx, claim, machine, findings)), fix_commit="")
        if doubt := doubt_about_test(claim, findings):
            claim = replace(claim, verdict=Verdict.AMBIGUOUS, stage=Stage.DONE, gate=None)
    claim = replace(claim, note=one_line(templates.render(_ASSETS, "note.txt", claim=claim, doubt=doubt), 500))
    pages = {
        artifacts.ADVERSARIAL: templates.render(
            _ASSETS, "adversarial.md", claim=claim, verdict=verdict, findings=findings
        )
    }
    if doubt:
        pages[artifacts.VERIFICATION] = templates.render(_ASSETS, "doubted.md", claim=claim)
    shown = [{"item": each.item, "passes": each.passes, "finding": each.finding, "by": each.by} for each in findings]
    outcome = docket.conclude(claim, pages, verdict=verdict, findings=shown, unjudged=claim.unjudged)
    if claim.gate is Gate.ESCALATE:
        record = {"kind": "adversarial-escalation", "claim": claim.id, "concerns": claim.rejections[-1].concerns}
        return replace(outcome, audit=(record,))
    return outcome


def _rejection(ctx: Context, claim: Claim, machine: Machine, findings: Sequence[Finding]) -> Rejection:
    failed = [finding for finding in findings if not finding.passes]
    return Rejection(
        fingerprint(machine.files),
        cut(printable(ctx.mirror.diff_text(machine.start, claim.fix_commit)), 6000),
        tuple(finding.finding for finding in failed),
        failed[0].output,
        failed[0].opposed_by,
    )


SKILL = Skill(
    "prj-validate-adversarial",
    "Tries to show that a planned fix is wrong. It rejects by default.",
    _run,
    asks_model=True,
)
