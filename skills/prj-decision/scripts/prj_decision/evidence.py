"""The PR's cache as one typed snapshot. What is unreadable or of another commit becomes a problem, never a pass."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from prj_core import clock
from prj_core.claims import Claim, ClaimVerdict, Report, load_claims
from prj_core.config import Config
from prj_core.evidence import artifacts
from prj_core.evidence.artifacts import Finding, Severity, StoredReview
from prj_core.evidence.blockers import HOLDS, find_blockers, find_dismissed
from prj_core.evidence.differences import NEW_CRASH
from prj_core.evidence.proof import Proof, lack_of_proof, stored_proof
from prj_core.evidence.unfinished import UNFINISHED, unfinished_title
from prj_core.files import read_lines
from prj_core.github.pulls import PullRequest, read_stored
from prj_core.queue.entries import PrEntry
from prj_core.queue.phases import Phase
from prj_core.records import from_json
from prj_core.text import code

Fields = Mapping[str, Any]

HOLD, CANCELLED, CLASH = "hold", "ci_cancelled", "clash"
_CATEGORIES = {"ci_failures": "check", "changes_requested": "review", "merge_conflicts": "conflict"} | dict.fromkeys(
    HOLDS, HOLD
)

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
    overlap: str | None = None
    adversarial: str | None = None
    has_fix: bool = False
    fix_passes: bool = False
    addressed: frozenset[str] = frozenset()
    escalations: int = 0
    ready_needs_merged_fix: bool = False

    # For the comment alone.
    documents: Mapping[str, Fields] = field(default_factory=dict)
    claims: tuple[Claim, ...] = ()
    dismissed: Mapping[str, str] = field(default_factory=dict)  # finding id -> by whom
    proof: Proof = field(default_factory=Proof)
    answers: tuple[str, ...] = ()  # to commands

    def blocker(self, category: str) -> Finding | None:
        return next(
            (each for each in self.findings if each.category == category and each.severity is Severity.BLOCKER), None
        )


def read_inputs(folder: Path, entry: PrEntry, config: Config, *, is_from_1_0: bool = False) -> VerdictInputs:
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
    proof = Proof()
    try:
        claims = load_claims(folder, entry.head_sha)
        findings = list(_findings(documents, claims))
        proof = stored_proof(from_json(StoredReview, {**documents.get(artifacts.REVIEW, {}), "findings": []}))
        findings += lack_of_proof(config.ready_requires, proof, findings)
    except (ValueError, TypeError, KeyError) as error:
        problems.append(f"a finding or claim is unreadable: {error}")
    if any(claim.verdict is None for claim in claims):
        problems.append("a claim has not been checked yet")
    dismissed = {}
    if (pull := read_stored(folder)) and pull.head_sha == entry.head_sha:
        dismissed = find_dismissed(pull, config.maintainer_logins, findings)
        findings = [finding for finding in findings if finding.id not in dismissed]
        findings += _from_github(pull, config.maintainer_logins, findings)

    findings += _clashes(entry)
    if claim := unfinished_title(entry.seen.title):
        findings.append(Finding(UNFINISHED, Severity.MINOR, claim=claim, category=UNFINISHED))

    fix = documents.get(artifacts.IMPLEMENTATION, {})
    addressed = fix.get("addresses_finding") or []
    # The earlier PR Jangler's log names no commits, and speaks of earlier ones.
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
        overlap=documents.get(artifacts.OVERLAP, {}).get("verdict"),
        adversarial=documents.get(artifacts.ADVERSARIAL, {}).get("verdict"),
        has_fix=bool(fix),
        fix_passes=(fix.get("tests"), fix.get("regressions")) == ("pass", "none"),
        addressed=frozenset(map(str, addressed if isinstance(addressed, list) else [addressed])),
        escalations=sum(
            line.get("kind") == "adversarial-escalation" and line.get("head_sha", unnamed_head) == entry.head_sha
            for line in log
        ),
        documents=documents,
        claims=tuple(claims),
        dismissed=dismissed,
        proof=proof,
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
    verdicts = {str(claim["id"]): ClaimVerdict(claim["verdict"]) for claim in verification.get("claims") or ()}
    verdicts |= {claim.id: claim.verdict for claim in claims if claim.verdict}
    if verification.get("verdict") == ClaimVerdict.VERIFIED and ClaimVerdict.VERIFIED not in verdicts.values():
        verdicts["claim"] = ClaimVerdict.VERIFIED
    undecided = (claim for claim in claims if claim.verdict is ClaimVerdict.AMBIGUOUS)
    untried = {claim.id for claim in undecided if not (claim.test.command or claim.test.by_model)}
    for raw in documents.get(artifacts.REVIEW, {}).get("findings") or ():
        finding = from_json(Finding, {**raw, "id": str(raw["id"])})
        verdict = verdicts.pop(finding.id, None)
        if verdict is ClaimVerdict.VERIFIED:
            finding = replace(finding, severity=Severity.BLOCKER, category="verified-claim")
        elif verdict and finding.category == NEW_CRASH:  # it was seen on the merge, if not by its test on the head
            finding = replace(finding, severity=Severity.MAJOR)
        elif verdict and finding.id not in untried:
            finding = replace(finding, severity=Severity.MINOR, claim=f"Unconfirmed: {finding.claim}")
        yield finding
    known = {claim.id: claim for claim in claims}
    for claim_id in (claim_id for claim_id, verdict in verdicts.items() if verdict is ClaimVerdict.VERIFIED):
        claim = known.get(claim_id, Claim(claim_id, "", report=Report("A reported bug.")))
        yield Finding(
            claim_id, Severity.BLOCKER, claim.report.file, claim.report.line, claim.report.summary, "verified-claim"
        )


def _clashes(entry: PrEntry) -> Iterator[Finding]:
    for clash in entry.related.clashes:
        others = ", with the other ready PRs" if clash.needs_others else ""
        claim = (
            f"It passes alone, and so does PR {clash.pr}; once both are merged{others}, {code(clash.test, 160)} fails."
        )
        yield Finding(f"{CLASH}:{clash.pr}", Severity.MAJOR, claim=claim, category=CLASH)


def _from_github(pull: PullRequest, maintainers: tuple[str, ...], found: list[Finding]) -> list[Finding]:
    """The blockers that are not among the review's findings. A failing check that nothing requires is a major."""
    reviewed = {finding.category for finding in found}
    added = []
    for blocker in find_blockers(pull, maintainers):
        category = _CATEGORIES.get(blocker.reason, blocker.reason)
        is_known = {"check": "ci-failure", "conflict": "conflict"}.get(category) in reviewed
        if not is_known and (blocker.bars_ready or category in ("check", CANCELLED)):
            severity = Severity.BLOCKER if blocker.bars_ready else Severity.MAJOR
            added.append(Finding(blocker.id, severity, claim=blocker.detail, category=category))
    return added
