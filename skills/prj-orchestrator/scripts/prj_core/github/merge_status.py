"""Fetches, without the cache, everything on GitHub that decides whether a PR can be merged."""

from __future__ import annotations

from dataclasses import replace

from .. import clock
from ..model.merge_status import MergeStatus
from .protection import read_protection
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
_MAX_ATTEMPTS = 3


def read_merge_status(reader: PullReader, number: int) -> MergeStatus:
    """Fetches the PR, its merge state and its branch protection. Starts again if the PR changes between requests."""
    for _ in range(_MAX_ATTEMPTS):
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
