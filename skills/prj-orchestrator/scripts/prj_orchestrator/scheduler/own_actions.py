"""The orchestrator's own actions: commands, testing together, telling the maintainer, publishing, skipping a skill."""

from __future__ import annotations

from prj_core.context import Context
from prj_core.github.writes import PostComment
from prj_core.model.artifacts import command_answers
from prj_core.queue import lifecycle
from prj_core.queue.phases import ADVISE, OBEY, PUBLISH, TO_REVIEW, TOGETHER
from prj_core.runtime.outcome import Outcome
from prj_core.runtime.skill import Request, Skill
from prj_core.text import templates, without_folders


def _run(ctx: Context, request: Request) -> Outcome:
    if request.mode == TOGETHER.mode:
        from .batch_test import run_batches

        return run_batches(ctx)
    entry, folder = request.entry, ctx.workspace.pr_dir(request.entry.pr_number)
    if request.mode == OBEY.mode:
        from .comment_commands import obey

        return obey(entry, ctx.pull(entry), folder, ctx.config.maintainer_logins)
    if request.mode == PUBLISH.mode:
        return Outcome("publishing what was waiting")  # the executor empties the outbox after any action
    if request.mode != ADVISE.mode:
        return Outcome("prj-detect-overlap is not installed, so duplicates were not looked for", step=TO_REVIEW)
    question = entry.question.advice.question if entry.question.advice else "This PR needs a maintainer's look."
    is_quiet = lifecycle.is_held_by_repository(entry)
    is_error = entry.question.advice is not None and entry.question.advice.cause == "failure"
    public = without_folders(question.replace(f"{ctx.workspace.root}/", "")) if is_error else question
    values = {"question": public, "head": entry.head_sha, "answers": command_answers(folder)}
    body = templates.render(templates.assets_of(__file__), "please-advise.md", **values)
    return Outcome(
        f"asked the maintainer: {question}",
        update=lambda current: current.with_question(was_asked=True),
        audit=({"kind": "please-advise", "question": question},),
        writes=() if is_quiet else (PostComment(lifecycle.VERDICT_KEY, body, f"Run {ctx.log.run_id}", editable=True),),
        sync_labels=not is_quiet,
    )


OWN_ACTIONS = Skill("prj-orchestrator", "", _run)
