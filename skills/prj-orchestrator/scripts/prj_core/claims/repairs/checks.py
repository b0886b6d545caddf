"""Repairs what a project's linters, formatters and type checkers report on a PR, with their fixers or the model."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache, partial

from ...agent.tasks import Answer
from ...formats.shell import in_folder
from ...git.changes import Change
from ...languages import paths
from ...languages.checks import ProjectCheck
from ...review.case import Case
from ...review.project_checks import Judged, has_passed, judge_checks
from ...text import one_line
from ..edits import UnusableEdit
from ..excerpts import excerpts_at
from ..fixers import Judge, by_fixers
from ..model_tasks import edited_tree
from ..proof import prove_fix
from ..wording import render
from .commits import CannotRepair, Commit, make_commit, repair_by_model

_SILENCER = re.compile(  # a comment or attribute that switches a check off
    r"\bnoqa\b|\b(?:type|pyright|mypy|ruff): ?ignore|\b(?:fmt|isort): ?(?:off|skip)|\b(?:eslint|xo)-disable"
    r"|\b(?:prettier|biome)-ignore|@ts-(?:ignore|nocheck|expect-error)|\bnolint\b|#!?\[(?:allow\(|rustfmt::skip)"
)
_MOST_SHOWN = 60


def repair_checks(case: Case, ci_output: str, answers: tuple[str, ...], only: Collection[str] = ()) -> Commit | None:
    """Returns a commit that fixes the failing checks, or None if there is nothing to fix. Raises CannotRepair.

    A check counts if it fails here, and either CI enforces it, or `ci_output` or a failed CI check names it.
    With `only`, complaints about other files are left as they are.
    """
    head, named = case.change.head, " ".join([ci_output, *(check.name for check in case.pull.failed_checks)])
    judge = cache(partial(_judged, case, frozenset(only)))
    on_head = judge(head)
    checks = [each.check for each in on_head if each.errors and _needs_repair(case, each.check, named)]
    if not checks:
        return None
    runnable = [each.check for each in on_head if not each.run.why_not]
    tree, fixers, by_model = _repair(case, judge, [check for check in runnable if check in checks or check.is_enforced])
    subject = f"Satisfy {' and '.join(dict.fromkeys(check.checker.name for check in checks))}"
    sha = make_commit(case, tree, [head], subject)
    lines = [in_folder(check.folder, check.checker.command(check.arguments)) for check in checks]
    command = " && ".join(f"({line})" if line.startswith("cd ") else line for line in lines)
    evidence = one_line(render("check-evidence.txt", fixers=fixers, head=head, sha=sha))
    trusted = case.trusts(case.pull.author) or not any(each.checker.runs_project_code for each in fixers)
    return Commit(sha, subject, command, evidence, answers, trusted=trusted, by_model=by_model, is_by_a_check=True)


def _repair(case: Case, judge: Judge, watched: Sequence[ProjectCheck]) -> tuple[str, list[ProjectCheck], bool]:
    """Returns a tree that passes the checks, the checks whose fixers edited it, and whether a model edited it."""
    tree, fixers = by_fixers(case.tests, judge, case.change.head, watched)
    if not (left := _failing(judge, tree, watched)):
        try:
            _prove(case, tree)
        except UnusableEdit as problem:
            raise CannotRepair(f"What {fixers[0].checker.name} rewrites cannot be pushed. {problem}") from None
        return tree, fixers, False
    if not case.agent.enabled:
        raise CannotRepair(f"{left[0].first_problem}. No fixer mends that: do it by hand, or set prj_agent.")

    def prove(answer: Answer) -> tuple[str, list[ProjectCheck], bool]:
        edited = edited_tree(case.mirror, tree, answer)
        _refuse_silencing(case, tree, edited, left)
        edited, more = by_fixers(case.tests, judge, edited, watched)
        if still := _failing(judge, edited, watched):
            raise UnusableEdit(f"with it, {still[0].first_problem}")
        _prove(case, edited)
        return edited, [*fixers, *more], True

    complaints = [(each.check.checker.name, one) for each in left for one in each.errors][:_MOST_SHOWN]
    focus = {one.file: [each.line for _, each in complaints if each.file == one.file] for _, one in complaints}
    excerpts = excerpts_at(case.mirror, tree, focus, case.agent.context_chars // 2)
    return repair_by_model(case, "checks.md", prove, complaints=complaints, excerpts=excerpts)


def _needs_repair(case: Case, check: ProjectCheck, ci_output: str) -> bool:
    is_named = re.search(rf"\b{re.escape(check.checker.program)}\b", ci_output, re.I)
    return bool(is_named) or (check.is_enforced and not has_passed(check.call.job, case.pull))


def _judged(case: Case, only: frozenset[str], revision: str) -> list[Judged]:
    """Runs the checks as the review would if `revision` were the PR's head."""
    if revision != case.change.head:
        commit = case.mirror.scratch_commit(revision, case.change.head)
        case = replace(case, change=Change(case.mirror, case.change.base, commit))
    judged = judge_checks(case.tests, case.pull, with_test_steps=True)
    return [each._replace(new=[one for one in each.new if one.file in only or not only]) for each in judged]


def _failing(judge: Judge, revision: str, checks: Sequence[ProjectCheck]) -> list[Judged]:
    """Returns the checks that report errors or can no longer be run."""
    return [each for each in judge(revision) if each.check in checks and (each.errors or each.run.why_not)]


def _refuse_silencing(case: Case, before: str, after: str, failing: Sequence[Judged]) -> None:
    named = {one.file for each in failing for one in each.new}
    for file in case.mirror.diff(before, after, context=0):
        is_a_setting = any(re.fullmatch(each.check.checker.settings, file.path.rpartition("/")[2]) for each in failing)
        if file.path not in named and (is_a_setting or not paths.is_product_code(file.path)):
            raise UnusableEdit(f"it edits {file.path}, which is neither complained of nor the project's code")
        added, removed = (sum(bool(_SILENCER.search(text)) for _, text in side) for side in (file.added, file.removed))
        if added > removed:
            raise UnusableEdit(f"in {file.path} it silences the check, and does not mend the code")


def _prove(case: Case, tree: str) -> None:
    if objection := prove_fix(case.tests, case.change.head, tree, is_tidying=True, pull=case.pull).objection:
        raise UnusableEdit(objection)
