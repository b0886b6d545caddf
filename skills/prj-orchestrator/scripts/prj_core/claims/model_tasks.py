"""The tasks that a model is given about a claim or a repair."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from ..agent import schemas
from ..agent.tasks import Answer, Task
from ..git.mirror import Mirror
from ..review.case import Case
from .edits import Draft, UnusableEdit, replace_text
from .wording import render

T = TypeVar("T")
_EDIT = schemas.record(path=schemas.STRING, old=schemas.STRING, new=schemas.STRING)
_EDITS = schemas.record(
    edits=schemas.array(_EDIT), rationale=schemas.STRING, risks={"type": ["string", "array"], "items": schemas.STRING}
)


class NoEdits(Exception):
    """The model proposes no change. The message is its reason."""


def make_task(case: Case, name: str, template: str, schema: dict[str, Any], **values: Any) -> Task:
    prompt = render(f"prompts/{template}", pull=case.pull, budget=case.agent.context_chars, **values)
    return Task(name, case.pull.number, case.change.head, prompt, schema)


def diff_of(case: Case) -> str:
    return case.mirror.diff_text(case.change.fork_point, case.change.head)


def ask_for_edits(case: Case, template: str, prove: Callable[[Answer], T], **values: Any) -> T:
    """Returns `prove(answer)`. If that raises UnusableEdit, the model is told why. Raises NoEdits or ModelFailed."""
    proven: list[T] = []

    def check(answer: Answer) -> str | None:
        try:
            proven[:] = [prove(answer)] if answer["edits"] else []
        except UnusableEdit as problem:
            return str(problem)
        return None

    answer = case.agent.ask(make_task(case, "fix", template, _EDITS, **values), check)
    if not proven:
        raise NoEdits(answer["rationale"])
    return proven[0]


def apply_edits(answer: Answer, draft: Draft) -> None:
    for edit in answer["edits"]:
        replace_text(draft, edit["path"], edit["old"], edit["new"])


def edited_tree(mirror: Mirror, revision: str, answer: Answer) -> str:
    apply_edits(answer, draft := Draft.on(mirror, revision))
    return mirror.with_files(revision, draft.files())
