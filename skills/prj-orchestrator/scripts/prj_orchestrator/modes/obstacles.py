"""What stands between a PR and a merge, and whose move each thing is. No I/O."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from prj_core.github.pulls import CheckState, PullRequest
from prj_core.text import one_line, plural

from .holds import authors_hold
from .tape import Tape

OPERATOR, MAINTAINERS, CI, GITHUB = "operator", "maintainers", "CI", "GitHub"
BASE, LOCAL_SUITE = "base", "suite"  # obstacle ids; the others are a comment's id, or check:NAME
_GITHUB_WOULD_MERGE = ("CLEAN", "HAS_HOOKS", "UNSTABLE")


class Kind(StrEnum):
    FINDING = "actionable-finding"
    WAIT = "external-wait"
    CONFLICT = "conflict"
    PROTECTION = "protection"
    DECISION = "owner-decision"


@dataclass(frozen=True)
class Obstacle:
    id: str
    kind: Kind
    reason: str  # one word for programs, such as ci_failures
    owner: str
    detail: str
    required: bool = True  # False for a check that protection does not ask for
    url: str = ""


@dataclass(frozen=True)
class Evidence:
    """What was found by running things, or is remembered from our own pushes."""

    findings: tuple[Obstacle, ...] = ()  # open comments and verified claims
    broken_tests: tuple[str, ...] = ()  # here, when no check has shown that the tests pass
    awaited_checks: tuple[str, ...] = ()  # ran before our last push, and so should run again


def author_of(pull: PullRequest) -> str:
    return pull.author.login or MAINTAINERS


def classify(tape: Tape, evidence: Evidence, maintainers: tuple[str, ...] = ()) -> list[Obstacle]:
    """Empty only when GitHub itself would merge and nothing else is known against it."""
    pull = tape.pull
    if pull.state != "OPEN":
        return [Obstacle("state", Kind.DECISION, "pr_not_open", OPERATOR, f"The PR is {pull.state.lower()}.")]
    found = [
        *(
            Obstacle("reading", Kind.DECISION, "incomplete_reading", OPERATOR, f"Could not read {gap}.")
            for gap in tape.gaps
        ),
        *_with_base(tape),
        *_from_checks(pull, evidence),
        *evidence.findings,
        *_from_people(tape, maintainers),
    ]
    if tape.is_queued:
        found.append(Obstacle("queue", Kind.WAIT, "merge_queued", GITHUB, "It is in the merge queue, not yet merged."))
    if tape.merge_state not in _GITHUB_WOULD_MERGE and not any(obstacle.required for obstacle in found):
        detail = f"GitHub reports {tape.merge_state}, for a rule that this token cannot see."
        found.append(Obstacle("protection", Kind.PROTECTION, "merge_blocked", MAINTAINERS, detail))
    if tape.merge_state == "UNSTABLE" and not found:
        detail = "GitHub reports a check that has not passed, and does not list it yet."
        found.append(Obstacle("checks", Kind.WAIT, "ci_running", CI, detail, required=False))
    return found


def _with_base(tape: Tape) -> Iterator[Obstacle]:
    pull, base = tape.pull, one_line(tape.pull.base_ref, 100)
    if pull.mergeable == "CONFLICTING" or tape.merge_state == "DIRTY":
        yield Obstacle(BASE, Kind.CONFLICT, "merge_conflicts", author_of(pull), f"It conflicts with {base}.")
    elif tape.merge_state == "BEHIND":
        detail = f"It is behind {base}, and protection wants it up to date."
        yield Obstacle(BASE, Kind.PROTECTION, "merge_conflicts", author_of(pull), detail)
    elif pull.mergeable != "MERGEABLE" or tape.merge_state == "UNKNOWN":
        detail = "GitHub has not yet worked out whether it can be merged."
        yield Obstacle("mergeability", Kind.WAIT, "mergeability_unknown", GITHUB, detail)


def _from_checks(pull: PullRequest, evidence: Evidence) -> Iterator[Obstacle]:
    for check in pull.checks:
        name, required = one_line(check.name, 100), pull.required_checks.may_include(check.name)
        if check.state is CheckState.FAILED:
            detail = f"The check {name} fails."
            yield Obstacle(f"check:{name}", Kind.FINDING, "ci_failures", author_of(pull), detail, required, check.url)
        elif check.state is CheckState.PENDING:
            detail = f"The check {name} has not finished."
            yield Obstacle(f"check:{name}", Kind.WAIT, "ci_running", CI, detail, required, check.url)
    # A check that has not started is simply absent.
    for absent in sorted({*pull.required_checks.names, *evidence.awaited_checks} - {each.name for each in pull.checks}):
        name = one_line(absent, 100)
        yield Obstacle(f"check:{name}", Kind.WAIT, "ci_running", CI, f"The check {name} has not started.")
    if broken := evidence.broken_tests:
        detail = f"It breaks {plural(len(broken), 'test')} here, such as {one_line(broken[0], 100)}."
        yield Obstacle(LOCAL_SUITE, Kind.FINDING, "ci_failures", author_of(pull), detail)


def _from_people(tape: Tape, maintainers: tuple[str, ...]) -> Iterator[Obstacle]:
    pull = tape.pull
    if pull.draft:
        yield Obstacle("draft", Kind.DECISION, "draft", author_of(pull), "It is a draft.")
    if hold := authors_hold(pull):
        remedy = "change the title" if hold.where == "title" else 'edit that, or comment "ready to merge"'
        detail = f"Its author's {hold.where} asks that it not be merged. That holds until they {remedy}."
        yield Obstacle("hold", Kind.DECISION, "author_hold", author_of(pull), detail, url=hold.url)
    requests = [review for review in pull.change_requests if review.author.is_trusted(maintainers)]
    for review in requests:
        name = review.author.name
        detail = f"{name} has requested changes, and has not approved since."
        yield Obstacle(f"review:{name}", Kind.DECISION, "changes_requested", name, detail, url=review.url)
    if tape.review_decision == "CHANGES_REQUESTED" and not requests:
        yield Obstacle("review", Kind.DECISION, "changes_requested", MAINTAINERS, "A request for changes stands.")
    if tape.review_decision == "REVIEW_REQUIRED":
        wanted = plural(tape.protection.approvals, "approving review") if tape.protection.approvals else "a review"
        yield Obstacle("approval", Kind.PROTECTION, "review_required", MAINTAINERS, f"Protection wants {wanted}.")
