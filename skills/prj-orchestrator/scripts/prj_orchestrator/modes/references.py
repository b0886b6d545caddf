"""Naming a PR: by number, #N, owner/repo#N, URL or branch."""

from __future__ import annotations

import re

from prj_core.config.values import Repo
from prj_core.context import Context
from prj_core.errors import BadArgs
from prj_core.github.parsing import nodes
from prj_core.github.queries import in_repository
from prj_core.text import one_line

_NUMBERED = (
    re.compile(r"#?(?P<number>\d+)", re.ASCII),
    re.compile(r"(?P<slug>[\w-]+/[\w.-]+)#(?P<number>\d+)", re.ASCII),
    re.compile(r"https?://(?P<host>[\w.:-]+)/(?P<slug>[\w-]+/[\w.-]+)/pull/(?P<number>\d+)(?:[/?#]\S*)?", re.ASCII),
)
_BRANCH = re.compile(r"(?:[\w-]+:)?[^\s:~^?*\[\\#/-][^\s:~^?*\[\\]*")
_BY_BRANCH = in_repository(
    "pullRequests(headRefName: $branch, first: 100, orderBy: {field: CREATED_AT, direction: DESC})"
    " { nodes { number state headRepository { nameWithOwner } } }",
    ", $branch: String!",
)


def parse_reference(text: str, repo: Repo) -> int | str:
    """A PR's number, or a branch, which may begin with `owner:`."""
    text = text.strip()
    if match := next(filter(None, (pattern.fullmatch(text) for pattern in _NUMBERED)), None):
        parts = match.groupdict()
        host, slug = parts.get("host", repo.host).lower().removeprefix("www."), parts.get("slug", repo.slug)
        if (host, slug.lower()) != (repo.host, repo.slug.lower()):
            raise BadArgs(f"{one_line(text, 100)} is not a PR of {repo}. Use that repository's own project root.")
        if len(parts["number"]) < 10 and int(parts["number"]):
            return int(parts["number"])
    elif _BRANCH.fullmatch(text):
        return text
    raise BadArgs(f"{one_line(text, 100)!r} names no PR. Give a number, #N, owner/repo#N, a URL or a branch.")


def find_pull(ctx: Context, text: str) -> int:
    """A branch names its one open PR; failing that, its latest."""
    reference = parse_reference(text, ctx.config.repo)
    if isinstance(reference, int):
        return reference
    owner, _, branch = reference.rpartition(":")
    found = [
        node
        for node in nodes(ctx.github.query(_BY_BRANCH, branch=branch)["repository"]["pullRequests"])
        if not owner or (node["headRepository"] or {}).get("nameWithOwner", "").lower().startswith(f"{owner.lower()}/")
    ]
    candidates = [int(node["number"]) for node in [node for node in found if node["state"] == "OPEN"] or found[:1]]
    if not candidates:
        raise BadArgs(f"No PR of {ctx.config.repo} comes from the branch {one_line(reference, 100)}. Give its number.")
    if len(candidates) > 1:
        listed = ", ".join(f"#{number}" for number in sorted(candidates))
        raise BadArgs(f"{listed} all come from a branch named {one_line(branch, 100)}. Give the number.")
    return candidates[0]
