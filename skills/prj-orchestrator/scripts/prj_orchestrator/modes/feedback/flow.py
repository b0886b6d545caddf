"""The record of a confirmed --fix. It is saved at every step, so a killed run resumes under the same digest."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

from prj_core.claims.repairs.commits import Commit

from .analysis import Weight
from .plan import FeedbackPlan

FLOW_FILE = "feedback/flow.json"
MOST_ROUNDS = 3


class FlowStatus(StrEnum):
    INITIALIZED = "initialized"
    IN_PROGRESS = "in_progress"
    IMPLEMENTED = "implemented"
    DONE = "done"


@dataclass(frozen=True)
class Note:
    """One finding of a review round."""

    id: str
    severity: Weight
    text: str


@dataclass(frozen=True)
class Round:
    head_sha: str
    notes: tuple[Note, ...]

    @property
    def holding(self) -> list[str]:
        return sorted(note.id for note in self.notes if note.severity is not Weight.INFO)


@dataclass
class Flow:
    digest: str
    confirmed_by: str
    confirmed_at: str
    head_sha: str
    repo: str  # the repository of the PR's branch
    into: str
    branch: str
    max_rounds: int
    plan: FeedbackPlan
    only: tuple[str, ...] = ()
    status: FlowStatus = FlowStatus.INITIALIZED
    blocker: str = ""
    later_commits: tuple[Commit, ...] = ()  # from review rounds
    rounds: tuple[Round, ...] = ()
    fix_number: int = 0
    fix_url: str = ""
    merge_sha: str = ""
    base_ref: str = ""  # of the PR, when the plan was confirmed

    @property
    def commits(self) -> tuple[Commit, ...]:
        return (*self.plan.commits, *self.later_commits)
