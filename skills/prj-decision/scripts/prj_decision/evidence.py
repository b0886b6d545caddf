"""Reads a PR's artifacts into one snapshot. One that is unreadable or outdated is a problem, never a pass."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from prj_core import clock
from prj_core.claims import Claim, ClaimVerdict, load_claims
from prj_core.claims.weighing import with_claims
from prj_core.config import Config
from prj_core.files import read_lines
from prj_core.model import artifacts
from prj_core.model.artifacts import Finding, Severity, StoredReview
from prj_core.model.pulls import PullRequest, read_stored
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
from prj_core.records import from_json
from prj_core.review.proof import Proof, lack_of_proof, stored_proof
from prj_core.review.unfinished import UNFINISHED, unfinished_title

Fields = Mapping[str, Any]

HOLD, CANCELLED = "hold", "ci_cancelled"
# The blockers that the comment shows beside the review's findings: reason -> category.
_CATEGORIES = {
    "ci_failures": "check",
    "changes_requested": "review",
    "merge_conflicts": "conflict",
    **dict.fromkeys(HOLDS, HOLD),
    **{reason: reason for reason in (CANCELLED, CLASH, NEEDS_OTHER, REJECTED, "draft", "pr_not_open")},
}

# The field that each artifact must have, and its legal values.
_REQUIRED: dict[str, dict[str, tuple[str | None, ...]]] = {
    artifacts.TRIAGE: {"classification": ("needs-review", "actionable", "possible-duplicate", "definite-no")},
    artifacts.REVIEW: {"tests_status": ("pass", "fail", "unknown", None)},
    artifacts.VERIFICATION: {"verdict": tuple(ClaimVerdict)},
    artifacts.OVERLAP: {"verdict": ("independent", "complementary", "conflicting", "redundant")},
    artifacts.ADVERSARIAL: {"verdict": ("pass", "reject", "escalate")},
    artifacts.IMPLEMENTATION: {"tests": ("pass", "fail"), "regressions": ("none", "present")},
}


@dataclass(frozen=True)
class VerdictInputs:
    phase: Phase = Phase.REVIEWED
    last_maintainer_activity: datetime | None = None
    problems: tuple[str, ...] = ()
    classification: str | None = None
    tests_status: str | None = None
    findings: tuple[Finding, ...] = ()  # the review's, the verified claims and what blocks it on GitHub
    blockers: tuple[Blocker, ...] = ()
    overlap: str | None = None
    adversarial: str | None = None
    has_fix: bool = False
    fix_passes: bool = False
    fixable: frozenset[str] = frozenset()  # blockers that our fix resolves; they stand until the PR's head has it
    escalations: int = 0

    # The rest is used only by the comment.
    documents: Mapping[str, Fields] = field(default_factory=dict)
    claims: tuple[Claim, ...] = ()
    dismissed: Mapping[str, str] = field(default_factory=dict)  # finding id -> by whom
    proof: Proof = field(default_factory=Proof)
    answers: tuple[str, ...] = ()  # to commands

    def blocker(self, category: str) -> Finding | None:
        return next(
            (each for each in self.findings if each.category == category and each.severity is Severity.BLOCKER), None
        )


def read_inputs(
    folder: Path, entry: PrEntry, config: Config, prerequisites: tuple[Prerequisite, ...], *, is_from_1_0: bool = False
) -> VerdictInputs:
    documents: dict[str, Fields] = {}
    problems = []
    for name in artifacts.ALL:
        try:
            if artifact := artifacts.read(folder / name):
                _check(name, artifact, entry.head_sha)
                documents[name] = artifact.fields
            elif name == artifacts.REVIEW:
                problems.append(f"{name} is missing")
        except ValueError as error:
            problems.append(f"{name} cannot be used: {error}")
    claims: list[Claim] = []
    findings: list[Finding] = []
    review = StoredReview()
    try:
        claims = load_claims(folder, entry.head_sha)
        findings = list(_findings(documents, claims))
        review = from_json(StoredReview, {**documents.get(artifacts.REVIEW, {}), "findings": []})
        findings += lack_of_proof(config.ready_requires, stored_proof(review), findings)
    except (ValueError, TypeError, KeyError) as error:
        problems.append(f"a finding or claim is unreadable: {error}")
    if any(claim.verdict is None for claim in claims):
        problems.append("a claim has not been checked yet")
    pull, maintainers = read_stored(folder), config.maintainer_logins
    if pull is None or pull.head_sha != entry.head_sha:
        pull = PullRequest(entry.pr_number, entry.head_sha, base_ref=entry.seen.base_ref)
    tests = TestsShown(review.tests_status, str(review.tests.get("why_not_here", "")))
    others = OtherPrs(entry.related.duplicate_of, entry.related.clashes, prerequisites=prerequisites)
    blockers = find_blockers(pull, maintainers, findings, tests=tests, others=others)
    dismissed = find_dismissed(pull, maintainers, findings)
    findings = [finding for finding in findings if finding.id not in dismissed]
    findings += list(_as_findings(blockers, findings))
    if claim := unfinished_title(entry.seen.title):
        findings.append(Finding(UNFINISHED, Severity.MINOR, claim=claim, category=UNFINISHED))

    fix = documents.get(artifacts.IMPLEMENTATION, {})
    fix_passes = (fix.get("tests"), fix.get("regressions")) == ("pass", "none")
    addressed = fix.get("addresses_finding") or []
    mended = set(map(str, addressed if isinstance(addressed, list) else [addressed]))
    # PR Jangler 1.0's log lines name no commit and concern earlier heads, so they are not counted.
    unnamed_head = None if is_from_1_0 else entry.head_sha
    log = read_lines(folder / artifacts.DECISIONS_LOG)
    return VerdictInputs(
        phase=entry.phase,
        last_maintainer_activity=clock.parse(entry.seen.last_maintainer_activity_at)
        if entry.seen.last_maintainer_activity_at
        else None,
        problems=tuple(problems),
        classification=documents.get(artifacts.TRIAGE, {}).get("classification"),
        tests_status=documents.get(artifacts.REVIEW, {}).get("tests_status"),
        findings=tuple(findings),
        blockers=tuple(blockers),
        overlap=documents.get(artifacts.OVERLAP, {}).get("verdict"),
        adversarial=documents.get(artifacts.ADVERSARIAL, {}).get("verdict"),
        has_fix=bool(fix),
        fix_passes=fix_passes,
        fixable=frozenset(each.id for each in findings if fix_passes and each.id in mended),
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


def _check(name: str, artifact: artifacts.Artifact, head_sha: str) -> None:
    if artifact.head_sha != head_sha:
        raise ValueError("it is of another commit")
    for key, allowed in _REQUIRED.get(name, {}).items():
        if artifact.fields.get(key) not in allowed:
            raise ValueError(f"its {key} is not one of {', '.join(filter(None, allowed))}")


def _findings(documents: Mapping[str, Fields], claims: list[Claim]) -> Iterator[Finding]:
    verification = documents.get(artifacts.VERIFICATION, {})
    recorded = {str(claim["id"]): ClaimVerdict(claim["verdict"]) for claim in verification.get("claims") or ()}
    verdicts = recorded | {claim.id: claim.verdict for claim in claims if claim.verdict}
    if verification.get("verdict") == ClaimVerdict.VERIFIED and ClaimVerdict.VERIFIED not in verdicts.values():
        recorded["claim"] = ClaimVerdict.VERIFIED
    stored = documents.get(artifacts.REVIEW, {}).get("findings") or ()
    return with_claims((from_json(Finding, {**raw, "id": str(raw["id"])}) for raw in stored), claims, recorded)


def _as_findings(blockers: Sequence[Blocker], known: Sequence[Finding]) -> Iterator[Finding]:
    """Findings for the blockers that the review lacks. One that does not bar ready (an optional check) is major."""
    reviewed = {finding.category for finding in known}
    for blocker in blockers:
        category = _CATEGORIES.get(blocker.reason)
        is_known = {"check": "ci-failure", "conflict": "conflict"}.get(category or "") in reviewed
        if category and not is_known and blocker.id != LOCAL_SUITE:
            severity = Severity.BLOCKER if blocker.bars_ready else Severity.MAJOR
            yield Finding(blocker.id, severity, claim=blocker.detail, category=category)
