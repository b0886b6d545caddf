"""What the ranking knows of each open PR."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from .. import clock
from ..model.artifacts import ALREADY_ON_BASE, Finding, Severity
from ..model.pulls import PullRequest, read_stored
from ..model.reviews import IssueResult, StoredReview
from ..policy.blockers import NEEDS_LABEL, find_blockers, find_dismissed, may_dismiss
from ..queue.entries import FixPr, PrEntry
from ..review.project_checks import PROJECT_CHECK
from ..review.unfinished import UNFINISHED, unfinished_title
from ..review.weakened_tests import CI_CONFIG, TEST_CONFIG

_BUMP = re.compile(r"^(?:\S{0,30}[:\]] )?(?:bump|update|upgrade|pin)\b|^\w{1,10}\(deps(?:-dev)?\)|\bautoupdate\b", re.I)
_NEWCOMERS = ("FIRST_TIME_CONTRIBUTOR", "FIRST_TIMER")


@dataclass(frozen=True)
class PrFacts:
    entry: PrEntry
    lines: int | None = None
    kind: str = ""
    days_open: int = 0
    approvals: int = 0
    is_unanswered_newcomer: bool = False
    is_bump: bool = False
    fixes: tuple[int, ...] = ()  # the issues whose reproduction it is shown to fix
    majors: tuple[Finding, ...] = ()
    changes_the_checks: bool = False  # it changes how CI or the tests run, so a person should read it
    unfinished: str = ""
    skipped_tests: str = ""  # an explanation, if none of the tests that it adds ran
    change: str = ""  # one call whose behaviour it was seen to change
    own_blockers: tuple[Finding, ...] = ()  # the review's blockers, but only if a maintainer may dismiss them all
    needs_label: str = ""  # an explanation, if a check fails because the PR lacks a label

    @property
    def waiting_fix(self) -> FixPr | None:
        fixes = self.entry.related.fix_prs
        return next((fix for fix in fixes if fix.state == "OPEN" and fix.head_sha == self.entry.head_sha), None)

    @property
    def may_be_needless(self) -> bool:
        return any(each.category == ALREADY_ON_BASE for each in self.majors)

    @property
    def pr(self) -> int:
        return self.entry.pr_number


def read_facts(pr_dir: Path, entry: PrEntry, maintainers: tuple[str, ...], now: datetime) -> PrFacts:
    pull = read_stored(pr_dir) or PullRequest(entry.pr_number, entry.head_sha)
    review = StoredReview.load(pr_dir, entry.head_sha) or StoredReview()
    dismissed = find_dismissed(pull, maintainers, review.findings)
    findings = [each for each in review.findings if each.id not in dismissed]
    has_only_dependencies = review.kind == "dependencies" or (review.lines_changed is None and pull.author.is_bot)
    wip_signs = [unfinished_title(entry.seen.title), *(each.claim for each in findings if each.category == UNFINISHED)]
    blocking = [each for each in findings if each.severity is Severity.BLOCKER and each.category != PROJECT_CHECK]
    blockers = find_blockers(pull, maintainers) if pull.failed_checks else []
    return PrFacts(
        entry,
        lines=review.lines_changed,
        kind=review.kind,
        days_open=max(0, (now - clock.parse(pull.created_at)).days) if pull.created_at else 0,
        approvals=len(pull.approvers(maintainers)),
        is_unanswered_newcomer=pull.author.association in _NEWCOMERS and not entry.seen.last_maintainer_activity_at,
        is_bump=has_only_dependencies and (pull.author.is_bot or bool(_BUMP.search(entry.seen.title))),
        fixes=tuple(each.number for each in review.issues if each.result is IssueResult.FIXED),
        majors=tuple(each for each in findings if each.severity is Severity.MAJOR),
        changes_the_checks=any(each.category in (CI_CONFIG, TEST_CONFIG) for each in review.changes),
        unfinished=next(filter(None, wip_signs), ""),
        skipped_tests=review.tests.new_skipped,
        change=next((each.claim for each in review.changes if each.call), ""),
        own_blockers=tuple(blocking) if all(map(may_dismiss, blocking)) else (),
        needs_label=next((each.detail for each in blockers if each.reason == NEEDS_LABEL), ""),
    )
