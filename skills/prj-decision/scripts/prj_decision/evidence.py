"""Reads a PR's artifacts into one snapshot. An unreadable or outdated artifact is a problem, never a pass."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, TypeVar

from prj_core import clock
from prj_core.claims import Claim, load_claims
from prj_core.claims.findings import weigh_findings
from prj_core.config import Config
from prj_core.files import read_lines
from prj_core.model import artifacts
from prj_core.model.artifacts import Finding, FrontMatter, Severity
from prj_core.model.overlaps import OverlapVerdict, StoredOverlap
from prj_core.model.pulls import PullRequest, read_stored
from prj_core.model.reviews import StoredReview
from prj_core.model.steps import (
    ClaimVerdict,
    Classification,
    Gate,
    StoredAdversarial,
    StoredFixPlan,
    StoredImplementation,
    StoredTriage,
    StoredVerification,
)
from prj_core.policy.blockers import (
    CLASH,
    HOLDS,
    LOCAL_SUITE,
    NEEDS_OTHER,
    REJECTED,
    Blocker,
    OtherPrs,
    TestsShown,
    find_blockers,
    find_dismissed,
)
from prj_core.queue.entries import PrEntry, Prerequisite
from prj_core.queue.phases import Phase
from prj_core.review.proof import Proof, lack_of_proof, stored_proof
from prj_core.review.unfinished import UNFINISHED, unfinished_title

T = TypeVar("T", bound=FrontMatter)

HOLD, CANCELLED = "hold", "ci_cancelled"
# The blockers that the comment shows beside the review's findings: reason -> category.
_CATEGORIES = {
    "ci_failures": "check",
    "changes_requested": "review",
    "merge_conflicts": "conflict",
    **dict.fromkeys(HOLDS, HOLD),
    **{reason: reason for reason in (CANCELLED, CLASH, NEEDS_OTHER, REJECTED, "draft", "pr_not_open")},
}


class Documents(NamedTuple):
    """A PR's artifacts, in the pipeline's order. A missing or unusable artifact is None."""

    triage: StoredTriage | None = None
    overlap: StoredOverlap | None = None
    review: StoredReview | None = None
    verification: StoredVerification | None = None
    fix_plan: StoredFixPlan | None = None
    adversarial: StoredAdversarial | None = None
    implementation: StoredImplementation | None = None

    @property
    def names(self) -> list[str]:
        return [each.FILE for each in self if each]


@dataclass(frozen=True)
class VerdictInputs:
    phase: Phase = Phase.REVIEWED
    last_maintainer_activity: datetime | None = None
    problems: tuple[str, ...] = ()
    classification: Classification | None = None
    findings: tuple[Finding, ...] = ()  # the review's, the verified claims and what blocks it on GitHub
    blockers: tuple[Blocker, ...] = ()
    overlap: OverlapVerdict | None = None
    adversarial: Gate | None = None
    fix_fails: bool = False
    fixable: frozenset[str] = frozenset()  # blockers that our fix resolves; they apply until the fix is merged
    escalations: int = 0

    # The rest is used only by the comment.
    documents: Documents = field(default_factory=Documents)
    claims: tuple[Claim, ...] = ()
    dismissed: Mapping[str, str] = field(default_factory=dict)  # finding id -> by whom
    proof: Proof = field(default_factory=Proof)
    answers: tuple[str, ...] = ()  # our replies to `/prj` commands

    def blocker(self, category: str) -> Finding | None:
        return next(
            (each for each in self.findings if each.category == category and each.severity is Severity.BLOCKER), None
        )


def read_inputs(
    folder: Path, entry: PrEntry, config: Config, prerequisites: tuple[Prerequisite, ...], *, is_from_1_0: bool = False
) -> VerdictInputs:
    documents, problems = _read_documents(folder, entry.head_sha)
    review, fix = documents.review or StoredReview(), documents.implementation
    claims: list[Claim] = []
    try:
        claims = load_claims(folder, entry.head_sha)
    except (ValueError, TypeError, KeyError) as error:
        problems.append(f"a finding or claim is unreadable: {error}")
    listed = documents.verification.claims if documents.verification else ()
    if None in (*(claim.verdict for claim in claims), *(claim.verdict for claim in listed)):
        problems.append("a claim has not been checked yet")
    findings = list(weigh_findings(review.findings, claims, _recorded_verdicts(documents.verification, claims)))
    findings += lack_of_proof(config.ready_requires, stored_proof(review), findings)
    pull, maintainers = read_stored(folder), config.maintainer_logins
    if pull is None or pull.head_sha != entry.head_sha:
        pull = PullRequest(entry.pr_number, entry.head_sha, base_ref=entry.seen.base_ref)
    tests = TestsShown(review.tests_status, review.tests.why_not_here)
    others = OtherPrs(entry.related.duplicate_of, entry.related.clashes, prerequisites=prerequisites)
    blockers = find_blockers(pull, maintainers, findings, tests=tests, others=others)
    dismissed = find_dismissed(pull, maintainers, findings)
    findings = [finding for finding in findings if finding.id not in dismissed]
    findings += list(_as_findings(blockers, findings))
    if claim := unfinished_title(entry.seen.title):
        findings.append(Finding(UNFINISHED, Severity.MINOR, claim=claim, category=UNFINISHED))

    fixed_ids = fix.addresses_finding if fix and fix.passes else ()
    # PR Jangler 1.0's log lines name no commit and concern earlier heads, so they are not counted.
    unnamed_head = None if is_from_1_0 else entry.head_sha
    log = read_lines(folder / artifacts.DECISIONS_LOG)
    return VerdictInputs(
        phase=entry.phase,
        last_maintainer_activity=clock.parse(entry.seen.last_maintainer_activity_at)
        if entry.seen.last_maintainer_activity_at
        else None,
        problems=tuple(problems),
        classification=documents.triage.classification if documents.triage else None,
        findings=tuple(findings),
        blockers=tuple(blockers),
        overlap=documents.overlap.verdict if documents.overlap else None,
        adversarial=documents.adversarial.verdict if documents.adversarial else None,
        fix_fails=fix is not None and not fix.passes,
        fixable=frozenset(each.id for each in findings if each.id in fixed_ids),
        escalations=sum(
            line.get("kind") == "adversarial-escalation" and line.get("head_sha", unnamed_head) == entry.head_sha
            for line in log
        ),
        documents=documents,
        claims=tuple(claims),
        dismissed=dismissed,
        proof=stored_proof(review),
        answers=tuple(artifacts.command_answers(folder)),
    )


def _read_documents(folder: Path, head_sha: str) -> tuple[Documents, list[str]]:
    problems = []

    def load(kind: type[T]) -> T | None:
        try:
            if (record := kind.load_strictly(folder, head_sha)) is None and kind is StoredReview:
                problems.append(f"{kind.FILE} is missing")
            return record
        except ValueError as error:
            problems.append(f"{kind.FILE} cannot be used: {error}")
            return None

    documents = Documents(
        load(StoredTriage),
        load(StoredOverlap),
        load(StoredReview),
        load(StoredVerification),
        load(StoredFixPlan),
        load(StoredAdversarial),
        load(StoredImplementation),
    )
    return documents, problems


def _recorded_verdicts(verification: StoredVerification | None, claims: Sequence[Claim]) -> dict[str, ClaimVerdict]:
    """The verdicts in verification.md. An overall `verified` that no claim has is counted as one more claim."""
    if verification is None:
        return {}
    recorded = {claim.id: claim.verdict for claim in verification.claims if claim.verdict}
    verdicts = recorded | {claim.id: claim.verdict for claim in claims if claim.verdict}
    if verification.verdict is ClaimVerdict.VERIFIED and ClaimVerdict.VERIFIED not in verdicts.values():
        recorded["claim"] = ClaimVerdict.VERIFIED
    return recorded


def _as_findings(blockers: Sequence[Blocker], known: Sequence[Finding]) -> Iterator[Finding]:
    """Converts the blockers that the review lacks to findings. A failed optional check is only a major finding."""
    reviewed = {finding.category for finding in known}
    for blocker in blockers:
        category = _CATEGORIES.get(blocker.reason)
        is_known = {"check": "ci-failure", "conflict": "conflict"}.get(category or "") in reviewed
        if category and not is_known and blocker.id != LOCAL_SUITE:
            severity = Severity.BLOCKER if blocker.bars_ready else Severity.MAJOR
            yield Finding(blocker.id, severity, claim=blocker.detail, category=category)
