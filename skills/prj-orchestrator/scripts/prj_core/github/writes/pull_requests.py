"""Pushing a commit of ours to a new branch and opening a PR for it, from the repository itself or from our own fork."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar
from urllib.parse import quote

from ... import clock
from ...errors import Deferred
from ...git.mirror import PushRefused, WorkflowRefused
from ...model.pulls import PullRequest
from ...queue.phases import SETTLE_FIX, Action
from ...text import one_line
from ..client import has
from ..lookups import read_repository
from . import Receipt, Write, WriteContext, marked

_TITLE_CHARS = 200
_FORK_WAITS = (2, 8, 20)  # GitHub answers a request to fork before the fork can be pushed to


@dataclass(frozen=True)
class OpenPull(Write):
    """Pushes a commit to a new branch and opens a PR from it. An existing branch is never moved."""

    commit: str  # in the mirror
    branch: str
    base_repo: str  # where the PR is opened: a PR's base must be a branch of that repository
    base_ref: str
    title: str
    body: str
    draft: bool = False
    via_fork: bool = True  # False pushes to the main repository, whose branches run workflows with its secrets

    def perform(self, ctx: WriteContext, pull: PullRequest) -> Receipt:
        if not self.via_fork:
            try:
                return self._open_from(ctx, ctx.github.repo.slug)
            except PushRefused as refusal:
                ctx.log.write("push-refused", pr=pull.number, reason=str(refusal))
        fork = own_fork(ctx)
        try:
            return self._open_from(ctx, fork)
        except WorkflowRefused:  # upstream's own workflows count as new to a fork that is behind
            branch = read_repository(ctx.github, fork).default_branch
            ctx.github.write("POST", f"repos/{fork}/merge-upstream", {"branch": branch}, is_made=has("merge_type"))
            return self._open_from(ctx, fork)

    def _open_from(self, ctx: WriteContext, slug: str) -> Receipt:
        """Opens the PR from the repository `slug`, unless the branch already has a PR, even a closed one."""
        head, pulls = f"{slug.partition('/')[0]}:{self.branch}", f"repos/{self.base_repo}/pulls"
        found = ctx.github.get(f"{pulls}?state=all&head={quote(head, safe='')}")
        if existing := next((each for each in found if each["head"]["ref"] == self.branch), None):
            return self._receipt(existing)
        push_new_branch(ctx, slug, self.commit, self.branch)
        request = {
            "title": one_line(self.title, _TITLE_CHARS),
            "body": marked(self.key, self.body),
            "head": self.branch if slug.lower() == self.base_repo.lower() else head,
            "base": self.base_ref,
            "draft": self.draft,
            "maintainer_can_modify": False,
        }
        return self._receipt(ctx.github.write("POST", pulls, request, is_made=has("number")))

    def _receipt(self, pull: dict[str, Any]) -> Receipt:
        state = "MERGED" if pull.get("merged_at") else pull["state"].upper()
        return Receipt(pull["html_url"], self.base_repo, pull["number"], self.commit, state)


@dataclass(frozen=True)
class OpenFixPull(OpenPull):
    """Opens a fix PR. If GitHub refuses, prj-implement-fix puts the fix in the verdict as a patch."""

    is_optional: ClassVar[bool] = True
    follow_up: ClassVar[Action | None] = SETTLE_FIX

    def perform(self, ctx: WriteContext, pull: PullRequest) -> Receipt:
        if not ctx.mirror.is_whole([self.commit]):  # the follow-up action then plans the fix again
            return Receipt(refused="the fix is no longer in the mirror")
        return super().perform(ctx, pull)


def push(ctx: WriteContext, slug: str, commit: str, branch: str) -> None:
    """Pushes the commit. A dropped connection is not an error if the branch has reached the commit anyway."""
    try:
        ctx.mirror.push(slug, commit, branch)
    except Deferred:
        if ctx.mirror.remote_tip(slug, branch) != commit:
            raise


def push_new_branch(ctx: WriteContext, slug: str, commit: str, branch: str) -> None:
    tip = ctx.mirror.remote_tip(slug, branch)
    if tip is None:
        push(ctx, slug, commit, branch)
    elif tip != commit:
        raise PushRefused(f"{slug} already has a branch {branch} with other commits. Delete it, or rename it.")


def own_fork(ctx: WriteContext) -> str:
    """The bot's fork of the repository, made if there is none."""
    repo = ctx.github.repo
    known = ctx.github.get_optional(f"repos/{ctx.bot_login}/{repo.name}") or {}
    if (known.get("parent") or {}).get("full_name", "").lower() == repo.slug.lower():
        return str(known["full_name"])
    fork = ctx.github.write("POST", f"repos/{repo.slug}/forks", {"default_branch_only": True}, is_made=has("full_name"))
    slug = str(fork["full_name"])
    if slug.lower() == repo.slug.lower():
        raise PushRefused(
            f"{ctx.bot_login} owns {repo.slug}, so it cannot fork it. Run PR Jangler under an account of its own."
        )
    for seconds in _FORK_WAITS:
        try:
            ctx.mirror.remote_tip(slug, "HEAD")
            break
        except PushRefused:
            clock.sleep(seconds)
    return slug
