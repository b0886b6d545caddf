"""Remembers git's answers about objects. A review asks the same things many times, and starting git is slow."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Hashable, Sequence, Sized
from typing import Any, TypeVar

_Answer = TypeVar("_Answer")
_OBJECT_ID = re.compile(r"[0-9a-f]{40}(?:\^\{tree\})?")
_MOST_ANSWERS, _LARGEST_ANSWER_BYTES = 256, 1 << 16
_LIFE_SECONDS = 3600  # an answer may name an unreferenced tree, which housekeeping prunes after two days


def is_small(answer: Sized) -> bool:
    return len(answer) <= _LARGEST_ANSWER_BYTES


class Memo:
    def __init__(self) -> None:
        self._answers: dict[Hashable, tuple[float, Any]] = {}

    def ask(
        self, revisions: Sequence[str], question: Hashable, git: Callable[[], _Answer], keep: Callable[[_Answer], bool]
    ) -> _Answer:
        """Calls `git`, unless the answer is known. Nothing is kept about a ref, since it may move."""
        key = (*revisions, question)
        if (known := self._answers.get(key)) and time.time() - known[0] < _LIFE_SECONDS:
            answer: _Answer = known[1]
            return answer
        answer = git()
        if all(map(_OBJECT_ID.fullmatch, revisions)) and keep(answer):
            if len(self._answers) >= _MOST_ANSWERS:
                self._answers.clear()
            self._answers[key] = time.time(), answer
        return answer
