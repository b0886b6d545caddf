"""A cache of answers that passed their checks, so that the same question about the same head is paid for once."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from ..files import read_json
from ..records import digest, write_json
from ..workspace import Workspace
from .replies import UnusableReply, checked
from .tasks import Answer, AnswerCheck, Task


class Memory:
    def __init__(self, workspace: Workspace, answerer: str) -> None:
        self._workspace = workspace
        self._answerer = answerer  # part of the key, so that models do not share answers

    def recall(self, task: Task, check: AnswerCheck | None) -> Answer | None:
        """Returns the cached answer if it still passes its checks. A dry run reads the real cache too."""
        answer = read_json(self._path(Workspace.at(self._workspace.root), task))
        with suppress(UnusableReply):
            return checked(answer, task, check) if isinstance(answer, dict) else None
        return None

    def keep(self, task: Task, answer: Answer) -> None:
        write_json(self._path(self._workspace, task), answer, durable=False)

    def _path(self, workspace: Workspace, task: Task) -> Path:
        return workspace.cache / "answers" / f"{task.id}-{digest(self._answerer)}.json"
