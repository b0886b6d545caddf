"""Repairs failing CI: reads the check's output, reproduces the failure locally, then fixes it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from prj_core.claims import Claim, ClaimTest, Report, Stage
from prj_core.claims.excerpts import stable_output
from prj_core.claims.repairs.checks import repair_checks
from prj_core.claims.repairs.commits import CannotRepair, Commit, add_commit
from prj_core.github.lookups import check_output
from prj_core.languages.registry import command_for_tests
from prj_core.model.pulls import Check
from prj_core.model.results import SETUP, STEP, WHOLE_SUITE, short_name
from prj_core.model.steps import ClaimVerdict
from prj_core.records import digest
from prj_core.text import one_line

from ..pipeline import Pipeline
from .comments import fix_claim

_MOST_CHECKS, _MOST_TESTS = 5, 20


class NeedsBase(CannotRepair):
    """Merging the base in is the repair, or its first step."""


def repair_ci(pipeline: Pipeline, checks: Sequence[Check], answers: tuple[str, ...]) -> Commit:
    """Returns a commit that repairs CI, or raises CannotRepair. `checks` is empty if only our own test run failed."""
    change, tests = pipeline.change, pipeline.case.tests
    if (runner := tests.runner_if_allowed) is None:
        raise CannotRepair("The tests cannot be run here. Run `prj doctor`.", may_pass=True)
    printed = "\n".join(check_output(pipeline.session.remote.github, check) for check in checks[:_MOST_CHECKS])
    on_head = tests.suite(change.head)
    failing = _reproduced(on_head.failed, printed)
    steps = [name for name in on_head.failed if name.startswith(STEP)]
    breaks_tests = any(name not in (*steps, *tests.suite(change.base).failed) for name in failing)
    if not breaks_tests and (commit := repair_checks(pipeline.case, " ".join([printed, *steps]), answers)):
        return commit
    if not change.merge.conflicts and change.fork_point != change.base:
        # CI usually tests the PR merged into its base, which may have fixed the failure, or caused it.
        merged = tests.suite(change.merge.tree)
        if merged.passed and bool(failing) != bool(_reproduced(merged.failed, printed)):
            raise NeedsBase("The tests fare differently once the base is merged in.")
    if not failing:
        output_tail = f" Its output ends: {one_line(printed[-200:])}" if printed.strip() else ""
        why = f"What the check reports does not fail here with {runner.command}.{output_tail}"
        raise CannotRepair(why, may_pass=True)
    reproducing = (each.runner for each in tests.by_runner if set(failing) <= set(each.suite(change.head).failed))
    runner = next(reproducing, None) or runner
    command = (WHOLE_SUITE not in failing and command_for_tests(runner, failing)) or runner.command
    local_run = tests.run(change.head, command)
    if tests.passes(change.head, command):  # they fail only when run with the whole suite
        command, local_run = runner.command, on_head
    request = f"These tests fail: {', '.join(failing)}. Mend the code, and leave the tests as they are."
    claim = Claim(
        f"ci-{digest(failing)[:8]}",
        change.head,
        stage=Stage.PLAN,
        verdict=ClaimVerdict.VERIFIED,
        report=Report(
            f"{one_line(failing[0], 150)} fails.", request, trusted=pipeline.case.trusts(pipeline.pull.author)
        ),
        test=ClaimTest(command=command, failure=stable_output(local_run.output)),
    )
    return replace(add_commit(pipeline.case, (), fix_claim(pipeline, claim), "Fix the failing tests"), answers=answers)


def repair_checks_after(pipeline: Pipeline, commits: Sequence[Commit], answers: tuple[str, ...]) -> list[Commit]:
    """Repairs checks that still or newly fail after `commits`. With no `answers`, only in those commits' files."""
    if commits and all(commit.trusted for commit in commits):
        only = () if answers else pipeline.mirror.changed_paths(pipeline.change.head, commits[-1].sha)
        with suppress(CannotRepair):
            return list(filter(None, [repair_checks(pipeline.at(commits[-1].sha).case, "", answers, only)]))
    return []


def _reproduced(failed_here: Sequence[str], printed: str) -> list[str]:
    """The local failures that the check's output also names, or all of them if it has no readable output."""
    names = [name for name in failed_here if name != SETUP]
    if printed.strip():
        names = [name for name in names if name == WHOLE_SUITE or short_name(name) in printed]
    return sorted(names)[:_MOST_TESTS]
