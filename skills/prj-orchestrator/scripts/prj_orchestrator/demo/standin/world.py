"""The stand-in's state, and the things that people do on GitHub."""

from __future__ import annotations

import itertools
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

from prj_core.clock import iso

from .model import Comment, Event, HttpError, Issue, Pull, Thread
from .repositories import Files, Repository

MAINTAINER, CONTRIBUTOR, BOT = "maintainer", "contributor", "jangler-bot"


class World:
    repository_type = Repository
    pull_type = Pull

    def __init__(self, folder: Path, slug: str, host: str = "github.com") -> None:
        self.folder = folder
        self.lock = threading.RLock()
        self.repo = self.repository_type(folder, host, slug)
        self.repos = {slug: self.repo}
        self.pulls: dict[tuple[str, int], Pull] = {}
        self.issues: dict[int, Issue] = {}
        self.viewer = BOT
        self.associations = {MAINTAINER: "OWNER"}
        self._ids = itertools.count(1001)

    def now(self) -> datetime:
        return datetime.now(UTC)

    def stamp(self, days_ago: float = 0) -> str:
        return iso(self.now() - timedelta(days=days_ago))

    def find_repo(self, slug: str) -> Repository | None:
        return self.repos.get(slug)

    def next_id(self) -> int:
        return next(self._ids)

    def pull(self, number: int, slug: str | None = None) -> Pull:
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
        """Commits the files to the branch. With `parent`, the branch is first created at, or reset to, that commit."""
        repo = repo or self.repo
        when = int((self.now() - timedelta(days=days_ago)).timestamp())
        with self.lock:
            commit = repo.commit(branch, files, parent=parent or repo.tip(branch), message=message, when=when)
            self.branch_moved(repo, branch)
        return commit

    def fork(self, owner: str) -> Repository:
        slug = f"{owner}/{self.repo.slug.partition('/')[2]}"
        if slug not in self.repos:
            fork = self.repos[slug] = self.repository_type(self.folder, self.repo.host, slug)
            fork.set_ref("refs/heads/main", self.repo.tip(self.repo.default_branch) or "")
        return self.repos[slug]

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
            pull = self.pull_type(
                repo, number, title, body, author, head_repo, branch, head, base, now, now, draft=draft
            )
            repo.set_ref(f"refs/pull/{number}/head", head)
            self.pulls[repo.slug, number] = pull
        return pull

    def comment(self, pull: Pull, body: str, *, author: str | None = MAINTAINER, days_ago: float = 0) -> Comment:
        pull.comments.append(comment := self._written(pull, body, author, days_ago))
        return comment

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

    def label(self, pull: Pull, name: str, *, actor: str | None = MAINTAINER) -> None:
        pull.repo.labels.setdefault(name, "ededed")
        if name not in pull.labels:
            pull.labels.append(name)
            pull.events.append(Event(self.next_id(), actor, self.stamp(), name))
            self.touch(pull)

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

    def _written(self, pull: Pull, body: str, author: str | None, days_ago: float = 0, state: str = "") -> Comment:
        self.touch(pull)
        return Comment(self.next_id(), author, body, self.stamp(days_ago), pull.head_sha, state)
