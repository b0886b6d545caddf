"""Presents the stand-in's state in the shape of GitHub's GraphQL schema."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

from .graphql import GraphError
from .model import CheckRecord, Comment, Event, Issue, Json, Pull, Thread
from .repositories import Repository
from .world import World

# Route modules add to these. Each function gets the world, then the pull request or input, then the arguments.
PULL_FIELDS: dict[str, Callable[..., Any]] = {}
MUTATIONS: dict[str, Callable[[World, Json], Json]] = {}


_TEMPLATE = re.compile(r"(?:\.github/|docs/)?pull_request_template(?:/[^/]+)?\.(?:md|txt)", re.I)
_BEHIND_SAML = "Resource protected by organization SAML enforcement. You must grant your token access."


def root(world: World) -> Json:
    def repository(owner: str, name: str) -> Json:
        if (found := world.find_repo(f"{owner}/{name}")) is None:
            raise GraphError("NOT_FOUND", f"Could not resolve to a Repository with the name '{owner}/{name}'.")
        return _repository(world, found)

    def node(id: str) -> Json | None:
        threads = (
            thread_node(world, pull, thread)
            for pull in world.pulls.values()
            for thread in pull.threads
            if thread.id == id
        )
        return next(threads, None)

    mutations = {name: lambda input, mutate=mutate: mutate(world, input) for name, mutate in MUTATIONS.items()}
    return {"viewer": {"login": world.viewer}, "repository": repository, "node": node, **mutations}


def _forbidden(message: str) -> Callable[..., Any]:
    def refuse(**_: Any) -> None:
        raise GraphError("FORBIDDEN", message)

    return refuse


def _needing(world: World, permission: str, value: Any) -> Any:
    return value if world.may_read(permission) else _forbidden(world.token.refusal)


def connection(items: Sequence[Any], make: Callable[[Any], Any]) -> Callable[..., Json]:
    def page(first: int | None = None, last: int | None = None, after: str | None = None, **_: Any) -> Json:
        if max(first or 0, last or 0) > 100:
            raise GraphError("EXCESSIVE_PAGINATION", "Requesting more than 100 records exceeds the limit.")
        start = max(0, len(items) - last) if last else int(after or 0)
        end = min(len(items), start + (first or last or 0))
        info = {"hasNextPage": end < len(items), "endCursor": str(end)}
        return {"totalCount": len(items), "pageInfo": info, "nodes": lambda: [make(item) for item in items[start:end]]}

    return page


def _repository(world: World, repo: Repository) -> Json:
    def shown(pull: Pull) -> Any:
        return _forbidden(_BEHIND_SAML) if "*" in pull.forbidden else pull_node(world, pull)

    def pull_request(number: int) -> Any:
        if (repo.slug, number) not in world.pulls:
            raise GraphError("NOT_FOUND", f"Could not resolve to a PullRequest with the number of {number}.")
        node = shown(world.pulls[repo.slug, number])
        return node() if callable(node) else node

    def pull_requests(
        states: list[str] | None = None, orderBy: Json | None = None, headRefName: str | None = None, **paging: Any
    ) -> Json:
        pulls = [
            pull
            for pull in world.pulls.values()
            if pull.repo is repo and pull.state in (states or [pull.state]) and headRefName in (None, pull.head_ref)
        ]
        if orderBy == {"field": "CREATED_AT", "direction": "ASC"}:  # a PR-number cursor survives closed PRs
            after = int(paging.pop("after", None) or 0)
            pulls = [pull for pull in pulls if pull.number > after]
            page = connection(pulls, shown)(**paging)
            page["pageInfo"]["endCursor"] = str(pulls[: paging["first"]][-1].number) if pulls else None
            return page
        if orderBy and orderBy["field"] == "UPDATED_AT":
            pulls.sort(key=lambda pull: pull.updated_at)
        return connection(pulls[::-1] if orderBy and orderBy["direction"] == "DESC" else pulls, shown)(**paging)

    return {
        "nameWithOwner": repo.slug,
        "isInOrganization": world.is_in_organization,
        "mergeCommitAllowed": "merge" in world.merge_methods,
        "squashMergeAllowed": "squash" in world.merge_methods,
        "rebaseMergeAllowed": "rebase" in world.merge_methods,
        "defaultBranchRef": lambda: _ref(repo, repo.default_branch),
        "pullRequestTemplates": _needing(world, "contents", lambda: _templates(repo)),
        "pullRequest": _needing(world, "pull-requests", pull_request),
        "pullRequests": _needing(world, "pull-requests", pull_requests),
    }


def _templates(repo: Repository) -> list[Json]:
    listed = repo.git("ls-tree", "-rz", "--name-only", repo.default_branch, check=False).stdout
    paths = [path for path in listed.decode(errors="replace").split("\0") if _TEMPLATE.fullmatch(path)]
    return [{"body": (repo.read(repo.default_branch, path) or b"").decode(errors="replace")} for path in paths]


def pull_node(world: World, pull: Pull) -> Json:
    checks = pull.checks.get(pull.head_sha, [])
    conclusions = {check.conclusion for check in checks}
    state = (
        "FAILURE"
        if conclusions - {"SUCCESS", "NEUTRAL", "SKIPPED", None}
        else "PENDING"
        if None in conclusions
        else "SUCCESS"
    )
    contexts = connection(
        checks, lambda check: _needing(world, "statuses" if check.is_status else "checks", _check(world, pull, check))
    )
    rollup = {"state": state, "contexts": contexts} if checks else None
    issues = re.findall(r"(?i)\b(?:clos|fix|resolv)e?[sd]?:? #(\d+)", pull.body)
    issues = issues if pull.base_ref == pull.repo.default_branch else []  # elsewhere GitHub ignores the keywords
    extra = {
        name: lambda resolve=resolve, **arguments: resolve(world, pull, **arguments)
        for name, resolve in PULL_FIELDS.items()
    }
    node = extra | {
        "__typename": "PullRequest",
        "id": pull.node_id,
        "number": pull.number,
        "title": pull.title,
        "body": pull.body,
        "url": pull.url,
        "state": pull.state,
        "isDraft": pull.draft,
        "createdAt": pull.created_at,
        "updatedAt": pull.updated_at,
        **_authorship(world, pull.author),
        "headRefOid": pull.head_sha,
        "headRefName": pull.head_ref,
        "headRepository": pull.head_repo and {"nameWithOwner": pull.head_repo.slug},
        "isCrossRepository": pull.head_repo is not pull.repo,
        "maintainerCanModify": pull.maintainer_can_modify and pull.head_repo is not pull.repo,
        "baseRefName": pull.base_ref,
        "baseRef": lambda: _ref(pull.repo, pull.base_ref),
        "mergeable": lambda: mergeable(pull),
        "mergeCommit": pull.merge_commit and {"oid": pull.merge_commit},
        "closingIssuesReferences": connection(
            issues, lambda number: _needing(world, "issues", _issue(world, pull.repo, int(number)))
        ),
        "labels": connection(pull.labels, lambda name: {"name": name}),
        "comments": connection(pull.comments, lambda comment: _comment(world, pull, comment, "issuecomment-")),
        "reviews": connection(pull.reviews, lambda review: _comment(world, pull, review, "pullrequestreview-")),
        "reviewThreads": connection(pull.threads, lambda thread: thread_node(world, pull, thread)),
        "timelineItems": connection(pull.events, _event),
        "commits": connection([pull.head_sha], lambda oid: {"commit": {"oid": oid, "statusCheckRollup": rollup}}),
    }
    return node | dict.fromkeys(pull.forbidden, _forbidden(_BEHIND_SAML))


def mergeable(pull: Pull) -> str:
    if pull.mergeable or pull.state != "OPEN":
        return pull.mergeable or "UNKNOWN"
    return "MERGEABLE" if pull.repo.merged_tree(pull.repo.tip(pull.base_ref) or "", pull.head_sha) else "CONFLICTING"


def thread_node(world: World, pull: Pull, thread: Thread) -> Json:
    """Any change to the file marks the thread outdated, which is coarser than GitHub's rule."""
    outdated = thread.commit != pull.head_sha and pull.repo.read(thread.commit, thread.path) != pull.repo.read(
        pull.head_sha, thread.path
    )
    return {
        "__typename": "PullRequestReviewThread",
        "id": thread.id,
        "isResolved": thread.resolved,
        "isOutdated": outdated,
        "path": thread.path,
        "line": None if outdated else thread.line,
        "startLine": None if outdated else thread.start_line,
        "originalLine": thread.line,
        "originalStartLine": thread.start_line,
        "diffSide": thread.side,
        "comments": connection(thread.comments, lambda comment: _comment(world, pull, comment, "discussion_r")),
    }


def _issue(world: World, repo: Repository, number: int) -> Json:
    issue = world.issues.get(number) or Issue(number)
    return _authorship(world, issue.author) | {
        "number": number,
        "title": issue.title,
        "body": issue.body,
        "state": issue.state,
        "url": f"https://{repo.host}/{repo.slug}/issues/{number}",
    }


def _ref(repo: Repository, branch: str) -> Json | None:
    return {"name": branch, "target": {"oid": tip}} if (tip := repo.tip(branch)) else None


def _actor(login: str | None) -> Json | None:
    if login is None:
        return None
    is_bot = login.endswith("[bot]") or login == "Copilot"
    return {"__typename": "Bot" if is_bot else "User", "login": login.removesuffix("[bot]")}


def _authorship(world: World, login: str | None) -> Json:
    association = "CONTRIBUTOR" if login in world.private_members else world.associations.get(login or "", "NONE")
    return {"author": _actor(login), "authorAssociation": association}


def _comment(world: World, pull: Pull, comment: Comment, anchor: str) -> Json:
    return _authorship(world, comment.author) | {
        "fullDatabaseId": str(comment.id),
        "body": comment.body,
        "url": f"{pull.url}#{anchor}{comment.id}",
        "createdAt": comment.created_at,
        "submittedAt": comment.created_at,
        "state": comment.state,
        "commit": {"oid": comment.commit},
        "originalCommit": {"oid": comment.commit},
        "pullRequestReview": {"state": comment.state},
    }


def _event(event: Event) -> Json:
    kind = "LabeledEvent" if event.label else "ReopenedEvent"
    return {
        "__typename": kind,
        "id": f"E_{event.id}",
        "createdAt": event.created_at,
        "actor": _actor(event.actor),
        "label": {"name": event.label},
    }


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
