"""Merges the base into a PR's branch. Conflicts need the model, whose resolution must be proven."""

from __future__ import annotations

from prj_core.claims.conflicts import Resolution, resolve_conflicts
from prj_core.policy.blockers import BASE
from prj_core.text import one_line

from ..pipeline_runner import PipelineRunner
from ..session import render
from .commits import CannotRepair, Commit, as_cannot_repair, make_commit


def merge_base_in(pipeline: PipelineRunner) -> Commit:
    change, pull = pipeline.change, pipeline.pull
    if change.fork_point == change.base:
        raise CannotRepair("The branch already holds its base.", may_pass=True)
    merge = pipeline.mirror.merge(change.head, change.base)
    with as_cannot_repair():
        resolved = resolve_conflicts(pipeline.case, merge) if merge.conflicts else Resolution(merge.tree)
    subject = f"Merge {pull.base_ref} into {pull.head_ref}"
    sha = make_commit(pipeline, resolved.tree, [change.head, change.base], subject)
    runner = pipeline.case.tests.runner if merge.conflicts else None
    evidence = one_line(render("merge-evidence.txt", conflicts=merge.conflicts, **resolved._asdict()), 2000)
    return Commit(
        sha,
        one_line(subject),
        runner.command if runner else "",
        evidence,
        (BASE,),
        by_model=bool(merge.conflicts),
        must_be_seen=any(each.is_dropped for each in resolved.calls),
    )
