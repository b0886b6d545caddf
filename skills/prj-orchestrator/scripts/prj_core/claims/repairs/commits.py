"""Fixes, and the commits that carry them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from ...agent.tasks import Answer, ModelFailed
from ...errors import PrjError
from ...git.changes import Change
from ...git.mirror import Mirror
from ...review.case import Case
from ...text import one_line
from ..model_tasks import NoEdits, ask_for_edits
from ..proof import prove_fix

T = TypeVar("T")


class CannotRepair(PrjError):
    """Its message is for the operator. `may_pass` means that waiting or a rerun could still clear the blocker."""

    def __init__(self, why: str, *, may_pass: bool = False) -> None:
        super().__init__(why)
        self.may_pass = may_pass


@dataclass(frozen=True)
class Fix:
    """One change to the head, proven alone."""

    tree: str
    command: str  # fails before, and passes after
    trusted: bool = True  # False when its code comes from someone whom the repository does not trust
    by_model: bool = False
    own_tests: tuple[str, ...] = ()  # the test files that it adds or extends
    made_on: str = ""  # for a plain request: the head, or the commit of the fix before it
    subject: str = ""  # the commit's subject, when the cause is known


@dataclass(frozen=True)
class Commit:
    sha: str
    subject: str
    command: str  # the command that verified it
    evidence: str
    answers: tuple[str, ...] = ()  # blocker ids
    revisions: tuple[str, ...] = ()  # digests of the answered comments, so that an edited one is judged again
    trusted: bool = True
    by_model: bool = False
    merged_as: str = ""  # the merge commit of its fix PR. After a squash or rebase, `sha` is not on the branch
    is_by_a_check: bool = False  # `command` runs a linter, which the tests' environment may lack
    must_be_seen: bool = False  # a person must see it: it drops part of one side of a conflict

    @property
    def on_branch(self) -> str:
        return self.merged_as or self.sha


def repair_by_model(case: Case, template: str, prove: Callable[[Answer], T], **values: Any) -> T:
    """Like `ask_for_edits`, but raises CannotRepair."""
    try:
        return ask_for_edits(case, template, prove, **values)
    except ModelFailed as failure:
        raise CannotRepair(str(failure)) from None
    except NoEdits as reason:
        raise CannotRepair(f"The model made no change: {one_line(reason, 700)}") from None


def add_commit(case: Case, earlier: Sequence[Commit], fix: Fix, subject: str, body: str = "") -> Commit:
    """Commits the fix on top of the `earlier` ones, if it is proven there too. Raises CannotRepair."""
    head = case.change.head
    tip = earlier[-1].sha if earlier else head
    if (tree := combine(case.change, tip, fix.tree) if earlier else fix.tree) is None:
        raise CannotRepair("Its fix touches the same lines as another. Run the command again once that one is in.")
    tests = case.tests_with(trusted=fix.trusted and all(commit.trusted for commit in earlier))
    commands = (fix.command, *commands_of(earlier))
    if objection := prove_fix(tests, tip, tree, pull=case.pull, own_tests=fix.own_tests, commands=commands).objection:
        raise CannotRepair(one_line(objection, 400))
    sha = make_commit(case, tree, [tip], f"{subject}\n\n{body}".strip())
    opening = "With the test that this adds, it" if fix.own_tests else "It"
    evidence = f"{opening} fails at {head[:7]} and passes at {sha[:7]}, and no test breaks."
    return Commit(sha, subject, fix.command, evidence, trusted=fix.trusted, by_model=fix.by_model)


def commands_of(commits: Sequence[Commit]) -> list[str]:
    """The commands that must still pass on top of these commits."""
    return [commit.command for commit in commits if not commit.is_by_a_check]


def make_commit(case: Case, tree: str, parents: Sequence[str], message: str, date: str = "") -> str:
    """Commits the tree. The default date comes from the parents, not the clock, so a rerun makes the same commit."""
    if not date:
        newest = max(int(case.mirror.git("rev-list", "-1", "--timestamp", parent).split()[0]) for parent in parents)
        date = f"@{newest + 1} +0000"
    commit = case.mirror.commit(tree, parents, f"{message}\n", author=case.bot_login, date=date)
    case.mirror.keep(case.pull.number, commit)
    return commit


def combine(change: Change, first: str, second: str) -> str | None:
    """Merges two trees that are each based on the head. Returns None if they conflict."""
    merge = change.mirror.merge(*(change.mirror.scratch_commit(tree, change.head) for tree in (first, second)))
    return None if merge.conflicts else merge.tree


def patch_of(mirror: Mirror, commits: Sequence[Commit]) -> str:
    """Returns the commits as one diff. A merge is compared with git's automatic merge, to show each resolution."""
    if not commits:
        return ""
    first, *other = mirror.git("rev-list", "--parents", "-1", commits[0].sha).split()[1:]
    return mirror.diff_text(mirror.merge(first, other[0]).tree if other else first, commits[-1].sha)
