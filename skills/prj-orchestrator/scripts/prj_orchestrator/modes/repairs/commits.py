"""Fixes, and the commits that carry them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from prj_core.claims.model_edits import NotRepaired
from prj_core.errors import PrjError

if TYPE_CHECKING:
    from ..pipeline_runner import PipelineRunner


class CannotRepair(PrjError):
    """`may_pass` means that waiting or a rerun could still clear the blocker."""

    def __init__(self, why: str, *, may_pass: bool = False) -> None:
        super().__init__(why)
        self.may_pass = may_pass


@contextmanager
def as_cannot_repair() -> Iterator[None]:
    try:
        yield
    except NotRepaired as failure:
        raise CannotRepair(str(failure)) from None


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
    command: str  # what verified it
    evidence: str
    answers: tuple[str, ...] = ()  # blocker ids
    revisions: tuple[str, ...] = ()  # digests of the answered comments, so that an edited one is judged again
    trusted: bool = True
    by_model: bool = False
    merged_as: str = ""  # the merge of the fix PR that carried it, which may have squashed or rebased it
    is_by_a_check: bool = False  # `command` runs a linter, which the tests' environment may lack
    must_be_seen: bool = False  # a person must see it: it drops part of one side of a conflict

    @property
    def on_branch(self) -> str:
        return self.merged_as or self.sha


def make_commit(pipeline: PipelineRunner, tree: str, parents: Sequence[str], message: str) -> str:
    """Dates the commit from its parents, not the clock, so that a repair has the same SHA on every run."""
    newest = max(int(pipeline.mirror.git("rev-list", "-1", "--timestamp", parent).split()[0]) for parent in parents)
    commit = pipeline.mirror.commit(
        tree, parents, f"{message}\n", author=pipeline.session.login, date=f"@{newest + 1} +0000"
    )
    pipeline.mirror.keep(pipeline.session.number, commit)
    return commit


def combine(pipeline: PipelineRunner, first: str, second: str) -> str | None:
    """Merges two trees that are each based on the head. Returns None if they conflict."""
    merge = pipeline.mirror.merge(
        *(pipeline.mirror.scratch_commit(tree, pipeline.change.head) for tree in (first, second))
    )
    return None if merge.conflicts else merge.tree


def patch_of(pipeline: PipelineRunner, commits: Sequence[Commit]) -> str:
    """For a merge commit, diffs from git's own merge, which shows each conflict and its resolution."""
    if not commits:
        return ""
    mirror = pipeline.mirror
    first, *other = mirror.git("rev-list", "--parents", "-1", commits[0].sha).split()[1:]
    return mirror.diff_text(mirror.merge(first, other[0]).tree if other else first, commits[-1].sha)
