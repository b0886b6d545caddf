"""prj-verify-claim: runs one claim's reproduction on the head and the base, and writes verification.md."""

from __future__ import annotations

import json
from dataclasses import replace
from datetime import timedelta
from functools import cache, partial
from pathlib import Path

from prj_core import clock
from prj_core.agent.client import Agent
from prj_core.claims import Advance, Claim, ClaimTest, ClaimVerdict, Stage, claim_dir
from prj_core.claims.claim_set import PAGES, open_claims
from prj_core.claims.fix_history import FixHistory
from prj_core.claims.reports.reproductions import reproductions
from prj_core.claims.reports.running import project_of, try_on_pull
from prj_core.claims.reports.trial import Shown, Trial
from prj_core.context import Context
from prj_core.errors import NotAllowed
from prj_core.files import read_json
from prj_core.github.writes import PostComment
from prj_core.languages.project import Reproduction
from prj_core.model import artifacts
from prj_core.queue import lifecycle
from prj_core.queue.entries import FixPr
from prj_core.records import digest, from_json, to_json
from prj_core.review.case import Case
from prj_core.runtime.outcome import Outcome
from prj_core.runtime.skill import Request, Skill
from prj_core.text import one_line, templates
from prj_core.text.comments import parse_comment

from .prompts import ReproductionRequest, ask_for_test

_ASSETS = templates.assets_of(__file__)
_TOO_OLD_TO_ANSWER = timedelta(days=30)


def _run(ctx: Context, request: Request) -> Outcome:
    claims = open_claims(ctx, request)
    claim = claims.due(
        Stage.VERIFY, reopens=lambda claim: claim.verdict is ClaimVerdict.AMBIGUOUS and not claim.test.command
    )
    if claim is None:
        return claims.nothing_due(Stage.VERIFY)
    case, history = ctx.case(claims.entry), FixHistory(claims.folder, claims.entry)
    trial = _investigate(case, claim, claims.folder)
    advance = _advance(case, claim, trial, [fix for _, fix in history.still_open(claim)])
    claim = advance.claim
    outcome = claims.conclude(claim, advance.pages, **advance.result)
    if trial.shown is Shown.REPRODUCED:
        record = json.dumps({"claim": digest(claim.report.text), "test": to_json(trial.test)})
        outcome = replace(outcome, files={**outcome.files, _proven_path(claim): record}, withdraw=True)

    key, comment = f"claim:{claim.id}", claim.report.comment
    is_unsent = key in map(lifecycle.key_of, claims.entry.unsent.items)
    has_replied = key in history.receipts or is_unsent or case.pull.our_comment(key)
    if comment and (has_replied or _deserves_reply(comment.created_at, trial)):
        body = _render("reply.md", case, claim, trial)
        outcome = replace(outcome, writes=(PostComment(key, body, thread_root=comment.thread_root, editable=True),))
    return outcome


def _step(case: Case, claim: Claim, pr_dir: Path) -> Advance:
    return _advance(case, claim, _investigate(case, claim, pr_dir), [])


def _advance(case: Case, claim: Claim, trial: Trial, leftovers: list[FixPr]) -> Advance:
    note = templates.render(_ASSETS, "note.txt", trial=trial, change=case.change, leftovers=leftovers)
    claim = _with_result(claim, trial, one_line(note, 600))
    pages = dict.fromkeys(PAGES) | {artifacts.VERIFICATION: _render("verification.md", case, claim, trial)}
    return Advance(claim, pages, {"verdict": claim.verdict, "shown": trial.shown})


def _render(template: str, case: Case, claim: Claim, trial: Trial) -> str:
    sandbox = case.tests.sandbox_description
    return templates.render(_ASSETS, template, trial=trial, change=case.change, claim=claim, sandbox=sandbox)


def _proven_path(claim: Claim) -> str:
    """A separate file, so that the test outlives the claim, which triage recreates after a push."""
    return f"{claim_dir(claim.id)}/proven.json"


def _investigate(case: Case, claim: Claim, pr_dir: Path) -> Trial:
    """First tries the test that reproduced the claim on an earlier head, if there is one."""
    proven = read_json(pr_dir / _proven_path(claim)) or {}
    earlier = from_json(Reproduction, proven["test"]) if proven.get("claim") == digest(claim.report.text) else None
    tests = case.tests_with(trusted=claim.report.trusted)
    try:
        tests.require_permission()  # before a model is paid for a test that could not be run
        project = project_of(tests, claim.report.file)
        attempt = cache(partial(try_on_pull, tests, project, parse_comment(claim.report.text).prose))
        trial = attempt(earlier) if earlier else None
        if trial is None or trial.shown is Shown.UNUSABLE:
            trial = _try_afresh(case.agent, ReproductionRequest(case.pull, case.change, claim, project, attempt))
    except NotAllowed:
        return Trial(Shown.UNTESTED, detail=NotAllowed.why)
    is_fixed = earlier and trial.shown in (Shown.PASSES, Shown.TRANSCRIPT) and not trial.failing
    return replace(trial, shown=Shown.FIXED) if is_fixed else trial


def _try_afresh(agent: Agent, request: ReproductionRequest) -> Trial:
    """Tries the comment's own tests first, and asks a model only when they show nothing."""
    trials = [Trial(Shown.UNTESTED, detail="it holds no test to run, and no model is set up to write one")]
    for test in reproductions(request.claim, request.project):
        trials.append(request.attempt(test))
        if trials[-1].shown is Shown.REPRODUCED:
            break
    best = min(trials, key=lambda trial: list(Shown).index(trial.shown))
    if best.shown is Shown.PASSES:  # it may only be a control for a test that could not be run
        could_not_run = (each for each in trials if each.shown is Shown.UNUSABLE and each.output)
        best = next((each for each in could_not_run if each.test and each.test.form != "call"), best)
    if agent.enabled and best.shown in (Shown.UNTESTED, Shown.UNUSABLE, Shown.TRANSCRIPT):
        return replace(ask_for_test(agent, request), was_put_to_a_model=True)
    return best


def _with_result(claim: Claim, trial: Trial, note: str) -> Claim:
    verdict = trial.shown.verdict
    claim = replace(
        claim, verdict=verdict, note=note, stage=Stage.PLAN if verdict is ClaimVerdict.VERIFIED else Stage.DONE
    )
    if trial.test is None or trial.shown in (Shown.UNUSABLE, Shown.TRANSCRIPT):
        return replace(claim, test=ClaimTest(by_model=trial.was_put_to_a_model))
    test = ClaimTest(
        trial.test.path,
        trial.test.command,
        trial.test.source,
        failure=trial.output if trial.failing else "",
        by_model=trial.test.form == "model",
        exists=trial.test.form == "named",
        ids=trial.failing,
        passes_on_base=trial.passes_on_base,
    )
    return replace(claim, test=test)


def _deserves_reply(written_at: str, trial: Trial) -> bool:
    """Only these two results need a reply that shows what was run. The verdict comment covers the others."""
    return (
        trial.shown in (Shown.PASSES, Shown.ALSO_ON_BASE)
        and clock.now() - clock.parse(written_at) <= _TOO_OLD_TO_ANSWER
    )


SKILL = Skill(
    "prj-verify-claim", "Reproduces a reported bug on the PR and on its base.", _run, asks_model=True, step=_step
)
