"""Whether to act on a valid comment: is the behaviour intended, or must the owner approve the change? No I/O."""

from __future__ import annotations

import re
from dataclasses import dataclass
from enum import StrEnum

from prj_core.languages import paths
from prj_core.model.pulls import Comment, PullRequest
from prj_core.text.comments import parse_comment

_MEANT = re.compile(
    r"(?<!not )(?<!n't )\b(?:intentional(?:ly)?|deliberate(?:ly)?|by design|on purpose|as designed|won't fix)\b", re.I
)
_EITHER = re.compile(
    r"\b(?:either|should (?:this|it|we)|do (?:you|we) want)\b([^.?!\n]{3,150}?),? or ([^.?!\n]{3,150})", re.I
)


class Standing(StrEnum):
    UPHELD = "upheld"
    CHALLENGED = "challenged"
    OWNER_DECISION = "owner-decision"


@dataclass(frozen=True)
class Premise:
    verdict: Standing
    question: str = ""

    @property
    def is_upheld(self) -> bool:
        return self.verdict is Standing.UPHELD


def check_premise(comment: Comment, pull: PullRequest, context: str, *, model_objects: str = "") -> Premise:
    """Checks whether the behaviour is intended, or the change needs the owner's approval. Never dismisses a comment."""
    replies = [
        each
        for each in pull.comments
        if each.thread_id and each.thread_id == comment.thread_id and each.author.login == pull.author.login
    ]
    sources = [
        f"comment {each.id} by the PR's author" for each in replies if _MEANT.search(parse_comment(each.body).prose)
    ]
    for name, text in (("the PR's description", parse_comment(pull.body).text), ("the context document", context)):
        if comment.path and any(comment.path in line and _MEANT.search(line) for line in text.splitlines()):
            sources.append(name)
    if source := next(iter(sources), model_objects):
        question = f"According to {source}, this behaviour is meant. Is it to be changed all the same?"
        return Premise(Standing.CHALLENGED, question)
    if comment.path and (paths.may_declare_dependencies(comment.path) or paths.is_lock_file(comment.path)):
        question = "This changes the project's dependencies or packaging. Do you want that?"
        return Premise(Standing.OWNER_DECISION, question)
    return Premise(Standing.UPHELD)


def readings_in(prose: str) -> tuple[str, ...]:
    """The two alternatives that a comment offers, as in "either raise or return None"."""
    match = _EITHER.search(prose[:5000])
    return (match[1].strip(), match[2].strip()) if match else ()
