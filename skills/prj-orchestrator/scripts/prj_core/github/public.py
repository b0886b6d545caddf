"""Reading a public PR with no gh and no token. GitHub shows anyone its description and issues, but not through GraphQL."""

from __future__ import annotations

import json
import os
from dataclasses import replace
from http.client import HTTPException
from typing import Any
from urllib.request import urlopen

from ..config.values import Repo
from ..model.pulls import Issue, Person, PullRequest
from .issues import claimed_issues

_TIMEOUT_SECONDS = 20


def read_public_pull(repo: Repo, number: int) -> PullRequest | None:
    """Returns the PR, or None if it cannot be read. `base_sha` is left empty, since the REST API's may be stale."""
    if not (found := _get(repo, f"pulls/{number}")):
        return None
    pull = PullRequest(
        number, found["head"]["sha"], *_text(found), author=_author(found), base_ref=found["base"]["ref"]
    )
    issues = ((each, _get(repo, f"issues/{each}")) for each in claimed_issues(pull))
    readable = (
        Issue(each, *_text(issue), issue["state"] == "open", _author(issue))
        for each, issue in issues
        if issue and "pull_request" not in issue
    )
    return replace(pull, issues=tuple(readable))


def _text(found: dict[str, Any]) -> tuple[str, str, str]:
    return found["title"], found["body"] or "", found["html_url"]


def _author(found: dict[str, Any]) -> Person:
    user = found["user"] or {}
    return Person(user.get("login", ""), user.get("type") == "Bot", found["author_association"])


def _get(repo: Repo, path: str) -> Any:
    usual = "https://api.github.com" if repo.host == "github.com" else f"https://{repo.host}/api/v3"
    try:
        with urlopen(
            f"{os.environ.get('GITHUB_API_URL', usual)}/repos/{repo.slug}/{path}", timeout=_TIMEOUT_SECONDS
        ) as reply:
            return json.load(reply)
    except (OSError, ValueError, HTTPException):
        return None
