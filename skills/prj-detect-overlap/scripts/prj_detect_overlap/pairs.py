"""What is known about the PR being checked and one other, and what that proves. No I/O."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from prj_core.languages import paths
from prj_core.model.overlaps import OverlapVerdict, RivalProof

from .footprints import Card, is_bookkeeping

_ALIKE = 0.15  # the content score above which two PRs that share a file are worth testing or showing to a model


class Stack(StrEnum):
    """What the other PR is to this one."""

    PARENT = "parent"
    CHILD = "child"
    SIBLING = "sibling"  # they share commits, and neither contains all of the other's


@dataclass(frozen=True)
class Pair:
    other: Card
    score: float = 0
    content: float = 0

    # What they share.
    files: Sequence[str] = ()
    substance: Sequence[str] = ()
    functions: Sequence[str] = ()
    issues: Sequence[int] = ()
    lines: int = 0  # that both remove or rewrite
    words: Sequence[str] = ()
    text_words: Sequence[str] = ()
    has_other_base: bool = False
    has_other_trunk: bool = False
    stack: Stack | None = None
    is_early: bool = False  # one of them is not yet reviewed, so they are not examined as rivals

    # Results of runs. None if not run, or if the PR has no new test that fails on the base.
    conflicts: Sequence[str] | None = None
    passes_theirs: bool | None = None
    passes_ours: bool | None = None
    model_verdict: OverlapVerdict | None = None
    model_rationale: str = ""
    proof: RivalProof | None = None

    @property
    def number(self) -> int:
        return self.other.number

    @property
    def may_be_rivals(self) -> bool:
        return not (self.stack or self.has_other_base or self.is_early) and bool(self.other.footprint.patch)

    @property
    def lands_alongside(self) -> bool:
        """Whether both end up on the same branch, and neither contains the other."""
        return not self.has_other_trunk and self.stack in (None, Stack.SIBLING) and bool(self.other.footprint.patch)

    @property
    def is_suspect(self) -> bool:
        """Whether the pair is worth a test run or a model call. Similar changes in different files are not enough."""
        is_close = bool(self.functions or self.issues) or (bool(self.substance) and self.content >= _ALIKE)
        return self.may_be_rivals and is_close

    @property
    def is_refuted(self) -> bool:
        """Whether each PR fails the other's new tests. If so they fix different things, whatever a model says."""
        return self.passes_theirs is False and self.passes_ours is False

    @property
    def clashes(self) -> bool:
        is_serious = any(not (is_bookkeeping(path) or paths.lists_dependencies(path)) for path in self.conflicts or ())
        return is_serious or self.model_verdict is OverlapVerdict.CONFLICTING

    @property
    def is_related(self) -> bool:
        if self.proof or self.stack or self.clashes or self.passes_theirs or self.passes_ours:
            return True
        if self.model_verdict:
            return self.model_verdict is not OverlapVerdict.INDEPENDENT
        return bool(self.functions or self.issues)
