"""Small questions to GitHub, each answered with a plain value."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from ..model.pulls import Check
from ..text import cut, printable
from .client import GitHub
from .gaps import losses
from .pull_parser import nodes
from .queries import in_repository
from .replies import Outage, Refused

_OUTPUT_CHARS = 200_000
_BATCH = 50
_BY_BRANCH = in_repository(
    "pullRequests(headRefName: $branch, first: 100, orderBy: {field: CREATED_AT, direction: DESC})"
    " { nodes { number state headRepository { nameWithOwner } } }",
    ", $branch: String!",
)
_IN_QUEUE = in_repository("pullRequest(number: $number) { isInMergeQueue }", ", $number: Int!")


class Repository(NamedTuple):
    default_branch: str
    may_push: bool | None  # None where GitHub does not say, as to an app
    is_private: bool = False
    may_triage: bool = False


class MergedPull(NamedTuple):
    commit: str
    head_sha: str
    base_ref: str


def read_repository(github: GitHub, slug: str) -> Repository:
    found = github.get(f"repos/{slug}")
    may = found.get("permissions") or {}
    return Repository(
        found.get("default_branch", ""), may.get("push"), bool(found.get("private")), bool(may.get("triage"))
    )


def own_login(github: GitHub) -> str:
    """Returns the token's login, or "" for an app's token, which may not read /user."""
    return str((github.get_optional("user") or {}).get("login", ""))


def read_access(github: GitHub, login: str) -> bool | None:
    """Whether `login` has triage access or more. None if the token may not look that up."""
    try:
        access = github.get(f"repos/{github.repo.slug}/collaborators/{login}/permission")
    except Refused as refusal:
        return False if refusal.code == 404 else None
    may = (access.get("user") or {}).get("permissions") or {}  # a custom role has a name of its own
    return (
        access.get("permission") in ("admin", "write") or access.get("role_name") == "triage" or bool(may.get("triage"))
    )


def pulls_from_branch(github: GitHub, branch: str, owner: str = "") -> list[int]:
    """Returns the open PRs from the branch or, if there are none, the most recent one."""
    found = [
        node
        for node in nodes(github.query(_BY_BRANCH, branch=branch)["repository"]["pullRequests"])
        if not owner or (node["headRepository"] or {}).get("nameWithOwner", "").lower().startswith(f"{owner.lower()}/")
    ]
    return [int(node["number"]) for node in [node for node in found if node["state"] == "OPEN"] or found[:1]]


def pull_states(github: GitHub, pulls: Sequence[tuple[str, int]]) -> dict[tuple[str, int], str]:
    """Returns the state of each (slug, number), in any repository. A PR that no longer exists counts as closed.

    A PR that GitHub refuses to show is left out.
    """
    states = {}
    for start in range(0, len(pulls), _BATCH):
        batch = pulls[start : start + _BATCH]
        parts = (
            'f{}: repository(owner: "{}", name: "{}") {{ pullRequest(number: {}) {{ state }} }}'.format(
                index, *repo.split("/"), number
            )
            for index, (repo, number) in enumerate(batch)
        )
        data, gaps = github.query_partly(f"query {{ {' '.join(parts)} }}")
        for index, pull in enumerate(batch):
            if not losses(gaps, (f"f{index}",)):
                states[pull] = ((data[f"f{index}"] or {}).get("pullRequest") or {}).get("state", "CLOSED")
    return states


def read_merged(github: GitHub, number: int) -> MergedPull | None:
    pull = github.get(f"repos/{github.repo.slug}/pulls/{number}")
    is_merged = pull["merged_at"] and pull["merge_commit_sha"]
    return MergedPull(pull["merge_commit_sha"], pull["head"]["sha"], pull["base"]["ref"]) if is_merged else None


def is_in_merge_queue(github: GitHub, number: int) -> bool:
    return bool(github.query(_IN_QUEUE, number=number)["repository"]["pullRequest"]["isInMergeQueue"])


def check_output(github: GitHub, check: Check) -> str:
    """Returns the check run's output and its GitHub Actions log. A commit status has neither."""
    if check.run_id is None:
        return ""
    repo = f"repos/{github.repo.slug}"
    output = (github.get_optional(f"{repo}/check-runs/{check.run_id}") or {}).get("output") or {}
    parts = [output.get(key) or "" for key in ("title", "summary", "text")]
    with suppress(Outage):  # logs are served by another host, which a firewall may shut out
        parts.append(str(github.get_optional(f"{repo}/actions/jobs/{check.run_id}/logs") or ""))
    return printable(cut("\n".join(filter(None, parts)), _OUTPUT_CHARS))
