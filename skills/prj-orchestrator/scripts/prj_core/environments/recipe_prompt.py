"""Asking the model for a recipe when the rules find none that works. Its answer is only one more candidate."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path

from ..agent import schemas
from ..agent.tasks import Answer, AnswerCheck, Task
from ..errors import PrjError
from ..formats.shell import words
from ..formats.source import Source
from ..languages.registry import ECOSYSTEMS
from ..languages.runners import configured_runner
from ..model.recipes import Recipe
from ..text import templates

Ask = Callable[[Task, AnswerCheck], Answer]
ORIGIN = "a model's proposal"
_INFORMATIVE_FILES = re.compile(
    r"(?:readme|contributing|makefile|justfile|package\.json|pyproject|setup\.|tox\.ini)[^/]*|\.github/workflows/.*",
    re.I,
)
# The model has read untrusted text, so it may name packages but not where to fetch them.
_NEED = re.compile(
    r"(?:file|lock) [\w./-]+|manager \w+(?: [\d.]+)?|(?:package|group|extra|script) \w[\w .,:\[\]=<>!~*-]*|-D\w+=[\w.-]*"
)
_SCHEMA = schemas.record(
    ecosystem=schemas.one_of("none", *ECOSYSTEMS), needs=schemas.array(schemas.STRING), command=schemas.STRING
)


def propose(ask: Ask, source: Source, failure: str, budget: int) -> Recipe | None:
    files = sorted(source.files, key=lambda path: (path.count("/"), path))[:300]
    informative = sorted(filter(_INFORMATIVE_FILES.fullmatch, source.files))[:10]
    texts = {path: source.text(path)[: budget // 20] for path in informative}
    prompt = templates.render(
        Path(__file__).parent,
        "prompt-recipe.md",
        needs={name: each.install.needs_help for name, each in ECOSYSTEMS.items()},
        failure=failure,
        files=files,
        texts=texts,
    )
    try:
        answer = ask(Task("recipe", 0, "", prompt, _SCHEMA), _flaw)
    except PrjError:  # trouble with the model is reported by the steps that need one
        return None
    if not (command := answer["command"].strip()):
        return None
    needs_no_environment = answer["ecosystem"] == "none"
    kind = configured_runner(command, "").kind
    return Recipe(
        "make" if needs_no_environment else answer["ecosystem"],
        kind,
        command,
        tuple(answer["needs"]),
        (ORIGIN,),
        needs_no_environment=needs_no_environment,
        is_proposed=True,
    )


def _flaw(answer: Answer) -> str | None:
    if answer["command"].strip() and not words(answer["command"]):
        return "the command is not a shell line"
    return next(
        (f"{need!r:.80} is not one of the listed forms" for need in answer["needs"] if not _NEED.fullmatch(need)), None
    )
