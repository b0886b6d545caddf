"""Asks a model to interpret one comment. It explains and may raise a question, but never gives a verdict."""

from __future__ import annotations

from dataclasses import dataclass

from prj_core.agent import schemas
from prj_core.agent.tasks import Answer, ModelFailed, Task
from prj_core.claims.comments import Intent
from prj_core.languages import paths
from prj_core.model.pulls import Comment
from prj_core.text import cut, one_line
from prj_core.text.comments import parse_comment

from ..pipeline import Pipeline
from ..wording import render

_SCHEMA = schemas.record(
    intent=schemas.one_of(*(intent.value for intent in Intent)),
    explanation=schemas.STRING,
    readings=schemas.array(schemas.STRING),
    contrary_decisions=schemas.array(schemas.record(file=schemas.STRING, line=schemas.INTEGER)),
)


@dataclass(frozen=True)
class Explanation:
    intent: Intent
    text: str
    readings: tuple[str, ...]
    contrary_decision: str  # a path:line that is checked to exist, or empty


def explain(pipeline: Pipeline, comment: Comment, context: str) -> Explanation | None:
    """Returns the model's explanation of the comment, or None if there is no model or no usable answer."""
    if not (agent := pipeline.session.agent).enabled:
        return None
    head = pipeline.change.head  # also fetches the commit

    def check(answer: Answer) -> str | None:
        for cited in answer["contrary_decisions"]:
            text = pipeline.mirror.read_text(head, cited["file"]) if paths.is_inside_tree(cited["file"]) else None
            if text is None or not 1 <= cited["line"] <= text.count("\n") + 1:
                return f"{one_line(cited['file'], 100)} has no line {cited['line']}"
        return None

    room = agent.context_chars // 3
    lines = (pipeline.mirror.read_text(head, comment.path) or "").split("\n") if comment.path else []
    first = max(0, (comment.line or 1) - 150)
    prompt = render(
        "feedback-prompt.md",
        comment=comment,
        text=cut(parse_comment(comment.body).text, room),
        code=cut("\n".join(f"{n} {line}" for n, line in enumerate(lines[first : first + 300], first + 1)), room),
        context=cut(context, room),
        language=agent.language or "English",
    )
    try:
        answer = agent.ask(Task("feedback", pipeline.pull.number, head, prompt, _SCHEMA), check)
    except ModelFailed as failure:
        pipeline.session.say(f"The rules explain {comment.id}. {failure}")
        return None
    cited = next((f"{one_line(each['file'], 200)}:{each['line']}" for each in answer["contrary_decisions"]), "")
    readings = tuple(one_line(reading) for reading in answer["readings"][:9])
    return Explanation(Intent(answer["intent"]), one_line(answer["explanation"], 1000), readings, cited)
