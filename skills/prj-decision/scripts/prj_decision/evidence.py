"""The PR's cache as one typed snapshot. What is unreadable or of another commit becomes a problem, never a pass."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from prj_core import clock
from prj_core.claims import Claim, Verdict, load_claims
from prj_core.context import Context
from prj_core.evidence import artifacts
from prj_core.evidence.artifacts import Finding, Severity
from prj_core.files import read_lines
from prj_core.github.pulls import PullRequest
from prj_core.queue.phases import Phase
from prj_core.queue.state import PrEntry
from prj_core.records import from_json

Fields = Mapping[str, Any]

# The field that each artifact must have, and its legal values.
_REQUIRED: dict[str, dict[str, tuple[str | None, ...]]] = {
    artifacts.TRIAGE: {"classification": ("needs-review", "actionable", "possible-duplicate", "definite-no")},
    artifacts.REVIEW: {"tests_status": ("pass", "fail", "unknown", None)},
    artifacts.VERIFICATION: {"verdict": tuple(Verdict)},
    artifacts.OVERLAP: {"verdict": ("independent", "complementary", "conflicting", "redundant")},
    artifacts.ADVERSARIAL: {"verdict": ("pass", "reject", "escalate")},
    artifacts.IMPLEMENTATION: {"tests": ("pass", "fail"), "regressions": ("none", "present")},
}


@dataclass(frozen=True)
class Evidence:
    phase: Phase = Phase.REVIEWED
    last_maintainer_activity: datetime | None = None
    problems: tuple[str, ...] = ()
    classification: str | None = None
    tests_status: str | None = None
    findings: tuple[Finding, ...] = ()  # the review's, the verified claims and GitHub's own obstacles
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


def gather(ctx: Context, entry: PrEntry) -> Evidence:
    folder = ctx.workspace.pr_dir(entry.pr_number)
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
    try:
        claims = load_claims(folder, entry.head_sha)
        findings = list(_findings(documents, claims))
    except (ValueError, TypeError, KeyError) as error:
        problems.append(f"a finding or claim is unreadable: {error}")
    if any(claim.verdict is None for claim in claims):
        problems.append("a claim has not been checked yet")
    if (pull := ctx.stored_pull(entry.pr_number)) and pull.head_sha == entry.head_sha:
        findings += _github_obstacles(ctx, pull, findings)

    fix = documents.get(artifacts.IMPLEMENTATION, {})
    addressed = fix.get("addresses_finding") or []
    # The earlier PR Jangler's log names no commits, and speaks of earlier ones.
    unnamed_head = None if "phase_in_1_0" in ctx.store.read().raw_entries[str(entry.pr_number)] else entry.head_sha
    log = read_lines(folder / artifacts.DECISIONS_LOG)
    return Evidence(
        phase=entry.phase,
        last_maintainer_activity=clock.parse(entry.last_maintainer_activity_at)
        if entry.last_maintainer_activity_at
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
        ready_needs_merged_fix=ctx.config.ready_needs_merged_fix,
        documents=documents,
        claims=tuple(claims),
    )


def _check(name: str, artifact: artifacts.Artifact, head_sha: str) -> None:
    if artifact.head_sha != head_sha:
        raise ValueError("it is of another commit")
    for key, allowed in _REQUIRED.get(name, {}).items():
        if artifact.fields.get(key) not in allowed:
            raise ValueError(f"its {key} is not one of {', '.join(filter(None, allowed))}")


def _findings(documents: Mapping[str, Fields], claims: list[Claim]) -> Iterator[Finding]:
    verification = documents.get(artifacts.VERIFICATION, {})
    verdicts = {str(claim["id"]): Verdict(claim["verdict"]) for claim in verification.get("claims") or ()}
    verdicts |= {claim.id: claim.verdict for claim in claims if claim.verdict}
    if verification.get("verdict") == Verdict.VERIFIED and Verdict.VERIFIED not in verdicts.values():
        verdicts["claim"] = Verdict.VERIFIED
    for raw in documents.get(artifacts.REVIEW, {}).get("findings") or ():
        finding = from_json(Finding, {**raw, "id": str(raw["id"])})
        verdict = verdicts.pop(finding.id, None)
        if verdict is Verdict.VERIFIED:
            finding = replace(finding, severity=Severity.BLOCKER, category="verified-claim")
        elif verdict:
            finding = replace(finding, severity=Severity.MINOR, claim=f"Unconfirmed: {finding.claim}")
        yield finding
    known = {claim.id: claim for claim in claims}
    for claim_id in (claim_id for claim_id, verdict in verdicts.items() if verdict is Verdict.VERIFIED):
        claim = known.get(claim_id, Claim(claim_id, "", "A reported bug."))
        yield Finding(claim_id, Severity.BLOCKER, claim.file, claim.line, claim.summary, "verified-claim")


def _github_obstacles(ctx: Context, pull: PullRequest, found: list[Finding]) -> list[Finding]:
    obstacles = []
    if not any(finding.category == "ci-failure" for finding in found):
        for check in pull.failed_checks:
            required = pull.required_checks.may_include(check.name)
            claim = f"The {'required ' if check.name in pull.required_checks.names else ''}check {check.name} fails."
            obstacles.append(
                Finding(
                    f"check:{check.name}",
                    Severity.BLOCKER if required else Severity.MAJOR,
                    claim=claim,
                    category="check",
                )
            )
    for review in pull.change_requests:
        if ctx.trusts(review.author):
            obstacles.append(
                Finding(
                    f"review:{review.id}",
                    Severity.BLOCKER,
                    claim=f"{review.author.name} has requested changes.",
                    category="review",
                )
            )
    if pull.mergeable == "CONFLICTING" and not any(finding.category == "conflict" for finding in found):
        obstacles.append(
            Finding("conflict", Severity.BLOCKER, claim=f"It conflicts with {pull.base_ref}.", category="conflict")
        )
    return obstacles
