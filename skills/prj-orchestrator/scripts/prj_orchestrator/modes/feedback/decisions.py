"""The operator's --decide answers about comments. They are stored only in premise.json, which later runs read."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from prj_core import clock
from prj_core.errors import BadArgs
from prj_core.model.pulls import Comment
from prj_core.records import digest
from prj_core.text import one_line

from ..session import Session
from .collection import is_named

DISMISS, DEFER = "dismiss", "defer"
_FILE = "feedback/premise.json"
_FLAG = re.compile(r"(\w+)=(uphold|dismiss|defer|[1-9])(?::(.*))?", re.S)


@dataclass(frozen=True)
class Decision:
    comment: str
    choice: str  # uphold, dismiss, defer, or the number of an interpretation
    words: str = ""
    text_digest: str = ""  # of the comment's text, so that an edit cancels the decision
    at: str = ""

    @property
    def reading(self) -> int | None:
        return int(self.choice) - 1 if self.choice.isdigit() else None


@dataclass(frozen=True)
class _Record:
    decisions: tuple[Decision, ...] = ()


def parse_decision(text: str) -> Decision:
    match = _FLAG.fullmatch(text.strip())
    if not match:
        raise ValueError("expected ID=uphold, ID=defer, ID=dismiss:WHY, or ID=N for a reading")
    if match[2] == DISMISS and not (match[3] or "").strip():
        raise ValueError(f"the reviewer is told why, so write {match[1]}=dismiss:WHY")
    return Decision(match[1], match[2], one_line(match[3] or ""))


def record_decisions(session: Session, comments: Sequence[Comment], given: Sequence[Decision]) -> dict[str, Decision]:
    """Adds the new answers, and returns those that still apply."""
    decisions = {decision.comment: decision for decision in (session.load(_FILE, _Record) or _Record()).decisions}
    for new in given:
        if (comment := next((each for each in comments if is_named(each, [new.comment])), None)) is None:
            raise BadArgs(f"--decide names {new.comment}, which is no comment on this PR. Use an id from the report.")
        decisions[comment.id] = Decision(comment.id, new.choice, new.words, digest(comment.body), clock.stamp())
    if given:
        session.save(_FILE, _Record(tuple(decisions.values())))
    texts = {comment.id: digest(comment.body) for comment in comments}
    return {name: decision for name, decision in decisions.items() if decision.text_digest == texts.get(name)}
