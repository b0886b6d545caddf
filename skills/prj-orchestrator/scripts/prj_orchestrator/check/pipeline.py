"""Takes one change to its verdict with the pipeline's own skills, in a temporary queue that has only that change."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from prj_core import clock
from prj_core.claims import load_claims
from prj_core.context import Context
from prj_core.github.issues import issue_files
from prj_core.model.pulls import META_FILE
from prj_core.model.reviews import StoredReview
from prj_core.pack import load_skill
from prj_core.queue import lifecycle
from prj_core.queue.entries import PrEntry, Seen
from prj_core.queue.phases import TO_DECISION, TO_REVIEW, TO_TRIAGE, TO_VERIFY, Step
from prj_core.records import to_json
from prj_core.review.case import Case
from prj_core.runtime.cli import Result
from prj_core.runtime.executor import commit
from prj_core.runtime.journal import write_files
from prj_core.runtime.skill import Request, Skill

from .subjects import Subject


class _ReadBeforehand(Context):
    """A Context that never fetches required checks: a stored PR has them already, and a local change has none."""

    def case(self, entry: PrEntry) -> Case:
        return replace(super().case(entry), required_checks=None)


def judge(shared: Context, subject: Subject) -> Result:
    """Returns the fields of the review and the verdict. Nothing is compared with other PRs, and no fix is planned."""
    pull, config = subject.pull, shared.config
    if subject.is_own and shared.sandbox.kind == "none":
        config = config._replace(sandbox="none")
    with TemporaryDirectory(prefix="prj-check-") as queue:
        ctx = _ReadBeforehand(shared.workspace._replace(queue=Path(queue)), config, shared.log)
        ctx.github, folder = shared.github, ctx.workspace.pr_dir(pull.number)
        write_files(Path(queue), {f"prs/{pull.number}/{META_FILE}": json.dumps(to_json(pull)), **issue_files([pull])})
        seen = Seen(pull.author.login, pull.title[:200], pull.base_ref, last_maintainer_activity_at=clock.stamp())
        with ctx.store.transaction() as state:
            state.put(PrEntry(pull.number, head_sha=pull.head_sha, seen=seen))
            state.note(base_tips={pull.base_ref: pull.base_sha})
        _run(ctx, pull.number, TO_TRIAGE)
        _run(ctx, pull.number, TO_REVIEW)
        for _ in load_claims(folder, pull.head_sha):
            _run(ctx, pull.number, TO_VERIFY)
        entry, skill = _begin(ctx, pull.number, TO_DECISION)
        assert skill.step
        review = StoredReview.load_strictly(folder, pull.head_sha)
        return {**to_json(review), **to_json(skill.step(ctx, entry))}


def _run(ctx: Context, number: int, step: Step) -> None:
    entry, skill = _begin(ctx, number, step)
    assert step.action
    commit(ctx, step.action, entry, skill.run(ctx, Request(step.action.mode, entry)))


def _begin(ctx: Context, number: int, step: Step) -> tuple[PrEntry, Skill]:
    """Moves the PR to `step`, and returns its entry and the step's skill.

    Any question to the maintainer is dropped, not acked: an ack could let a stranger's dependencies be fetched.
    """
    assert step.action
    with ctx.store.transaction() as state:
        state.put(entry := lifecycle.move(state.entry(number).with_question(advice=None), step, clock.stamp()))
    return entry, load_skill(step.action.skill, ctx.workspace.root)
