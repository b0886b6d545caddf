"""Asking a model for edits: the `fix` task, whatever the edits are for."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from ..agent import schemas
from ..agent.tasks import Answer, ModelFailed, Task
from ..git.mirror import Mirror
from ..review.case import Case
from ..text import one_line, templates
from .edits import Draft, UnusableEdit, replace_text

T = TypeVar("T")
_EDIT = schemas.record(path=schemas.STRING, old=schemas.STRING, new=schemas.STRING)
SCHEMA = schemas.record(
    edits=schemas.array(_EDIT), rationale=schemas.STRING, risks={"type": ["string", "array"], "items": schemas.STRING}
)


class NotRepaired(Exception):
    """Its message is a sentence for the operator."""


def ask_for_edits(case: Case, template: str, prove: Callable[[Answer], T], **values: Any) -> T:
    """Returns `prove(answer)`. If that raises Unusable, the model is told why and retries. Raises NotRepaired."""
    proven: list[T] = []

    def check(answer: Answer) -> str | None:
        try:
            proven[:] = [prove(answer)] if answer["edits"] else []
        except UnusableEdit as problem:
            return str(problem)
        return None

    prompt = templates.render(Path(__file__).with_name("prompts"), template, pull=case.pull, **values)
    try:
        answer = case.agent.ask(Task("fix", case.pull.number, case.change.head, prompt, SCHEMA), check)
    except ModelFailed as failure:
        raise NotRepaired(str(failure)) from None
    if not proven:
        raise NotRepaired(f"The model made no change: {one_line(answer['rationale'], 700)}")
    return proven[0]


def apply_edits(answer: Answer, draft: Draft) -> None:
    for edit in answer["edits"]:
        replace_text(draft, edit["path"], edit["old"], edit["new"])


def edited_tree(mirror: Mirror, revision: str, answer: Answer) -> str:
    apply_edits(answer, draft := Draft.on(mirror, revision))
    return mirror.with_files(revision, draft.files())
