"""prj-review: gathers the evidence on one commit, and writes review.md."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from prj_core import clock
from prj_core.agent.tasks import ModelFailed, may_go_without_model
from prj_core.claims import Claim, claim_files, claim_path, load_claims, next_step
from prj_core.claims.examples import EXAMPLE_FAILS
from prj_core.claims.issues import ISSUE_NOT_FIXED
from prj_core.config import Config
from prj_core.context import Context
from prj_core.errors import BadArgs, TestsDeferred
from prj_core.git.changes import Change
from prj_core.git.diffs import kind_of, lines_changed
from prj_core.github.commands import REJECT, ruling
from prj_core.github.issues import claimed_issues, read_issues
from prj_core.model import artifacts
from prj_core.model.artifacts import ALREADY_ON_BASE, Finding, Severity
from prj_core.model.pulls import PullRequest
from prj_core.model.reviews import IssueTrial, StoredReview, SuiteEvidence, SuiteStatus
from prj_core.model.steps import Classification, StoredTriage
from prj_core.policy.blockers import count_findings
from prj_core.queue import lifecycle
from prj_core.queue.entries import Advice, PrEntry
from prj_core.queue.phases import COMPARE, REFRESH, RETEST, TO_REVIEW, Phase
from prj_core.queue.state import State
from prj_core.review.case import Case
from prj_core.review.first_review import review_or_wait
from prj_core.review.project_checks import PROJECT_CHECK
from prj_core.review.registry import AFTER_THE_TESTS
from prj_core.review.result import Review
from prj_core.review.steps import review_as_ci_would
from prj_core.review.suite_evidence import Tested
from prj_core.runtime.outcome import Outcome
from prj_core.runtime.skill import Request, Skill
from prj_core.testing.cache import setup_digest
from prj_core.text import cut, plural, templates

from .batch_wait import may_wait, others_wait, waiting
from .inline import inline_review
from .linked_issues import may_be_superseded, review_with_issues
from .model_calls import may_run_calls, with_answer
from .model_review import ModelReview, ask_for_review, earlier_answer
from .own_claims import claims_of

_WAIT_FOR_CI = timedelta(days=1)
_CI_POLL_SECONDS = 3600  # a sweep that sees the checks finish ends the wait sooner


def _run(ctx: Context, request: Request) -> Outcome:
    entry = request.entry
    if entry.seen.draft:
        raise BadArgs(f"PR #{entry.pr_number} is a draft. It is reviewed once its author marks it ready.")
    folder, is_retest = ctx.workspace.pr_dir(entry.pr_number), request.mode == RETEST.mode
    earlier = StoredReview.load(folder, entry.head_sha)
    if request.by_hand and earlier and not request.mode:
        entry = lifecycle.want_fresh_tests(entry)
    case = ctx.case(entry)
    state = ctx.store.read()
    is_allowed = earlier is None and may_wait(state, request)
    waits = {"may_wait": is_allowed, "others_wait": is_allowed and others_wait(state)}
    if not (reviewed := review_or_wait(case, earlier, is_red=entry.seen.checks_red, **waits)):
        return waiting(case, folder)
    case, review = reviewed
    pull, change = case.pull, case.change
    tested, status = review.tested, review.tests_status

    def record(current: PrEntry) -> PrEntry:
        verdict = current.verdict
        return current.with_progress(test_attempt=case.attempt, batch_by=None).with_verdict(
            tested_base=change.base,
            batch=verdict.batch if verdict.tested_base == change.base else min(verdict.batch, 1),
            retested_at=clock.stamp() if is_retest else verdict.retested_at,
            reason=verdict.reason if verdict.decision else "",
        )

    outcome = Outcome(
        _summary(status, review.findings),
        result={"tests_status": status, "findings": review.findings},
        update=record,
        change_state=lambda state: _update_alert(ctx.config, state, pull, change, tested),
    )
    had_test_result = earlier is not None and earlier.tests_status is not SuiteStatus.UNKNOWN
    if is_retest and had_test_result and status is SuiteStatus.UNKNOWN and tested and tested.repository_problem:
        raise TestsDeferred(tested.repository_problem.cause.rstrip("."), clock.stamp(3600))
    is_unchanged = is_retest and _has_same_result(earlier, AFTER_THE_TESTS[PROJECT_CHECK](case, review))
    if is_unchanged and not may_be_superseded(case, earlier):
        return outcome  # the earlier verdict and review still stand
    review, issues = review_with_issues(case, review, list(read_issues(ctx.workspace.queue, claimed_issues(pull))))
    if is_unchanged and not review.has(ALREADY_ON_BASE):
        return outcome
    tested, status = review.tested, review.tests_status  # a check with no evidence may have made the status unknown
    answer = _model_review(case, request, folder, review, earlier_answer(earlier))
    review = with_answer(case, review, answer)
    findings = review.findings
    has_blocker = bool(_blocking(findings))
    claims, claim_changes = _claims(folder, pull, claims_of(findings, pull.head_sha, trusted=case.trusts(pull.author)))
    outcome = replace(
        outcome,
        summary=_summary(status, findings),
        result={"tests_status": status, "findings": findings, "proof": review.proof.level},
        files={
            artifacts.REVIEW: _artifact(case, review, answer or ModelReview(model=""), findings, issues),
            **claim_changes,
        },
    )
    if entry.phase in (Phase.DISCOVERED, Phase.TRIAGED):  # run by hand, ahead of its turn
        return replace(outcome, summary=f"{outcome.summary}; {entry.next_action} is still due")
    outcome = replace(
        outcome, withdraw=(has_blocker or status is SuiteStatus.UNKNOWN) and entry.phase is Phase.READY_TO_MERGE
    )
    if findings and ctx.config.post_review_comment:
        outcome = replace(outcome, writes=(inline_review(pull.head_sha, change.files, findings),))
    lacks_evidence = status is SuiteStatus.UNKNOWN and not has_blocker
    may_ask = lacks_evidence and not _is_definite_no(folder, case)
    waiting_outcome = _without_evidence(entry, tested, outcome) if tested and may_ask else None
    if not waiting_outcome and entry.related.awaits_comparison:
        outcome = replace(outcome, update=lambda current: lifecycle.add_errand(record(current), COMPARE))
    return waiting_outcome or replace(outcome, step=next_step(claims))


def _summary(status: SuiteStatus | None, findings: Sequence[Finding]) -> str:
    return f"{f'tests {status}' if status else 'no tests could be run'}, {plural(count_findings(findings), 'finding')}"


def _blocking(findings: Sequence[Finding]) -> set[tuple[str, str | None, str]]:
    """Identifies blockers without their line numbers and messages, which a new base may change."""
    blockers = (each for each in findings if each.severity is Severity.BLOCKER)
    return {(each.category, each.file, each.subject or each.claim) for each in blockers}


def _has_same_result(earlier: StoredReview | None, review: Review) -> bool:
    """Whether a retest has the earlier review's blockers, and its test status is unknown in both or in neither.

    Only the merge, the tests and the project's checks are compared, since only they can fail on a new base.
    """
    status = review.tests_status
    earlier = earlier or StoredReview(tests_status=status)
    is_known = (status is SuiteStatus.UNKNOWN) == (earlier.tests_status is SuiteStatus.UNKNOWN)
    not_looked_for = {*AFTER_THE_TESTS, ISSUE_NOT_FIXED, ALREADY_ON_BASE, EXAMPLE_FAILS} - {PROJECT_CHECK}
    retested = [each for each in earlier.findings if each.category not in not_looked_for]
    return is_known and _blocking(review.findings) == _blocking(retested)


def _step(case: Case) -> tuple[list[Finding], list[Claim]]:
    """Reviews a PR without the queue. Returns the findings and their claims."""
    review, _ = review_with_issues(case, review_as_ci_would(case), case.pull.issues)
    answer = _ask(case, review) if case.agent.enabled else None
    findings = with_answer(case, review, answer).findings
    return findings, claims_of(findings, case.pull.head_sha, trusted=case.trusts(case.pull.author))


def _ask(case: Case, review: Review) -> ModelReview | None:
    return ask_for_review(case.agent, case.pull, case.change, review, runs_calls=may_run_calls(case, review))


def _model_review(
    case: Case, request: Request, folder: Path, review: Review, stored: ModelReview | None
) -> ModelReview | None:
    is_wanted = request.mode != RETEST.mode and (request.by_hand or not (stored or _is_definite_no(folder, case)))
    if not (is_wanted and case.agent.enabled):
        return stored
    try:
        return _ask(case, review)
    except ModelFailed:
        if may_go_without_model(request.entry.question.acked):
            return stored
        raise


def _claims(folder: Path, pull: PullRequest, own: Sequence[Claim]) -> tuple[list[Claim], dict[str, str | bytes | None]]:
    """Returns every claim on this head, and the files to change. A claim already tried keeps its result."""
    known = {claim.id: claim for claim in load_claims(folder, pull.head_sha)}
    made = {claim.id: claim for claim in own}
    retracted = [name for name, claim in known.items() if not (claim.report.comment or claim.verdict or name in made)]
    new = [claim for name, claim in made.items() if name not in known]
    kept = [claim for name, claim in known.items() if name not in retracted]
    return [*kept, *new], {**dict.fromkeys(map(claim_path, retracted)), **claim_files(*new)}


def _is_definite_no(folder: Path, case: Case) -> bool:
    triage = StoredTriage.load(folder, case.pull.head_sha)
    is_rejected = ruling(case.pull, case.maintainers, REJECT) is not None
    return is_rejected or (triage is not None and triage.classification is Classification.DEFINITE_NO)


def _without_evidence(entry: PrEntry, tested: Tested, outcome: Outcome) -> Outcome | None:
    """Waits for CI, or asks the maintainer. Returns None when a verdict can be given anyway."""
    cause = lifecycle.REPOSITORY_CAUSE if tested.repository_problem else "no-evidence"
    cause = lifecycle.DEPENDENCIES_CAUSE if tested.needs_trust else cause
    if cause in entry.question.acked:
        return None
    has_waited = entry.phase is Phase.REVIEWING and clock.has_elapsed(
        entry.progress.phase_entered_at, _WAIT_FOR_CI, clock.now()
    )
    lack = "do not settle it" if tested.evidence.command else "were not run"
    why = f"The tests {lack} here: {tested.evidence.why_not_here}."
    if tested.awaits_ci and not has_waited:
        waiting = f"{why} Waiting for CI to finish."
        until = clock.stamp(_CI_POLL_SECONDS)
        return replace(
            outcome,
            summary=waiting,
            withdraw=True,
            step=TO_REVIEW,
            update=lambda current: current.with_retry(not_before=until).with_verdict(reason=waiting),
        )
    question = f"{why} {tested.evidence.remedy} Can you see to that, or judge the PR yourself?".replace("  ", " ")
    if tested.needs_trust:
        question = f"{why} Do you trust these dependencies? An ack fetches them, with the network, and runs the tests."
    return replace(outcome, advice=Advice(cause, why if tested.repository_problem else question, TO_REVIEW))


def _update_alert(config: Config, state: State, pull: PullRequest, change: Change, tested: Tested | None) -> None:
    alert, now = state.alert(lifecycle.TESTS_ALERT), clock.now()
    if tested and tested.repository_problem:
        details = {"base_ref": pull.base_ref, "base": change.base, "setup": setup_digest(config)}
        details["suite"] = tested.repository_problem.suite
        until = lifecycle.tests_retry_time(alert.since if alert else "", now)
        state.raise_alert(
            lifecycle.TESTS_ALERT, tested.repository_problem.message, clock.iso(now), not_before=until, **details
        )
    elif tested and tested.base_works:
        state.clear_alert(lifecycle.DEFERRED_TESTS_ALERT)
        if alert and alert.base_ref in ("", pull.base_ref) and alert.suite in ("", *tested.working):
            state.clear_alert(lifecycle.TESTS_ALERT)
            lifecycle.release_held(state, clock.iso(now))


def _artifact(
    case: Case, review: Review, answer: ModelReview, findings: list[Finding], issues: list[IssueTrial]
) -> str:
    pull, change, tested = case.pull, case.change, review.tested
    stored = StoredReview(
        tests_status=review.tests_status,
        tests=tested.evidence if tested else SuiteEvidence(),
        suites=tested.suites if tested else (),
        base_sha=change.base,
        base_ref=pull.base_ref,
        files_changed=len(change.files),
        lines_changed=lines_changed(change.files),
        proof=review.proof.level,
        proof_note=review.proof.note,
        findings=tuple(findings),
        changes=review.changes,
        notes=review.notes,
        kind=kind_of(change.files),
        checks=review.checks,
        issues=tuple(issues),
        model=answer.model,
        summary=answer.summary,
        left_out=answer.left_out,
        calls=answer.calls,
        aims=answer.aims,
        output=cut(tested.output, 5200) if tested else "",
    )
    body = templates.render(templates.assets_of(__file__), "review.md", review=stored, head_sha=pull.head_sha)
    return stored.render(pull.head_sha, body)


SKILL = Skill(
    "prj-review",
    "Tests a PR merged into its base, and inspects its diff.",
    _run,
    modes=(RETEST.mode or "", REFRESH.mode or ""),
    asks_model=True,
    step=_step,
)
