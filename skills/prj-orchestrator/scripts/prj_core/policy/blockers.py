"""What blocks a PR, and who must act on each blocker. Shared by the verdict, watch, resolve and feedback. No I/O."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from ..github.commands import REJECT, dismissals, ruling
from ..github.holds import Hold, find_hold
from ..model.artifacts import Finding, Severity
from ..model.merge_status import MergeStatus
from ..model.pulls import CheckState, PullRequest
from ..model.reviews import SuiteStatus
from ..queue.entries import Clash, Prerequisite
from ..text import code, one_line, plural

OPERATOR, MAINTAINERS, CI, GITHUB = "operator", "maintainers", "CI", "GitHub"
BASE, LOCAL_SUITE = "base", "suite"  # blocker ids, like a comment's or finding's id, check:NAME and review:LOGIN
HOLDS = ("author_hold", "hold")  # reasons
REJECTED, UNTESTED, NATIVE_STACK = "rejected", "tests_unknown", "native_stack"  # reasons
DUPLICATE, CLASH, NEEDS_OTHER, MERGE_OTHER_FIRST = "duplicate", "clash", "depends_on", "merge_order"  # reasons
NEEDS_LABEL = "label_required"  # a reason
VERIFIED_CLAIM = "verified-claim"  # a category
_FACTS = ("test-failure", "ci-failure", "conflict", VERIFIED_CLAIM, "lacks-proof")  # categories
_GITHUB_WOULD_MERGE = ("CLEAN", "HAS_HOOKS", "UNSTABLE")


class BlockerKind(StrEnum):
    FINDING = "actionable-finding"
    WAIT = "external-wait"
    CONFLICT = "conflict"
    PROTECTION = "protection"
    DECISION = "owner-decision"


@dataclass(frozen=True)
class Blocker:
    id: str
    kind: BlockerKind
    reason: str  # one word for programs, such as ci_failures
    owner: str
    detail: str
    required: bool = True  # False for a check that protection does not ask for
    url: str = ""

    @property
    def bars_ready(self) -> bool:
        """Whether it prevents a ready verdict. Waits and approvals do not, since GitHub enforces them on merging."""
        return self.required and self.kind not in (BlockerKind.WAIT, BlockerKind.PROTECTION)


@dataclass(frozen=True)
class TestsShown:
    """The review's `tests_status`. It is None where only documents changed, and no suite can run."""

    status: SuiteStatus | None = None
    why_unknown: str = ""


@dataclass(frozen=True)
class OtherPrs:
    duplicate_of: int | None = None
    clashes: tuple[Clash, ...] = ()
    queued: tuple[int, ...] = ()  # the clashing PRs that are in the merge queue
    prerequisites: tuple[Prerequisite, ...] = ()


def find_blockers(
    pull: PullRequest,
    maintainers: tuple[str, ...],
    findings: Sequence[Finding] = (),
    *,
    tests: TestsShown | None = None,
    others: OtherPrs | None = None,
    status: MergeStatus | None = None,
    comments: Sequence[Blocker] = (),
    awaited_checks: Sequence[str] = (),
) -> list[Blocker]:
    """Returns everything that blocks the PR. Given `status`, that includes any reason why GitHub would not merge it.

    `findings` are the review's findings and the reproduced claims. `comments` are the comments that need an answer.
    `awaited_checks` ran before our last push, so they are expected to run again.
    """
    if pull.state != "OPEN":
        return [Blocker("state", BlockerKind.DECISION, "pr_not_open", OPERATOR, f"The PR is {pull.state.lower()}.")]
    dismissed = find_dismissed(pull, maintainers, findings)
    answered = {blocker.id for blocker in comments}
    blocking = [
        each for each in findings if each.severity is Severity.BLOCKER and each.id not in {*dismissed, *answered}
    ]
    found = [
        *_from_status(status),
        *_with_base(pull, blocking, status),
        *_from_checks(pull, blocking, awaited_checks),
        *_from_review(pull, blocking),
        *(blocker for blocker in comments if blocker.id not in dismissed),
        *_from_people(pull, maintainers, answered),
        *_from_other_prs(pull, maintainers, others or OtherPrs()),
    ]
    found += _from_github(status, found) if status else []
    return found + _from_tests(pull, tests or TestsShown(), found)


def count_findings(findings: Iterable[Finding]) -> int:
    """Counts the findings, including any that were left out of the list."""
    return sum(1 + finding.unlisted for finding in findings)


def dependency_id(number: int) -> str:
    return f"depends-on-{number}"


def find_dismissed(pull: PullRequest, maintainers: tuple[str, ...], findings: Sequence[Finding]) -> dict[str, str]:
    """Finding id -> who dismissed it."""
    ids = {finding.id for finding in findings if may_dismiss(finding)}
    return {each: login for each, login in dismissals(pull, maintainers).items() if each in ids}


def may_dismiss(finding: Finding) -> bool:
    """A maintainer may dismiss our interpretation of a diff or a run, but not a failing test or a conflict."""
    return finding.id.rpartition("-")[0] not in ("", *_FACTS) and ":" not in finding.id


def author_of(pull: PullRequest) -> str:
    return pull.author.login or MAINTAINERS


def _from_status(status: MergeStatus | None) -> Iterator[Blocker]:
    for gap in status.gaps if status else ():
        yield Blocker("reading", BlockerKind.DECISION, "incomplete_reading", OPERATOR, f"Could not read {gap}.")
    if status and status.is_in_native_stack:
        detail = (
            "It is in one of GitHub's stacks, which GitHub merges only together with the PRs below it. "
            "Merge the stack on GitHub, or unstack the PR and run this again."
        )
        yield Blocker("stack", BlockerKind.DECISION, NATIVE_STACK, MAINTAINERS, detail)


def _with_base(pull: PullRequest, blocking: Sequence[Finding], status: MergeStatus | None) -> Iterator[Blocker]:
    base, merge_state = one_line(pull.base_ref, 100), status and status.merge_state
    if (
        pull.mergeable == "CONFLICTING"
        or merge_state == "DIRTY"
        or any(each.category == "conflict" for each in blocking)
    ):
        yield Blocker(BASE, BlockerKind.CONFLICT, "merge_conflicts", author_of(pull), f"It conflicts with {base}.")
    elif merge_state == "BEHIND":
        detail = f"It is behind {base}, and protection wants it up to date."
        yield Blocker(BASE, BlockerKind.PROTECTION, "merge_conflicts", author_of(pull), detail)
    elif pull.mergeable != "MERGEABLE" or merge_state == "UNKNOWN":
        detail = "GitHub has not yet worked out whether it can be merged."
        yield Blocker("mergeability", BlockerKind.WAIT, "mergeability_unknown", GITHUB, detail)


def _from_checks(pull: PullRequest, blocking: Sequence[Finding], awaited: Sequence[str]) -> Iterator[Blocker]:
    stands_in_for_tests = any(finding.category == "ci-failure" for finding in blocking)
    for check in pull.checks:
        name, required = one_line(check.name, 100), pull.required_checks.may_include(check.name)
        kind = "required check" if check.name in pull.required_checks.names else "check"
        if check.was_cancelled:
            detail = f"The {kind} {name} was cancelled, and must be run again."
            yield Blocker(
                f"check:{name}", BlockerKind.DECISION, "ci_cancelled", MAINTAINERS, detail, required, check.url
            )
        elif check.state is CheckState.FAILED and check.asks_for_a_label and not stands_in_for_tests:
            detail = f"The {kind} {name} fails until a maintainer sets a label."
            yield Blocker(
                f"check:{name}", BlockerKind.PROTECTION, NEEDS_LABEL, MAINTAINERS, detail, required, check.url
            )
        elif check.state is CheckState.FAILED:
            detail = f"The {kind} {name} fails."
            required = required or stands_in_for_tests
            yield Blocker(
                f"check:{name}", BlockerKind.FINDING, "ci_failures", author_of(pull), detail, required, check.url
            )
        elif check.state is CheckState.PENDING:
            detail = f"The check {name} has not finished."
            yield Blocker(f"check:{name}", BlockerKind.WAIT, "ci_running", CI, detail, required, check.url)
    if pull.may_hide_failure:  # like a cancelled check: not a pass, but nobody's fault
        detail = "PR Jangler's token may not read some checks, and GitHub does not say that all have passed."
        yield Blocker("checks", BlockerKind.DECISION, "ci_cancelled", OPERATOR, detail)
    # A check that has not started is simply absent.
    for absent in sorted({*pull.required_checks.names, *awaited} - {check.name for check in pull.checks}):
        name = one_line(absent, 100)
        yield Blocker(f"check:{name}", BlockerKind.WAIT, "ci_running", CI, f"The check {name} has not started.")


def _from_review(pull: PullRequest, blocking: Sequence[Finding]) -> Iterator[Blocker]:
    if failures := [finding for finding in blocking if finding.category == "test-failure"]:
        more = f" (And {count - 1} more.)" if (count := count_findings(failures)) > 1 else ""
        detail = f"Here, {one_line(failures[0].claim, 240)}{more}"
        yield Blocker(LOCAL_SUITE, BlockerKind.FINDING, "ci_failures", author_of(pull), detail)
    for finding in blocking:
        if finding.category not in ("conflict", "ci-failure", "test-failure"):
            location = f"{one_line(finding.file, 200)}:{finding.line or 1}: " if finding.file else ""
            more = f" (And {finding.unlisted} more.)" if finding.unlisted else ""
            detail = f"{location}{one_line(finding.claim)}{more}"
            yield Blocker(finding.id, BlockerKind.FINDING, "review_finding", author_of(pull), detail)


def _from_tests(pull: PullRequest, tests: TestsShown, known: Sequence[Blocker]) -> list[Blocker]:
    """Returns a blocker for failed or unknown tests, unless a `known` blocker already explains that result."""
    barring = {blocker.reason for blocker in known if blocker.bars_ready}
    if tests.status is SuiteStatus.FAIL and barring.isdisjoint(("ci_failures", "review_finding")):
        return [Blocker(LOCAL_SUITE, BlockerKind.FINDING, "ci_failures", author_of(pull), "The tests fail.")]
    if tests.status is SuiteStatus.UNKNOWN and "merge_conflicts" not in barring:
        why = f": {one_line(tests.why_unknown, 400).rstrip('.')}" if tests.why_unknown else ""
        return [Blocker("untested", BlockerKind.DECISION, UNTESTED, MAINTAINERS, f"It is not shown to pass{why}.")]
    return []


def _from_other_prs(pull: PullRequest, maintainers: tuple[str, ...], others: OtherPrs) -> Iterator[Blocker]:
    if others.duplicate_of:
        detail = f"It is a duplicate of PR {others.duplicate_of}. To take this one, a maintainer can use `/prj prefer`."
        yield Blocker(DUPLICATE, BlockerKind.DECISION, DUPLICATE, MAINTAINERS, detail)
    for clash in others.clashes:  # either may be merged, and the other then fails on the new base
        rest, is_queued = ", with the other ready PRs" if clash.needs_others else "", clash.pr in others.queued
        detail = (
            f"It passes alone, and so does PR {clash.pr}; once both are merged{rest}, {code(clash.test, 160)} fails."
        )
        detail += f" PR {clash.pr} is already in the merge queue." if is_queued else ""
        yield Blocker(f"{CLASH}:{clash.pr}", BlockerKind.DECISION, CLASH, MAINTAINERS, detail, required=is_queued)
    for needed in others.prerequisites:
        if (name := dependency_id(needed.pr)) in dismissals(pull, maintainers):
            continue
        if needed.obstacle:
            detail = f"It builds on PR {needed.pr}, which {needed.obstacle}."
            yield Blocker(name, BlockerKind.DECISION, NEEDS_OTHER, MAINTAINERS, detail)
        elif not needed.comes_along:
            yield Blocker(name, BlockerKind.WAIT, MERGE_OTHER_FIRST, MAINTAINERS, f"Merge PR {needed.pr} first.")


def _from_people(pull: PullRequest, maintainers: tuple[str, ...], answered: set[str]) -> Iterator[Blocker]:
    if pull.draft:
        yield Blocker("draft", BlockerKind.DECISION, "draft", author_of(pull), "It is a draft.")
    if order := ruling(pull, maintainers, REJECT):
        name = order.comment.author.name
        detail = f"It was declined by {name}" + (f": {order.words}" if order.words else ".")
        yield Blocker(REJECTED, BlockerKind.DECISION, REJECTED, name, detail, url=order.comment.url)
    if (hold := find_hold(pull, maintainers)) and hold.comment_id not in answered:
        is_authors = hold.where not in ("label", "command") and hold.by in ("", pull.author.login)
        reason, owner = ("author_hold", author_of(pull)) if is_authors else ("hold", hold.by or MAINTAINERS)
        yield Blocker("hold", BlockerKind.DECISION, reason, owner, _why_held(hold, is_authors=is_authors), url=hold.url)
    for review in pull.change_requests:
        if review.author.is_trusted(maintainers):
            name = review.author.name
            detail = f"{name} has requested changes, and has not approved since."
            yield Blocker(f"review:{name}", BlockerKind.DECISION, "changes_requested", name, detail, url=review.url)


def _why_held(hold: Hold, *, is_authors: bool) -> str:
    if hold.where == "label":
        return f"It has the label {one_line(hold.label, 100)}. That holds until the label is removed."
    if hold.where == "command":
        return f"It was put on hold by {hold.by}. A maintainer can lift that with `/prj unhold`."
    whose, or_else = ("Its author's", "edit that") if is_authors else (f"{hold.by}'s", "approve it")
    remedy = "change the title" if hold.where == "title" else f'{or_else}, or comment "ready to merge"'
    return f"{whose} {hold.where} asks that it not be merged. That holds until they {remedy}."


def _from_github(status: MergeStatus, known: Sequence[Blocker]) -> list[Blocker]:
    found = []
    if status.review_decision == "CHANGES_REQUESTED" and all(each.reason != "changes_requested" for each in known):
        detail = "A request for changes stands."
        found.append(Blocker("review", BlockerKind.DECISION, "changes_requested", MAINTAINERS, detail))
    if status.review_decision == "REVIEW_REQUIRED":
        approvals = status.protection.approvals
        detail = f"Protection wants {plural(approvals, 'approving review') if approvals else 'a review'}."
        found.append(Blocker("approval", BlockerKind.PROTECTION, "review_required", MAINTAINERS, detail))
    if status.is_queued:
        detail = "It is in the merge queue, not yet merged."
        found.append(Blocker("queue", BlockerKind.WAIT, "merge_queued", GITHUB, detail))
    if status.merge_state not in _GITHUB_WOULD_MERGE and not any(each.required for each in (*known, *found)):
        detail = f"GitHub reports {status.merge_state}, for a rule that this token cannot see."
        found.append(Blocker("protection", BlockerKind.PROTECTION, "merge_blocked", MAINTAINERS, detail))
    if status.merge_state == "UNSTABLE" and all(each.reason == CLASH for each in (*known, *found)):
        detail = "GitHub reports a check that has not passed, and does not list it yet."
        found.append(Blocker("checks", BlockerKind.WAIT, "ci_running", CI, detail, required=False))
    return found
