"""prj-verify-claim: runs one claim's reproduction on the head and the base, and writes verification.md."""

from __future__ import annotations

import json
from dataclasses import replace
from datetime import timedelta
from functools import cache, partial

from prj_core import clock
from prj_core.claims import Claim, Stage, Verdict, claim_dir
from prj_core.claims.comments import parse_comment
from prj_core.claims.fix_history import Offers
from prj_core.claims.work import PAGES, Docket
from prj_core.context import Context
from prj_core.ecosystems.results import SuiteResult
from prj_core.evidence import artifacts
from prj_core.files import read_json
from prj_core.git.changes import Change
from prj_core.github.pulls import PullRequest
from prj_core.github.writes import PostComment
from prj_core.queue import lifecycle
from prj_core.records import digest, from_json, to_json
from prj_core.runtime.outcome import Outcome
from prj_core.runtime.skill import Request, Skill
from prj_core.text import one_line, templates

from .asking import Inquiry, ask_for_reproduction
from .finding import reproductions
from .project import Project, Reproduction
from .soundness import contradiction, flaw
from .trial import BASE, HEAD_AGAIN, Shown, Trial, try_reproduction

_ASSETS = templates.assets_of(__file__)
_PROVEN_FILE = "proven.json"  # outlives the claim, which triage makes afresh after a push
_TOO_OLD_TO_ANSWER = timedelta(days=30)


def _run(ctx: Context, request: Request) -> Outcome:
    docket = Docket(ctx, request)
    claim = docket.due(
        Stage.VERIFY, reopens=lambda claim: claim.verdict is Verdict.AMBIGUOUS and not claim.test_command
    )
    if claim is None:
        return docket.nothing_due(Stage.VERIFY)
    pull, change = ctx.pull(docket.entry), ctx.change(docket.entry)
    proven_path = f"{claim_dir(claim.id)}/{_PROVEN_FILE}"
    proven = read_json(docket.folder / proven_path) or {}
    earlier = from_json(Reproduction, proven["test"]) if proven.get("claim") == digest(claim.text) else None
    trial = _investigate(ctx, pull, change, claim, earlier)

    offers = Offers(docket.folder, docket.entry)
    values = {"trial": trial, "change": change, "leftovers": [fix for _, fix in offers.still_open(claim)]}
    claim = _with_result(claim, trial, one_line(templates.render(_ASSETS, "note.txt", **values), 600))
    values |= {"claim": claim, "sandbox": ctx.sandbox.description}
    pages = dict.fromkeys(PAGES) | {artifacts.VERIFICATION: templates.render(_ASSETS, "verification.md", **values)}
    outcome = docket.conclude(claim, pages, verdict=claim.verdict, shown=trial.shown)
    if trial.shown is Shown.REPRODUCED:
        record = json.dumps({"claim": digest(claim.text), "test": to_json(trial.test)})
        outcome = replace(outcome, files={**outcome.files, proven_path: record}, withdraw=True)

    key = f"claim:{claim.id}"
    has_replied = key in offers.receipts or key in map(lifecycle.key_of, docket.entry.outbox) or pull.our_comment(key)
    if claim.comment and (has_replied or _deserves_reply(claim.comment.created_at, trial)):
        body = templates.render(_ASSETS, "reply.md", **values)
        outcome = replace(
            outcome, writes=(PostComment(key, body, thread_root=claim.comment.thread_root, editable=True),)
        )
    return outcome


def _investigate(ctx: Context, pull: PullRequest, change: Change, claim: Claim, earlier: Reproduction | None) -> Trial:
    if not ctx.sandbox.may_run(trusted=claim.trusted and ctx.trusts(pull.author)):
        return Trial(Shown.UNTESTED, detail="there is no sandbox, and without one only trusted people's code is run")
    project = _project(ctx, change, claim)
    attempt = cache(partial(_attempt, ctx, change, project, parse_comment(claim.text).prose))
    trial = attempt(earlier) if earlier else None
    if trial is None or trial.shown is Shown.UNUSABLE:
        trial = _try_afresh(ctx, Inquiry(pull, change, claim, project, attempt))
    is_fixed = earlier and trial.shown in (Shown.PASSES, Shown.TRANSCRIPT)
    return replace(trial, shown=Shown.FIXED) if is_fixed else trial


def _try_afresh(ctx: Context, inquiry: Inquiry) -> Trial:
    """The comment's own tests go first, and a model is asked only when they show nothing."""
    trials = [Trial(Shown.UNTESTED, detail="it holds no test to run, and no model is set up to write one")]
    for test in reproductions(inquiry.claim, inquiry.project):
        trials.append(inquiry.attempt(test))
        if trials[-1].shown is Shown.REPRODUCED:
            break
    best = min(trials, key=lambda trial: list(Shown).index(trial.shown))
    if best.shown is Shown.PASSES:  # it may be a control, beside a test that could not be run
        could_not_run = (each for each in trials if each.shown is Shown.UNUSABLE and each.output)
        best = next((each for each in could_not_run if each.test and each.test.form != "call"), best)
    if ctx.agent.enabled and best.shown in (Shown.UNTESTED, Shown.UNUSABLE, Shown.TRANSCRIPT):
        return ask_for_reproduction(ctx, inquiry)
    return best


def _project(ctx: Context, change: Change, claim: Claim) -> Project:
    files = ctx.mirror.list_files(change.head)
    manifest = ctx.mirror.read_text(change.base, "package.json") if "package.json" in files else None
    try:
        script = str(json.loads(manifest or "")["scripts"]["test"])
    except (ValueError, KeyError, TypeError):
        script = ""
    changed = dict.fromkeys(filter(None, [claim.file, *(file.path for file in change.files)]))
    read = cache(partial(ctx.mirror.read_text, change.head))
    return Project(files, read, ctx.suites.runner(change.base), list(changed), script)


def _attempt(ctx: Context, change: Change, project: Project, prose: str, test: Reproduction) -> Trial:
    if problem := flaw(test, project):
        return Trial(Shown.UNUSABLE, test, problem)
    added = {} if test.form == "named" else {test.path: test.source.encode(errors="replace")}
    tree_of = cache(lambda commit: ctx.mirror.with_files(commit, added))

    def run(where: str) -> SuiteResult:
        # The base as the PR found it: a bug that the base has mended since is still not the PR's.
        tree = tree_of(change.fork_point if where == BASE else change.head)
        return ctx.suites.run_command(tree, test.command, attempt=int(where == HEAD_AGAIN), base=change.base)

    trial = try_reproduction(test, prose, run)
    if trial.shown is Shown.REPRODUCED and (conflict := contradiction(test, project)):
        return replace(trial, shown=Shown.CONTRADICTED, detail=conflict)
    return trial


def _with_result(claim: Claim, trial: Trial, note: str) -> Claim:
    verdict = trial.shown.verdict
    claim = replace(claim, verdict=verdict, note=note, stage=Stage.PLAN if verdict is Verdict.VERIFIED else Stage.DONE)
    if trial.test is None or trial.shown in (Shown.UNUSABLE, Shown.TRANSCRIPT):
        return claim
    return replace(
        claim,
        test_path=trial.test.path,
        test_command=trial.test.command,
        reproduction=trial.test.source,
        failure=trial.output if trial.failing else "",
        test_by_model=trial.test.form == "model",
        test_exists=trial.test.form == "named",
        test_ids=trial.failing,
        passes_on_base=trial.passes_on_base,
    )


def _deserves_reply(written_at: str, trial: Trial) -> bool:
    """The verdict tells of the rest. These two would leave the reporter wondering what was run."""
    return (
        trial.shown in (Shown.PASSES, Shown.ALSO_ON_BASE)
        and clock.now() - clock.parse(written_at) <= _TOO_OLD_TO_ANSWER
    )


SKILL = Skill("prj-verify-claim", "Reproduces a reported bug on the PR and on its base.", _run, asks_model=True)
