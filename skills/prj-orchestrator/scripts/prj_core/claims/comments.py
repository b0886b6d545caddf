"""What a comment's author meant, and whether the comment still counts. No I/O."""

from __future__ import annotations

import re
from enum import StrEnum

from ..model.pulls import Comment, PullRequest
from ..text.comments import CommentText
from .withdrawals import is_withdrawn

_READ_CHARS = 5000
_BLOCKS = re.compile(
    r"\b(?:must (?:be )?(?:fix|change|address|remove)\w*|(?:won't|will not|can't|cannot) (?:approve|merge|accept)"
    r"|(?:do not|don't) merge|(?<!non-)(?<!non )(?<!not )(?<!not a )block(?:er|ing)|before (?:this|we|it) (?:can )?merges?)\b"
)
_NIT = re.compile(r"^\W{0,9}(?:nit(?:pick)?|style|typo|minor|optional)\b|\b(?:typo|spelling|whitespace|nitpick)\b")
_WORRY = re.compile(
    r"\b(?:concern\w*|worr\w+|unsafe|insecure|security|race|leaks?|bug|wrong|incorrect|missing|crash\w*|breaks?|fails?"
    r"|what (?:if|happens)|why (?:did|do|not|use|is|are)|shouldn't|won't|doesn't|isn't|are you sure)\b"
)
_PRAISE = re.compile(
    r"\b(?:lgtm|thanks?|thank you|nice(?:ly)?|great|good|love|neat|clean(?:er)?|excellent|awesome|well done)\b|\+1|👍|🎉"
)
_ASKS_FOR_MORE = re.compile(
    r"\b(?:but|however|though|except|not|never|no|should|could|would|please|consider|maybe|needs?|instead|once|after"
    r"|if|add|remove|rename|use|move|fix|change|drop|up)\b|n't|\?"
)


class Intent(StrEnum):
    BLOCKER = "blocker"
    CONCERN = "concern"
    SUGGESTION = "suggestion"
    NITPICK = "nitpick"
    QUESTION = "question"
    PRAISE = "praise"


def has_approval_since(comment: Comment, pull: PullRequest) -> bool:
    """Whether the comment's author has approved the PR since, or in the review that contains the comment."""
    later = pull.comments[pull.comments.index(comment) :]
    return bool(comment.author.login) and any(
        each.review_state == "APPROVED" and each.author.login == comment.author.login for each in later
    )


def is_dropped(comment: Comment, pull: PullRequest) -> bool:
    """Whether the comment's text alone no longer counts against the PR. A test in it can still be run."""
    return comment.resolved or comment.outdated or has_approval_since(comment, pull) or is_withdrawn(comment, pull)


def intent_of(text: CommentText, *, is_claim: bool = False) -> Intent:
    """Classifies a comment. A worried question is a concern. Praise that also asks for something is not praise."""
    words = " ".join(text.prose[:_READ_CHARS].lower().replace("’", "'").split())
    if _BLOCKS.search(words):
        return Intent.BLOCKER
    if _NIT.search(words) and not is_claim:
        return Intent.NITPICK
    if is_claim or _WORRY.search(words):
        return Intent.CONCERN
    if not text.blocks and len(words) < 200 and _PRAISE.search(words) and not _ASKS_FOR_MORE.search(words):
        return Intent.PRAISE
    is_request = text.blocks or re.search(r"\b(?:could|can|would) (?:you|we)\b|\b(?:how|what) about\b", words)
    return Intent.QUESTION if "?" in words and not is_request else Intent.SUGGESTION
