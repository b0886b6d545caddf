"""Repairing a failing linter, formatter or type check."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from prj_core.claims.check_fixes import mend_checks
from prj_core.github.lookups import check_output
from prj_core.model.pulls import Check
from prj_core.text import one_line

from ..pipeline_runner import PipelineRunner
from ..session import render
from .commits import CannotRepair, Commit, as_cannot_repair, make_commit

_MOST_CHECKS = 5


def output_of(pipeline: PipelineRunner, checks: Sequence[Check]) -> str:
    return "\n".join(check_output(pipeline.session.remote.github, check) for check in checks[:_MOST_CHECKS])


def repair_checks(
    pipeline: PipelineRunner, ci_output: str, answers: tuple[str, ...], only: Sequence[str] = ()
) -> Commit | None:
    """Returns None when no check fails locally."""
    case, head = pipeline.case, pipeline.change.head
    named = " ".join([ci_output, *(check.name for check in pipeline.pull.failed_checks)])
    with as_cannot_repair():
        if not (mended := mend_checks(case, named, only)):
            return None
    subject = f"Satisfy {' and '.join(dict.fromkeys(check.checker.name for check in mended.checks))}"
    sha = make_commit(pipeline, mended.tree, [head], subject)
    command = " && ".join(check.checker.command(check.arguments) for check in mended.checks)
    evidence = one_line(render("check-evidence.txt", mended=mended, head=head, sha=sha))
    trusted = case.trusts(pipeline.pull.author) or not any(each.checker.runs_project_code for each in mended.fixers)
    return Commit(
        sha, subject, command, evidence, answers, trusted=trusted, by_model=mended.by_model, is_by_a_check=True
    )


def checks_mended_above(pipeline: PipelineRunner, commits: Sequence[Commit], answers: tuple[str, ...]) -> list[Commit]:
    """Repairs checks that still or newly fail after `commits`. With no `answers`, only in the files they changed."""
    if not commits or not all(commit.trusted for commit in commits):
        return []
    above = PipelineRunner(pipeline.session, replace(pipeline.pull, head_sha=commits[-1].sha, checks=()))
    only = () if answers else pipeline.mirror.changed_paths(pipeline.change.head, commits[-1].sha)
    with suppress(CannotRepair):
        return list(filter(None, [repair_checks(above, "", answers, only)]))
    return []
