"""Presents the stand-in's state in the shape of GitHub's GraphQL schema."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from .graphql import GraphError
from .model import Comment, Event, Issue, Json, Pull, Thread
from .repositories import Repository
from .world import World


class Graph:
    def __init__(self, world: World) -> None:
        self.world = world

    def root(self) -> Json:
        def repository(owner: str, name: str) -> Json:
            if (found := self.world.find_repo(f"{owner}/{name}")) is None:
                raise GraphError("NOT_FOUND", f"Could not resolve to a Repository with the name '{owner}/{name}'.")
            return self.repository(found)

        return {"viewer": {"login": self.world.viewer}, "repository": repository}

    def repository(self, repo: Repository) -> Json:
        return {
            "nameWithOwner": repo.slug,
            "isInOrganization": False,
            "defaultBranchRef": lambda: _ref(repo, repo.default_branch),
            "pullRequestTemplates": [],
            "pullRequest": partial(self._numbered, repo),
            "pullRequests": partial(self._listed, repo),
        }

    def _numbered(self, repo: Repository, number: int) -> Json:
        if (repo.slug, number) not in self.world.pulls:
            raise GraphError("NOT_FOUND", f"Could not resolve to a PullRequest with the number of {number}.")
        return self.pull(self.world.pulls[repo.slug, number])

    def _listed(
        self,
        repo: Repository,
        states: list[str] | None = None,
        orderBy: Json | None = None,
        headRefName: str | None = None,
        **paging: Any,
    ) -> Json:
        pulls = [
            pull
            for pull in self.world.pulls.values()
            if pull.repo is repo and pull.state in (states or [pull.state]) and headRefName in (None, pull.head_ref)
        ]
        if orderBy == {"field": "CREATED_AT", "direction": "ASC"}:  # a PR-number cursor survives closed PRs
            after = int(paging.pop("after", None) or 0)
            pulls = [pull for pull in pulls if pull.number > after]
            page = connection(pulls, self.pull)(**paging)
            page["pageInfo"]["endCursor"] = str(pulls[: paging["first"]][-1].number) if pulls else None
            return page
        if orderBy and orderBy["field"] == "UPDATED_AT":
            pulls.sort(key=lambda pull: pull.updated_at)
        return connection(pulls[::-1] if orderBy and orderBy["direction"] == "DESC" else pulls, self.pull)(**paging)

    def pull(self, pull: Pull) -> Json:
        issues = re.findall(r"(?i)\b(?:clos|fix|resolv)e?[sd]?:? #(\d+)", pull.body)
        issues = issues if pull.base_ref == pull.repo.default_branch else []  # elsewhere GitHub ignores the keywords
        return self.authorship(pull.author) | {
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
            "headRefOid": pull.head_sha,
            "headRefName": pull.head_ref,
            "headRepository": pull.head_repo and {"nameWithOwner": pull.head_repo.slug},
            "isCrossRepository": pull.head_repo is not pull.repo,
            "maintainerCanModify": pull.head_repo is not pull.repo,
            "baseRefName": pull.base_ref,
            "baseRef": lambda: _ref(pull.repo, pull.base_ref),
            "mergeable": lambda: self.mergeable(pull),
            "closingIssuesReferences": connection(issues, lambda number: self.issue(pull.repo, int(number))),
            "labels": connection(pull.labels, lambda name: {"name": name}),
            "comments": connection(pull.comments, partial(self._comment, pull, "issuecomment-")),
            "reviews": connection(pull.reviews, partial(self._comment, pull, "pullrequestreview-")),
            "reviewThreads": connection(pull.threads, partial(self.thread, pull)),
            "timelineItems": connection(pull.events, _event),
            "commits": connection([pull], lambda pull: {"commit": self.head_commit(pull)}),
        }

    def mergeable(self, pull: Pull) -> str:
        if pull.state != "OPEN":
            return "UNKNOWN"
        return (
            "MERGEABLE" if pull.repo.merged_tree(pull.repo.tip(pull.base_ref) or "", pull.head_sha) else "CONFLICTING"
        )

    def head_commit(self, pull: Pull) -> Json:
        return {"oid": pull.head_sha, "statusCheckRollup": None}

    def thread(self, pull: Pull, thread: Thread) -> Json:
        return {
            "__typename": "PullRequestReviewThread",
            "id": thread.id,
            "isResolved": thread.resolved,
            "isOutdated": False,
            "path": thread.path,
            "line": thread.line,
            "startLine": thread.start_line,
            "originalLine": thread.line,
            "originalStartLine": thread.start_line,
            "diffSide": thread.side,
            "comments": connection(thread.comments, partial(self._comment, pull, "discussion_r")),
        }

    def issue(self, repo: Repository, number: int) -> Json:
        issue = self.world.issues.get(number) or Issue(number)
        return self.authorship(issue.author) | {
            "number": number,
            "title": issue.title,
            "body": issue.body,
            "state": issue.state,
            "url": f"https://{repo.host}/{repo.slug}/issues/{number}",
        }

    def authorship(self, login: str | None) -> Json:
        return {"author": _actor(login), "authorAssociation": self.world.associations.get(login or "", "NONE")}

    def _comment(self, pull: Pull, anchor: str, comment: Comment) -> Json:
        return self.authorship(comment.author) | {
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


def connection(items: Sequence[Any], make: Callable[[Any], Any]) -> Callable[..., Json]:
    def page(first: int | None = None, last: int | None = None, after: str | None = None, **_: Any) -> Json:
        if max(first or 0, last or 0) > 100:
            raise GraphError("EXCESSIVE_PAGINATION", "Requesting more than 100 records exceeds the limit.")
        start = max(0, len(items) - last) if last else int(after or 0)
        end = min(len(items), start + (first or last or 0))
        info = {"hasNextPage": end < len(items), "endCursor": str(end)}
        return {
            "totalCount": len(items),
            "pageInfo": info,
            "nodes": lambda: [partial(make, item) for item in items[start:end]],
        }

    return page


def _ref(repo: Repository, branch: str) -> Json | None:
    return {"name": branch, "target": {"oid": tip}} if (tip := repo.tip(branch)) else None


def _actor(login: str | None) -> Json | None:
    if login is None:
        return None
    is_bot = login.endswith("[bot]") or login == "Copilot"
    return {"__typename": "Bot" if is_bot else "User", "login": login.removesuffix("[bot]")}


def _event(event: Event) -> Json:
    kind = "LabeledEvent" if event.label else "ReopenedEvent"
    return {
        "__typename": kind,
        "id": f"E_{event.id}",
        "createdAt": event.created_at,
        "actor": _actor(event.actor),
        "label": {"name": event.label},
    }
