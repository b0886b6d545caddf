"""Whether the author or a maintainer has asked that a PR not be merged. No I/O."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from ..model.pulls import Comment, PullRequest
from ..text.comments import own_sentences
from .commands import HOLD, UNHOLD, orders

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
# "Do not merge until CI passes" in a description is not a hold, since every verdict waits for CI anyway.
_ROUTINE = re.compile(
    r"\b(?:until|till|before|unless|without)(?=.{0,200}\b(?:checks?|ci|tests?|builds?|pipelines?)\b)"
    r"(?:[ ,/&]{1,3}(?:all|an?|the|of|and|every|required|status|automated|is|are|ha(?:s|ve)|checks?|ci|cd|tests?|builds?"
    r"|pipelines?|jobs?|pass(?:es|ed|ing)?|green|succe\w{1,9}|completed?|finish\w{0,2})\b){1,20}\W{0,9}$"
)
_MAY_SAY = re.compile("merg|dnm", re.I)  # a quick filter that avoids parsing most comments
_UNFINISHED = r"(?:wip|work in progress|draft)"
_TITLE = re.compile(
    rf"[\[(]{_UNFINISHED}[\])]|^\W{{0,3}}(?:{_UNFINISHED} ?(?:[:|–—]|- |$)|wip\b(?![-_.]\w))|[:-] wip$", re.I
)
_LABEL = re.compile(r"\b(?:do not merge|don'?t merge|no merge|dnm|wip|work in progress|on hold)\b|(?:^|: )hold$")


class Hold(NamedTuple):
    where: str  # title, label, description, comment or command
    url: str
    by: str = ""  # who wrote the comment
    comment_id: str = ""
    label: str = ""


def find_hold(pull: PullRequest, maintainers: tuple[str, ...]) -> Hold | None:
    """Returns the request not to merge that is in force, or None.

    A hold in the title or a label lasts until it is removed. Among comments, the latest wins. A push lifts no hold.
    """
    last = next((each for each in reversed(orders(pull, maintainers)) if each.verb in (HOLD, UNHOLD)), None)
    if last and last.verb == HOLD:
        return Hold("command", last.comment.url, last.comment.author.login)
    lifted_at = last.comment.created_at if last else ""
    return _by_title(pull) or _by_label(pull) or _by_author(pull) or _by_maintainers(pull, maintainers, lifted_at)


def hold_signals(pull: PullRequest) -> list[object]:
    """Returns a value that changes whenever `find_hold`'s result could. Empty if nobody has asked for a hold."""
    stances = [(each.id, each.review_state, _stance(each.body)) for each in pull.comments if not each.ours]
    marks = [hold.where for hold in (_by_title(pull), _by_label(pull), _by_author(pull)) if hold]
    if not marks and all(stance is not False for *_, stance in stances):
        return []
    resolved = [comment.id for comment in pull.comments if comment.resolved]
    return [marks, resolved, [each for each in stances if each[1] == "APPROVED" or each[2] is not None]]


def _by_title(pull: PullRequest) -> Hold | None:
    if not (_TITLE.search(pull.title.strip()) or _MAY_SAY.search(pull.title)):
        return None
    title = " ".join(pull.own_title)
    is_held = _TITLE.search(title) or any(map(_HOLDS.search, _plain(pull.own_title)))
    return Hold("title", pull.url) if is_held else None


def _by_label(pull: PullRequest) -> Hold | None:
    names = (name for name in pull.labels if _LABEL.search(re.sub(r"[-_/]", " ", name.lower().replace("’", "'"))))
    return next((Hold("label", pull.url, label=name) for name in names), None)


def _by_author(pull: PullRequest) -> Hold | None:
    """Finds the author's hold in their comments or description. Another person's approval does not lift it."""
    for comment in reversed(pull.comments):
        if _is_authors(comment, pull) and (may_merge := _stance(comment.body)) is not None:
            return None if may_merge else _hold_in(comment)
    sentences = _plain(pull.own_description) if _MAY_SAY.search(pull.body) else []
    is_held = any(_HOLDS.search(each) and not _ROUTINE.search(each) for each in sentences)
    return Hold("description", pull.url) if is_held else None


def _by_maintainers(pull: PullRequest, maintainers: tuple[str, ...], lifted_at: str) -> Hold | None:
    """Finds a maintainer's hold. That maintainer's approval lifts it, and so does any maintainer's "ready to merge"."""
    holds: dict[str, Hold] = {}
    for comment in pull.comments:
        author = comment.author
        may_set_hold = author.is_trusted(maintainers) and not (author.is_bot or author.login == pull.author.login)
        if comment.ours or comment.resolved or not may_set_hold or (lifted_at and comment.created_at <= lifted_at):
            continue
        if (may_merge := _stance(comment.body)) is False:
            holds[author.login] = _hold_in(comment)
        elif may_merge:
            holds.clear()
        elif comment.review_state == "APPROVED":
            holds.pop(author.login, None)
    return next(iter(holds.values()), None)


def _is_authors(comment: Comment, pull: PullRequest) -> bool:
    return (
        bool(pull.author.login) and comment.author.login == pull.author.login and not (comment.ours or comment.resolved)
    )


def _hold_in(comment: Comment) -> Hold:
    return Hold("comment", comment.url, comment.author.login, comment.id)


def _stance(text: str) -> bool | None:
    """Returns True if the text says to merge, False if it says not to, and None if it says neither."""
    if not _MAY_SAY.search(text):
        return None
    sentences = _plain(own_sentences(text))
    if any(map(_HOLDS.search, sentences)):
        return False
    return any(_LIFTS.search(sentence) and not _QUALIFIES.search(sentence) for sentence in sentences) or None


def _plain(sentences: Iterable[str]) -> list[str]:
    return [re.sub(r"\*|\b_{1,3}|_{1,3}\b", "", each.lower().replace("’", "'")).strip() for each in sentences]
