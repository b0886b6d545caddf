"""prj-implement-fix: offers a proven fix as a PR against the contributor's branch, and follows what becomes of it."""

from __future__ import annotations

import re
from dataclasses import replace

from prj_core.claims import Claim, Delivery, Gate, Stage, Verdict, next_step
from prj_core.claims.fix_history import Offer, Offers, fingerprint
from prj_core.claims.work import Docket, sharing_fix
from prj_core.context import Context
from prj_core.errors import PrjError
from prj_core.evidence import artifacts
from prj_core.github.pulls import FIX_BRANCH_PREFIX, PullRequest
from prj_core.github.writes.pull_requests import OpenFixPull
from prj_core.queue.phases import AFTER_REVIEW, SETTLE_FIX
from prj_core.queue.state import FixPr, PrEntry
from prj_core.records import digest
from prj_core.runtime.outcome import Outcome
from prj_core.runtime.skill import Request, Skill
from prj_core.text import one_line, templates

from .patches import LONGEST_PATCH, patch_for_comment

_ASSETS = templates.assets_of(__file__)


def _run(ctx: Context, request: Request) -> Outcome:
    docket = Docket(ctx, request)
    offers = Offers(docket.folder, docket.entry)
    outcome = _settle(ctx, docket, offers) if request.mode == SETTLE_FIX.mode else _offer(ctx, docket, offers)
    return replace(outcome, update=offers.track) if offers.opened and not outcome.update else outcome


def _offer(ctx: Context, docket: Docket, offers: Offers) -> Outcome:
    if (claim := docket.due(Stage.IMPLEMENT)) is None:
        return docket.nothing_due(Stage.IMPLEMENT)
    if claim.gate is not Gate.PASS:
        raise PrjError(
            f"The fix for {claim.id} has not passed its checks. Add the label prj/needs-retriage to start again."
        )
    pull = ctx.pull(docket.entry)
    if lost := docket.replan_if_lost(ctx, claim):
        return lost
    claim = replace(claim, stage=Stage.DONE, addresses=_findings_mended(docket, claim))
    earlier = offers.still_open(claim)
    if standing := next((fix for offer, fix in earlier if _still_fits(ctx, offer, claim)), None):
        outcome = _conclude(ctx, docket, _delivered(ctx, claim, Delivery.PULL, standing))
        return replace(outcome, update=lambda entry: _carry_over(offers.track(entry), standing))
    if pull.head_repo is None:
        return _conclude(
            ctx, docket, _delivered(ctx, claim, Delivery.PATCH, why="the PR's repository has been deleted")
        )

    write = _fix_pull(ctx, pull, claim, [fix for _, fix in earlier])
    fix = ctx.mirror.diff(ctx.mirror.with_files(claim.head_sha, claim.test_files), claim.fix_commit, context=0)
    offer = Offer(
        write.key,
        claim.id,
        digest(claim.text),
        claim.head_sha,
        claim.fix_commit,
        fingerprint(fix),
        by_model=claim.is_by_model,
    )
    outcome = _conclude(ctx, docket, _delivered(ctx, claim, Delivery.PENDING), branch=write.branch)
    return replace(outcome, files={**outcome.files, **offers.file_with(offer)}, writes=(write,))


def _settle(ctx: Context, docket: Docket, offers: Offers) -> Outcome:
    """A merged fix needs nothing here: it moves the head, and the claim is then tried on that."""
    opened = {offer.commit for offer, _ in offers.opened}
    for claim in docket.claims:
        is_unsent = claim.delivery is Delivery.PENDING and claim.fix_commit not in opened
        if is_unsent and (lost := docket.replan_if_lost(ctx, replace(claim, delivery=None, fix_patch=""))):
            return replace(lost, withdraw=True)
    changed = [now for claim in docket.claims if (now := _settled(ctx, claim, offers)) != claim]
    if not changed:
        return Outcome("its fix PRs change nothing in the verdict")
    is_reviewed = docket.entry.phase in AFTER_REVIEW
    return Outcome(
        "; ".join(f"{claim.id}: {claim.note}" for claim in changed),
        result={
            "settled": [
                {"claim": claim.id, "delivery": claim.delivery, "url": claim.fix_url or None} for claim in changed
            ]
        },
        files=docket.files({claim: _pages(claim) for claim in changed}) | offers.file_declining(docket.claims),
        withdraw=is_reviewed,  # also drops a verdict that was waiting to go out without the fix PR's address
        step=next_step(docket.claims) if is_reviewed else None,
    )


def _settled(ctx: Context, claim: Claim, offers: Offers) -> Claim:
    if claim.delivery not in (Delivery.PENDING, Delivery.PULL):
        return claim
    for offer in reversed(offers.all):
        fix = offers.pull_of(offer)
        if fix and (offer.commit == claim.fix_commit or fix.url == claim.fix_url):
            delivery = Delivery.DECLINED if fix.state == "CLOSED" else Delivery.PULL
            return claim if delivery is claim.delivery else _delivered(ctx, claim, delivery, fix)
        if offer.commit == claim.fix_commit and (receipt := offers.receipts.get(offer.key)):
            why = f"GitHub would not take it ({one_line(receipt.refused, 160)})"
            claim = _delivered(ctx, claim, Delivery.PATCH, why=why)
            return claim if offer.claim_id == claim.id else replace(claim, fix_patch="")  # a shared fix is shown once
    return claim


def _delivered(ctx: Context, claim: Claim, delivery: Delivery, fix: FixPr | None = None, why: str = "") -> Claim:
    patch = ""
    if delivery is Delivery.PATCH or (delivery is Delivery.PENDING and not ctx.config.publish):
        patch = patch_for_comment(ctx.mirror, claim.head_sha, claim.fix_commit)
    is_too_long = delivery is Delivery.PATCH and len(patch) > LONGEST_PATCH
    claim = replace(
        claim,
        delivery=None if is_too_long else delivery,
        fix_patch="" if is_too_long else patch,
        fix_url=fix.url if fix and delivery is Delivery.PULL else "",
    )
    return replace(claim, note=one_line(templates.render(_ASSETS, "note.txt", claim=claim, fix=fix, why=why), 500))


def _conclude(ctx: Context, docket: Docket, claim: Claim, branch: str | None = None) -> Outcome:
    """An earlier report of the same bug may have ended for want of a fix."""
    ended = (each for each in docket.claims if each.stage is Stage.DONE and each.verdict is Verdict.VERIFIED)
    unfixed = (each for each in ended if not each.has_fix_on_offer)
    sharing = [shared for each in unfixed if (shared := sharing_fix(ctx, ctx.pull(docket.entry), each, claim))]
    return docket.conclude(
        claim,
        _pages(claim),
        sharing=sharing,
        delivery=claim.delivery,
        commit=claim.fix_commit,
        branch=branch,
        url=claim.fix_url or None,
    )


def _pages(claim: Claim) -> dict[str, str]:
    return {artifacts.IMPLEMENTATION: templates.render(_ASSETS, "implementation.md", claim=claim)}


def _fix_pull(ctx: Context, pull: PullRequest, claim: Claim, replaced: list[FixPr]) -> OpenFixPull:
    name = f"{pull.number}-{re.sub(r'[^A-Za-z0-9]', '-', claim.id)}-{claim.fix_commit[:8]}"
    # A branch of the main repository runs its workflows with its secrets.
    is_trusted = claim.trusted and (claim.fix_author is None or ctx.trusts(claim.fix_author))
    is_at_home = not pull.is_fork and (pull.head_repo or "").lower() == ctx.config.repo.slug.lower()
    values = {"claim": claim, "pull": pull, "replaced": replaced, "sandbox": ctx.sandbox.description}
    return OpenFixPull(
        f"fix:{name}",
        commit=claim.fix_commit,
        branch=f"{FIX_BRANCH_PREFIX}{name}",
        base_repo=ctx.config.repo.slug if is_at_home else pull.head_repo or "",
        base_ref=pull.head_ref,
        title=templates.render(_ASSETS, "fix-title.txt", **values),
        body=templates.render(_ASSETS, "fix-pull.md", **values),
        via_fork=not (is_at_home and is_trusted),
    )


def _still_fits(ctx: Context, offer: Offer, claim: Claim) -> bool:
    """Whether merging an earlier fix PR into this head gives exactly the tree that has now been validated."""
    validated = f"{claim.fix_commit}^{{tree}}"
    found = ctx.mirror.resolve([offer.commit, validated])
    if offer.commit not in found or not ctx.mirror.is_ancestor(offer.head_sha, claim.head_sha):
        return False
    merge = ctx.mirror.merge(claim.head_sha, offer.commit)
    return not merge.conflicts and merge.tree == found[validated]


def _carry_over(entry: PrEntry, standing: FixPr) -> PrEntry:
    """The digest lists the fix PRs of the current head."""
    fixes = (fix._replace(head_sha=entry.head_sha) if fix.url == standing.url else fix for fix in entry.fix_prs)
    return entry._replace(fix_prs=tuple(fixes))


def _findings_mended(docket: Docket, claim: Claim) -> tuple[str, ...]:
    """The review's findings about failing tests that pass with the fix."""
    review = artifacts.read_current(docket.folder / artifacts.REVIEW, claim.head_sha)
    openings = tuple(f"{name} fails" for name in claim.mended_tests)
    findings = (review.fields.get("findings") or ()) if review else ()
    return tuple(
        str(each["id"])
        for each in findings
        if each.get("category") == "test-failure" and each["claim"].startswith(openings)
    )


SKILL = Skill(
    "prj-implement-fix",
    "Offers a proven fix as a PR against the contributor's branch.",
    _run,
    modes=(SETTLE_FIX.mode or "",),
)
