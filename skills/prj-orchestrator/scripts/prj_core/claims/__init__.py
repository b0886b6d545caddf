"""Claims: each a hypothesis about one head, tracked to an end in prs/<n>/claims/<id>/claim.json."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from ..files import read_json
from ..github.pulls import Comment, Person
from ..queue.phases import TO_DECISION, TO_IMPLEMENT, TO_PLAN, TO_VALIDATE, TO_VERIFY, Step
from ..records import from_json, to_json


class Stage(StrEnum):
    """What the claim needs next."""

    VERIFY = "verify"
    PLAN = "plan"
    VALIDATE = "validate"
    IMPLEMENT = "implement"
    DONE = "done"


class Verdict(StrEnum):
    VERIFIED = "verified"
    AMBIGUOUS = "ambiguous"
    NOT_VERIFIED = "not-verified"


class Gate(StrEnum):
    """What the adversarial check made of the claim's latest fix."""

    ESCALATE = "escalate"
    REJECT = "reject"
    PASS = "pass"


class Delivery(StrEnum):
    """How a proven fix reaches the contributor."""

    PENDING = "pending"  # its PR is in the outbox
    PULL = "pull"
    PATCH = "patch"
    DECLINED = "declined"


@dataclass(frozen=True)
class Rejection:
    """A fix that did not hold up. The planner is shown it, and does not propose it again."""

    fingerprint: str
    patch: str
    concerns: tuple[str, ...]
    output: str = ""
    opposed_by: tuple[str, ...] = ()  # the PR's own tests that broke when the claim's test passed


@dataclass(frozen=True)
class Claim:
    id: str  # a comment's id, or a review finding's
    head_sha: str
    summary: str  # one line of someone else's words: escape it before showing it
    text: str = ""  # the comment or finding, without quotes and prompts for agents
    comment: Comment | None = None  # None when our own review made the claim
    trusted: bool = False  # from a trusted person, or from our review of a trusted person's PR
    file: str | None = None
    line: int | None = None

    stage: Stage = Stage.VERIFY
    verdict: Verdict | None = None
    note: str = ""  # one plain sentence on where it stands, for the verdict comment
    test_path: str = ""
    test_command: str = ""
    reproduction: str = ""  # the test's source
    failure: str = ""  # its output on the head
    fix_commit: str = ""  # in the mirror, on top of head_sha: the test and the fix; proven once past VALIDATE
    fix_patch: str = ""  # set when the fix travels in the verdict comment, not as a PR
    fix_url: str = ""

    test_by_model: bool = False
    test_exists: bool = False  # the comment names a test of the project's, so no file is added
    test_ids: tuple[str, ...] = ()  # those that fail on the head; when empty, whatever `test_command` fails
    passes_on_base: bool = False
    fix_source: str = ""  # suggestion, diff or model
    fix_author: Person | None = None  # who wrote the suggestion or the diff
    fix_rationale: str = ""  # a model's own words, which the adversary is never shown
    fix_risks: str = ""
    rejections: tuple[Rejection, ...] = ()
    gate: Gate | None = None
    checks: tuple[str, ...] = ()  # what the gate established, a sentence each
    unjudged: tuple[str, ...] = ()  # the gate's items that only a person can judge
    mended_tests: tuple[str, ...] = ()  # of the project's suite: they fail on the head, and pass with the fix
    delivery: Delivery | None = None
    addresses: tuple[str, ...] = ()  # the review's findings that the fix settles too

    @property
    def test_files(self) -> dict[str, bytes | None]:
        """What the reproduction adds to the tree."""
        is_added = self.test_path and self.reproduction and not self.test_exists
        return {self.test_path: self.reproduction.encode(errors="replace")} if is_added else {}

    @property
    def is_by_model(self) -> bool:
        """Whether a model wrote any of `fix_commit`."""
        return self.test_by_model or self.fix_source == "model"

    @property
    def has_fix_on_offer(self) -> bool:
        return self.delivery not in (None, Delivery.DECLINED)

    @property
    def reporter(self) -> Person | None:
        return self.comment.author if self.comment else None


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


def load_claims(pr_dir: Path, head_sha: str | None) -> list[Claim]:
    """The claims about this head, or about any with None. Raises ValueError when one is unreadable."""
    claims = [from_json(Claim, read_json(path)) for path in sorted(pr_dir.glob("claims/*/claim.json"))]
    return [claim for claim in claims if head_sha in (None, claim.head_sha)]


def with_claims(claims: Iterable[Claim], *changed: Claim) -> list[Claim]:
    return list({claim.id: claim for claim in (*claims, *changed)}.values())
