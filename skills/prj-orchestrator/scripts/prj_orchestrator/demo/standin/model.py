"""The stand-in's records of PRs, comments and issues. Commits are stored in real git repositories."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .repositories import Repository

Json = dict[str, Any]


class HttpError(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


@dataclass
class Comment:
    id: int
    author: str | None  # None is a deleted account; a login that ends in [bot] is a bot
    body: str
    created_at: str
    commit: str = ""
    state: str = ""  # of a review, or of the review that holds an inline comment


@dataclass
class Thread:
    id: str
    path: str
    line: int
    start_line: int | None
    commit: str
    comments: list[Comment]
    side: str = "RIGHT"
    resolved: bool = False


@dataclass
class Event:
    id: int
    actor: str | None
    created_at: str
    label: str | None  # None for a reopening


@dataclass
class Issue:
    number: int
    title: str = ""
    body: str = ""
    author: str | None = None
    state: str = "OPEN"


@dataclass
class Pull:
    repo: Repository
    number: int
    title: str
    body: str
    author: str | None
    head_repo: Repository | None
    head_ref: str
    head_sha: str
    base_ref: str
    created_at: str
    updated_at: str
    state: str = "OPEN"
    draft: bool = False
    labels: list[str] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list)
    reviews: list[Comment] = field(default_factory=list)
    threads: list[Thread] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)

    @property
    def url(self) -> str:
        return f"https://{self.repo.host}/{self.repo.slug}/pull/{self.number}"

    @property
    def node_id(self) -> str:
        return f"PR_{self.repo.slug}#{self.number}"

    @property
    def all_comments(self) -> list[Comment]:
        return [*self.comments, *self.reviews, *(comment for thread in self.threads for comment in thread.comments)]
