"""Parses a reference to a PR: a number, #N, owner/repo#N, URL or branch."""

from __future__ import annotations

import re

from prj_core.config.values import Repo
from prj_core.errors import BadArgs
from prj_core.github.client import GitHub
from prj_core.github.lookups import pulls_from_branch
from prj_core.text import one_line

_NUMBERED = (
    re.compile(r"#?(?P<number>\d+)", re.ASCII),
    re.compile(r"(?P<slug>[\w-]+/[\w.-]+)#(?P<number>\d+)", re.ASCII),
    re.compile(r"https?://(?P<host>[\w.:-]+)/(?P<slug>[\w-]+/[\w.-]+)/pull/(?P<number>\d+)(?:[/?#]\S*)?", re.ASCII),
)
_BRANCH = re.compile(r"(?:[\w-]+:)?[^\s:~^?*\[\\#/-][^\s:~^?*\[\\]*")


def parse_reference(text: str, repo: Repo) -> int | str:
    """A PR's number, or a branch, which may begin with `owner:`."""
    text = text.strip()
    if found := numbered_reference(text, repo.host):
        if str(found[0] or repo).lower() != str(repo).lower():
            raise BadArgs(f"{one_line(text, 100)} is not a PR of {repo}. Use that repository's own project root.")
        return found[1]
    if _BRANCH.fullmatch(text) and not any(pattern.fullmatch(text) for pattern in _NUMBERED):
        return text
    raise BadArgs(f"{one_line(text, 100)!r} names no PR. Give a number, #N, owner/repo#N, a URL or a branch.")


def numbered_reference(text: str, host: str = "github.com") -> tuple[Repo | None, int] | None:
    """A PR's repository, if the text names one, and its number."""
    if not (match := next(filter(None, (pattern.fullmatch(text) for pattern in _NUMBERED)), None)):
        return None
    parts, number = match.groupdict(), int(match["number"][:10])
    host = parts.get("host", host).lower().removeprefix("www.")
    return (Repo(host, *parts["slug"].split("/")) if "slug" in parts else None, number) if 0 < number < 10**9 else None


def pull_number(github: GitHub, text: str) -> int:
    """A branch resolves to its one open PR or, if none is open, to its latest."""
    reference = parse_reference(text, github.repo)
    if isinstance(reference, int):
        return reference
    owner, _, branch = reference.rpartition(":")
    candidates = pulls_from_branch(github, branch, owner)
    if not candidates:
        raise BadArgs(f"No PR of {github.repo} comes from the branch {one_line(reference, 100)}. Give its number.")
    if len(candidates) > 1:
        listed = ", ".join(f"#{number}" for number in sorted(candidates))
        raise BadArgs(f"{listed} all come from a branch named {one_line(branch, 100)}. Give the number.")
    return candidates[0]
