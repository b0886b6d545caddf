"""Collects comments from the three sources, screens each for injection, and says why any is left out. No I/O."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from prj_core.model.pulls import Comment, PullRequest, marker_key
from prj_core.text.comments import parse_comment

from ..answers import reply_key, resolved_key


@dataclass(frozen=True)
class Remark:
    comment: Comment
    severity: str  # major or minor, from the state of its review alone
    basis: str
    reopened: bool = False  # it follows an answer of ours in its thread
    flag: str = ""  # the kind of prompt injection found in it, if any


@dataclass(frozen=True)
class Filtered:
    comment: str
    reason: str


@dataclass(frozen=True)
class Collection:
    remarks: tuple[Remark, ...]
    filtered: tuple[Filtered, ...]


def is_named(comment: Comment, names: Sequence[str]) -> bool:
    return comment.id in names or str(comment.database_id) in names


def collect(pull: PullRequest, only: Sequence[str] = ()) -> Collection:
    answered = {marker_key(comment.body) for comment in pull.comments if comment.ours}
    remarks, filtered, answered_threads = [], [], set()
    for comment in pull.comments:
        if comment.ours and comment.thread_id:
            answered_threads.add(comment.thread_id)
        if reason := _why_left_out(comment, pull, answered, only):
            filtered.append(Filtered(comment.id, reason))
            continue
        flag = parse_comment(comment.body).flag
        severity = "major" if comment.review_state == "CHANGES_REQUESTED" else "minor"
        basis = "review-state" if comment.review_state else "unclassified"
        remarks.append(Remark(comment, severity, basis, comment.thread_id in answered_threads, flag))
    return Collection(tuple(remarks), tuple(filtered))


def _why_left_out(comment: Comment, pull: PullRequest, answered: set[str | None], only: Sequence[str]) -> str:
    reasons = {
        "we wrote it": comment.ours,
        "it has no text": not comment.body.strip(),
        "already answered": reply_key(comment.id) in answered or resolved_key(comment.id) in answered,
        "not in --comment-ids": bool(only) and not is_named(comment, only),
        "the PR's author wrote it": bool(pull.author.login) and comment.author.login == pull.author.login and not only,
        "its thread is resolved": comment.resolved and not only,
    }
    return next((reason for reason, applies in reasons.items() if applies), "")


def as_record(collection: Collection, pull: PullRequest, repo: str) -> dict[str, Any]:
    """The record to store, with the field names that other tools expect."""
    comments = [
        {
            "id": remark.comment.id,
            "source": remark.comment.source,
            "author": remark.comment.author.name,
            "authorIsBot": remark.comment.author.is_bot,
            "url": remark.comment.url,
            "body": remark.comment.body,
            "path": remark.comment.path,
            "line": remark.comment.line,
            "threadId": remark.comment.thread_id or None,
            "submittedAt": remark.comment.created_at,
            "reviewState": remark.comment.review_state or None,
            "severity": remark.severity,
            "severityBasis": remark.basis,
            "reopened": remark.reopened,
            "screen": remark.flag or None,
        }
        for remark in collection.remarks
    ]
    return {"pr": f"{repo}#{pull.number}", "sha": pull.head_sha, "comments": comments, "filtered": collection.filtered}
