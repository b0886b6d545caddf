"""Commands in comments: a line of someone's own words, outside quotes and code, that begins with `/prj`. No I/O."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..model.pulls import Comment, PullRequest
from ..records import digest
from ..text import one_line
from ..text.comments import parse_comment

RETEST, ACK, HOLD, UNHOLD, DISMISS = "retest", "ack", "hold", "unhold", "dismiss"
REJECT, PREFER, DUPLICATE_OF = RULINGS = "reject", "prefer", "duplicate-of"
VERBS = (RETEST, ACK, HOLD, UNHOLD, REJECT, DISMISS, PREFER, DUPLICATE_OF)
_COMMAND = re.compile(r"^ {0,3}/prj(?!\S)[ \t]{0,9}([\w-]{0,30})(.{0,500})", re.M | re.I)
_MOST_IN_A_COMMENT = 20


class Command(NamedTuple):
    verb: str
    arguments: tuple[str, ...]
    comment: Comment
    words: str = ""  # the rest of its line, as written

    @property
    def id(self) -> str:
        """Identifies the command. Editing the rest of the comment keeps the id, so the command is not run again."""
        return (
            f"{self.comment.id}:{digest(self.verb, self.arguments if self.verb in (DISMISS, DUPLICATE_OF) else ())[:8]}"
        )

    @property
    def number(self) -> int | None:
        return next((int(word) for word in self.arguments if re.fullmatch("[1-9][0-9]{0,8}", word)), None)


def commands_in(pull: PullRequest) -> Iterator[Command]:
    """Yields every command in the PR's comments, trusted or not."""
    return _parse_commands(pull.comments)


def orders(pull: PullRequest, maintainers: tuple[str, ...]) -> list[Command]:
    """Returns the commands to obey, oldest first: those of trusted people and of the operator."""
    given = sorted([*commands_in(pull), *_parse_commands(pull.orders)], key=lambda each: each.comment.created_at)
    return [each for each in given if each.comment.author.is_trusted(maintainers) and not each.comment.author.is_bot]


def dismissals(pull: PullRequest, maintainers: tuple[str, ...]) -> dict[str, str]:
    """Finding id -> the trusted person who dismissed it."""
    dismissing = (each for each in orders(pull, maintainers) if each.verb == DISMISS)
    return {finding_id: each.comment.author.login for each in dismissing for finding_id in each.arguments}


def ruling(pull: PullRequest, maintainers: tuple[str, ...], verb: str) -> Command | None:
    """Returns the latest reject, prefer or duplicate-of command if its verb is `verb`. Each overrides the others."""
    given = [each for each in orders(pull, maintainers) if each.verb in RULINGS and is_well_formed(each, pull.number)]
    return given[-1] if given and given[-1].verb == verb else None


def is_well_formed(command: Command, pr: int) -> bool:
    if command.verb == DUPLICATE_OF:
        return command.number not in (None, pr)
    return command.verb in VERBS and (command.verb != DISMISS or bool(command.arguments))


def _parse_commands(comments: Iterable[Comment]) -> Iterator[Command]:
    for comment in comments:
        if not comment.ours and "/prj" in comment.body.lower():
            for verb, rest in _COMMAND.findall(parse_comment(comment.body).prose)[:_MOST_IN_A_COMMENT]:
                words = one_line(rest.lstrip(" :,.-"), 200)
                yield Command(verb.lower(), tuple(re.findall(r"\w[\w-]*", rest)), comment, words)
