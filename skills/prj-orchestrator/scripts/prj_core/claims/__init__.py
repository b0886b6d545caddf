"""Claims: reports of a bug in one head of a PR. Each is tracked in prs/<n>/claims/<id>/claim.json."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from enum import StrEnum
from pathlib import Path

from ..files import read_json
from ..model.pulls import Comment, Person
from ..model.steps import ClaimVerdict, Gate
from ..queue.phases import TO_DECISION, TO_IMPLEMENT, TO_PLAN, TO_VALIDATE, TO_VERIFY, Step
from ..records import from_json, stored_flat, to_json

Pages = Mapping[str, str | None]  # an artifact's name -> its text about one claim, or None to delete the page


class Stage(StrEnum):
    """What the claim needs next."""

    VERIFY = "verify"
    PLAN = "plan"
    VALIDATE = "validate"
    IMPLEMENT = "implement"
    DONE = "done"


class FixSource(StrEnum):
    NONE = ""
    SUGGESTION = "suggestion"
    DIFF = "diff"
    MODEL = "model"


class Delivery(StrEnum):
    """How a proven fix reaches the contributor."""

    PENDING = "pending"  # its PR is in the outbox
    PULL = "pull"
    PATCH = "patch"
    DECLINED = "declined"


@dataclass(frozen=True)
class Rejection:
    """A fix that failed validation. The planner is shown it, so that it is not proposed again."""

    fingerprint: str
    patch: str
    concerns: tuple[str, ...]
    output: str = ""
    opposed_by: tuple[str, ...] = ()  # the PR's own tests that broke when the claim's test passed


@dataclass(frozen=True)
class Report:
    """What someone says is wrong."""

    summary: str = ""  # one line of someone else's words: escape it before showing it
    text: str = ""  # the comment or finding, without quotes and prompts for agents
    comment: Comment | None = None  # None when our own review made the claim
    trusted: bool = False  # from a trusted person, or from our review of a trusted person's PR
    file: str | None = None
    line: int | None = None


@dataclass(frozen=True)
class ClaimTest:
    """The test that was run to confirm or refute a claim."""

    path: str = ""
    command: str = ""
    source: str = ""
    failure: str = ""  # its output on the head
    by_model: bool = False
    exists: bool = False  # the comment names an existing test, so no file is added
    ids: tuple[str, ...] = ()  # the tests that fail on the head; if empty, any that `command` fails
    passes_on_base: bool = False
    whole_file: str = ""  # the whole file with `source` added, if `path` is one of the project's test files

    @property
    def files(self) -> dict[str, bytes | None]:
        """The files that the test adds to the tree."""
        is_added = self.path and self.source and not self.exists
        return {self.path: (self.whole_file or self.source).encode(errors="replace")} if is_added else {}


@dataclass(frozen=True)
class PlannedFix:
    commit: str = ""  # the test and the fix, committed on the head in the mirror; proven after VALIDATE
    source: FixSource = FixSource.NONE
    author: Person | None = None  # who wrote the suggestion or the diff
    rationale: str = ""  # the fixing model's reasoning, which the adversarial check never sees
    risks: str = ""


@dataclass(frozen=True)
class Validation:
    """The adversarial check's results for the fixes so far."""

    gate: Gate | None = None
    checks: tuple[str, ...] = ()  # one sentence for each thing that the check showed
    unjudged: tuple[str, ...] = ()  # checklist items that only a person can judge
    mended_tests: tuple[str, ...] = ()  # project tests that fail on the head, and pass with the fix
    rejections: tuple[Rejection, ...] = ()
    by_caller: bool = False  # the adversary was the operator's agent, which may know the fix's reasoning


@dataclass(frozen=True)
class Offer:
    """How a proven fix was offered to the contributor."""

    delivery: Delivery | None = None
    url: str = ""
    patch: str = ""  # set when the fix travels in the verdict comment, not as a PR
    addresses: tuple[str, ...] = ()  # the review's findings that the fix also resolves


@stored_flat(
    id="id",
    head_sha="head_sha",
    summary="report.summary",
    text="report.text",
    comment="report.comment",
    trusted="report.trusted",
    file="report.file",
    line="report.line",
    stage="stage",
    verdict="verdict",
    note="note",
    test_path="test.path",
    test_command="test.command",
    reproduction="test.source",
    failure="test.failure",
    fix_commit="fix.commit",
    fix_patch="offer.patch",
    fix_url="offer.url",
    test_by_model="test.by_model",
    test_exists="test.exists",
    test_ids="test.ids",
    passes_on_base="test.passes_on_base",
    fix_source="fix.source",
    fix_author="fix.author",
    fix_rationale="fix.rationale",
    fix_risks="fix.risks",
    rejections="validation.rejections",
    gate="validation.gate",
    checks="validation.checks",
    unjudged="validation.unjudged",
    mended_tests="validation.mended_tests",
    delivery="offer.delivery",
    addresses="offer.addresses",
    judged_by_caller="validation.by_caller",
    test_whole_file="test.whole_file",
)
@dataclass(frozen=True)
class Claim:
    """One report of a bug. The four claim skills fill in `test`, `fix`, `validation` and `offer`, in that order."""

    id: str  # a comment's id, or a review finding's
    head_sha: str
    _: KW_ONLY
    stage: Stage = Stage.VERIFY
    verdict: ClaimVerdict | None = None
    note: str = ""  # one plain sentence on where it stands, for the verdict comment
    report: Report = Report()
    test: ClaimTest = ClaimTest()
    fix: PlannedFix = PlannedFix()
    validation: Validation = Validation()
    offer: Offer = Offer()

    @property
    def is_by_model(self) -> bool:
        """Whether a model wrote any of the fix's commit."""
        return self.test.by_model or self.fix.source is FixSource.MODEL

    @property
    def has_fix_on_offer(self) -> bool:
        return self.offer.delivery not in (None, Delivery.DECLINED)

    @property
    def reporter(self) -> Person | None:
        return self.report.comment.author if self.report.comment else None

    @property
    def contributors(self) -> list[Person]:
        """The people whose code is in the fix's commit: the reporter, for the test, and the fix's author."""
        return [person for person in (self.reporter, self.fix.author) if person]


# The claim that is furthest along goes first, so that each is finished before another is begun.
_STEPS = {Stage.IMPLEMENT: TO_IMPLEMENT, Stage.VALIDATE: TO_VALIDATE, Stage.PLAN: TO_PLAN, Stage.VERIFY: TO_VERIFY}


def next_step(claims: Iterable[Claim]) -> Step:
    stages = {claim.stage for claim in claims}
    return next((step for stage, step in _STEPS.items() if stage in stages), TO_DECISION)


def claim_dir(claim_id: str) -> str:
    """Relative to the PR's folder."""
    return f"claims/{claim_id}"


def claim_path(claim_id: str) -> str:
    return f"{claim_dir(claim_id)}/claim.json"


def claim_files(*claims: Claim) -> dict[str, str | bytes | None]:
    """For `Outcome.files`."""
    return {claim_path(claim.id): json.dumps(to_json(claim), indent=1) for claim in claims}


def page_files(claim_id: str, pages: Pages) -> dict[str, str | None]:
    return {f"{claim_dir(claim_id)}/{name}": text for name, text in pages.items()}


def proven_path(claim_id: str) -> str:
    """Where the test that reproduced the claim is kept. It outlives claim.json, which triage resets after a push."""
    return f"{claim_dir(claim_id)}/proven.json"


def load_claims(pr_dir: Path, head_sha: str | None) -> list[Claim]:
    """Returns the claims about this head, or all claims if it is None. Raises ValueError if one is unreadable."""
    claims = [from_json(Claim, read_json(path)) for path in sorted(pr_dir.glob(claim_path("*")))]
    return [claim for claim in claims if head_sha in (None, claim.head_sha)]


def verified_ids(pr_dir: Path) -> set[str]:
    """Returns the ids of the claims that were reproduced on any head."""
    return {path.parent.name for path in pr_dir.glob(proven_path("*"))}
