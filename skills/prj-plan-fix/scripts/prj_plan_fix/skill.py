"""prj-plan-fix: makes one commit of a verified claim's test and a fix, in the mirror, and writes fix-plan.md."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from prj_core.claims import Advance, Claim, ClaimTest, ClaimVerdict, Delivery, PlannedFix, Stage
from prj_core.claims.claim_set import NO_FIX_OF_ITS_OWN, open_claims, share_fix
from prj_core.claims.describing import FixSubject, describe_fix
from prj_core.claims.edits import Draft, UnusableEdit
from prj_core.claims.fix_history import FixHistory, OfferedFix, fingerprint
from prj_core.claims.tidying import tidied
from prj_core.context import Context
from prj_core.model import artifacts
from prj_core.review.case import Case
from prj_core.runtime.outcome import Outcome
from prj_core.runtime.skill import Request, Skill
from prj_core.text import one_line, templates

from .placement import placed
from .prompts import ask_for_proposal
from .proposals import Proposal, proposals

_ASSETS = templates.assets_of(__file__)


class _Planner:
    """Tries each proposal on the head with the claim's test added."""

    def __init__(self, case: Case, claim: Claim, declined: set[str]) -> None:
        self.start = case.mirror.with_files(claim.head_sha, claim.test.files)
        self.met_declined = False
        self.tests = case.tests_with(trusted=claim.report.trusted)
        self._mirror, self._pull = case.mirror, case.pull
        self._declined = declined
        self._rejected = {rejection.fingerprint for rejection in claim.validation.rejections}

    def tree_with(self, proposal: Proposal) -> str:
        proposal.apply(draft := Draft.on(self._mirror, self.start))
        tree = tidied(self.tests, self._pull, self.start, self._mirror.with_files(self.start, draft.files()))
        name = fingerprint(self._mirror.diff(self.start, tree, context=0))
        if name in self._declined:
            self.met_declined = True
            raise UnusableEdit("the same fix was offered before, and declined")
        if name in self._rejected:
            raise UnusableEdit("the same fix was tried, and rejected")
        return tree

    def with_tidy_test(self, tree: str, test: ClaimTest, head: str) -> tuple[str, ClaimTest]:
        """Runs the fixers on the test. Anything that they leave makes the proof reject the fix and say why."""
        if not test.files:
            return tree, test
        without_it = self._mirror.with_files(tree, {test.path: self._mirror.read_file(head, test.path)})
        with suppress(UnusableEdit):
            tree = tidied(self.tests, self._pull, without_it, tree)
        text = self._mirror.read_file(tree, test.path) or b""
        if text == test.files[test.path]:
            return tree, test
        source = text.decode(errors="replace")
        return tree, replace(test, whole_file=source) if test.whole_file else replace(test, source=source)


def _run(ctx: Context, request: Request) -> Outcome:
    claims = open_claims(ctx, request)
    claim = claims.due(
        Stage.PLAN, reopens=lambda claim: claim.verdict is ClaimVerdict.VERIFIED and claim.offer.delivery is None
    )
    if claim is None:
        return claims.nothing_due(Stage.PLAN)
    case = ctx.case(claims.entry)
    for other in claims.claims:
        if other.id != claim.id and (shared := share_fix(case, claim, other)):
            return claims.conclude(shared, NO_FIX_OF_ITS_OWN, source=shared.fix.source, commit=shared.fix.commit)
    taken = [other.test.path for other in claims.claims if other.id != claim.id]
    advance = _step(case, claim, taken, FixHistory(claims.folder, claims.entry).declined, is_stacked=False)
    return claims.conclude(advance.claim, advance.pages, **advance.result)


def _step(
    case: Case, claim: Claim, taken: Sequence[str] = (), declined: Sequence[OfferedFix] = (), *, is_stacked: bool = True
) -> Advance:
    """`taken` are the other claims' test files. Modes stack their fixes; a heartbeat offers each separately."""
    planner = _Planner(case, claim, {offer.fingerprint for offer in declined})
    was_declined = any(offer.answers(claim) for offer in declined)
    proposal, passed_over = (None, []) if was_declined else _choose(case, claim, planner)
    patch = ""
    if proposal:
        tree = planner.tree_with(proposal)
        patch = case.mirror.diff_text(planner.start, tree)
        edited = case.mirror.changed_paths(planner.start, tree)
        rationale, risks = one_line(proposal.rationale, 1500), one_line(proposal.risks, 1500)
        claim = replace(claim, fix=PlannedFix("", proposal.source, proposal.author, rationale, risks))
        subject = describe_fix(case.change, tree, claim.test.failure)
        test = placed(planner.tests, claim.test, subject, taken, is_stacked=is_stacked)
        if test != claim.test and test.path not in edited:
            tree = case.mirror.with_files(tree, {claim.test.path: None, **test.files})
            claim = replace(claim, test=test)
        if claim.test.path not in edited:
            tree, test = planner.with_tidy_test(tree, claim.test, claim.head_sha)
            claim = replace(claim, test=test)
        claim = replace(claim, stage=Stage.VALIDATE, fix=replace(claim.fix, commit=_commit(case, claim, tree, subject)))
    else:
        offer = replace(claim.offer, delivery=Delivery.DECLINED if was_declined or planner.met_declined else None)
        claim = replace(claim, stage=Stage.DONE, fix=replace(claim.fix, commit=""), offer=offer)
    render = partial(templates.render, _ASSETS, proposal=proposal, passed_over=passed_over, patch=patch)
    claim = replace(claim, note=one_line(render("note.txt", claim=claim), 500))
    result = {"source": proposal and proposal.source, "commit": claim.fix.commit or None}
    return Advance(claim, {artifacts.FIX_PLAN: render("fix-plan.md", claim=claim)}, result)


def _choose(case: Case, claim: Claim, planner: _Planner) -> tuple[Proposal | None, list[tuple[str, str]]]:
    """Tries people's proposals before the model's. Also returns each source that was passed over, and why."""
    passed_over = []
    for proposal in proposals(claim, case.pull, case.change, case.trusts):
        try:
            planner.tree_with(proposal)
        except UnusableEdit as problem:
            passed_over.append((proposal.source, str(problem)))
        else:
            return proposal, passed_over
    if case.agent.enabled:
        try:
            return ask_for_proposal(case.agent, case.pull, case.change, claim, planner.tree_with), passed_over
        except UnusableEdit as problem:
            passed_over.append(("model", str(problem)))
    return None, passed_over


def _commit(case: Case, claim: Claim, tree: str, subject: FixSubject) -> str:
    """Uses the parent's date, so that a rerun makes the same commit."""
    message = templates.render(_ASSETS, "commit-message.txt", claim=claim, pull=case.pull, subject=subject)
    date = case.mirror.git("log", "-1", "--no-show-signature", "--format=%cI", claim.head_sha)
    commit = case.mirror.commit(tree, [claim.head_sha], message.strip() + "\n", author=case.bot_login, date=date)
    case.mirror.keep(case.pull.number, commit)
    return commit


SKILL = Skill("prj-plan-fix", "Plans the smallest fix for a verified claim.", _run, asks_model=True, step=_step)
