"""What triage asks a model, where the rules are not sure."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from prj_core.agent import schemas
from prj_core.agent.answer_cache import Memory
from prj_core.agent.client import Agent
from prj_core.agent.tasks import Answer, Task
from prj_core.git.diffs import FileDiff
from prj_core.model.pulls import Comment, PullRequest
from prj_core.model.sorted_comments import CommentKind
from prj_core.model.steps import Classification, StoredTriage
from prj_core.text import one_line, templates
from prj_core.text.comments import CommentText, description_for_model, parse_comment

from .comment_rules import Sorted

_SHOWN_TITLES = 15


def ask_about_comment(agent: Agent, pull: PullRequest, comment: Comment, text: CommentText) -> Sorted:
    return _sorted(agent.ask(_comment_task(agent, pull, comment, text)))


def recall_about_comment(
    memory: Memory, agent: Agent, pull: PullRequest, comment: Comment, text: CommentText
) -> Sorted | None:
    answer = memory.recall(_comment_task(agent, pull, comment, text), None)
    return _sorted(answer) if answer else None


def _comment_task(agent: Agent, pull: PullRequest, comment: Comment, text: CommentText) -> Task:
    root = next((each for each in pull.comments if each.database_id == comment.thread_root and each != comment), None)
    replied_to = parse_comment(root.body) if root else None
    values = {
        "comment": comment,
        "text": text.text,
        "replied_to": replied_to.text if replied_to and not replied_to.flag else "",
    }
    return _task(agent, pull, "triage-comment", tuple(CommentKind), values)


def ask_about_pr(agent: Agent, pull: PullRequest, files: Sequence[FileDiff], titles: Mapping[int, str]) -> StoredTriage:
    """Asks the model to classify the PR. Its definite-no becomes needs-review: only a configured pattern may say no."""
    ours = _words(pull.title)
    nearest = sorted(titles, key=lambda number: (-len(ours & _words(titles[number])), number))[:_SHOWN_TITLES]
    values = {
        "description": description_for_model(pull.body, agent.context_chars // 15),
        "files": [
            f"{one_line(file.path, 150)} ({file.status}, +{len(file.added)} -{len(file.removed)})"
            for file in files[:40]
        ],
        "file_count": len(files),
        "others": [f"{number}: {description_for_model(titles[number], 150)}" for number in nearest],
    }
    answer = agent.ask(_task(agent, pull, "triage-pr", tuple(Classification), values))
    classification, rationale = Classification(answer["classification"]), one_line(answer["rationale"])
    if classification is Classification.DEFINITE_NO:
        rationale = f"The model would set it aside, which only a configured pattern may do: {rationale}"
        return StoredTriage(Classification.NEEDS_REVIEW, rationale)
    return StoredTriage(classification, rationale)


def _task(agent: Agent, pull: PullRequest, name: str, classes: Sequence[str], values: dict[str, Any]) -> Task:
    prompt = templates.render(
        templates.assets_of(__file__),
        f"prompt-{name}.md",
        title=description_for_model(pull.title, 300),
        language=agent.language,
        budget=min(12_000, agent.context_chars // 2),
        **values,
    )
    schema = schemas.record(classification=schemas.one_of(*map(str, classes)), rationale=schemas.STRING)
    return Task(name, pull.number, pull.head_sha, prompt, schema)


def _sorted(answer: Answer) -> Sorted:
    return Sorted(CommentKind(answer["classification"]), one_line(answer["rationale"]))


def _words(title: str) -> set[str]:
    return set(re.findall(r"\w{3,}", title.casefold()))
