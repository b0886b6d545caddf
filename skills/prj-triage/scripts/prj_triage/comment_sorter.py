"""Classifies a comment by the rules where they are certain, else by an earlier answer, else by the model."""

from __future__ import annotations

from collections.abc import Collection

from prj_core.agent.answer_cache import Memory
from prj_core.agent.client import Agent
from prj_core.agent.tasks import ModelFailed, may_go_without_model
from prj_core.claims.comments import is_dropped
from prj_core.model.pulls import Comment, PullRequest
from prj_core.model.sorted_comments import SortedComment
from prj_core.text.comments import CommentText, parse_comment

from .comment_rules import ADVISORY, NOISE, Sorted, classify
from .prompts import ask_about_comment, recall_about_comment

MOST_ASKED = 25  # in one pass, so that one long discussion cannot spend the day's budget


class CommentSorter:
    """Classifies one PR's comments. With `by_hand`, the model is also asked about comments classified earlier."""

    def __init__(
        self,
        agent: Agent,
        pull: PullRequest,
        *,
        by_hand: bool,
        acked: Collection[str] = (),
        was_verified: Collection[str] = (),
        left_behind: Memory | None = None,
    ) -> None:
        self._left_behind = left_behind  # the answers of an agent that stopped before its last task
        self._was_verified = was_verified  # a verified bug is retested, whatever the state of its thread
        self._agent = agent
        self._pull = pull
        self._by_hand = by_hand
        self._acked = acked
        self._asks_left = MOST_ASKED if agent.enabled else 0

    def record(self, comment: Comment, earlier: SortedComment) -> SortedComment:
        text = parse_comment(comment.body)
        ruled = classify(comment, text, self._pull)
        if ruled.classification != NOISE and not (text.flag or text.pasted_code) and self._is_moot(comment):
            ruled = Sorted(ADVISORY, "Its lines have changed, or its author has approved or taken it back.", True)
        if not ruled.is_certain:
            is_known = earlier.revision == comment.revision
            if is_known and earlier.by == "model":
                return _record(comment, Sorted(earlier.classification, earlier.rationale), "model")
            if (self._by_hand or not is_known) and (answered := self._ask(comment, text)):
                return _record(comment, answered, "model")
        return _record(comment, ruled, "rules", text.flag)

    def _is_moot(self, comment: Comment) -> bool:
        return comment.id not in self._was_verified and is_dropped(comment, self._pull)

    def _ask(self, comment: Comment, text: CommentText) -> Sorted | None:
        memory = self._left_behind
        if memory and (recalled := recall_about_comment(memory, self._agent, self._pull, comment, text)):
            return recalled
        if not self._asks_left:
            return None
        self._asks_left -= 1
        try:
            return ask_about_comment(self._agent, self._pull, comment, text)
        except ModelFailed:
            if not may_go_without_model(self._acked):
                raise
            self._asks_left = 0
            return None


def _record(comment: Comment, verdict: Sorted, by: str, flag: str = "") -> SortedComment:
    author = comment.author.name
    return SortedComment(comment.revision, verdict.classification, verdict.rationale, by, flag, author, comment.url)
