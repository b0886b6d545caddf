"""Everything on GitHub that decides whether a PR can be merged."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .pulls import PullRequest

MERGE_METHODS = ("merge", "squash", "rebase")


@dataclass(frozen=True)
class Protection:
    """A branch's merge rules, from rulesets and classic protection. GitHub's merge state covers any we cannot read."""

    approvals: int = 0
    resolved_threads: bool = False
    methods: tuple[str, ...] = MERGE_METHODS


@dataclass(frozen=True)
class MergeStatus:
    pull: PullRequest
    read_at: str = ""
    merge_state: str = "UNKNOWN"
    review_decision: str = ""
    is_queued: bool = False
    has_queue: bool = False
    merge_commit: str = ""
    default_branch: str = ""
    protection: Protection = field(default_factory=Protection)
    gaps: tuple[str, ...] = ()  # what could not be read
    is_in_native_stack: bool = False  # read only by resolve, which cannot merge such a PR

    def snapshot(self) -> dict[str, Any]:
        """The status as data for reports. It includes no titles or comment text."""
        pull = self.pull
        threads = {comment.thread_id: comment for comment in reversed(pull.comments) if comment.thread_id}
        return {
            "read_at": self.read_at,
            "complete": not self.gaps,
            "state": pull.state,
            "head_sha": pull.head_sha,
            "mergeable": pull.mergeable,
            "merge_state": self.merge_state,
            "review_decision": self.review_decision or None,
            "queued": self.is_queued,
            "checks": [{"name": check.name, "state": check.state} for check in pull.checks],
            "required_checks": pull.required_checks.names,
            "protection": self.protection,
            "threads": [
                {"id": first.id, "path": first.path, "resolved": first.resolved, "outdated": first.outdated}
                for first in reversed(threads.values())
            ],
        }
