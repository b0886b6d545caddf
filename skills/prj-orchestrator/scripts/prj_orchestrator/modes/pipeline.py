"""The pipeline's steps on one commit, reusing the results that the queue has already stored."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from prj_core import pack
from prj_core.claims import Claim, Offer, PlannedFix, Stage, Validation, load_claims, page_files
from prj_core.claims.examples import EXAMPLE_FAILS
from prj_core.claims.findings import weigh_findings
from prj_core.claims.issues import ISSUE_NOT_FIXED
from prj_core.claims.reports.trial import Shown
from prj_core.claims.steps.plan import Planned, plan
from prj_core.claims.steps.validate import Validated, validate
from prj_core.claims.steps.verify import Verified, verify
from prj_core.errors import Busy, Deferred, Misconfigured, PrjError
from prj_core.git.changes import Change
from prj_core.github.signals import signals_of
from prj_core.model.artifacts import ALREADY_ON_BASE, Finding
from prj_core.model.pulls import PullRequest
from prj_core.model.reviews import StoredReview
from prj_core.model.sorted_comments import TRIAGED_FILE, SortedComment, read_sorted
from prj_core.model.steps import ClaimVerdict
from prj_core.policy.blockers import TestsShown
from prj_core.queue.phases import AFTER_REVIEW, REFRESH
from prj_core.review.case import Case
from prj_core.review.proof import lack_of_proof, stored_proof
from prj_core.review.steps import review_by_rules

from .session import Session

_SKILLS = {Stage.VERIFY: "prj-verify-claim", Stage.PLAN: "prj-plan-fix", Stage.VALIDATE: "prj-validate-adversarial"}
_FOUND_ONLY_BY_PRJ_REVIEW = (ISSUE_NOT_FIXED, ALREADY_ON_BASE, EXAMPLE_FAILS)  # `review_by_rules` does not find these


class Triage(NamedTuple):
    comments: Mapping[str, SortedComment]  # by comment id
    claims: Mapping[str, Claim]


def require_skills(root: Path) -> None:
    """Raises Misconfigured if a skill is missing. Called before a run writes, so that it cannot stop half-way."""
    for name in ("prj-triage", "prj-review", *_SKILLS.values()):
        pack.load_skill(name, root)


def unplanned(claim: Claim) -> Claim:
    """A verified claim, as it was before any fix was tried."""
    return replace(claim, stage=Stage.PLAN, fix=PlannedFix(), validation=Validation(), offer=Offer())


class Pipeline:
    def __init__(self, session: Session, pull: PullRequest) -> None:
        self.session = session
        self.pull = pull
        self.mirror = session.ctx.mirror
        self.shown: dict[str, Shown] = {}  # by claim id
        self._advanced: dict[tuple[str, str], Claim] = {}

    @cached_property
    def case(self) -> Case:
        return self.session.case(self.pull)

    @property
    def change(self) -> Change:
        return self.case.change

    def holds(self, commit: str) -> bool:
        """Whether the commit is in the head's history."""
        head = self.change.head
        return bool(self.mirror.resolve([f"{commit}^{{commit}}"])) and self.mirror.is_ancestor(commit, head)

    def at(self, commit: str) -> Pipeline:
        """The same PR at another commit, on which CI has not run."""
        return Pipeline(self.session, replace(self.pull, head_sha=commit, checks=()))

    @cached_property
    def stored_claims(self) -> list[Claim]:
        """The claims for any head: first those that a mode has verified, then the queue's."""
        try:
            return [*load_claims(self.session.folder, None), *load_claims(self.session.pr_dir, None)]
        except ValueError as error:
            cause = f"A stored claim about PR #{self.session.number} cannot be read ({error})"
            raise PrjError(f"{cause}. Delete its folder.") from None

    @cached_property
    def triage(self) -> Triage:
        if not self.pull.comments_to_triage:
            return Triage({}, {})
        session, maintainers = self.session, self.session.ctx.config.maintainer_logins
        step = self._skill("prj-triage").step
        triaged = step(self.pull, session.agent, maintainers, session.pr_dir, read_sorted(session.folder))
        session.save(TRIAGED_FILE, triaged.comments)
        return Triage(triaged.comments, {claim.id: claim for claim in triaged.claims})

    @cached_property
    def evidence(self) -> tuple[list[Finding], TestsShown]:
        """The findings, claims included, and the test status for the current base and checks. No model is asked."""
        stored = StoredReview.load(self.session.pr_dir, self.pull.head_sha)
        if stored and stored.base_sha == self.pull.base_sha and self._has_the_queue_seen_the_checks:
            findings, proof = list(stored.findings), stored_proof(stored)
            tests = TestsShown(stored.tests_status, stored.tests.why_not_here)
        else:
            review = review_by_rules(self.case)
            kept = (each for each in (stored.findings if stored else ()) if each.category in _FOUND_ONLY_BY_PRJ_REVIEW)
            findings, proof, shown = [*review.findings, *kept], review.proof, review.tested and review.tested.evidence
            tests = TestsShown(shown.status, shown.why_not_here) if shown else TestsShown()
        claims = [each for each in self.stored_claims if each.head_sha == self.pull.head_sha]
        findings = list(weigh_findings(findings, claims))
        return [*findings, *lack_of_proof(self.session.ctx.config.ready_requires, proof, findings)], tests

    @property
    def _has_the_queue_seen_the_checks(self) -> bool:
        entry = self.session.entry(self.pull)
        if entry is None or entry.seen.signals != signals_of(self.pull):
            return False
        return entry.phase in AFTER_REVIEW and REFRESH not in entry.progress.errands

    def review(self) -> tuple[list[Finding], list[Claim]]:
        """prj-review's findings on this change, a model's included, and the claims among them."""
        step: Callable[[Case], tuple[list[Finding], list[Claim]]] = self._skill("prj-review").step
        return step(self.case)

    def verify(self, claim: Claim) -> Claim:
        return self._advance(claim, (Stage.VERIFY,))

    def fix(self, claim: Claim) -> Claim:
        """Verifies the claim, then plans and validates a fix. The result is at Stage.IMPLEMENT if the fix is proven."""
        claim = self._advance(claim, _SKILLS)
        proven = self._with_the_proof(claim) if claim.stage is Stage.IMPLEMENT else None
        return replace(proven, stage=Stage.IMPLEMENT) if proven else claim

    def _advance(self, claim: Claim, stages: Collection[Stage]) -> Claim:
        key = claim.id, claim.report.text
        claim = self._advanced.get(key) or self._reusable_claim(claim) or replace(claim, head_sha=self.pull.head_sha)
        while claim.stage in stages:
            try:
                done = self._step(claim)
            except (Deferred, Misconfigured, Busy):
                raise
            except PrjError as error:
                return replace(claim, note=str(error))
            claim = self._advanced[key] = done.claim
            self.session.save_files(page_files(claim.id, done.pages))
        return claim

    def _step(self, claim: Claim) -> Verified | Planned | Validated:
        self._skill(_SKILLS[claim.stage])  # as in a heartbeat, a step runs only if its skill is installed
        if claim.stage is Stage.VERIFY:
            verified = verify(self.case, claim, self.session.pr_dir)
            self.shown[claim.id] = verified.trial.shown
            return verified
        if claim.stage is Stage.PLAN:
            others = (each for each in (*self._advanced.values(), *self.stored_claims) if each.id != claim.id)
            taken = [each.test.path for each in others if each.head_sha == self.pull.head_sha]
            return plan(self.case, claim, taken, is_stacked=True)
        return validate(self.case, claim)

    def _reusable_claim(self, claim: Claim) -> Claim | None:
        """The stored claim to reuse, if any. A missing verdict or fix is tried again, since it may be possible now."""
        wanted = (claim.id, self.pull.head_sha, claim.report.text)
        known = [each for each in self.stored_claims if (each.id, each.head_sha, each.report.text) == wanted]
        stored = next((each for each in reversed(known) if each.verdict not in (None, ClaimVerdict.AMBIGUOUS)), None)
        if stored is None or stored.verdict is ClaimVerdict.NOT_VERIFIED:
            return stored
        if not (stored.fix.commit and self.mirror.is_whole([stored.fix.commit])):
            return unplanned(stored)
        return replace(stored, stage=Stage.IMPLEMENT) if self._with_the_proof(stored) else unplanned(stored)

    def _with_the_proof(self, claim: Claim) -> Claim | None:
        """The claim that holds this fix's proof. Reports of one bug share a fix, and only the first has its proof."""
        sharing = (each for each in (claim, *self.stored_claims) if each.fix.commit == claim.fix.commit)
        return next((each for each in sharing if each.validation.checks), None)

    def _skill(self, name: str) -> Any:
        return pack.load_skill(name, self.session.ctx.workspace.root)
