"""Turns valid comments into commits: one for each class of problem, stacked on the head and proven again there."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from prj_core.claims import Claim, Stage
from prj_core.claims.fix_subject import describe_fix, subject_line
from prj_core.claims.repairs.commits import CannotRepair, Commit, Fix, add_commit, combine, make_commit
from prj_core.claims.repairs.requests import carry_out
from prj_core.claims.repairs.similar_places import widen
from prj_core.review.case import Case
from prj_core.text import one_line

from ..comment_verdicts import CommentVerdict, Judgement
from ..pipeline import Pipeline


@dataclass
class CommentGroup:
    """Comments that one fix answers."""

    members: list[Judgement]
    fix: Fix | None
    why_no_fix: str = ""
    wider_sites: tuple[str, ...] = ()  # other places that had the same lines, and get the same fix

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(member.id for member in self.members)


@dataclass
class Stack:
    commits: list[Commit] = field(default_factory=list)
    left: dict[str, str] = field(default_factory=dict)  # id -> why it has no commit


def fix_claim(pipeline: Pipeline, claim: Claim) -> Fix:
    """Plans and validates a fix, or raises CannotRepair."""
    proven = pipeline.fix(claim)
    if proven.stage is not Stage.IMPLEMENT:
        raise CannotRepair(one_line(proven.note or "No fix passed the adversarial check.", 400))
    return Fix(
        pipeline.case.mirror.tree_of(proven.fix.commit),
        proven.test.command,
        all(map(pipeline.case.trusts, proven.contributors)),
        proven.is_by_model,
        tuple(proven.test.files),
        subject=subject_line(pipeline.mirror, proven.fix.commit),
    )


def group_by_fix(pipeline: Pipeline, judgements: Sequence[Judgement], *, widens: bool = False) -> list[CommentGroup]:
    """Groups two valid comments when the fix for one makes the other's check pass."""
    groups: list[CommentGroup] = []
    unfixed: list[CommentGroup] = []
    for judged in judgements:
        if not judged.is_valid or _join(pipeline.case, groups, judged):
            continue
        try:
            fix = fix_claim(pipeline, judged.claim) if judged.claim else judged.fix
            assert fix
            fix, sites = widen(pipeline.case, fix) if widens else (fix, ())
            groups.append(CommentGroup([judged], fix, wider_sites=sites))
        except CannotRepair as failure:
            unfixed.append(CommentGroup([judged], None, str(failure)))
    return groups + [group for group in unfixed if not _join(pipeline.case, groups, group.members[0])]


def _join(case: Case, groups: list[CommentGroup], judged: Judgement) -> bool:
    for group in groups:
        if group.fix and _is_answered_by(case, judged, group.fix):
            group.members.append(judged)
            return True
    return False


def _is_answered_by(case: Case, judged: Judgement, fix: Fix) -> bool:
    """Whether the fix resolves the comment: it makes the claim's test pass, or contains the exact suggested change."""
    if judged.fix:
        return combine(case.change, fix.tree, judged.fix.tree) == fix.tree
    assert judged.claim
    tests = case.tests_with(trusted=fix.trusted and judged.claim.report.trusted)
    return tests.passes(fix.tree, judged.cites, judged.claim.test.files)


def stack_fixes(case: Case, groups: Sequence[CommentGroup], onto: Sequence[Commit] = ()) -> Stack:
    """Commits the fixes in turn, skipping any that conflicts with an earlier one or fails on top of it."""
    stack = Stack(list(onto))
    for group in groups:
        try:
            if group.fix is None:
                raise CannotRepair(group.why_no_fix)
            subject = group.fix.subject or f"Apply the suggested change to {_place(case, group.fix)}"
            commit = add_commit(case, stack.commits, group.fix, subject, _what_it_answers(group.members))
            revisions = tuple(member.revision for member in group.members)
            stack.commits.append(replace(commit, answers=group.ids, revisions=revisions))
        except CannotRepair as failure:
            stack.left |= dict.fromkeys(group.ids, str(failure))
    return stack


def add_request(case: Case, judged: Judgement, reading: str, stack: Stack) -> Judgement:
    """Adds a commit for a plain request, such as a rename, if it is proven. Otherwise the judgement says why not."""
    assert judged.comment
    try:
        fix, evidence = carry_out(case, judged.comment, reading, stack.commits)
    except CannotRepair as failure:
        return replace(judged, evidence=str(failure))
    subject = f"Revise {_place(case, fix)} as the review asks"
    sha = make_commit(case, fix.tree, [fix.made_on], f"{subject}\n\n{_what_it_answers([judged])}")
    commit = Commit(sha, subject, fix.command, evidence, (judged.id,), (judged.revision,), fix.trusted, by_model=True)
    stack.commits.append(commit)
    return replace(judged.revised(CommentVerdict.VALID, evidence, fix.command), fix=fix)


def _place(case: Case, fix: Fix) -> str:
    """The changed function or file, for a commit's subject, which quotes nothing from the comment."""
    return describe_fix(replace(case.change, head=fix.made_on or case.change.head), fix.tree, "").place or "the PR"


def _what_it_answers(members: Sequence[Judgement]) -> str:
    links = [f"Link: {member.comment.url}" for member in members if member.comment]
    return "\n".join([f"This answers {', '.join(member.id for member in members)}.\n", *links])
