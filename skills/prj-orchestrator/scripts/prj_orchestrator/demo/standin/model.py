"""The stand-in's records of PRs, comments and checks. Commits are stored in real git repositories."""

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
class CheckRecord:
    id: int
    name: str
    conclusion: str | None  # None while it runs
    started_at: str
    is_status: bool = False
    output: str = ""
    event: str = "pull_request"  # what started its workflow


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
    maintainer_can_modify: bool = True
    merge_commit: str | None = None
    mergeable: str | None = None  # overrides the result of a real merge
    merge_state: str | None = None  # overrides the mergeStateStatus that follows from protection
    queued: bool = False  # in the merge queue
    stack: Json | None = None  # its place in one of GitHub's native stacks, in the REST API's shape
    labels: list[str] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list)
    reviews: list[Comment] = field(default_factory=list)
    threads: list[Thread] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    checks: dict[str, list[CheckRecord]] = field(default_factory=dict)  # by commit
    forbidden: set[str] = field(default_factory=set)  # fields that SAML or an IP allow list withholds; "*" is the PR

    @property
    def url(self) -> str:
        return f"https://{self.repo.host}/{self.repo.slug}/pull/{self.number}"

    @property
    def node_id(self) -> str:
        return f"PR_{self.repo.slug}#{self.number}"

    @property
    def all_comments(self) -> list[Comment]:
        return [*self.comments, *self.reviews, *(comment for thread in self.threads for comment in thread.comments)]
