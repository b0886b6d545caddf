"""Judges whether a comment is true of the code at the PR's head. Without evidence, it is `unverified`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import StrEnum

from prj_core import claims
from prj_core.claims import Claim, suggestions
from prj_core.claims.edits import Draft, UnusableEdit
from prj_core.claims.proof import prove_fix
from prj_core.model.pulls import Comment
from prj_core.model.results import WHOLE_SUITE
from prj_core.records import digest
from prj_core.text import one_line

from .branch import load_pushes
from .pipeline_runner import PipelineRunner
from .repairs.commits import Fix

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


def judge(pipeline: PipelineRunner, comment: Comment, *, choice: int | None = None) -> Judgement:
    """Judges a comment that passed the injection screen. `choice` picks one of several suggestion blocks."""
    head = pipeline.change.head
    unverified = Judgement(
        comment.id,
        CommentVerdict.UNVERIFIED,
        "It holds no check that can be run and no change that can be tried.",
        "",
        comment,
    )
    if fixed := _fixed_by_us(pipeline, unverified):
        return fixed
    if claim := pipeline.triaged[1].get(comment.id):
        judged = _by_test(pipeline, unverified, pipeline.verify(claim))
    else:
        judged = _by_suggestion(pipeline, unverified, comment, choice)
    if (
        judged.verdict is CommentVerdict.UNVERIFIED
        and comment.path
        and pipeline.mirror.read_file(head, comment.path) is None
    ):
        evidence = f"There is no file {one_line(comment.path, 200)} at {head[:7]}."
        return replace(judged, verdict=CommentVerdict.NOT_REPRODUCIBLE, evidence=evidence, cites="")
    return judged


def _fixed_by_us(pipeline: PipelineRunner, blank: Judgement) -> Judgement | None:
    head = pipeline.change.head
    for commit in reversed(load_pushes(pipeline.session).commits):
        if blank.revision not in commit.revisions:
            continue
        held = next(filter(pipeline.holds, (commit.sha, commit.on_branch)), None)
        if held and pipeline.case.tests_with(trusted=commit.trusted).passes(head, commit.command):
            evidence = f"Since {held[:7]}, this passes: `{commit.command}`."
            return replace(blank, verdict=CommentVerdict.ALREADY_FIXED, evidence=evidence, cites=held)
    return None


def _by_test(pipeline: PipelineRunner, blank: Judgement, claim: Claim) -> Judgement:
    change, command = pipeline.change, claim.test.command
    tried = replace(blank, claim=claim, cites=command)
    if claim.verdict is claims.ClaimVerdict.VERIFIED:
        offered = f" A tested fix was offered in {claim.offer.url}." if claim.offer.url else ""
        evidence = f"At {change.head[:7]} this fails twice: `{command}`.{offered}"
        return replace(tried, verdict=CommentVerdict.VALID, evidence=evidence)
    if claim.verdict is claims.ClaimVerdict.NOT_VERIFIED:
        if commit := _fixing_commit(pipeline, claim):
            evidence = f"This failed when the comment was written, and passes since {commit[:7]}: `{command}`."
            return replace(tried, verdict=CommentVerdict.ALREADY_FIXED, evidence=evidence, cites=commit)
        return replace(
            tried, verdict=CommentVerdict.NOT_REPRODUCIBLE, evidence=f"At {change.head[:7]} this passes: `{command}`."
        )
    if pipeline.shown.get(claim.id) == "also-on-base":
        return replace(tried, verdict=CommentVerdict.OUT_OF_SCOPE, evidence=claim.note)
    if pipeline.shown.get(claim.id) == "contradicted":
        return replace(tried, verdict=CommentVerdict.DISAGREE, evidence=claim.note, cites="")
    return replace(tried, evidence=claim.note or blank.evidence, cites="")


def _fixing_commit(pipeline: PipelineRunner, claim: Claim) -> str | None:
    """If the claim held on the commit that it was made about, returns the first later commit that passes its test."""
    change, comment = pipeline.change, claim.report.comment
    if comment is None:
        return None
    ours = f"{change.fork_point}..{change.head}"
    then = comment.commit or pipeline.mirror.git(
        "rev-list", "-1", "--first-parent", f"--before={comment.created_at}", ours
    )
    if not then or then == change.head or not pipeline.mirror.is_whole([then]):
        return None
    afresh = replace(pipeline.triaged[1][claim.id], report=replace(claim.report, line=comment.original_line))
    if pipeline.at(then).verify(afresh).verdict is not claims.ClaimVerdict.VERIFIED:
        return None
    tests = pipeline.case.tests_with(trusted=claim.report.trusted)
    since = pipeline.mirror.git("rev-list", "--first-parent", f"-{_COMMITS_SEARCHED}", f"{then}..{change.head}").split()
    return next(
        (each for each in reversed(since) if tests.passes(each, claim.test.command, claim.test.files)), change.head
    )


def _by_suggestion(pipeline: PipelineRunner, blank: Judgement, comment: Comment, choice: int | None) -> Judgement:
    offered = suggestions.offered(comment)
    path, head = comment.path, pipeline.change.head
    if not (offered and path) or (content := pipeline.mirror.read_file(head, path)) is None:
        return blank
    where = f"{one_line(path, 200)}:{comment.line or comment.original_line}"
    if len(offered) > 1 and choice is None:
        evidence = f"It offers {len(offered)} different changes to {where}."
        return replace(blank, verdict=CommentVerdict.NEEDS_CLARIFICATION, evidence=evidence)
    lines = offered[choice or 0]
    then = pipeline.mirror.read_file(comment.commit, path) if comment.commit not in ("", head) else None
    if then is not None and suggestions.has_been_taken(then, content, lines):
        commit = pipeline.mirror.git("rev-list", "-1", head, "--", path)
        evidence = f"The suggested lines are in {one_line(path, 200)} as of {commit[:7]}."
        return replace(blank, verdict=CommentVerdict.ALREADY_FIXED, evidence=evidence, cites=commit)
    try:
        suggestions.apply_suggestion(pipeline.mirror, comment, lines, draft := Draft.on(pipeline.mirror, head))
        if draft.existing(path).to_bytes() == content:
            return replace(
                blank, verdict=CommentVerdict.NOT_REPRODUCIBLE, evidence=f"{where} already reads as suggested."
            )
        files = draft.files()
    except UnusableEdit as problem:
        return replace(blank, evidence=f"The suggestion at {where} cannot be tried: {one_line(problem)}.")

    trusted, tree = pipeline.case.trusts(comment.author), pipeline.mirror.with_files(head, files)
    proof = prove_fix(pipeline.case.tests_with(trusted=trusted), head, tree, pull=pipeline.case.pull)
    if proof.broken:
        test = "the test run" if proof.broken[0] == WHOLE_SUITE else proof.broken[0]
        evidence = f"With the suggestion applied at {where}, {one_line(test, 200)} no longer passes."
        return replace(blank, verdict=CommentVerdict.DISAGREE, evidence=evidence, cites=test)
    if proof.objection:
        return replace(blank, evidence=f"The suggestion at {where} is left to a person. {one_line(proof.objection)}")
    command = suggestions.difference_check(path, content, files[path])
    evidence = f"The suggestion applies at {where} on {head[:7]}, and no test breaks with it."
    return replace(
        blank, verdict=CommentVerdict.VALID, evidence=evidence, cites=command, fix=Fix(tree, command, trusted)
    )
