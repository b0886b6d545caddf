"""The keys of our answers to a comment. Whichever mode answers it first, no other answers it again."""

from __future__ import annotations


def reply_key(comment_id: str) -> str:
    return f"feedback:{comment_id}"


def resolved_key(comment_id: str) -> str:
    return f"resolved:{comment_id}"
