"""The rest of GitHub's GraphQL schema: checks, templates, merging, and the fields that a token may not read."""

import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from prj_orchestrator.demo.standin import graph
from prj_orchestrator.demo.standin.graph import connection
from prj_orchestrator.demo.standin.graphql import GraphError
from prj_orchestrator.demo.standin.model import Json, Thread

from . import merging
from .model import CheckRecord, Pull
from .repositories import Repository
from .world import World

_TEMPLATE = re.compile(r"(?:\.github/|docs/)?pull_request_template(?:/[^/]+)?\.(?:md|txt)", re.I)
_BEHIND_SAML = "Resource protected by organization SAML enforcement. You must grant your token access."


class Graph(graph.Graph):
    def root(self) -> Json:
        mutations = {
            name: lambda input, mutate=mutate: mutate(self.world, input) for name, mutate in merging.MUTATIONS.items()
        }
        return super().root() | mutations | {"node": self._node}

    def _node(self, id: str) -> Json | None:
        pulls = self.world.pulls.values()
        return next((self.thread(pull, thread) for pull in pulls for thread in pull.threads if thread.id == id), None)

    def repository(self, repo: Repository) -> Json:
        world, node = self.world, super().repository(repo)
        return node | {
            "isInOrganization": world.is_in_organization,
            "mergeCommitAllowed": "merge" in world.merge_methods,
            "squashMergeAllowed": "squash" in world.merge_methods,
            "rebaseMergeAllowed": "rebase" in world.merge_methods,
            "pullRequestTemplates": _needing(
                world, "contents", lambda: _templates(repo, repo.tip(repo.default_branch))
            ),
            "pullRequest": _needing(world, "pull-requests", node["pullRequest"]),
            "pullRequests": _needing(world, "pull-requests", node["pullRequests"]),
        }

    def pull(self, pull: Pull) -> Json:
        if "*" in pull.forbidden:
            raise GraphError("FORBIDDEN", _BEHIND_SAML)
        node = super().pull(pull) | {
            "maintainerCanModify": pull.maintainer_can_modify and pull.head_repo is not pull.repo,
            "mergeCommit": pull.merge_commit and {"oid": pull.merge_commit},
            "mergeStateStatus": partial(merging.merge_state, self.world, pull),
            "reviewDecision": partial(merging.review_decision, self.world, pull),
            "isMergeQueueEnabled": partial(merging.has_queue, self.world, pull),
            "isInMergeQueue": pull.queued,
        }
        return node | dict.fromkeys(pull.forbidden, _forbidden(_BEHIND_SAML))

    def mergeable(self, pull: Pull) -> str:
        return pull.mergeable or super().mergeable(pull)

    def head_commit(self, pull: Pull) -> Json:
        checks = pull.checks.get(pull.head_sha, [])
        conclusions = {check.conclusion for check in checks}
        has_failed = conclusions - {"SUCCESS", "NEUTRAL", "SKIPPED", None}
        state = "FAILURE" if has_failed else "PENDING" if None in conclusions else "SUCCESS"
        rollup = {"state": state, "contexts": connection(checks, partial(self._context, pull))} if checks else None
        return super().head_commit(pull) | {"statusCheckRollup": rollup}

    def _context(self, pull: Pull, check: CheckRecord) -> Json:
        self._require("statuses" if check.is_status else "checks")
        return _check(self.world, pull, check)

    def thread(self, pull: Pull, thread: Thread) -> Json:
        """Any change to the file marks the thread outdated, which is coarser than GitHub's rule."""
        node, read = super().thread(pull, thread), pull.repo.read
        if thread.commit != pull.head_sha and read(thread.commit, thread.path) != read(pull.head_sha, thread.path):
            return node | {"isOutdated": True, "line": None, "startLine": None}
        return node

    def issue(self, repo: Repository, number: int) -> Json:
        self._require("issues")
        return super().issue(repo, number)

    def authorship(self, login: str | None) -> Json:
        hidden = {"authorAssociation": "CONTRIBUTOR"} if login in self.world.private_members else {}
        return super().authorship(login) | hidden

    def _require(self, permission: str) -> None:
        if not self.world.may_read(permission):
            raise GraphError("FORBIDDEN", self.world.token.refusal)


def _forbidden(message: str) -> Callable[..., Any]:
    def refuse(**_: Any) -> None:
        raise GraphError("FORBIDDEN", message)

    return refuse


def _needing(world: World, permission: str, value: Any) -> Any:
    return value if world.may_read(permission) else _forbidden(world.token.refusal)


@lru_cache(maxsize=8)
def _templates(repo: Repository, tip: str | None) -> list[Json]:
    """`tip` is only the cache's key."""
    listed = repo.git("ls-tree", "-rz", "--name-only", repo.default_branch, check=False).stdout
    paths = [path for path in listed.decode(errors="replace").split("\0") if _TEMPLATE.fullmatch(path)]
    return [{"body": (repo.read(repo.default_branch, path) or b"").decode(errors="replace")} for path in paths]


def _check(world: World, pull: Pull, check: CheckRecord) -> Json:
    url = f"https://{pull.repo.host}/{pull.repo.slug}/actions/runs/1/job/{check.id}"
    if check.is_status:
        return {
            "__typename": "StatusContext",
            "context": check.name,
            "state": check.conclusion or "PENDING",
            "createdAt": check.started_at,
            "targetUrl": url,
        }
    return {
        "__typename": "CheckRun",
        "databaseId": check.id,
        "name": check.name,
        "status": "COMPLETED" if check.conclusion else "IN_PROGRESS",
        "conclusion": check.conclusion,
        "startedAt": check.started_at,
        "detailsUrl": url,
        "checkSuite": {
            "id": f"CS_{check.event}",
            "workflowRun": _needing(world, "actions", {"event": check.event, "workflow": {"name": "CI"}}),
        },
    }
