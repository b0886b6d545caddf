"""Whether a PR may be recommended. The PR being checked and its rivals are judged alike."""

from __future__ import annotations

from pathlib import Path

from prj_core.languages import paths
from prj_core.model.pulls import read_stored
from prj_core.model.reviews import StoredReview, SuiteStatus
from prj_core.model.steps import ClaimVerdict, Classification, StoredTriage, StoredVerification
from prj_core.policy.blockers import BlockerKind, find_blockers
from prj_core.queue.entries import PrEntry
from prj_core.queue.phases import Decision, Phase

from .footprints import Card
from .group_ranking import Health
from .pair_trials import PairTrials


def is_present(entry: PrEntry) -> bool:
    """Whether other PRs may link to this PR: it is open, and not a draft, a duplicate or in PleaseAdvise."""
    is_absent = not entry.is_open or entry.seen.draft or entry.phase is Phase.PLEASE_ADVISE
    return not (is_absent or entry.related.duplicate_of)


def is_available(entry: PrEntry) -> bool:
    """Whether `is_present` is true, and the PR has neither a merge conflict nor a verdict against it."""
    is_refused = entry.verdict.decision not in (None, Decision.READY_TO_MERGE) and entry.related.waits_for is None
    return is_present(entry) and not (is_refused or entry.seen.conflicting)


def health_of(entry: PrEntry, card: Card, trials: PairTrials, pr_dir: Path, maintainers: tuple[str, ...]) -> Health:
    """Rates the PR as passing, untested or failing. A conflict in a changelog does not count against it."""
    may_still_qualify = is_present(entry) and entry.verdict.decision is not Decision.CLOSE_AS_NOT_NOW
    if not (trials.is_testable(card) and (may_still_qualify if trials.merged(card).conflicts else is_available(entry))):
        return Health.FAILING
    if entry.verdict.decision is Decision.READY_TO_MERGE:
        return Health.PASSING
    pull, review = read_stored(pr_dir), StoredReview.load(pr_dir, entry.head_sha) or StoredReview()
    triage, verification = StoredTriage.load(pr_dir, entry.head_sha), StoredVerification.load(pr_dir, entry.head_sha)
    if (
        pull is None
        or any(
            each.bars_ready and each.kind is not BlockerKind.CONFLICT
            for each in find_blockers(pull, maintainers, review.findings)
        )
        or (triage and triage.classification is Classification.DEFINITE_NO)
        or (verification and verification.verdict is ClaimVerdict.VERIFIED)
    ):
        return Health.FAILING
    if review.tests_status is SuiteStatus.PASS or all(map(paths.is_documentation, card.footprint.files)):
        return Health.PASSING
    return {True: Health.PASSING, False: Health.FAILING, None: Health.UNTESTED}[trials.passes_suite(card)]
