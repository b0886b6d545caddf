"""The stand-in's clock, token and settings, and the things that people do on GitHub only in tests."""

import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from prj_orchestrator.demo.standin import world
from prj_orchestrator.demo.standin.model import Comment, Event, HttpError, Json, Thread
from prj_orchestrator.demo.standin.repositories import Files
from prj_orchestrator.demo.standin.world import BOT, MAINTAINER

from .model import CheckRecord, Pull
from .repositories import Repository
from .tokens import ACTIONS, APP, Token


class Push(NamedTuple):
    """A push by a git client. What people do through `World` is not listed."""

    slug: str
    old: str
    new: str
    ref: str


class World(world.World):
    repository_type = Repository
    pull_type = Pull

    def __init__(self, folder: Path, slug: str = "example/project", host: str = "github.com") -> None:
        super().__init__(folder, slug, host)
        self.pushes: list[Push] = []
        self.roles: dict[str, str] = {}  # such as read or triage, where a member's role is not write
        self.token = Token()
        self.is_private = False
        self.is_in_organization = False
        self.private_members: set[str] = set()  # they may push, but the token cannot see their membership
        self.is_admin = False  # only admins may read classic protection
        self.is_read_only = False
        self.protection: dict[str, Json] = {}  # by branch, in the REST API's shape
        self.rules: dict[str, list[Json]] = {}
        self.caches: list[Json] = []  # of GitHub Actions, oldest first
        self.merge_methods = {"merge", "squash", "rebase"}
        self.quota = {"core": 5000, "graphql": 5000}
        self._quota_resets_at = 0
        self.clock_file = folder / "clock"
        self.clock_file.touch()

    def pull(self, number: int, slug: str | None = None) -> Pull:
        self.notice_pushes()
        return super().pull(number, slug)

    def fork(self, owner: str) -> Repository:
        known = set(self.repos)
        fork = super().fork(owner)
        if fork.slug not in known:
            fork.parent = self.repo
            self._guard(fork)
        return fork

    def now(self) -> datetime:
        return datetime.now(UTC) + timedelta(seconds=sum(map(float, self.clock_file.read_text().split())))

    def advance(self, **span: float) -> None:
        """Advances the clock of the stand-in, and of any process that shares its clock file."""
        with self.clock_file.open("a") as file:
            file.write(f"{timedelta(**span).total_seconds()}\n")

    def quota_reset(self) -> int:
        """Returns when the quotas next reset, refilling them if due. The first reset comes after half an hour."""
        now = int(self.now().timestamp())
        if not self._quota_resets_at:
            self._quota_resets_at = now + 1800
        elif now >= self._quota_resets_at:
            self._quota_resets_at = now + 3600
            self.quota = {name: max(left, self.token.hourly_quota) for name, left in self.quota.items()}
        return self._quota_resets_at

    def use_token(self, token: Token) -> None:
        self.token = token
        self.viewer = {ACTIONS: "github-actions[bot]", APP: "jangler[bot]"}.get(token.kind, BOT)
        self.quota = dict.fromkeys(self.quota, token.hourly_quota)
        for repo in self.repos.values():
            self._guard(repo)

    def may_read(self, permission: str) -> bool:
        return self.token.may_read(permission, is_private=self.is_private)

    def may_write(self, permission: str, repo: Repository) -> bool:
        return self.token.may_write(permission, is_private=self.is_private, is_ours=repo is self.repo)

    def find_repo(self, slug: str) -> Repository | None:
        return next((repo for repo in self.repos.values() if repo.answers_to(slug)), None)

    def rename(self, slug: str) -> None:
        """Renames or transfers the repository; a client cannot tell the two apart."""
        with self.lock:
            self.notice_pushes()
            self.repo.rename(slug)
            self.repos = {repo.slug: repo for repo in self.repos.values()}
            self.pulls = {(pull.repo.slug, pull.number): pull for pull in self.pulls.values()}

    def delete_fork(self, fork: Repository) -> None:
        shutil.rmtree(self.repos.pop(fork.slug).path)
        for pull in self.pulls.values():
            if pull.head_repo is fork:
                pull.head_repo = None

    def push(self, pull: Pull, files: Files, *, force: bool = False, days_ago: float = 0) -> str:
        parent = pull.repo.tip(pull.base_ref) if force else None
        return self.commit(files, pull.head_ref, repo=pull.head_repo, parent=parent, days_ago=days_ago)

    def review(self, pull: Pull, state: str, body: str = "", *, author: str | None = MAINTAINER) -> Comment:
        pull.reviews.append(review := self._written(pull, body, author, state=state))
        return review

    def reply(self, pull: Pull, thread: Thread, body: str, *, author: str | None = MAINTAINER) -> Comment:
        thread.comments.append(comment := self._written(pull, body, author, state="COMMENTED"))
        return comment

    def check(
        self,
        pull: Pull,
        name: str,
        conclusion: str | None,
        *,
        is_status: bool = False,
        output: str = "",
        event: str = "pull_request",
    ) -> CheckRecord:
        """As on GitHub, a check does not move updatedAt."""
        check = CheckRecord(self.next_id(), name, conclusion, self.stamp(), is_status, output, event)
        pull.checks.setdefault(pull.head_sha, []).append(check)
        return check

    def close(self, pull: Pull) -> None:
        pull.state = "CLOSED"
        self.touch(pull)

    def reopen(self, pull: Pull) -> None:
        pull.state = "OPEN"
        pull.events.append(Event(self.next_id(), MAINTAINER, self.stamp(), None))
        self.touch(pull)
        if pull.head_repo:
            self.branch_moved(pull.head_repo, pull.head_ref)

    def merge(self, pull: Pull, method: str = "merge") -> str:
        with self.lock:
            self.notice_pushes()
            base = pull.repo.tip(pull.base_ref) or ""
            if (tree := pull.repo.merged_tree(base, pull.head_sha)) is None:
                raise HttpError(405, "Pull Request is not mergeable")
            parents = ["-p", base, *(["-p", pull.head_sha] if method == "merge" else [])]
            pull.merge_commit = pull.repo.git("commit-tree", tree, *parents, "-m", pull.title).stdout.decode().strip()
            pull.state, pull.queued = "MERGED", False
            pull.repo.set_ref(f"refs/heads/{pull.base_ref}", pull.merge_commit)
            self.touch(pull)
            self.branch_moved(pull.repo, pull.base_ref)
        return pull.merge_commit

    def notice_pushes(self) -> None:
        log = self.folder / "pushes.log"
        with self.lock:
            for line in (log.read_text().splitlines() if log.exists() else [])[len(self.pushes) :]:
                self.pushes.append(push := Push(*line.split()))
                if push.slug in self.repos:
                    self.branch_moved(self.repos[push.slug], push.ref.removeprefix("refs/heads/"))

    def _guard(self, repo: Repository) -> None:
        """Pushes bypass the API, so the repository's hook enforces the token's permissions."""
        if not self.may_write("contents", repo):
            repo.refuse_pushes()
        if not self.may_write("workflows", repo):
            repo.keep_workflows()
