"""Finding a PR's prerequisites on GitHub: from its text, the other open PRs, and GitHub's native stacks."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ..model.pulls import PullRequest
from .client import GitHub
from .pull_parser import nodes
from .queries import PAGE_INFO, in_repository

_NEEDS = re.compile(
    r"\b(?:depend(?:s|ent|ing)?[ -](?:up)?on|blocked[ -](?:by|on)|stacked (?:on top of|on)|(?:requires|needs)"
    r"|(?:merged?|land(?:ed)?) (?:this |it )?(?:only )?after)\b",
    re.I,
)
_DENIED = re.compile(r"(?:\b(?:not|never|no longer|nothing|was|previously|used to)\b|n['\u2019]t)[\w\s*_]{0,12}$", re.I)
_BETWEEN = r"(?:[\s:,&*_(+-]|\b(?:and|both|the|prs?|pull requests?)\b){0,12}"
_REFERENCE = re.compile(
    _BETWEEN + r"\[?(?:(?:https?://[\w.-]+/)?(?P<slug>[\w.-]+/[\w.-]+)(?:/pull/|#)|#|(?<=PR )|GH-)(?P<number>\d{1,9})\b"
    r"(?:\]\([^)\s]*\)|/\w*)?",
    re.I,
)
_LIST_ITEM = re.compile(r"\s*[-*+]\s(?:\[.\])?")
_MOST_STATED = 10
_OPEN_HEADS = in_repository(
    f"pullRequests(first: 100, after: $after, states: [OPEN]) {{ {PAGE_INFO} nodes {{ number headRefOid baseRefName }} }}",
    ", $after: String",
)


class OpenHead(NamedTuple):
    number: int
    head_sha: str
    base_ref: str


def stated_dependencies(pull: PullRequest) -> tuple[int, ...]:
    """The numbers that its author says it depends on, in this repository. Some may turn out to be issues."""
    if not _NEEDS.search(f"{pull.title}\n{pull.body}"):
        return ()
    numbers: list[int] = []
    is_listing = False  # as under a line that says "Depends on:"
    ticked = replace(pull, body=pull.body.replace("[ ]", "[x]"))  # an unticked box here is a dependency still awaited
    for sentence in (*pull.own_title, *ticked.own_description):
        phrases = [each for each in _NEEDS.finditer(sentence) if not _DENIED.search(sentence[: each.start()][-40:])]
        item = _LIST_ITEM.match(sentence) if is_listing else None
        for start in (*phrases, *([item] if item else [])):
            numbers += _references(pull, sentence, start.end())
        is_listing = bool(item) or any(not sentence[each.end() :].strip(" :*_") for each in phrases)
    return tuple(sorted(set(numbers) - {pull.number})[:_MOST_STATED])


def _references(pull: PullRequest, sentence: str, start: int) -> Iterator[int]:
    while found := _REFERENCE.match(sentence, start):
        if not found["slug"] or f"/{found['slug']}/pull/".lower() in pull.url.lower():
            yield int(found["number"])
        start = found.end()


def read_open_heads(github: GitHub) -> Iterator[OpenHead]:
    after = None
    while True:
        page = github.query(_OPEN_HEADS, after=after)["repository"]["pullRequests"]
        yield from (OpenHead(node["number"], node["headRefOid"], node["baseRefName"]) for node in nodes(page))
        if not page["pageInfo"]["hasNextPage"]:
            return
        after = page["pageInfo"]["endCursor"]


def is_in_native_stack(github: GitHub, number: int) -> bool:
    """Whether the PR is in a GitHub stack. Uses REST, since the GraphQL query fails on a server without stacks."""
    return bool(github.get(f"repos/{github.repo.slug}/pulls/{number}").get("stack"))
