"""One watch cycle: reads and classifies; for the named findings, repairs, confirms, pushes and rereads."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from prj_core import clock
from prj_core.claims.repairs.commits import CannotRepair, Commit, patch_of
from prj_core.errors import BadArgs, Deferred, Outdated, PrjError
from prj_core.github.writes import PostComment
from prj_core.policy.blockers import GITHUB, LOCAL_SUITE, OPERATOR, Blocker, BlockerKind
from prj_core.records import to_json
from prj_core.runtime.cli import Result
from prj_core.text import one_line

from .. import branch
from ..cli import printed_status
from ..repairs.ci import repair_checks_after, repair_ci
from ..repairs.comments import Stack, group_by_fix, stack_fixes
from ..session import Session
from ..situation import CI_FAILURES, COMMENTS, Situation, ci_failures, examine, is_open_and_whole
from ..wording import render

MERGEABLE, BLOCKED, HANDED_OFF = "mergeable", "blocked-with-owner", "handed-off"
REPORT_KEY = "watch"
_MERGEABILITY_POLLS, _POLL_SECONDS = 3, 2


@dataclass(frozen=True)
class Scope:
    address: tuple[str, ...] = ()
    publish: bool = False
    hand_off: str = ""


@dataclass
class Cycle:
    session: Session
    scope: Scope
    situation: Situation | None = None  # None when the last fetch failed
    prepared: Stack = field(default_factory=Stack)
    bounded: list[Blocker] = field(default_factory=list)
    pushed: list[Commit] = field(default_factory=list)
    stops: list[Blocker] = field(default_factory=list)  # what stopped this cycle's own work
    report_url: str = ""

    def run(self) -> Result:
        failure = None
        try:
            self._work()
        except BadArgs:
            raise
        except PrjError as error:
            failure = error
            owner = GITHUB if isinstance(error, Deferred) and not isinstance(error, Outdated) else OPERATOR
            was_pushing = self.session.confirmation.is_yes and self.prepared.commits and not self.pushed
            reason = "push_failed" if was_pushing else "cycle_failed" if self.situation else "incomplete_reading"
            self.stops.append(Blocker("cycle", BlockerKind.DECISION, reason, owner, str(error)))
        report = self._report()
        self.session.save("watch/report.json", report)
        return printed_status(self.session, failure) | {"result": report}

    def _work(self) -> None:
        seen = self._read()
        if not is_open_and_whole(seen.status):
            return
        self.pushed = _pushed_before_a_task(self.session, seen.pull.head_sha)
        if self.scope.address and not self.pushed:
            self._prepare(seen)
        commits = self.prepared.commits
        if self.stops or ((commits or self.scope.publish) and not self._is_confirmed(seen)):
            return
        if commits:
            branch.push_commits(self.session, seen.pull, commits)
            self.pushed, self.situation = commits, None
            seen = self.situation = examine(self.session, branch.read_after_push(self.session, seen.pull.head_sha))
        if not seen.status.gaps and self.session.ctx.reader.read(seen.pull.number).fingerprint != seen.pull.fingerprint:
            seen = self._read()  # the PR changed during the tests or the confirmation
        if self.scope.publish and is_open_and_whole(seen.status):
            if not (commits or self._is_confirmed(seen)):
                return
            comment = PostComment(REPORT_KEY, self._comment(), editable=True)
            self.report_url = self.session.send(comment, self.session.reread(seen.pull)).url

    def _is_confirmed(self, seen: Situation) -> bool:
        """Whether the operator confirms the plan. Asks again only if the plan has changed."""
        confirmation, commits = self.session.confirmation, self.prepared.commits
        comment = self._comment() if self.scope.publish else ""
        plan = {"commits": [commit.sha for commit in commits], "report": comment, "hand_off": self.scope.hand_off}
        patch = patch_of(seen.pipeline.mirror, commits)
        preview = render("watch-preview.txt", pull=seen.pull, commits=commits, patch=patch, comment=comment)
        proposal = confirmation.propose(seen.pull, plan, preview)
        if not (confirmation.asked and confirmation.asked.digest == proposal.digest) and not confirmation.ask(proposal):
            self._stop("confirmation", "confirmation_required", confirmation.why_not)
        return confirmation.is_yes

    def _read(self) -> Situation:
        self.situation = None
        status = self.session.read_status()
        for _ in range(_MERGEABILITY_POLLS):  # GitHub computes mergeability only once it is asked
            if not is_open_and_whole(status) or "UNKNOWN" not in (status.pull.mergeable, status.merge_state):
                break
            clock.sleep(_POLL_SECONDS)
            status = self.session.read_status()
        self.situation = examine(self.session, status)
        return self.situation

    def _prepare(self, seen: Situation) -> None:
        self.bounded, unknown = select(seen.blockers, self.scope.address)
        if unknown:
            named = one_line(", ".join(unknown), 200)
            self._stop(
                "scope", "outside_the_bound", f"--address names {named}, which is not an actionable finding now."
            )
        elif self.bounded and (why := branch.why_not_pushable(seen.status, self.session.login)):
            self._stop("branch", "no_branch", why)
        else:
            self.prepared = _repair(seen, self.bounded)

    def _stop(self, name: str, reason: str, detail: str) -> None:
        self.stops.append(Blocker(name, BlockerKind.DECISION, reason, OPERATOR, detail))

    def _comment(self) -> str:
        return render("watch-comment.md", **self._report())

    def _report(self) -> dict[str, Any]:
        seen = self.situation
        found = [*(seen.blockers if seen else ()), *self.stops]
        blockers = [blocker for blocker in found if blocker.required]
        is_whole = bool(seen and is_open_and_whole(seen.status) and not self.stops)
        classification = HANDED_OFF if self.scope.hand_off and is_whole else BLOCKED if blockers else MERGEABLE
        report = {
            "classification": classification,
            "pr": self.session.number,
            "url": seen.pull.url if seen else None,
            "branch": seen.pull.head_ref if seen else None,
            "head_sha": seen.pull.head_sha if seen else None,
            "scope": self.scope,
            "handed_to": self.scope.hand_off if classification == HANDED_OFF else None,
            "tape": seen.status.snapshot() if seen else None,
            "blockers": blockers,
            "notes": [blocker for blocker in found if not blocker.required],
            "findings": [{"id": finding.id, **self._disposition(finding.id)} for finding in self.bounded],
            "pushed": self.pushed,
            "unpushed": [] if self.pushed else self.prepared.commits,
            "report_url": self.report_url or None,
        }
        return dict(to_json(report))

    def _disposition(self, name: str) -> dict[str, str]:
        for commit in self.prepared.commits:
            if name in commit.answers:
                return {"disposition": "pushed" if self.pushed else "verified-locally", "detail": commit.sha}
        return {"disposition": "not-fixed", "detail": self.prepared.left.get(name, "It was not attempted.")}


def select(blockers: Sequence[Blocker], address: Sequence[str]) -> tuple[list[Blocker], list[str]]:
    """Returns the findings that `--address` names, and its values that match no finding."""

    def names(finding: Blocker) -> tuple[str, ...]:
        groups = {CI_FAILURES: ["ci"], COMMENTS: ["comments", finding.id[1:]]}
        return ("all", finding.id, *groups.get(finding.reason, ()))

    findings = [blocker for blocker in blockers if blocker.kind is BlockerKind.FINDING]
    known = {"all", "ci", "comments", *(name for finding in findings for name in names(finding))}
    bounded = [finding for finding in findings if set(names(finding)) & set(address)]
    return bounded, [word for word in address if word not in known]


def _pushed_before_a_task(session: Session, head: str) -> list[Commit]:
    """The commits already pushed for this plan. Answering a model task restarts the command, even after a push."""
    shas = session.confirmation.confirmed.plan.get("commits", []) if session.ctx.has_caller else []
    return [each for each in branch.load_pushes(session).commits if each.sha in shas] if head in shas else []


def _repair(seen: Situation, bounded: Sequence[Blocker]) -> Stack:
    first = Stack()
    if failing := ci_failures(bounded):
        checks = [check for check in seen.pull.failed_checks if f"check:{one_line(check.name, 100)}" in failing]
        try:
            first.commits.append(repair_ci(seen.pipeline, [] if LOCAL_SUITE in failing else checks, failing))
        except CannotRepair as failure:
            first.left = dict.fromkeys(failing, str(failure))
    chosen = [judged for judged in seen.judgements if judged.id in {finding.id for finding in bounded}]
    stack = stack_fixes(seen.pipeline.case, group_by_fix(seen.pipeline, chosen), first.commits)
    if failing and not first.left:
        stack.commits += repair_checks_after(seen.pipeline, stack.commits, failing)
    stack.left |= first.left | {judged.id: judged.evidence for judged in chosen if not judged.is_valid}
    return stack
