"""What the four claim skills share: taking the claim that is due, and turning its new state into an outcome."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..context import Context
from ..errors import NotAllowed, PrjError
from ..git.mirror import Mirror
from ..model import artifacts
from ..model.artifacts import FrontMatter
from ..model.pulls import read_stored
from ..model.results import PASSED
from ..model.steps import (
    CheckedClaim,
    ClaimVerdict,
    FixTests,
    Gate,
    GatedClaim,
    PlannedClaim,
    Regressions,
    StoredAdversarial,
    StoredFixPlan,
    StoredImplementation,
    StoredVerification,
)
from ..queue.entries import Advice
from ..queue.phases import AFTER_REVIEW, CLAIM_WORK, TO_DECISION, Step
from ..review.case import Case
from ..runtime.outcome import Outcome
from ..runtime.skill import Request
from . import Claim, Pages, Stage, claim_dir, claim_files, load_claims, next_step, page_files
from .questions import AMBIGUITY, ESCALATION, open_questions

NO_FIX_OF_ITS_OWN: Pages = dict.fromkeys((artifacts.FIX_PLAN, artifacts.ADVERSARIAL))


class ClaimSet:
    """The claims about one PR's head."""

    def __init__(self, ctx: Context, request: Request) -> None:
        self.entry = request.entry
        self.folder = ctx.workspace.pr_dir(self.entry.pr_number)
        self._may_reopen = request.by_hand and ctx.agent.enabled
        try:
            self.claims = load_claims(self.folder, self.entry.head_sha)
        except ValueError as error:
            raise PrjError(
                f"A claim on PR #{self.entry.pr_number} is unreadable ({error}). Delete its folder under claims/, "
                "and add the label prj/needs-retriage."
            ) from None

    def due(self, stage: Stage, reopens: Callable[[Claim], bool] = lambda claim: False) -> Claim | None:
        """Returns the next claim at this stage. A manual run with a model may also get a done claim that `reopens`."""
        waiting = [claim for claim in self.claims if claim.stage is stage]
        ended = [claim for claim in self.claims if self._may_reopen and claim.stage is Stage.DONE and reopens(claim)]
        return next(iter(waiting + ended), None)

    def nothing_due(self, stage: Stage) -> Outcome:
        step, advice = self._route(self.claims) if self.entry.phase in CLAIM_WORK else (None, None)
        return Outcome(f"no claim is waiting to {stage}", "idle", step=step, advice=advice)

    def replan_unless_in(self, mirror: Mirror, claim: Claim) -> Outcome | None:
        """Sends the claim back to planning if its fix is gone. The operator may delete the mirror at any time."""
        if claim.fix.commit and mirror.resolve([claim.fix.commit]):
            return None
        note = "Reproduced. Its fix is no longer in the mirror, so it is planned again."
        fix, validation = replace(claim.fix, commit=""), replace(claim.validation, gate=None)
        return self.conclude(replace(claim, stage=Stage.PLAN, note=note, fix=fix, validation=validation), {})

    def conclude(self, claim: Claim, pages: Pages, *, sharing: Sequence[Claim] = (), **result: Any) -> Outcome:
        """Builds the outcome for the claim's new state. `sharing` lists other claims that the same fix resolves."""
        step, advice = self._route(self._claims_with(claim, *sharing))
        return Outcome(
            f"{claim.id}: {claim.note}",
            result={"claim": claim.id, **result},
            files=self.files({claim: pages, **dict.fromkeys(sharing, NO_FIX_OF_ITS_OWN)}),
            step=step,
            advice=advice,
        )

    def files(self, changed: Mapping[Claim, Pages]) -> dict[str, str | bytes | None]:
        """Returns the changed claims' files, and all four summaries, regenerated so that none is out of date."""
        claims = [claim for claim in self._claims_with(*changed) if claim.verdict]
        written = {path: text for claim, pages in changed.items() for path, text in page_files(claim.id, pages).items()}
        files = claim_files(*changed) | written
        for name, summary in _summaries(claims).items():
            pages = (self._page(f"{claim_dir(claim.id)}/{name}", written) for claim in claims)
            body = "\n\n".join(page.strip() for page in pages if page)
            files[name] = summary.render(self.entry.head_sha, body) if summary else None
        return files

    def _page(self, path: str, written: Pages) -> str | None:
        if path in written or not (self.folder / path).is_file():
            return written.get(path)
        return (self.folder / path).read_text(encoding="utf-8", errors="replace")

    def _claims_with(self, *changed: Claim) -> list[Claim]:
        return list({claim.id: claim for claim in (*self.claims, *changed)}.values())

    def _route(self, claims: Sequence[Claim]) -> tuple[Step | None, Advice | None]:
        """Returns the PR's next step, or a question for a maintainer.

        Questions wait until every claim is done, so that none delays a fix and one ack answers them all.
        """
        asked, acked = self.entry.question.advice, self.entry.question.acked
        asks_about_claims = asked is not None and asked.cause in (AMBIGUITY, ESCALATION)
        if self.entry.phase not in AFTER_REVIEW and not asks_about_claims:
            return None, None  # run by hand, so the pending step stays as it is
        step = next_step(claims)
        questions = [each for each in open_questions(claims, read_stored(self.folder)) if each.cause not in acked]
        if step != TO_DECISION or not questions:
            return step, None
        cause = ESCALATION if any(each.cause == ESCALATION for each in questions) else AMBIGUITY
        more = f" (And {len(questions) - 2} more.)" if len(questions) > 2 else ""
        text = " ".join(each.text for each in questions[:2])
        return None, Advice(cause, f"{text}{more} Can you judge this yourself?", TO_DECISION)


def share_fix(case: Case, claim: Claim, fixed: Claim) -> Claim | None:
    """Returns `claim` as done if its test passes with the fix for `fixed`, so that one bug gets one fix PR."""
    if not (claim.test.ids and fixed.has_fix_on_offer and case.mirror.resolve([fixed.fix.commit])):
        return None
    tests = case.tests_with(trusted=claim.report.trusted and fixed.report.trusted)
    try:
        result = tests.run(fixed.fix.commit, claim.test.command, claim.test.files)
    except NotAllowed:
        return None
    if result.failed or any(result.tests.get(name) != PASSED for name in claim.test.ids):
        return None
    return replace(
        claim,
        stage=Stage.DONE,
        note=fixed.note,
        fix=replace(claim.fix, source=fixed.fix.source, commit=fixed.fix.commit),
        validation=replace(claim.validation, gate=fixed.validation.gate, unjudged=fixed.validation.unjudged),
        offer=replace(claim.offer, delivery=fixed.offer.delivery, url=fixed.offer.url),
    )


def _summaries(claims: Sequence[Claim]) -> dict[str, FrontMatter | None]:
    """The front matter of each artifact, or None where no claim has come that far."""
    checked = tuple(CheckedClaim(claim.id, claim.verdict) for claim in claims)
    planned = tuple(
        PlannedClaim(claim.id, claim.fix.source or None, claim.fix.commit or None)
        for claim in claims
        if claim.verdict is ClaimVerdict.VERIFIED and (claim.stage is not Stage.PLAN or claim.validation.gate)
    )
    gated = tuple(
        GatedClaim(claim.id, claim.validation.gate, claim.validation.unjudged)
        for claim in claims
        if claim.validation.gate
    )
    verdict = next((each for each in ClaimVerdict if any(claim.verdict is each for claim in checked)), None)
    gate = next((each for each in Gate if any(claim.verdict is each for claim in gated)), None)
    offered = [claim for claim in claims if claim.has_fix_on_offer]
    addressed = tuple(name for claim in offered for name in (claim.id, *claim.offer.addresses))
    url = next((claim.offer.url for claim in offered if claim.offer.url), None)
    # Only a fix that passed the gate is ever on offer.
    implementation = StoredImplementation(FixTests.PASS, Regressions.NONE, addressed, url)
    return {
        artifacts.VERIFICATION: StoredVerification(verdict, checked) if verdict else None,
        artifacts.FIX_PLAN: StoredFixPlan(planned) if planned else None,
        artifacts.ADVERSARIAL: StoredAdversarial(gate, gated) if gate else None,
        artifacts.IMPLEMENTATION: implementation if offered else None,
    }
