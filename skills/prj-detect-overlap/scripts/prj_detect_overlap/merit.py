"""Whether a PR may be recommended, judged the same way for the PR at hand and for its rivals."""

from __future__ import annotations

from prj_core.context import Context
from prj_core.evidence import artifacts
from prj_core.git import paths
from prj_core.github.pulls import PullRequest
from prj_core.queue.phases import Decision, Phase
from prj_core.queue.state import PrEntry

from .footprints import Card
from .ruling import Health, Merit
from .trials import Trials


def is_available(entry: PrEntry) -> bool:
    """Whether another PR may point at this one, as far as the queue shows."""
    is_refused = entry.decision not in (None, Decision.READY_TO_MERGE) and entry.waits_for is None
    is_absent = not entry.is_open or entry.draft or entry.phase is Phase.PLEASE_ADVISE
    return not (is_absent or is_refused or entry.conflicting or entry.duplicate_of)


def weigh(ctx: Context, entry: PrEntry, card: Card, trials: Trials) -> Merit:
    footprint = card.footprint
    return Merit(card.number, _health(ctx, entry, card, trials), footprint.brings_test, footprint.size)


def _health(ctx: Context, entry: PrEntry, card: Card, trials: Trials) -> Health:
    if not is_available(entry):
        return Health.FAILING
    if entry.decision is Decision.READY_TO_MERGE:
        return Health.PASSING

    def stored(name: str, key: str) -> object:
        artifact = artifacts.read_current(ctx.workspace.pr_dir(card.number) / name, entry.head_sha)
        return artifact.fields.get(key) if artifact else None

    pull, findings = ctx.stored_pull(card.number), stored(artifacts.REVIEW, "findings")
    severities = (
        [each.get("severity") for each in findings if isinstance(each, dict)] if isinstance(findings, list) else []
    )
    if (
        pull is None
        or _is_stopped_on_github(ctx, pull)
        or artifacts.Severity.BLOCKER in severities
        or stored(artifacts.TRIAGE, "classification") == "definite-no"
        or stored(artifacts.VERIFICATION, "verdict") == "verified"
        or trials.merged(card).conflicts
    ):
        return Health.FAILING
    if stored(artifacts.REVIEW, "tests_status") == "pass" or all(map(paths.is_documentation, card.footprint.files)):
        return Health.PASSING
    return {True: Health.PASSING, False: Health.FAILING, None: Health.UNTESTED}[trials.passes_suite(card)]


def _is_stopped_on_github(ctx: Context, pull: PullRequest) -> bool:
    is_red = any(pull.required_checks.may_include(check.name) for check in pull.failed_checks)
    return is_red or any(ctx.trusts(review.author) for review in pull.change_requests)
