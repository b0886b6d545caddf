"""Makes one commit, in the mirror, of a verified claim's test and a fix for it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from ...agent.tasks import Answer, ModelFailed
from ...model import artifacts
from ...review.case import Case
from ...text import one_line
from .. import Claim, ClaimTest, Delivery, FixSource, Pages, PlannedFix, Stage
from ..edits import Draft, UnusableEdit
from ..excerpts import excerpts, stable_output
from ..fix_history import OfferedFix, fingerprint
from ..fix_subject import describe_fix
from ..fixers import tidied
from ..model_tasks import NoEdits, apply_edits, ask_for_edits, diff_of
from ..repairs.commits import make_commit
from ..wording import render
from .placement import placed
from .proposals import Proposal, proposals


@dataclass(frozen=True)
class Planned:
    claim: Claim
    pages: Pages


def plan(
    case: Case, claim: Claim, taken: Sequence[str], declined: Sequence[OfferedFix] = (), *, is_stacked: bool
) -> Planned:
    """Chooses a fix for the claim and commits it with the test. `taken` are the other claims' test files.

    `is_stacked` is true in the modes, which put one fix on top of another. A heartbeat offers each fix separately.
    """
    planner = _Planner(case, claim, {offer.fingerprint for offer in declined})
    was_declined = any(offer.answers(claim) for offer in declined)
    proposal, patch = None, ""
    if not was_declined and (chosen := planner.choose()):
        proposal, tree = chosen
        patch = case.mirror.diff_text(planner.start, tree)
        claim = planner.commit(proposal, tree, taken, is_stacked=is_stacked)
    else:
        offer = replace(claim.offer, delivery=Delivery.DECLINED if was_declined or planner.met_declined else None)
        claim = replace(claim, stage=Stage.DONE, fix=replace(claim.fix, commit=""), offer=offer)
    describe = partial(render, proposal=proposal, passed_over=planner.passed_over, patch=patch)
    claim = replace(claim, note=one_line(describe("plan-note.txt", claim=claim), 500))
    return Planned(claim, {artifacts.FIX_PLAN: describe("fix-plan.md", claim=claim)})


class _Planner:
    """Tries each proposal on the head with the claim's test added."""

    def __init__(self, case: Case, claim: Claim, declined: set[str]) -> None:
        self.start = case.mirror.with_files(claim.head_sha, claim.test.files)
        self.passed_over: list[tuple[FixSource, str]] = []  # each with its reason
        self.met_declined = False
        self._case, self._mirror, self._claim, self._declined = case, case.mirror, claim, declined
        self._tests = case.tests_with(trusted=claim.report.trusted)

    def choose(self) -> tuple[Proposal, str] | None:
        """Returns the first usable proposal and its tree. People's proposals come before the model's."""
        case, claim = self._case, self._claim
        for proposal in proposals(case, claim):
            try:
                return proposal, self._tree_with(proposal)
            except UnusableEdit as problem:
                self.passed_over.append((proposal.source, str(problem)))
        if not case.agent.enabled:
            return None
        named_test = [claim.test.path] if claim.test.exists else []
        try:
            return ask_for_edits(
                case,
                "fix.md",
                self._from_answer,
                claim=claim,
                failure=stable_output(claim.test.failure),
                diff=diff_of(case),
                excerpts=excerpts(case.change, claim, case.agent.context_chars // 2, named_test),
            )
        except ModelFailed:
            self.passed_over.append((FixSource.MODEL, "its answer was of no use"))
        except NoEdits as reason:
            self.passed_over.append((FixSource.MODEL, f"it found none ({one_line(reason, 200)})"))
        return None

    def commit(self, proposal: Proposal, tree: str, taken: Sequence[str], *, is_stacked: bool) -> Claim:
        """Moves the test into the project's own test file if it can, and returns the claim with its commit."""
        case, mirror, test, head = self._case, self._mirror, self._claim.test, self._claim.head_sha
        edited = mirror.changed_paths(self.start, tree)
        subject = describe_fix(case.change, tree, test.failure)
        moved = placed(self._tests, test, subject, taken, is_stacked=is_stacked)
        if moved != test and moved.path not in edited:
            tree, test = mirror.with_files(tree, {test.path: None, **moved.files}), moved
        if test.files and test.path not in edited:
            tree, test = self._with_tidy_test(tree, test)
        rationale, risks = one_line(proposal.rationale, 1500), one_line(proposal.risks, 1500)
        fix = PlannedFix("", proposal.source, proposal.author, rationale, risks)
        claim = replace(self._claim, stage=Stage.VALIDATE, test=test, fix=fix)
        message = render("commit-message.txt", claim=claim, pull=case.pull, subject=subject).strip()
        date = mirror.git("log", "-1", "--no-show-signature", "--format=%cI", head)
        return replace(claim, fix=replace(fix, commit=make_commit(case, tree, [head], message, date)))

    def _from_answer(self, answer: Answer) -> tuple[Proposal, str]:
        risks = answer["risks"] if isinstance(answer["risks"], str) else " ".join(answer["risks"])
        proposal = Proposal(FixSource.MODEL, partial(apply_edits, answer), rationale=answer["rationale"], risks=risks)
        return proposal, self._tree_with(proposal)

    def _tree_with(self, proposal: Proposal) -> str:
        proposal.apply(draft := Draft.on(self._mirror, self.start))
        tree = tidied(self._tests, self._case.pull, self.start, self._mirror.with_files(self.start, draft.files()))
        name = fingerprint(self._mirror.diff(self.start, tree, context=0))
        if name in self._declined:
            self.met_declined = True
            raise UnusableEdit("the same fix was offered before, and declined")
        if any(name == rejection.fingerprint for rejection in self._claim.validation.rejections):
            raise UnusableEdit("the same fix was tried, and rejected")
        return tree

    def _with_tidy_test(self, tree: str, test: ClaimTest) -> tuple[str, ClaimTest]:
        """Runs the project's fixers on the test. If a complaint remains, the proof will later reject the fix."""
        without_it = self._mirror.with_files(tree, {test.path: self._mirror.read_file(self._claim.head_sha, test.path)})
        with suppress(UnusableEdit):
            tree = tidied(self._tests, self._case.pull, without_it, tree)
        text = self._mirror.read_file(tree, test.path) or b""
        if text == test.files[test.path]:
            return tree, test
        source = text.decode(errors="replace")
        return tree, replace(test, whole_file=source) if test.whole_file else replace(test, source=source)
