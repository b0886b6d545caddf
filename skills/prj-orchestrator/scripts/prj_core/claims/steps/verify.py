"""Runs a claim's reproduction on the head and the base."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from ...errors import NotAllowed
from ...files import read_json
from ...languages.project import Project, Reproduction
from ...model import artifacts
from ...model.steps import ClaimVerdict
from ...queue.entries import FixPr
from ...records import digest, from_json
from ...review.case import Case
from ...text import one_line
from ...text.comments import parse_comment
from .. import Claim, ClaimTest, Pages, Stage, proven_path
from ..reports.reproductions import reproductions
from ..reports.revision_runs import project_of, try_on_pull
from ..reports.trial import Shown, Trial
from ..wording import render
from .model_tests import ask_for_test

_LATER_PAGES = (artifacts.FIX_PLAN, artifacts.ADVERSARIAL, artifacts.IMPLEMENTATION)


@dataclass(frozen=True)
class Verified:
    claim: Claim
    pages: Pages
    trial: Trial


@dataclass(frozen=True)
class ProvenTest:
    """proven.json: the test that reproduced a claim, on any head."""

    claim: str = ""  # a digest of the report, so that the test is dropped if the report is edited
    test: Reproduction | None = None


def verify(case: Case, claim: Claim, pr_dir: Path, open_fixes: Sequence[FixPr] = ()) -> Verified:
    """Tries to reproduce the claim. If the bug has gone, the note says that `open_fixes` are no longer needed."""
    trial = _investigate(case, claim, from_json(ProvenTest, read_json(pr_dir / proven_path(claim.id)) or {}))
    verdict = trial.shown.verdict
    claim = replace(
        claim,
        stage=Stage.PLAN if verdict is ClaimVerdict.VERIFIED else Stage.DONE,
        verdict=verdict,
        note=one_line(render("verify-note.txt", trial=trial, leftovers=open_fixes), 600),
        test=_test_of(trial),
    )
    page = describe_trial("verification.md", case, claim, trial)
    return Verified(claim, {artifacts.VERIFICATION: page, **dict.fromkeys(_LATER_PAGES)}, trial)


def describe_trial(template: str, case: Case, claim: Claim, trial: Trial) -> str:
    return render(template, trial=trial, change=case.change, claim=claim, sandbox=case.tests.sandbox_description)


def _investigate(case: Case, claim: Claim, proven: ProvenTest) -> Trial:
    """Tries the test that reproduced the claim on an earlier head. Without a usable one, looks for a new test."""
    earlier = proven.test if proven.claim == digest(claim.report.text) else None
    tests = case.tests_with(trusted=claim.report.trusted)
    try:
        tests.require_permission()  # before a model is paid for a test that could not be run
        project = project_of(tests, claim.report.file)
        attempt = cache(partial(try_on_pull, tests, project, parse_comment(claim.report.text).prose))
        trial = attempt(earlier) if earlier else None
        if trial is None or trial.shown is Shown.UNUSABLE:
            trial = _try_afresh(case, claim, project, attempt)
    except NotAllowed:
        return Trial(Shown.UNTESTED, detail=NotAllowed.why)
    is_fixed = earlier and trial.shown in (Shown.PASSES, Shown.TRANSCRIPT) and not trial.failing
    return replace(trial, shown=Shown.FIXED) if is_fixed else trial


def _try_afresh(case: Case, claim: Claim, project: Project, attempt: Callable[[Reproduction], Trial]) -> Trial:
    """Tries the comment's own tests first, and asks a model only when they show nothing."""
    trials = [Trial(Shown.UNTESTED, detail="it holds no test to run, and no model is set up to write one")]
    for test in reproductions(claim, project):
        trials.append(attempt(test))
        if trials[-1].shown is Shown.REPRODUCED:
            break
    best = min(trials, key=lambda trial: list(Shown).index(trial.shown))
    if best.shown is Shown.PASSES:  # the passing test may be only a control, while the real one could not be run
        could_not_run = (each for each in trials if each.shown is Shown.UNUSABLE and each.output)
        best = next((each for each in could_not_run if each.test and each.test.form != "call"), best)
    if case.agent.enabled and best.shown in (Shown.UNTESTED, Shown.UNUSABLE, Shown.TRANSCRIPT):
        return replace(ask_for_test(case, claim, project, attempt), was_put_to_a_model=True)
    return best


def _test_of(trial: Trial) -> ClaimTest:
    if trial.test is None or trial.shown in (Shown.UNUSABLE, Shown.TRANSCRIPT):
        return ClaimTest(by_model=trial.was_put_to_a_model)
    return ClaimTest(
        trial.test.path,
        trial.test.command,
        trial.test.source,
        failure=trial.output if trial.failing else "",
        by_model=trial.test.form == "model",
        exists=trial.test.form == "named",
        ids=trial.failing,
        passes_on_base=trial.passes_on_base,
    )
