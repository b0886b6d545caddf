"""prj-plan-fix: makes one commit of a verified claim's test and a fix, in the mirror, and writes fix-plan.md."""

from __future__ import annotations

from dataclasses import replace
from functools import cache, partial

from prj_core.claims import Claim, Delivery, Stage, Verdict
from prj_core.claims.fix_history import Offers, fingerprint
from prj_core.claims.work import NO_FIX_OF_ITS_OWN, Docket, sharing_fix
from prj_core.context import Context
from prj_core.evidence import artifacts
from prj_core.git.changes import Change
from prj_core.git.mirror import Mirror
from prj_core.github.pulls import PullRequest
from prj_core.runtime.outcome import Outcome
from prj_core.runtime.skill import Request, Skill
from prj_core.text import one_line, templates

from .asking import ask_for_fix
from .editing import Draft, Unusable
from .proposals import Proposal, proposals

_ASSETS = templates.assets_of(__file__)


class _Workbench:
    """The head with the claim's test added, on which each proposal is tried."""

    def __init__(self, mirror: Mirror, claim: Claim, declined: set[str]) -> None:
        self.start = mirror.with_files(claim.head_sha, claim.test_files)
        self.met_declined = False
        self._mirror = mirror
        self._declined = declined
        self._rejected = {rejection.fingerprint for rejection in claim.rejections}
        self._read = cache(self._read_plain_file)

    def tree_with(self, proposal: Proposal) -> str:
        proposal.apply(draft := Draft(self._read))
        tree = self._mirror.with_files(self.start, draft.files())
        name = fingerprint(self._mirror.diff(self.start, tree, context=0))
        if name in self._declined:
            self.met_declined = True
            raise Unusable("the same fix was offered before, and declined")
        if name in self._rejected:
            raise Unusable("the same fix was tried, and rejected")
        return tree

    def _read_plain_file(self, path: str) -> bytes | None:
        """Writing over a link, a submodule or a folder, or below a file, would replace it."""
        parts = path.split("/")
        for depth in range(1, len(parts) + 1):
            mode = self._mirror.git("ls-tree", self.start, "--", "/".join(parts[:depth]))[:3]
            if not mode:
                return None
            if mode != ("100" if depth == len(parts) else "040"):
                raise Unusable(f"{path} is not a plain file")
        return self._mirror.read_file(self.start, path)


def _run(ctx: Context, request: Request) -> Outcome:
    docket = Docket(ctx, request)
    claim = docket.due(Stage.PLAN, reopens=lambda claim: claim.verdict is Verdict.VERIFIED and claim.delivery is None)
    if claim is None:
        return docket.nothing_due(Stage.PLAN)
    pull, change = ctx.pull(docket.entry), ctx.change(docket.entry)
    for other in docket.claims:
        if other.id != claim.id and (shared := sharing_fix(ctx, pull, claim, other)):
            return docket.conclude(shared, NO_FIX_OF_ITS_OWN, source=shared.fix_source, commit=shared.fix_commit)
    declined = Offers(docket.folder, docket.entry).declined
    bench = _Workbench(ctx.mirror, claim, {offer.fingerprint for offer in declined})
    was_declined = any(offer.answers(claim) for offer in declined)
    proposal, passed_over = (None, []) if was_declined else _choose(ctx, pull, change, claim, bench)

    patch = ""
    if proposal:
        tree = bench.tree_with(proposal)
        patch = ctx.mirror.diff_text(bench.start, tree)
        claim = replace(claim, stage=Stage.VALIDATE, fix_source=proposal.source, fix_author=proposal.author)
        claim = replace(
            claim,
            fix_commit=_commit(ctx, pull, claim, tree),
            fix_rationale=one_line(proposal.rationale, 1500),
            fix_risks=one_line(proposal.risks, 1500),
        )
    else:
        claim = replace(
            claim,
            stage=Stage.DONE,
            fix_commit="",
            delivery=Delivery.DECLINED if was_declined or bench.met_declined else None,
        )
    render = partial(templates.render, _ASSETS, proposal=proposal, passed_over=passed_over, patch=patch)
    claim = replace(claim, note=one_line(render("note.txt", claim=claim), 500))
    pages = {artifacts.FIX_PLAN: render("fix-plan.md", claim=claim)}
    return docket.conclude(claim, pages, source=proposal and proposal.source, commit=claim.fix_commit or None)


def _choose(
    ctx: Context, pull: PullRequest, change: Change, claim: Claim, bench: _Workbench
) -> tuple[Proposal | None, list[tuple[str, str]]]:
    """What people proposed goes before a model's idea. Also returns each source that was passed over, and why."""
    passed_over = []
    for proposal in proposals(claim, pull, change, ctx.trusts):
        try:
            bench.tree_with(proposal)
        except Unusable as problem:
            passed_over.append((proposal.source, str(problem)))
        else:
            return proposal, passed_over
    if ctx.agent.enabled:
        try:
            return ask_for_fix(ctx, pull, change, claim, bench.tree_with), passed_over
        except Unusable as problem:
            passed_over.append(("model", str(problem)))
    return None, passed_over


def _commit(ctx: Context, pull: PullRequest, claim: Claim, tree: str) -> str:
    """Dated as its parent, so that a rerun makes the same commit."""
    files = [file.path for file in ctx.mirror.diff(claim.head_sha, tree, context=0) if file.path != claim.test_path]
    message = templates.render(_ASSETS, "commit-message.txt", claim=claim, pull=pull, files=files)
    date = ctx.mirror.git("log", "-1", "--no-show-signature", "--format=%cI", claim.head_sha)
    commit = ctx.mirror.commit(tree, [claim.head_sha], message.strip() + "\n", author=ctx.bot_login, date=date)
    ctx.mirror.keep(pull.number, commit)
    return commit


SKILL = Skill("prj-plan-fix", "Plans the smallest fix for a verified claim.", _run, asks_model=True)
