"""One fresh reading of everything on GitHub that decides whether a PR can be merged."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from .. import clock
from ..model.pulls import PullRequest
from .protection import Protection, read_protection
from .queries import in_repository
from .reader import PullReader
from .replies import Refused

METHODS = {"merge": "mergeCommitAllowed", "squash": "squashMergeAllowed", "rebase": "rebaseMergeAllowed"}
_MERGE_STATE = in_repository(
    f"""{" ".join(METHODS.values())} defaultBranchRef {{ name }}
    pullRequest(number: $number) {{
      state headRefOid mergeStateStatus reviewDecision isInMergeQueue isMergeQueueEnabled mergeCommit {{ oid }}
    }}""",
    ", $number: Int!",
)
_READINGS = 3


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


def read_merge_status(reader: PullReader, number: int) -> MergeStatus:
    """Needs several requests, so it starts again if the PR changes between them."""
    for _ in range(_READINGS):
        reader.forget()
        status = MergeStatus(reader.read(number), clock.stamp())
        try:
            repository = reader.github.query(_MERGE_STATE, number=number)["repository"]
        except Refused:
            return replace(status, gaps=("the merge state",))
        node = repository["pullRequest"]
        if (node["state"], node["headRefOid"]) == (status.pull.state, status.pull.head_sha):
            status = replace(
                status,
                merge_state=node["mergeStateStatus"],
                review_decision=node["reviewDecision"] or "",
                is_queued=node["isInMergeQueue"],
                has_queue=node["isMergeQueueEnabled"],
                merge_commit=(node["mergeCommit"] or {}).get("oid", ""),
                default_branch=(repository["defaultBranchRef"] or {}).get("name", ""),
            )
            methods = [method for method, setting in METHODS.items() if repository[setting]]
            return _with_protection(reader, status, methods) if status.pull.state == "OPEN" else status
    return replace(status, gaps=("a steady head, since the PR kept changing",))


def _with_protection(reader: PullReader, status: MergeStatus, methods: list[str]) -> MergeStatus:
    checks, protection = read_protection(reader.github, status.pull.base_ref)
    return replace(
        status,
        pull=replace(status.pull, required_checks=checks),
        protection=replace(protection, methods=tuple(method for method in methods if method in protection.methods)),
        gaps=() if checks.complete else (f"the protection of {status.pull.base_ref}",),
    )
