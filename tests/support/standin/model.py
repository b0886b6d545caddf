"""Checks, and the parts of a PR that the demo has no use for."""

from dataclasses import dataclass, field

from prj_orchestrator.demo.standin import model
from prj_orchestrator.demo.standin.model import Json


@dataclass
class CheckRecord:
    id: int
    name: str
    conclusion: str | None  # None while it runs
    started_at: str
    is_status: bool = False
    output: str = ""
    event: str = "pull_request"  # what started its workflow


@dataclass
class Pull(model.Pull):
    maintainer_can_modify: bool = True
    merge_commit: str | None = None
    mergeable: str | None = None  # overrides the result of a real merge
    merge_state: str | None = None  # overrides the mergeStateStatus that follows from protection
    queued: bool = False  # in the merge queue
    stack: Json | None = None  # its place in one of GitHub's native stacks, in the REST API's shape
    checks: dict[str, list[CheckRecord]] = field(default_factory=dict)  # by commit
    forbidden: set[str] = field(default_factory=set)  # fields that SAML or an IP allow list withholds; "*" is the PR
