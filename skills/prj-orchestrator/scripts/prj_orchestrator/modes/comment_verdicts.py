"""Judges whether a comment is true of the code at the PR's head. Without evidence, it is `unverified`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import StrEnum

from prj_core.claims import Claim, suggestions
from prj_core.claims.edits import Draft, UnusableEdit
from prj_core.claims.proof import prove_fix
from prj_core.claims.repairs.commits import Fix
from prj_core.claims.reports.trial import Shown
from prj_core.model.pulls import Comment
from prj_core.model.results import WHOLE_SUITE
from prj_core.model.steps import ClaimVerdict
from prj_core.records import digest
from prj_core.review.case import Case
from prj_core.text import one_line

from .branch import load_pushes
from .pipeline import Pipeline

_COMMITS_SEARCHED = 30


class CommentVerdict(StrEnum):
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
    verdict: CommentVerdict
    evidence: str  # in our words, never the comment's
    cites: str = ""  # the commit that fixed it, the test that pins the behaviour, or the command that was run
    comment: Comment | None = None
    claim: Claim | None = None  # includes its test
    fix: Fix | None = None  # a suggestion that has been tried

    @property
    def is_valid(self) -> bool:
        return self.verdict in (CommentVerdict.VALID, CommentVerdict.VALID_WIDER)

    @property
    def revision(self) -> str:
        return digest(self.id, self.comment.body if self.comment else "")

    def revised(self, verdict: CommentVerdict, evidence: str, cites: str = "") -> Judgement:
        return replace(self, verdict=verdict, evidence=evidence, cites=cites)


def judge(pipeline: Pipeline, comment: Comment, *, choice: int | None = None) -> Judgement:
    """Judges a comment that passed the injection screen. `choice` picks one of several suggestion blocks."""
    head, path = pipeline.change.head, comment.path
    evidence = "It holds no check that can be run and no change that can be tried."
    unverified = Judgement(comment.id, CommentVerdict.UNVERIFIED, evidence, comment=comment)
    if fixed := _fixed_by_us(pipeline, unverified):
        return fixed
    if claim := pipeline.triage.claims.get(comment.id):
        judged = _by_test(pipeline, unverified, pipeline.verify(claim))
    else:
        judged = _by_suggestion(pipeline.case, unverified, comment, choice)
    if judged.verdict is CommentVerdict.UNVERIFIED and path and pipeline.mirror.read_file(head, path) is None:
        evidence = f"There is no file {one_line(path, 200)} at {head[:7]}."
        return judged.revised(CommentVerdict.NOT_REPRODUCIBLE, evidence)
    return judged


def _fixed_by_us(pipeline: Pipeline, blank: Judgement) -> Judgement | None:
    head = pipeline.change.head
    for commit in reversed(load_pushes(pipeline.session).commits):
        if blank.revision not in commit.revisions:
            continue
        on_branch = next(filter(pipeline.holds, (commit.sha, commit.on_branch)), None)
        if on_branch and pipeline.case.tests_with(trusted=commit.trusted).passes(head, commit.command):
            evidence = f"Since {on_branch[:7]}, this passes: `{commit.command}`."
            return blank.revised(CommentVerdict.ALREADY_FIXED, evidence, on_branch)
    return None


def _by_test(pipeline: Pipeline, blank: Judgement, claim: Claim) -> Judgement:
    head, command, tried = pipeline.change.head, claim.test.command, replace(blank, claim=claim)
    if claim.verdict is ClaimVerdict.VERIFIED:
        offered = f" A tested fix was offered in {claim.offer.url}." if claim.offer.url else ""
        return tried.revised(CommentVerdict.VALID, f"At {head[:7]} this fails twice: `{command}`.{offered}", command)
    if claim.verdict is ClaimVerdict.NOT_VERIFIED:
        if commit := _fixing_commit(pipeline, claim):
            evidence = f"This failed when the comment was written, and passes since {commit[:7]}: `{command}`."
            return tried.revised(CommentVerdict.ALREADY_FIXED, evidence, commit)
        return tried.revised(CommentVerdict.NOT_REPRODUCIBLE, f"At {head[:7]} this passes: `{command}`.", command)
    if pipeline.shown.get(claim.id) is Shown.ALSO_ON_BASE:
        return tried.revised(CommentVerdict.OUT_OF_SCOPE, claim.note, command)
    if pipeline.shown.get(claim.id) is Shown.CONTRADICTED:
        return tried.revised(CommentVerdict.DISAGREE, claim.note)
    return replace(tried, evidence=claim.note or blank.evidence)


def _fixing_commit(pipeline: Pipeline, claim: Claim) -> str | None:
    """If the claim was true of the commit that it was made about, returns the first later commit that passes its test."""
    change, comment = pipeline.change, claim.report.comment
    if comment is None:
        return None
    pr_range = f"{change.fork_point}..{change.head}"
    old_head = comment.commit or pipeline.mirror.git(
        "rev-list", "-1", "--first-parent", f"--before={comment.created_at}", pr_range
    )
    if not old_head or old_head == change.head or not pipeline.mirror.is_whole([old_head]):
        return None
    afresh = replace(pipeline.triage.claims[claim.id], report=replace(claim.report, line=comment.original_line))
    if pipeline.at(old_head).verify(afresh).verdict is not ClaimVerdict.VERIFIED:
        return None
    tests = pipeline.case.tests_with(trusted=claim.report.trusted)
    since = pipeline.mirror.git(
        "rev-list", "--first-parent", f"-{_COMMITS_SEARCHED}", f"{old_head}..{change.head}"
    ).split()
    return next(
        (each for each in reversed(since) if tests.passes(each, claim.test.command, claim.test.files)), change.head
    )


def _by_suggestion(case: Case, blank: Judgement, comment: Comment, choice: int | None) -> Judgement:
    offered = suggestions.offered(comment)
    path, head = comment.path, case.change.head
    if not (offered and path) or (content := case.mirror.read_file(head, path)) is None:
        return blank
    where = f"{one_line(path, 200)}:{comment.line or comment.original_line}"
    if len(offered) > 1 and choice is None:
        evidence = f"It offers {len(offered)} different changes to {where}."
        return blank.revised(CommentVerdict.NEEDS_CLARIFICATION, evidence)
    lines = offered[choice or 0]
    old_content = case.mirror.read_file(comment.commit, path) if comment.commit not in ("", head) else None
    if old_content is not None and suggestions.has_been_taken(old_content, content, lines):
        commit = case.mirror.git("rev-list", "-1", head, "--", path)
        evidence = f"The suggested lines are in {one_line(path, 200)} as of {commit[:7]}."
        return blank.revised(CommentVerdict.ALREADY_FIXED, evidence, commit)
    try:
        suggestions.apply_suggestion(case.mirror, comment, lines, draft := Draft.on(case.mirror, head))
        if draft.existing(path).to_bytes() == content:
            return blank.revised(CommentVerdict.NOT_REPRODUCIBLE, f"{where} already reads as suggested.")
        files = draft.files()
    except UnusableEdit as problem:
        return replace(blank, evidence=f"The suggestion at {where} cannot be tried: {one_line(problem)}.")

    trusted, tree = case.trusts(comment.author), case.mirror.with_files(head, files)
    proof = prove_fix(case.tests_with(trusted=trusted), head, tree, pull=case.pull)
    if proof.broken:
        test = "the test run" if proof.broken[0] == WHOLE_SUITE else proof.broken[0]
        evidence = f"With the suggestion applied at {where}, {one_line(test, 200)} no longer passes."
        return blank.revised(CommentVerdict.DISAGREE, evidence, test)
    if proof.objection:
        return replace(blank, evidence=f"The suggestion at {where} is left to a person. {one_line(proof.objection)}")
    command = suggestions.difference_check(path, content, files[path])
    evidence = f"The suggestion applies at {where} on {head[:7]}, and no test breaks with it."
    return replace(blank.revised(CommentVerdict.VALID, evidence, command), fix=Fix(tree, command, trusted))
