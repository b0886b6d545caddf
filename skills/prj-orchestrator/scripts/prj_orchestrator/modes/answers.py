"""The keys of our replies to a comment. All modes share them, so that a comment is answered only once."""

from __future__ import annotations


def reply_key(comment_id: str) -> str:
    return f"feedback:{comment_id}"


def resolved_key(comment_id: str) -> str:
    return f"resolved:{comment_id}"
