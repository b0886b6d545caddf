"""The writes that only a person's command makes: adding to a PR's own branch, resolving, marking ready, merging, closing.

No skill returns one of these in an outcome, so none reaches the queue's outbox.
"""

from __future__ import annotations

from dataclasses import dataclass

from ...errors import Outdated
from ...git.mirror import PushRefused
from ...model.pulls import PullRequest
from ..client import has
from ..lookups import is_in_merge_queue
from . import Receipt, Write, WriteContext
from .pull_requests import push


@dataclass(frozen=True)
class AdvanceBranch(Write):
    """Moves a branch forward from exactly `parent`, or creates it if `parent` is empty."""

    repo: str
    branch: str
    parent: str
    commit: str

    def perform(self, ctx: WriteContext, pull: PullRequest) -> Receipt:
        tip = ctx.mirror.remote_tip(self.repo, self.branch) or ""
        if tip != self.commit:
            if tip != self.parent:
                raise Outdated(f"Someone else has changed {self.branch}, so nothing was pushed. Run the command again.")
            push(ctx, self.repo, self.commit, self.branch)
            if ctx.mirror.remote_tip(self.repo, self.branch) == (self.parent or None):
                raise PushRefused(f"{self.repo} took the push, but {self.branch} has not moved.")
        return Receipt(repo=self.repo, sha=self.commit)


@dataclass(frozen=True)
class ResolveThread(Write):
    thread_id: str

    def perform(self, ctx: WriteContext, pull: PullRequest) -> Receipt:
        if any(comment.thread_id == self.thread_id and not comment.resolved for comment in pull.comments):
            ctx.github.mutate(
                "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { clientMutationId } }",
                id=self.thread_id,
            )
        return Receipt(state="RESOLVED")


@dataclass(frozen=True)
class MarkReady(Write):
    def perform(self, ctx: WriteContext, pull: PullRequest) -> Receipt:
        if pull.draft:
            ctx.github.mutate(
                "mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId } }",
                id=pull.node_id,
            )
        return Receipt(pull.url)


@dataclass(frozen=True)
class ClosePull(Write):
    def perform(self, ctx: WriteContext, pull: PullRequest) -> Receipt:
        if pull.state == "OPEN":
            path = f"repos/{ctx.github.repo.slug}/pulls/{pull.number}"
            ctx.github.write("PATCH", path, {"state": "closed"}, is_made=lambda body: has("state")(body) == "closed")
        return Receipt(pull.url, state="CLOSED")


@dataclass(frozen=True)
class MergePull(Write):
    """Requests a merge of exactly this head. The receipt does not prove a merge: only the PR's state does."""

    head_sha: str
    method: str
    through_queue: bool = False

    def perform(self, ctx: WriteContext, pull: PullRequest) -> Receipt:
        if pull.state != "OPEN":
            return Receipt(pull.url, state=pull.state)
        if not self.through_queue:
            path = f"repos/{ctx.github.repo.slug}/pulls/{pull.number}/merge"
            ctx.github.write("PUT", path, {"sha": self.head_sha, "merge_method": self.method}, is_made=has("merged"))
        elif not is_in_merge_queue(ctx.github, pull.number):
            ctx.github.mutate(
                """mutation($id: ID!, $head: GitObjectID!) {
                  enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { clientMutationId } }""",
                id=pull.node_id,
                head=self.head_sha,
            )
        return Receipt(pull.url, sha=self.head_sha, state="REQUESTED")
