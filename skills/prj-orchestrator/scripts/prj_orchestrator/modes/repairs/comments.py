"""Turns valid comments into commits: one for each class of problem, stacked on the head and proven again there."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from prj_core.claims import Claim, Stage
from prj_core.claims.describing import describe_fix
from prj_core.claims.proof import prove_fix
from prj_core.text import one_line

from ..comment_verdicts import Judgement
from ..pipeline_runner import PipelineRunner
from .commits import CannotRepair, Commit, Fix, combine, make_commit


@dataclass
class CommentGroup:
    """Comments that one fix answers."""

    members: list[Judgement]
    fix: Fix | None
    why_no_fix: str = ""

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(member.id for member in self.members)


@dataclass
class Stack:
    commits: list[Commit] = field(default_factory=list)
    left: dict[str, str] = field(default_factory=dict)  # id -> why it has no commit


def fix_claim(pipeline: PipelineRunner, claim: Claim) -> Fix:
    """Gets a proven fix from prj-plan-fix and prj-validate-adversarial, or raises CannotRepair."""
    proven = pipeline.fix(claim)
    if proven.stage is not Stage.IMPLEMENT:
        raise CannotRepair(one_line(proven.note or "No fix passed the adversarial check.", 400))
    trusted = all(pipeline.case.trusts(person) for person in (proven.reporter, proven.fix.author) if person)
    return Fix(
        pipeline.case.tests.tree_of(proven.fix.commit),
        proven.test.command,
        trusted,
        proven.is_by_model,
        tuple(proven.test.files),
        subject=pipeline.mirror.git("log", "-1", "--no-show-signature", "--format=%s", proven.fix.commit),
    )


def group_by_fix(
    pipeline: PipelineRunner, valid: Sequence[Judgement], widen: Callable[[Fix], Fix] | None = None
) -> list[CommentGroup]:
    """Groups two comments when the fix for one makes the other's check pass."""
    groups: list[CommentGroup] = []
    unfixed: list[CommentGroup] = []
    for judged in valid:
        if _join(pipeline, groups, judged):
            continue
        try:
            fix = fix_claim(pipeline, judged.claim) if judged.claim else judged.fix
            assert fix
            groups.append(CommentGroup([judged], widen(fix) if widen else fix))
        except CannotRepair as failure:
            unfixed.append(CommentGroup([judged], None, str(failure)))
    return groups + [group for group in unfixed if not _join(pipeline, groups, group.members[0])]


def _join(pipeline: PipelineRunner, groups: list[CommentGroup], judged: Judgement) -> bool:
    for group in groups:
        if group.fix and _is_answered_by(pipeline, judged, group.fix):
            group.members.append(judged)
            return True
    return False


def _is_answered_by(pipeline: PipelineRunner, judged: Judgement, fix: Fix) -> bool:
    """A suggestion is answered only by a fix that holds the very same change."""
    if judged.fix:
        return combine(pipeline, fix.tree, judged.fix.tree) == fix.tree
    assert judged.claim
    tests = pipeline.case.tests_with(trusted=fix.trusted and judged.claim.report.trusted)
    return tests.passes(fix.tree, judged.cites, judged.claim.test.files)


def stack_fixes(pipeline: PipelineRunner, groups: Sequence[CommentGroup], onto: Sequence[Commit] = ()) -> Stack:
    """Commits the fixes in turn, skipping any that conflicts with an earlier one or fails on top of it."""
    stack = Stack(list(onto))
    for group in groups:
        try:
            if group.fix is None:
                raise CannotRepair(group.why_no_fix)
            subject = group.fix.subject or subject_for(pipeline, "Apply the suggested change to {}", group.fix)
            body = what_it_answers(group.members)
            revisions = tuple(member.revision for member in group.members)
            stack.commits.append(add_commit(pipeline, stack.commits, group.fix, subject, group.ids, body, revisions))
        except CannotRepair as failure:
            stack.left |= dict.fromkeys(group.ids, str(failure))
    return stack


def subject_for(pipeline: PipelineRunner, template: str, fix: Fix) -> str:
    """A commit subject that names the changed function or file, and quotes nothing from the comment."""
    place = describe_fix(replace(pipeline.change, head=fix.made_on or pipeline.change.head), fix.tree, "").place
    return template.format(place or "the PR")


def what_it_answers(members: Sequence[Judgement]) -> str:
    links = [f"Link: {member.comment.url}" for member in members if member.comment]
    return "\n".join([f"This answers {', '.join(member.id for member in members)}.\n", *links])


def add_commit(
    pipeline: PipelineRunner,
    earlier: Sequence[Commit],
    fix: Fix,
    subject: str,
    answers: tuple[str, ...],
    body: str = "",
    revisions: tuple[str, ...] = (),
) -> Commit:
    head = pipeline.change.head
    tip = earlier[-1].sha if earlier else head
    if (tree := combine(pipeline, tip, fix.tree) if earlier else fix.tree) is None:
        raise CannotRepair("Its fix touches the same lines as another. Run the command again once that one is in.")
    tests = pipeline.case.tests_with(trusted=fix.trusted and all(commit.trusted for commit in earlier))
    commands = (fix.command, *(commit.command for commit in earlier if not commit.is_by_a_check))
    if objection := prove_fix(
        tests, tip, tree, pull=pipeline.case.pull, own_tests=fix.own_tests, commands=commands
    ).objection:
        raise CannotRepair(one_line(objection, 400))
    sha = make_commit(pipeline, tree, [tip], f"{subject}\n\n{body}".strip())
    opening = "With the test that this adds, it" if fix.own_tests else "It"
    evidence = f"{opening} fails at {head[:7]} and passes at {sha[:7]}, and no test breaks."
    return Commit(sha, subject, fix.command, evidence, answers, revisions, fix.trusted, fix.by_model)
