"""Whether a comment is true of the code at the PR's head. A verdict has evidence, or it is `unverified`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import StrEnum

from prj_core import claims
from prj_core.claims import Claim, Stage
from prj_core.ecosystems.results import WHOLE_SUITE
from prj_core.git import paths
from prj_core.github.pulls import Comment
from prj_core.records import digest
from prj_core.text import one_line

from .branch import load_pushes
from .repairs import suggestions
from .repairs.commits import Fix
from .workshop import Workshop

_COMMITS_SEARCHED = 30


class Verdict(StrEnum):
    VALID = "valid"
    VALID_WIDER = "valid-wider"
    ALREADY_FIXED = "already-fixed"
    NOT_REPRODUCIBLE = "not-reproducible"
    DISAGREE = "disagree"
    OUT_OF_SCOPE = "out-of-scope"
    NEEDS_CLARIFICATION = "needs-clarification"
    UNVERIFIED = "unverified"


@dataclass(frozen=True)
class Judgement:
    id: str
    verdict: Verdict
    evidence: str  # in our words, never the comment's
    cites: str = ""  # the commit that fixed it, the test that pins the behaviour, or the command that was run
    comment: Comment | None = None
    claim: Claim | None = None  # with its test
    fix: Fix | None = None  # a suggestion that has been tried

    @property
    def is_valid(self) -> bool:
        return self.verdict in (Verdict.VALID, Verdict.VALID_WIDER)

    @property
    def revision(self) -> str:
        return digest(self.id, self.comment.body if self.comment else "")


def judge(shop: Workshop, comment: Comment, *, choice: int | None = None) -> Judgement:
    """For a comment that has passed the screen. `choice` picks one of several suggestion blocks."""
    head = shop.change.head
    unverified = Judgement(
        comment.id,
        Verdict.UNVERIFIED,
        "It holds no check that can be run and no change that can be tried.",
        "",
        comment,
    )
    if fixed := _fixed_by_us(shop, unverified):
        return fixed
    if claim := shop.triaged[1].get(comment.id):
        judged = _by_test(shop, unverified, shop.verify(claim))
    else:
        judged = _by_suggestion(shop, unverified, comment, choice)
    if judged.verdict is Verdict.UNVERIFIED and comment.path and shop.mirror.read_file(head, comment.path) is None:
        evidence = f"There is no file {one_line(comment.path, 200)} at {head[:7]}."
        return replace(judged, verdict=Verdict.NOT_REPRODUCIBLE, evidence=evidence, cites="")
    return judged


def _fixed_by_us(shop: Workshop, blank: Judgement) -> Judgement | None:
    head = shop.change.head
    for commit in reversed(load_pushes(shop.visit).commits):
        if blank.revision not in commit.revisions:
            continue
        held = next(filter(shop.holds, (commit.sha, commit.on_branch)), None)
        if held and shop.passes(head, commit.command):
            evidence = f"Since {held[:7]}, this passes: `{commit.command}`."
            return replace(blank, verdict=Verdict.ALREADY_FIXED, evidence=evidence, cites=held)
    return None


def _by_test(shop: Workshop, blank: Judgement, claim: Claim) -> Judgement:
    change, command = shop.change, claim.test_command
    tried = replace(blank, claim=claim, cites=command)
    if claim.verdict is claims.Verdict.VERIFIED:
        return replace(tried, verdict=Verdict.VALID, evidence=f"At {change.head[:7]} this fails twice: `{command}`.")
    if claim.verdict is claims.Verdict.NOT_VERIFIED:
        if commit := _fixing_commit(shop, claim):
            evidence = f"This failed when the comment was written, and passes since {commit[:7]}: `{command}`."
            return replace(tried, verdict=Verdict.ALREADY_FIXED, evidence=evidence, cites=commit)
        return replace(
            tried, verdict=Verdict.NOT_REPRODUCIBLE, evidence=f"At {change.head[:7]} this passes: `{command}`."
        )
    if shop.shown.get(claim.id) == "also-on-base":
        return replace(tried, verdict=Verdict.OUT_OF_SCOPE, evidence=claim.note)
    if shop.shown.get(claim.id) == "contradicted":
        return replace(tried, verdict=Verdict.DISAGREE, evidence=claim.note, cites="")
    return replace(tried, evidence=claim.note or blank.evidence, cites="")


def _fixing_commit(shop: Workshop, claim: Claim) -> str | None:
    """If the claim held on the commit that it was made about, the first commit since on which its test passes."""
    change, comment = shop.change, claim.comment
    if comment is None:
        return None
    ours = f"{change.fork_point}..{change.head}"
    then = comment.commit or shop.mirror.git("rev-list", "-1", "--first-parent", f"--before={comment.created_at}", ours)
    if not then or then == change.head or not shop.mirror.is_whole([then]):
        return None
    afresh = replace(shop.triaged[1][claim.id], stage=Stage.VERIFY, line=comment.original_line)
    if shop.at(then).verify(afresh).verdict is not claims.Verdict.VERIFIED:
        return None
    since = shop.mirror.git("rev-list", "--first-parent", f"-{_COMMITS_SEARCHED}", f"{then}..{change.head}").split()
    return next((each for each in reversed(since) if shop.passes(each, claim.test_command, claim)), change.head)


def _by_suggestion(shop: Workshop, blank: Judgement, comment: Comment, choice: int | None) -> Judgement:
    offered = suggestions.offered(comment)
    path, head = comment.path, shop.change.head
    if not (offered and path) or (content := shop.mirror.read_file(head, path)) is None:
        return blank
    where = f"{one_line(path, 200)}:{comment.line or comment.original_line}"
    if len(offered) > 1 and choice is None:
        evidence = f"It offers {len(offered)} different changes to {where}."
        return replace(blank, verdict=Verdict.NEEDS_CLARIFICATION, evidence=evidence)
    lines = offered[choice or 0]
    then = shop.mirror.read_file(comment.commit, path) if comment.commit not in ("", head) else None
    if then is not None and suggestions.has_been_taken(then, content, lines):
        commit = shop.mirror.git("rev-list", "-1", head, "--", path)
        evidence = f"The suggested lines are in {one_line(path, 200)} as of {commit[:7]}."
        return replace(blank, verdict=Verdict.ALREADY_FIXED, evidence=evidence, cites=commit)
    if (changed := suggestions.apply(content, comment, lines)) is None:
        return replace(blank, evidence=f"The lines at {where} have changed since, so the suggestion cannot be tried.")
    if changed == content:
        return replace(blank, verdict=Verdict.NOT_REPRODUCIBLE, evidence=f"{where} already reads as suggested.")
    return _try_suggestion(shop, blank, comment, where, suggestions.difference_check(path, content, changed), changed)


def _try_suggestion(
    shop: Workshop, blank: Judgement, comment: Comment, where: str, command: str, changed: bytes
) -> Judgement:
    ctx, head, path = shop.visit.ctx, shop.change.head, comment.path or ""
    trusted = ctx.trusts(comment.author)
    if not (shop.may_run and ctx.sandbox.may_run(trusted=trusted)):
        return replace(blank, evidence="There is no sandbox, and without one only trusted people's code is run.")
    tree = shop.mirror.with_files(head, {path: changed})
    if why := suggestions.why_off_limits(shop.mirror.diff(head, tree)):
        return replace(blank, evidence=why)
    broken = () if paths.is_documentation(path) else shop.regressions(head, tree)
    if broken is None:
        return replace(blank, evidence="The tests cannot be run here, so the suggestion cannot be tried.")
    if broken:
        test = "the test run" if broken[0] == WHOLE_SUITE else broken[0]
        evidence = f"With the suggestion applied at {where}, {one_line(test, 200)} no longer passes."
        return replace(blank, verdict=Verdict.DISAGREE, evidence=evidence, cites=test)
    tested = "it changes only prose" if paths.is_documentation(path) else "no test breaks with it"
    evidence = f"The suggestion applies at {where} on {head[:7]}, and {tested}."
    return replace(blank, verdict=Verdict.VALID, evidence=evidence, cites=command, fix=Fix(tree, command, trusted))
