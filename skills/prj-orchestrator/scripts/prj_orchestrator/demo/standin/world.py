"""The stand-in's state, and the things that people do on GitHub."""

from __future__ import annotations

import itertools
import shutil
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from prj_core.clock import iso

from .model import CheckRecord, Comment, Event, HttpError, Issue, Json, Pull, Thread
from .repositories import Files, Repository
from .tokens import ACTIONS, APP, Token

MAINTAINER, CONTRIBUTOR, BOT = "maintainer", "contributor", "jangler-bot"


class Push(NamedTuple):
    """A push by a git client. What people do through `World` is not listed."""

    slug: str
    old: str
    new: str
    ref: str


class World:
    def __init__(self, folder: Path, slug: str = "example/project", host: str = "github.com") -> None:
        self.folder = folder
        self.lock = threading.RLock()
        self.repo = Repository(folder, host, slug)
        self.repos = {slug: self.repo}
        self.pulls: dict[tuple[str, int], Pull] = {}
        self.issues: dict[int, Issue] = {}
        self.pushes: list[Push] = []
        self.viewer = BOT
        self.associations = {MAINTAINER: "OWNER"}
        self.roles: dict[str, str] = {}  # such as read or triage, where a member's role is not write
        self.token = Token()
        self.is_private = False
        self.is_in_organization = False
        self.private_members: set[str] = set()  # they may push, but the token cannot see their membership
        self.is_admin = False  # only admins may read classic protection
        self.is_read_only = False
        self.protection: dict[str, Json] = {}  # by branch, in the REST API's shape
        self.rules: dict[str, list[Json]] = {}
        self.merge_methods = {"merge", "squash", "rebase"}
        self.quota = {"core": 5000, "graphql": 5000}
        self._quota_resets_at = 0
        self.clock_file = folder / "clock"
        self.clock_file.touch()
        self._ids = itertools.count(1001)

    def now(self) -> datetime:
        return datetime.now(UTC) + timedelta(seconds=sum(map(float, self.clock_file.read_text().split())))

    def stamp(self, days_ago: float = 0) -> str:
        return iso(self.now() - timedelta(days=days_ago))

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

    def next_id(self) -> int:
        return next(self._ids)

    def pull(self, number: int, slug: str | None = None) -> Pull:
        self.notice_pushes()
        if (pull := self.pulls.get((slug or self.repo.slug, number))) is None:
            raise HttpError(404, "Not Found")
        return pull

    def commit(
        self,
        files: Files,
        branch: str = "main",
        *,
        message: str = "Change",
        repo: Repository | None = None,
        parent: str | None = None,
        days_ago: float = 0,
    ) -> str:
        """With `parent`, the branch is created at that commit, or force-moved to it, first."""
        repo = repo or self.repo
        when = int((self.now() - timedelta(days=days_ago)).timestamp())
        with self.lock:
            commit = repo.commit(branch, files, parent=parent or repo.tip(branch), message=message, when=when)
            self.branch_moved(repo, branch)
        return commit

    def fork(self, owner: str) -> Repository:
        slug = f"{owner}/{self.repo.slug.partition('/')[2]}"
        if slug not in self.repos:
            fork = self.repos[slug] = Repository(self.folder, self.repo.host, slug)
            fork.parent = self.repo
            self._guard(fork)
            fork.set_ref("refs/heads/main", self.repo.tip(self.repo.default_branch) or "")
        return self.repos[slug]

    def delete_fork(self, fork: Repository) -> None:
        shutil.rmtree(self.repos.pop(fork.slug).path)
        for pull in self.pulls.values():
            if pull.head_repo is fork:
                pull.head_repo = None

    def open_issue(self, number: int, title: str, body: str, *, author: str | None = "reporter") -> Issue:
        self.issues[number] = Issue(number, title, body, author)
        return self.issues[number]

    def open_pull(
        self,
        title: str,
        files: Files,
        *,
        author: str | None = CONTRIBUTOR,
        body: str = "",
        fork: bool = False,
        branch: str = "",
        base: str = "main",
        draft: bool = False,
    ) -> Pull:
        head_repo = self.fork(author or "ghost") if fork else self.repo
        branch = branch or f"change-{self.next_id()}"
        is_twin = any(pull.title == title for pull in self.pulls.values())  # else their commits may be identical
        message = f"{title}\n\nOn {branch}" if is_twin else title
        self.commit(files, branch, message=message, repo=head_repo, parent=self.repo.tip(base))
        return self.create_pull(self.repo, head_repo, branch, base, title=title, body=body, author=author, draft=draft)

    def create_pull(
        self,
        repo: Repository,
        head_repo: Repository,
        branch: str,
        base: str,
        *,
        title: str,
        body: str,
        author: str | None,
        draft: bool,
    ) -> Pull:
        with self.lock:
            number = 1 + sum(slug == repo.slug for slug, _ in self.pulls)
            head, now = head_repo.tip(branch) or "", self.stamp()
            pull = Pull(repo, number, title, body, author, head_repo, branch, head, base, now, now, draft=draft)
            repo.set_ref(f"refs/pull/{number}/head", head)
            self.pulls[repo.slug, number] = pull
        return pull

    def push(self, pull: Pull, files: Files, *, force: bool = False, days_ago: float = 0) -> str:
        parent = pull.repo.tip(pull.base_ref) if force else None
        return self.commit(files, pull.head_ref, repo=pull.head_repo, parent=parent, days_ago=days_ago)

    def comment(self, pull: Pull, body: str, *, author: str | None = MAINTAINER, days_ago: float = 0) -> Comment:
        pull.comments.append(comment := self._written(pull, body, author, days_ago))
        return comment

    def review(self, pull: Pull, state: str, body: str = "", *, author: str | None = MAINTAINER) -> Comment:
        pull.reviews.append(review := self._written(pull, body, author, state=state))
        return review

    def inline(
        self,
        pull: Pull,
        path: str,
        line: int,
        body: str,
        *,
        author: str | None = MAINTAINER,
        start_line: int | None = None,
        days_ago: float = 0,
    ) -> Thread:
        comment = self._written(pull, body, author, days_ago, "COMMENTED")
        pull.threads.append(thread := Thread(f"PRRT_{comment.id}", path, line, start_line, pull.head_sha, [comment]))
        return thread

    def reply(self, pull: Pull, thread: Thread, body: str, *, author: str | None = MAINTAINER) -> Comment:
        thread.comments.append(comment := self._written(pull, body, author, state="COMMENTED"))
        return comment

    def label(self, pull: Pull, name: str, *, actor: str | None = MAINTAINER) -> None:
        pull.repo.labels.setdefault(name, "ededed")
        if name not in pull.labels:
            pull.labels.append(name)
            pull.events.append(Event(self.next_id(), actor, self.stamp(), name))
            self.touch(pull)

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

    def touch(self, pull: Pull) -> None:
        pull.updated_at = self.stamp()

    def branch_moved(self, repo: Repository, branch: str) -> None:
        for pull in self.pulls.values():
            if (
                pull.head_ref == branch
                and pull.head_repo is repo
                and pull.state == "OPEN"
                and (tip := repo.tip(branch))
                and tip != pull.head_sha
            ):
                pull.head_sha = tip
                pull.repo.set_ref(f"refs/pull/{pull.number}/head", tip)
                self.touch(pull)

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

    def _written(self, pull: Pull, body: str, author: str | None, days_ago: float = 0, state: str = "") -> Comment:
        self.touch(pull)
        return Comment(self.next_id(), author, body, self.stamp(days_ago), pull.head_sha, state)
