"""The fix PR of a confirmed plan: a draft into the PR's own branch, its review rounds, and its merge."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from prj_core import clock
from prj_core.claims import Claim
from prj_core.claims.repairs.commits import CannotRepair, Commit
from prj_core.errors import Outdated, PrjError
from prj_core.github.lookups import is_in_merge_queue, read_merged
from prj_core.github.merge_status import read_merge_status
from prj_core.github.replies import Refused
from prj_core.github.writes.mode_writes import AdvanceBranch, MarkReady, MergePull
from prj_core.github.writes.pull_requests import OpenPull
from prj_core.model.artifacts import Finding, Severity
from prj_core.model.merge_status import MergeStatus
from prj_core.model.pulls import PullRequest
from prj_core.model.steps import ClaimVerdict
from prj_core.policy.blockers import UNTESTED, Blocker, BlockerKind
from prj_core.text import plural

from .. import branch
from ..comment_verdicts import CommentVerdict, Judgement
from ..repairs.ci import repair_ci
from ..repairs.comments import group_by_fix, stack_fixes
from ..session import Session
from ..situation import Situation, ci_failures, examine
from ..wording import render
from .analysis import Weight
from .flow import FLOW_FILE, Flow, FlowStatus, Note, Round

_POLL_SECONDS, _LONGEST_WAIT = 30, timedelta(minutes=30)


class Stopped(PrjError):
    """The fix could not be merged, so no reply may say that it was."""


class FixPull:
    def __init__(self, session: Session, flow: Flow) -> None:
        self._session = session
        self._flow = flow
        # The fix PR lives where the PR's branch does, which may be a fork.
        self._reviewer = session.for_fix_pull(flow.repo, flow.digest)
        self._there = self._reviewer.remote

    def has_landed(self) -> bool:
        """Whether our fix PR is merged into the right branch. If GitHub newly shows that, records the merge commit."""
        flow = self._flow
        if flow.fix_number and not flow.merge_sha and (fix := read_merged(self._there.github, flow.fix_number)):
            self._check_is_ours(fix.head_sha, fix.base_ref)
            branch.note_merge(self._session, flow.commits, fix.commit)
            flow.merge_sha, flow.status, flow.blocker = fix.commit, FlowStatus.IMPLEMENTED, ""
            self._save()
        return bool(flow.merge_sha)

    def land(self, pull: PullRequest) -> None:
        flow, session = self._flow, self._session
        flow.status, flow.blocker = FlowStatus.IN_PROGRESS, ""
        self._save()
        self._push(pull)
        if not flow.fix_number:
            title = f"fix(review): address feedback on #{pull.number}"
            body = render("feedback-pr.md", pull=pull, plan=flow.plan)
            key, tip = f"feedback-fix:{flow.digest}", flow.commits[-1].sha
            draft = OpenPull(key, tip, flow.branch, flow.repo, flow.into, title, body, draft=True, via_fork=False)
            receipt = session.send(draft, pull, to=self._there)
            flow.fix_number, flow.fix_url = receipt.number or 0, receipt.url
            self._save()
        if self.has_landed():
            return
        try:
            self._review_until_clean(pull)
            self._merge(pull)
        except (Stopped, Outdated, Refused):
            if not self.has_landed():  # a merge queue or a person may have merged it meanwhile
                raise

    def _push(self, pull: PullRequest) -> None:
        flow, ours = self._flow, [commit.sha for commit in self._flow.commits]
        pull = self._session.reread(pull)
        tip = self._session.ctx.mirror.remote_tip(flow.repo, flow.branch) or ""
        if tip and tip not in ours:
            raise Stopped(f"Someone else has pushed to {flow.branch}. Merge it by hand, or delete it and run again.")
        branch.note_offer(self._session, pull, flow.commits)
        if tip != ours[-1]:
            self._session.send(AdvanceBranch(f"push:{ours[-1]}", flow.repo, flow.branch, tip, ours[-1]), pull)

    def _review_until_clean(self, pull: PullRequest) -> None:
        flow = self._flow
        while True:
            status = self._await(self._why_checks_are_awaited)
            if pull.checks and not status.pull.checks:  # CI takes a moment to start
                clock.sleep(_POLL_SECONDS)
                status = self._await(self._why_checks_are_awaited)
            seen = self._examine(status, pull)
            findings, claims = seen.pipeline.review()
            # A second look at the same commit, after a crash or a rerun of CI, is not another round.
            earlier = tuple(each for each in flow.rounds if each.head_sha != status.pull.head_sha)
            this_round = Round(status.pull.head_sha, _notes(seen, findings))
            flow.rounds = (*earlier, this_round)
            self._save()
            if not this_round.holding:
                return
            left = f"{plural(len(this_round.holding), 'finding')} of minor or above"
            if len(flow.rounds) >= flow.max_rounds:
                raise Stopped(f"The fix PR still has {left} after {plural(len(flow.rounds), 'review round')}.")
            if earlier and earlier[-1].holding == this_round.holding:
                raise Stopped(f"Two rounds in a row have found the same {left}.")
            commits, beyond_plan = _repair(seen, claims, self._planned_files())
            if beyond_plan and not commits:
                raise Stopped(
                    f"The fix PR has {left}. Outside the confirmed plan's files, and so left for follow-up: "
                    f"{', '.join(beyond_plan)}. Settle that on the fix PR, and run the command again."
                )
            if not commits:
                raise Stopped(f"The fix PR has {left}, for which there is no proven fix.")
            self._there.mirror.keep(pull.number, commits[-1].sha)  # these commits must outlive the fix PR
            branch.note_push(self._reviewer, status.pull, commits)  # so its open threads and failed checks still count
            flow.later_commits += tuple(commits)
            self._save()
            self._push(pull)

    def _why_checks_are_awaited(self, status: MergeStatus) -> str:
        """Returns why we must still wait for CI, or "". After a CI repair, the checks must run again."""
        awaited = branch.load_pushes(self._reviewer).awaited_checks(status.pull.head_sha)
        is_running = status.pull.has_pending_checks or not {check.name for check in status.pull.checks} >= set(awaited)
        return "So far its checks have not finished." if is_running else ""

    def _planned_files(self) -> set[str]:
        files = self._there.mirror.diff(self._flow.head_sha, self._flow.plan.commits[-1].sha)
        return {path for file in files for path in (file.path, file.old_path)}

    def _merge(self, pull: PullRequest) -> None:
        flow, session, there, tip = self._flow, self._session, self._there, self._flow.commits[-1].sha
        self._reviewer.send(MarkReady(f"ready:{tip}"), there.reader.read(flow.fix_number))
        status = self._await(lambda status: _why_waiting(self._examine(status, pull)))
        if blockers := [each for each in _open_blockers(self._examine(status, pull)) if each.reason != "merge_queued"]:
            raise Stopped(f"The fix PR cannot be merged. {blockers[0].detail}")
        merge = MergePull(f"merge:{tip}", tip, next(iter(status.protection.methods), "merge"), status.has_queue)
        with session.lock():  # lock first, so that no wait separates rereading both PRs from the merge
            branch.note_push(session, session.reread(pull), flow.commits)
            self._reviewer.send_locked(merge, self._reviewer.reread(status.pull))
        for _ in _polls():
            if self.has_landed():
                return
            if status.has_queue and not is_in_merge_queue(there.github, flow.fix_number):
                raise Stopped("The merge queue has dropped the fix PR. See its checks, and run the command again.")
        raise Stopped("GitHub accepted the merge of the fix PR, and does not show it as merged.")

    def _await(self, why_not_ready: Callable[[MergeStatus], str]) -> MergeStatus:
        flow = self._flow
        for _ in _polls():
            status = read_merge_status(self._there.reader, flow.fix_number)
            if status.pull.state != "OPEN":
                remedy = "Reopen it, and run" if status.pull.state == "CLOSED" else "Run"
                state = status.pull.state.lower()
                raise Stopped(f"The fix PR has been {state} by someone else. {remedy} the command again.")
            if status.gaps:  # its comments would go unjudged, and the round would look clean
                raise Stopped(f"Could not read {status.gaps[0]}, so the fix PR is not merged. Run the command again.")
            is_lagging = status.pull.head_sha in [commit.sha for commit in flow.commits[:-1]]
            if not is_lagging:
                self._check_is_ours(status.pull.head_sha, status.pull.base_ref)
            if not (why := "GitHub does not show our last push yet." if is_lagging else why_not_ready(status)):
                return status
            self._session.say(f"Waiting for {flow.fix_url}. {why}")
        raise Stopped(f"The fix PR is not merged. {why}")

    def _check_is_ours(self, head: str, base_ref: str) -> None:
        if (head, base_ref) != (self._flow.commits[-1].sha, self._flow.into):
            raise Stopped("Someone else has pushed to the fix PR, or changed its base.")

    def _examine(self, status: MergeStatus, pull: PullRequest) -> Situation:
        """Examines the fix PR with the original author's level of trust, since the code is mostly theirs."""
        return examine(self._reviewer, replace(status, pull=replace(status.pull, author=pull.author)))

    def _save(self) -> None:
        self._session.save(FLOW_FILE, self._flow)


def _polls() -> Iterator[None]:
    """Yields at once, then after each sleep, until the deadline."""
    deadline = clock.now() + _LONGEST_WAIT
    yield
    while clock.now() < deadline:
        clock.sleep(_POLL_SECONDS)
        yield


def _open_blockers(seen: Situation) -> list[Blocker]:
    """The fix PR's open blockers. We resolve no threads here, so a fixed comment counts as closed.

    A suite that cannot be run blocks the PR itself, but not the merge of a proven fix into its branch.
    """
    fixed = {judged.id for judged in seen.judgements if judged.verdict is CommentVerdict.ALREADY_FIXED}
    return [blocker for blocker in seen.blockers if blocker.id not in fixed and blocker.reason != UNTESTED]


def _notes(seen: Situation, findings: list[Finding]) -> tuple[Note, ...]:
    """The review's findings, and then the blockers that are not among them."""
    notes = [
        Note(each.id, Weight.INFO if each.severity is Severity.NIT else Weight(each.severity), each.claim)
        for each in findings
    ]
    others = (each for each in _open_blockers(seen) if each.kind is BlockerKind.FINDING)
    reviewed = {finding.id for finding in findings}
    return (*notes, *(Note(each.id, Weight.BLOCKER, each.detail) for each in others if each.id not in reviewed))


def _why_waiting(seen: Situation) -> str:
    waits = (each for each in seen.blockers if each.kind is BlockerKind.WAIT and each.reason != "merge_queued")
    return next((each.detail for each in waits), "")


def _repair(seen: Situation, from_review: list[Claim], planned: set[str]) -> tuple[list[Commit], list[str]]:
    """Returns the repair commits, and the ids of the findings whose fix is outside the plan.

    The operator has not seen these commits. So only trusted people's comments count, and a fix may only change the
    `planned` files and add tests.
    """
    pipeline, first, beyond_plan = seen.pipeline, [], list[str]()
    verified = [claim for claim in map(pipeline.verify, from_review) if claim.verdict is ClaimVerdict.VERIFIED]
    ours = [Judgement(claim.id, CommentVerdict.VALID, "", claim.test.command, claim=claim) for claim in verified]

    def is_planned(revision: str, own_tests: tuple[str, ...] = ()) -> bool:
        files = pipeline.mirror.diff(pipeline.change.head, revision)
        return all({file.path, file.old_path} <= {*planned, *own_tests} for file in files)

    if failing := ci_failures(seen.blockers):
        with suppress(CannotRepair):
            commit = repair_ci(pipeline, seen.pull.failed_checks, failing)
            if commit.trusted and is_planned(commit.sha):
                first.append(commit)
            else:
                beyond_plan += failing
    trusts = pipeline.case.trusts
    by_trusted = [each for each in seen.judgements if each.comment and trusts(each.comment.author)]
    groups = []
    for group in group_by_fix(pipeline, [*by_trusted, *ours]):
        if group.fix and not is_planned(group.fix.tree, group.fix.own_tests):
            beyond_plan += group.ids
        else:
            groups.append(group)
    return stack_fixes(pipeline.case, groups, first).commits, beyond_plan
