"""Asking a model for a fix."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from prj_core.agent.client import Agent
from prj_core.agent.tasks import Answer, ModelFailed, Task
from prj_core.claims import Claim
from prj_core.claims.edits import UnusableEdit
from prj_core.claims.excerpts import excerpts, stable_output
from prj_core.claims.model_edits import SCHEMA, apply_edits
from prj_core.git.changes import Change
from prj_core.model.pulls import PullRequest
from prj_core.text import one_line, templates

from .proposals import Proposal


def ask_for_proposal(
    agent: Agent, pull: PullRequest, change: Change, claim: Claim, vet: Callable[[Proposal], object]
) -> Proposal:
    """`vet` raises Unusable for a bad proposal. This raises it too when the model has no fix."""

    def check(answer: Answer) -> str | None:
        try:
            if answer["edits"]:
                vet(_proposal(answer))
        except UnusableEdit as problem:
            return str(problem)
        return None

    budget = agent.context_chars
    prompt = templates.render(
        templates.assets_of(__file__),
        "prompt-fix.md",
        pull=pull,
        claim=claim,
        budget=budget,
        failure=stable_output(claim.test.failure),
        diff=change.mirror.diff_text(change.fork_point, change.head),
        excerpts=excerpts(change, claim, budget // 2, [claim.test.path] if claim.test.exists else []),
    )
    try:
        answer = agent.ask(Task("fix", pull.number, pull.head_sha, prompt, SCHEMA), check)
    except ModelFailed:
        raise UnusableEdit("its answer was of no use") from None
    if not answer["edits"]:
        raise UnusableEdit(f"it found none ({one_line(answer['rationale'], 200)})")
    return _proposal(answer)


def _proposal(answer: Answer) -> Proposal:
    risks = answer["risks"] if isinstance(answer["risks"], str) else " ".join(answer["risks"])
    return Proposal("model", partial(apply_edits, answer), rationale=answer["rationale"], risks=risks)
