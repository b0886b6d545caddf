"""Whether a PR's own author has asked that it not be merged. No I/O."""

from __future__ import annotations

import re
from typing import NamedTuple

from prj_core.claims.comments import parse_comment
from prj_core.github.pulls import PullRequest

_UNTICKED = re.compile(r"^ {0,9}[-*+] \[ \].*", re.M)  # a template's choice that the author did not make
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s|\n")
# What follows the verb tells a request from a remark about code, such as "do not merge empty lists".
_HOLDS = re.compile(
    r"\b(?:(?:do[ -]not|don'?t)[ -]merge|(?:should|must)(?: not|n't) be merged|hold off (?:on )?merging)"
    r"(?= ?$| ?[^\w `'\"]| (?:this|it|me|yet|just yet|until|till|before|unless|without|for now|now|please|the pr)\b)"
    r"|(?:\bnot|n't) (?:yet |quite )?ready (?:to|for) (?:be )?merg|^\W?dnm\b"
)
_LIFTS = re.compile(
    r"\b(?:(?:ready|ok|okay|good|safe|fine) (?:to|for) (?:be )?merg|can (?:now )?be merged"
    r"|(?:go ahead and|feel free to|you can|please) merge(?= ?$| ?[^\w `]| (?:this|it|now)\b))"
)
_QUALIFIES = re.compile(r"\b(?:not|never|once|after|when|if|until|unless|almost|nearly|soon|will)\b|n't|'ll|\?")


class Hold(NamedTuple):
    where: str  # title, description or comment
    url: str


def authors_hold(pull: PullRequest) -> Hold | None:
    """Their last word counts. No push or approval speaks for them, and a title holds for as long as it stands."""
    if _wish(pull.title) is False:
        return Hold("title", pull.url)
    said = [(Hold("description", pull.url), pull.body)]
    said += [
        (Hold("comment", comment.url), comment.body)
        for comment in pull.comments_to_triage
        if pull.author.login and comment.author.login == pull.author.login and not comment.resolved
    ]
    for hold, text in reversed(said):
        if (may_merge := _wish(text)) is not None:
            return None if may_merge else hold
    return None


def _wish(text: str) -> bool | None:
    """Whether these words want a merge. None when they do not say."""
    prose = _UNTICKED.sub("", parse_comment(text).prose).lower().replace("’", "'").replace("*", "")
    sentences = [" ".join(sentence.split()) for sentence in _SENTENCE_END.split(prose)]
    if any(map(_HOLDS.search, sentences)):
        return False
    return any(_LIFTS.search(sentence) and not _QUALIFIES.search(sentence) for sentence in sentences) or None
