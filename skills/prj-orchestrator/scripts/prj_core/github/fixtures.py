"""A PR from the REST API's JSON on disk, for `prj feedback --fixtures`."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import BadArgs, PrjError
from ..git.mirror import Mirror
from ..model.pulls import Comment, Person, PullRequest, Source, marker_key
from ..records import from_json, to_json

FILES = {Source.INLINE: "review-comments.json", Source.REVIEW: "reviews.json", Source.DISCUSSION: "issue-comments.json"}
Json = dict[str, Any]


def read_fixtures(folder: Path, number: int | None, our_login: str) -> PullRequest:
    """Reads the PR from `folder`. Comment files are optional. Without pull.json, `number` is required."""
    if not any((folder / name).is_file() for name in ("pull.json", *FILES.values())):
        raise BadArgs(f"--fixtures {folder} holds none of pull.json, {', '.join(FILES.values())}. Name another folder.")
    try:
        rows = {source: _load(folder / name, []) for source, name in FILES.items()}
        states = {review["id"]: review["state"] for review in rows[Source.REVIEW]}
        comments = [
            _comment(source, row, states, our_login)
            for source in rows
            for row in rows[source]
            if row.get("state") != "PENDING"
        ]
        comments.sort(key=lambda comment: (comment.created_at, comment.database_id))
        pull = from_json(PullRequest, to_json(_pull(_load(folder / "pull.json", {}), number, tuple(comments))))
    except (ValueError, KeyError, TypeError, AttributeError, OSError) as error:
        raise BadArgs(f"--fixtures {folder} is not JSON as GitHub's REST API gives it ({error!r:.100}).") from None
    if number not in (None, pull.number):
        raise BadArgs(f"--fixtures {folder} holds PR #{pull.number}, not #{number}. Name that PR.")
    return pull


def has_code(mirror: Mirror, clone: Path, pull: PullRequest) -> bool:
    """Whether the mirror has the PR's commits, after fetching any from the project's clone. Uses no network."""
    wanted = list({pull.head_sha, pull.base_sha})
    if not all(re.fullmatch(r"[0-9a-f]{40}", commit) for commit in wanted):
        return False
    if not mirror.is_whole(wanted) and (clone / ".git").exists():
        with suppress(PrjError), mirror.locked():
            mirror.git("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", str(clone), *wanted)
    return mirror.is_whole(wanted)


def _load(path: Path, default: Any) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else default


def _person(row: Json) -> Person:
    user = row.get("user") or {}
    login = user.get("login", "").removesuffix("[bot]")
    return Person(login, user.get("type") == "Bot", row.get("author_association", "NONE"))


def _pull(row: Json, number: int | None, comments: tuple[Comment, ...]) -> PullRequest:
    head, base = row.get("head", {}), row.get("base", {})
    return PullRequest(
        number=row["number"] if row or number is None else number,
        head_sha=head.get("sha", ""),
        title=row.get("title", ""),
        body=row.get("body") or "",
        url=row.get("html_url", ""),
        state="MERGED" if row.get("merged_at") else row.get("state", "open").upper(),
        author=_person(row),
        head_ref=head.get("ref", ""),
        head_repo=(head.get("repo") or {}).get("full_name"),
        base_ref=base.get("ref", ""),
        base_sha=base.get("sha", ""),
        comments=comments,
    )


def _comment(source: Source, row: Json, states: dict[int, str], our_login: str) -> Comment:
    author, body = _person(row), row.get("body") or ""
    root = (row.get("in_reply_to_id") or row["id"]) if source is Source.INLINE else None
    return Comment(
        source,
        row["id"],
        author,
        body,
        row.get("submitted_at") or row.get("created_at") or "1970-01-01T00:00:00Z",
        row.get("html_url", ""),
        ours=author.is_login(our_login) and marker_key(body) is not None,
        review_state=row.get("state") or states.get(row.get("pull_request_review_id", 0), ""),
        commit=row.get("original_commit_id") or row.get("commit_id") or "",
        path=row.get("path"),
        line=row.get("line"),
        start_line=row.get("start_line"),
        original_line=row.get("original_line"),
        original_start_line=row.get("original_start_line"),
        side=row.get("side") or "RIGHT",
        thread_id=f"thread-{root}" if root else "",
        thread_root=root,
        outdated=bool(root) and row.get("line") is None and row.get("subject_type") != "file",
    )
