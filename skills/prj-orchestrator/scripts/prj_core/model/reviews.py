"""What a review found, as review.md stores it."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from .artifacts import REVIEW, Finding, FrontMatter

_LEFT_OUT_IF_EMPTY = ("changes", "notes", "kind", "checks", "issues", "calls", "aims", "output")


class SuiteStatus(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    UNKNOWN = "unknown"


class RanAt(StrEnum):
    HERE = "here"
    CI = "ci"


@dataclass(frozen=True)
class SuiteVerdict:
    name: str
    status: SuiteStatus
    passed: int  # in the local run
    source: RanAt
    why: str = ""  # why the local run does not count as evidence
    recipe_from: str = ""  # the workflow or the manifest
    left_out: tuple[str, ...] = ()  # the workflow's steps and services that the local run omitted


class EvidenceSource(StrEnum):
    LOCAL = "local"
    CI = "ci"
    NONE = "none"


@dataclass(frozen=True)
class SuiteEvidence:
    """What was run, over all the suites."""

    status: SuiteStatus = SuiteStatus.UNKNOWN
    source: EvidenceSource = EvidenceSource.NONE
    why_not_here: str = ""
    remedy: str = ""
    command: str = ""  # empty if nothing was run locally
    sandbox: str = ""
    passed: int = 0
    broken: int = 0
    already_failing: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    skipped: int = 0
    new_skipped: str = ""  # an explanation, if the PR adds tests and none of them ran
    unloadable: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()  # submodules and LFS content that the run went without
    no_environment: str = ""  # why no environment was built, leaving only the machine's own packages
    ran: int = 0
    total: int = 0
    selected: int = 0  # how many tests were run on the PR alone, if that was not the whole suite
    batch: int = 0  # with `selected`: the size of the batch, this PR included, that passed the whole suite


class ProofLevel(StrEnum):
    PROVEN = "proven"  # a test fails without the change
    EXERCISED = "exercised"  # tests run the changed lines
    UNEXERCISED = "unexercised"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class CheckRun:
    """One of the project's linters."""

    name: str
    version: str = ""
    why_not: str = ""  # empty if it was run


class IssueResult(StrEnum):
    FIXED = "fixed"  # the base shows the bug, and the PR gives the expected result
    NOT_FIXED = "not-fixed"  # the PR shows the bug
    FIXED_ON_BASE = "fixed-on-base"  # the fork point showed the bug, and the base now gives the expected result
    NOT_ON_BASE = "not-on-base"  # the base gives the expected result, and was never seen to have the bug
    UNSETTLED = "unsettled"  # the base shows it, and the PR gives something else or cannot be run
    UNTRIED = "untried"  # the issue has no code that shows a bug here


@dataclass(frozen=True)
class IssueTrial:
    number: int
    result: IssueResult = IssueResult.UNTRIED
    detail: str = ""


@dataclass(frozen=True)
class ProposedCall:
    """A call that a model proposes for the behaviour diff."""

    program: str
    file: str
    line: int
    is_meant_to_change: bool = False


@dataclass(frozen=True)
class Intent:
    """Whether a model thinks that one difference in behaviour is intended."""

    id: str
    is_intended: bool


@dataclass(frozen=True)
class StoredReview(FrontMatter):
    FILE = REVIEW

    tests_status: SuiteStatus | None = None  # None where only documents changed, and no suite can run
    tests: SuiteEvidence = SuiteEvidence()
    suites: tuple[SuiteVerdict, ...] = ()
    base_sha: str = ""
    base_ref: str = ""
    files_changed: int = 0
    lines_changed: int | None = None  # outside tests, changelogs and lock files
    proof: ProofLevel | None = None  # None in a review by an earlier release
    proof_note: str = ""
    findings: tuple[Finding, ...] = ()
    changes: tuple[Finding, ...] = ()  # what the PR does on purpose
    notes: tuple[str, ...] = ()
    kind: str = ""  # documents, tests or dependencies, if the PR changes nothing else
    checks: tuple[CheckRun, ...] = ()
    issues: tuple[IssueTrial, ...] = ()
    model: str = ""  # the model that read the diff, if one did. The next four fields are its answer
    summary: str = ""
    left_out: tuple[str, ...] = ()
    calls: tuple[ProposedCall, ...] = ()
    aims: tuple[Intent, ...] = ()
    output: str = ""  # of the failing tests

    def is_written(self, key: str) -> bool:
        if key in ("tests_status", "tests", "suites"):
            return self.tests_status is not None
        if key in ("model", "summary", "left_out"):
            return bool(self.model)
        return key not in _LEFT_OUT_IF_EMPTY or bool(getattr(self, key))

    @staticmethod
    def normalised(fields: dict[str, Any]) -> dict[str, Any]:
        return fields | {"findings": [{**each, "id": str(each["id"])} for each in fields.get("findings") or ()]}
