"""prj-implement-fix: offers a proven fix as a PR against the contributor's branch, and follows what becomes of it."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from prj_core.claims import Claim, Delivery, Stage, next_step
from prj_core.claims.claim_set import ClaimSet, share_fix
from prj_core.claims.fix_history import FixHistory, OfferedFix
from prj_core.claims.fix_subject import describe_fix, subject_line
from prj_core.context import Context
from prj_core.errors import PrjError
from prj_core.git.changes import Change
from prj_core.git.mirror import Mirror
from prj_core.github.writes.pull_requests import OpenFixPull
from prj_core.model import artifacts
from prj_core.model.pulls import FIX_BRANCH_PREFIX
from prj_core.model.reviews import StoredReview
from prj_core.model.steps import ClaimVerdict, Gate
from prj_core.queue.entries import FixPr, PrEntry
from prj_core.queue.phases import AFTER_REVIEW, SETTLE_FIX
from prj_core.review.case import Case
from prj_core.runtime.outcome import Outcome
from prj_core.runtime.skill import Request, Skill
from prj_core.testing.locations import locate_test
from prj_core.text import one_line, templates

from .patches import LONGEST_PATCH, patch_for_comment

_ASSETS = templates.assets_of(__file__)


def _run(ctx: Context, request: Request) -> Outcome:
    claims = ClaimSet(ctx, request)
    history = FixHistory(claims.folder, claims.entry)
    if request.mode == SETTLE_FIX.mode:
        if any(claim.offer.delivery is Delivery.PENDING for claim in claims.claims):
            ctx.change(claims.entry)  # fetches the head again, if the mirror was deleted
        outcome = _record_fix_pr_states(ctx.mirror, claims, history)
    elif claim := claims.due(Stage.IMPLEMENT):
        outcome = _offer(ctx.case(claims.entry), claims, history, claim, publishes=ctx.config.publish)
    else:
        outcome = claims.nothing_due(Stage.IMPLEMENT)
    return replace(outcome, update=history.track) if history.opened and not outcome.update else outcome


def _offer(case: Case, claims: ClaimSet, history: FixHistory, claim: Claim, *, publishes: bool) -> Outcome:
    mirror = case.mirror
    if claim.validation.gate is not Gate.PASS:
        raise PrjError(
            f"The fix for {claim.id} has not passed its checks. Add the label prj/needs-retriage to start again."
        )
    if lost := claims.replan_unless_in(mirror, claim):
        return lost
    addresses = _findings_fixed(claims.folder, case.change, claim)
    claim = replace(claim, stage=Stage.DONE, offer=replace(claim.offer, addresses=addresses))
    earlier = history.still_open(claim)
    if still_open := next((fix for offer, fix in earlier if _still_fits(mirror, offer, claim)), None):
        outcome = _conclude(case, claims, _delivered(claim, Delivery.PULL, still_open))
        return replace(outcome, update=lambda entry: _carry_over(history.track(entry), still_open))
    if case.pull.head_repo is None:
        return _conclude(case, claims, _as_patch(mirror, claim, "the PR's repository has been deleted"))

    write = _fix_pull(case, claim, [fix for _, fix in earlier])
    patch = "" if publishes else patch_for_comment(mirror, claim.head_sha, claim.fix.commit)
    outcome = _conclude(case, claims, _delivered(claim, Delivery.PENDING, patch=patch), branch=write.branch)
    return replace(outcome, files={**outcome.files, **history.record_offer(mirror, claim, write.key)}, writes=(write,))


def _record_fix_pr_states(mirror: Mirror, claims: ClaimSet, history: FixHistory) -> Outcome:
    """Records what became of the fix PRs. A merge needs no action: the new head retests the claim."""
    opened = {offer.commit for offer, _ in history.opened}
    for claim in claims.claims:
        is_unsent = claim.offer.delivery is Delivery.PENDING and claim.fix.commit not in opened
        unoffered = replace(claim, offer=replace(claim.offer, delivery=None, patch=""))
        if is_unsent and (lost := claims.replan_unless_in(mirror, unoffered)):
            return replace(lost, withdraw=True)
    changed = [now for claim in claims.claims if (now := _with_fix_pr_state(mirror, claim, history)) != claim]
    if not changed:
        return Outcome("its fix PRs change nothing in the verdict")
    is_reviewed = claims.entry.phase in AFTER_REVIEW
    settled = [{"claim": each.id, "delivery": each.offer.delivery, "url": each.offer.url or None} for each in changed]
    return Outcome(
        "; ".join(f"{claim.id}: {claim.note}" for claim in changed),
        result={"settled": settled},
        files=claims.files({claim: _pages(claim) for claim in changed}) | history.record_declined(claims.claims),
        withdraw=is_reviewed,  # also drops an unsent verdict that lacks the fix PR's URL
        step=next_step(claims.claims) if is_reviewed else None,
    )


def _with_fix_pr_state(mirror: Mirror, claim: Claim, history: FixHistory) -> Claim:
    if claim.offer.delivery not in (Delivery.PENDING, Delivery.PULL):
        return claim
    for offer in reversed(history.all):
        fix = history.pull_of(offer)
        if fix and (offer.commit == claim.fix.commit or fix.url == claim.offer.url):
            delivery = Delivery.DECLINED if fix.state == "CLOSED" else Delivery.PULL
            return claim if delivery is claim.offer.delivery else _delivered(claim, delivery, fix)
        if offer.commit == claim.fix.commit and (receipt := history.receipts.get(offer.key)):
            claim = _as_patch(mirror, claim, f"GitHub would not take it ({one_line(receipt.refused, 160)})")
            is_shared = offer.claim_id != claim.id  # a shared patch is shown once, under the other claim
            return replace(claim, offer=replace(claim.offer, patch="")) if is_shared else claim
    return claim


def _as_patch(mirror: Mirror, claim: Claim, why: str) -> Claim:
    patch = patch_for_comment(mirror, claim.head_sha, claim.fix.commit)
    if len(patch) > LONGEST_PATCH:
        return _delivered(claim, None, why=why)
    return _delivered(claim, Delivery.PATCH, patch=patch, why=why)


def _delivered(
    claim: Claim, delivery: Delivery | None, fix: FixPr | None = None, *, patch: str = "", why: str = ""
) -> Claim:
    url = fix.url if fix and delivery is Delivery.PULL else ""
    claim = replace(claim, offer=replace(claim.offer, delivery=delivery, url=url, patch=patch))
    return replace(claim, note=one_line(templates.render(_ASSETS, "note.txt", claim=claim, fix=fix, why=why), 500))


def _conclude(case: Case, claims: ClaimSet, claim: Claim, branch: str | None = None) -> Outcome:
    """Concludes the claim, and shares its fix with earlier reports of the same bug that ended without one."""
    ended = (each for each in claims.claims if each.stage is Stage.DONE and each.verdict is ClaimVerdict.VERIFIED)
    unfixed = (each for each in ended if not each.has_fix_on_offer)
    return claims.conclude(
        claim,
        _pages(claim),
        sharing=[shared for each in unfixed if (shared := share_fix(case, each, claim))],
        delivery=claim.offer.delivery,
        commit=claim.fix.commit,
        branch=branch,
        url=claim.offer.url or None,
    )


def _pages(claim: Claim) -> dict[str, str]:
    return {artifacts.IMPLEMENTATION: templates.render(_ASSETS, "implementation.md", claim=claim)}


def _fix_pull(case: Case, claim: Claim, replaced: list[FixPr]) -> OpenFixPull:
    pull, slug = case.pull, case.mirror.repo.slug
    name = f"{pull.number}-{re.sub(r'[^A-Za-z0-9]', '-', claim.id)}-{claim.fix.commit[:8]}"
    # A branch in the main repository runs workflows with its secrets, so untrusted code goes through a fork.
    is_trusted = claim.report.trusted and all(map(case.trusts, claim.contributors))
    is_in_main_repo = not pull.is_fork and (pull.head_repo or "").lower() == slug.lower()
    values = {"claim": claim, "pull": pull, "replaced": replaced, "sandbox": case.tests.sandbox_description}
    values["subject"] = describe_fix(case.change, claim.fix.commit, claim.test.failure)
    return OpenFixPull(
        f"fix:{name}",
        commit=claim.fix.commit,
        branch=f"{FIX_BRANCH_PREFIX}{name}",
        base_repo=slug if is_in_main_repo else pull.head_repo or "",
        base_ref=pull.head_ref,
        title=subject_line(case.mirror, claim.fix.commit),
        body=templates.render(_ASSETS, "fix-pull.md", **values),
        via_fork=not (is_in_main_repo and is_trusted),
    )


def _still_fits(mirror: Mirror, offer: OfferedFix, claim: Claim) -> bool:
    """Whether merging an earlier fix PR into this head gives exactly the tree that has now been validated."""
    validated = f"{claim.fix.commit}^{{tree}}"
    found = mirror.resolve([offer.commit, validated])
    if offer.commit not in found or not mirror.is_ancestor(offer.head_sha, claim.head_sha):
        return False
    merge = mirror.merge(claim.head_sha, offer.commit)
    return not merge.conflicts and merge.tree == found[validated]


def _carry_over(entry: PrEntry, still_open: FixPr) -> PrEntry:
    """Records an open fix PR under the new head, since the digest lists only the current head's fix PRs."""
    fixes = (
        fix._replace(head_sha=entry.head_sha) if fix.url == still_open.url else fix for fix in entry.related.fix_prs
    )
    return entry.with_related(fix_prs=tuple(fixes))


def _findings_fixed(pr_dir: Path, change: Change, claim: Claim) -> tuple[str, ...]:
    """The review's findings about failing tests that pass with the fix.

    A finding is matched by its test's file and line. If several findings share a line, that many tests must now pass.
    """
    review = StoredReview.load(pr_dir, claim.head_sha)
    failures = [each for each in (review.findings if review else ()) if each.category == "test-failure"]
    failing = Counter((each.file, each.line) for each in failures)
    fixed = Counter(locate_test(change.mirror, change, name) for name in claim.validation.mended_tests if failures)
    return tuple(each.id for each in failures if fixed[each.file, each.line] >= failing[each.file, each.line])


SKILL = Skill(
    "prj-implement-fix",
    "Offers a proven fix as a PR against the contributor's branch.",
    _run,
    modes=(SETTLE_FIX.mode or "",),
)
