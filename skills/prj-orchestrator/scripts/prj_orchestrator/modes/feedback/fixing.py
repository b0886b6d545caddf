"""Carrying out a confirmed plan: a draft PR into the PR's own branch, its review rounds, and its merge."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from prj_core import clock
from prj_core.config.values import Repo
from prj_core.context import Context
from prj_core.errors import Outdated, PrjError
from prj_core.git import paths
from prj_core.github.pulls import PullRequest
from prj_core.github.replies import Refused
from prj_core.github.writes.merging import AdvanceBranch, MarkReady, MergePull, is_queued
from prj_core.github.writes.pull_requests import OpenPull
from prj_core.text import plural

from .. import branch
from ..findings import Situation, examine
from ..judging import Judgement, Verdict
from ..obstacles import Kind, Obstacle
from ..repairs.ci import repair_ci
from ..repairs.comments import group_by_fix, stack_fixes
from ..repairs.commits import CannotRepair, Commit
from ..tape import Tape, read_tape
from ..visit import Visit, render
from .flow import FLOW_FILE, Flow, Note, Round

_POLL_SECONDS, _LONGEST_WAIT = 30, timedelta(minutes=30)


class Stopped(PrjError):
    """The fix is not merged, so nobody is told that it is."""


class Fixer:
    def __init__(self, visit: Visit, flow: Flow) -> None:
        self._visit = visit
        self._flow = flow
        ctx, folder = visit.ctx, visit.own_folder / "fix-pr" / flow.digest
        # The fix PR lives where the PR's branch does, which may be a fork.
        config = ctx.config._replace(repo=Repo(ctx.config.repo.host, *flow.repo.split("/")), bot_user=visit.login)
        self._there = Context(ctx.workspace._replace(queue=folder), config, ctx.log)
        self._there.mirror, self._there.sandbox, self._there.suites = ctx.mirror, ctx.sandbox, ctx.suites
        self._reviewer = Visit(self._there, visit.mode, visit.number)
        self._reviewer.folder = folder

    def has_landed(self) -> bool:
        """Notes the merge commit, if a fresh reading shows our own fix merged into the right branch."""
        flow = self._flow
        if flow.fix_number and not flow.merge_sha:
            fix = self._there.github.get(f"repos/{flow.repo}/pulls/{flow.fix_number}")
            if fix["merged_at"] and fix["merge_commit_sha"]:
                self._check_is_ours(fix["head"]["sha"], fix["base"]["ref"])
                branch.note_merge(self._visit, flow.commits, fix["merge_commit_sha"])
                flow.merge_sha, flow.status, flow.blocker = fix["merge_commit_sha"], "implemented", ""
                self._save()
        return bool(flow.merge_sha)

    def land(self, pull: PullRequest) -> None:
        flow, visit = self._flow, self._visit
        flow.status, flow.blocker = "in_progress", ""
        self._save()
        self._push(pull)
        if not flow.fix_number:
            title = f"fix(review): address feedback on #{pull.number}"
            body = render("feedback-pr.md", pull=pull, items=[item for item in flow.plan.items if item.commit])
            key, tip = f"feedback-fix:{flow.digest}", flow.commits[-1].sha
            draft = OpenPull(key, tip, flow.branch, flow.repo, flow.into, title, body, draft=True, via_fork=False)
            receipt = visit.send(draft, pull, via=self._there)
            flow.fix_number, flow.fix_url = receipt.number or 0, receipt.url
            self._save()
        if self.has_landed():
            return
        try:
            self._review_until_clean(pull)
            self._merge(pull)
        except (Stopped, Outdated, Refused):
            if not self.has_landed():  # by a merge queue, or by someone who did not wait for us
                raise

    def _push(self, pull: PullRequest) -> None:
        flow, ours = self._flow, [commit.sha for commit in self._flow.commits]
        pull = self._visit.reread(pull)
        tip = self._visit.ctx.mirror.remote_tip(flow.repo, flow.branch) or ""
        if tip and tip not in ours:
            raise Stopped(f"Someone else has pushed to {flow.branch}. Merge it by hand, or delete it and run again.")
        branch.note_offer(self._visit, pull, flow.commits)
        if tip != ours[-1]:
            self._visit.send(AdvanceBranch(f"push:{ours[-1]}", flow.repo, flow.branch, tip, ours[-1]), pull)

    def _review_until_clean(self, pull: PullRequest) -> None:
        flow = self._flow
        while True:
            tape = self._await(self._why_checks_are_awaited)
            if pull.checks and not tape.pull.checks:  # CI takes a moment to start
                clock.sleep(_POLL_SECONDS)
                tape = self._await(self._why_checks_are_awaited)
            seen = self._examine(tape, pull)
            findings, claims = seen.shop.review()
            notes = [
                Note(each.id, "info" if each.severity == "nit" else each.severity.value, each.claim)
                for each in findings
            ]
            notes += [Note(each.id, "blocker", each.detail) for each in _open(seen) if each.kind is Kind.FINDING]
            # A second look at the same commit, after a crash or a rerun of CI, is not another round.
            earlier = tuple(each for each in flow.rounds if each.head_sha != tape.pull.head_sha)
            this = Round(tape.pull.head_sha, tuple(notes))
            flow.rounds = (*earlier, this)
            self._save()
            if not this.holding:
                return
            left = f"{plural(len(this.holding), 'finding')} of minor or above"
            if len(flow.rounds) >= flow.max_rounds:
                raise Stopped(f"The fix PR still has {left} after {plural(len(flow.rounds), 'review round')}.")
            if earlier and earlier[-1].holding == this.holding:
                raise Stopped(f"Two rounds in a row have found the same {left}.")
            verified = [claim for claim in map(seen.shop.verify, claims) if claim.verdict == "verified"]
            ours = [Judgement(claim.id, Verdict.VALID, "", claim.test_command, claim=claim) for claim in verified]
            commits, beyond_plan = _mend(seen, ours, self._planned_files())
            if beyond_plan and not commits:
                raise Stopped(
                    f"The fix PR has {left}. Outside the confirmed plan's files, and so left for follow-up: "
                    f"{', '.join(beyond_plan)}. Settle that on the fix PR, and run the command again."
                )
            if not commits:
                raise Stopped(f"The fix PR has {left}, for which there is no proven fix.")
            branch.note_push(self._reviewer, tape.pull, commits)  # so its open threads and failed checks still count
            flow.later_commits += tuple(commits)
            self._save()
            self._push(pull)

    def _why_checks_are_awaited(self, tape: Tape) -> str:
        """A round that repaired CI is judged by the next run of it."""
        awaited = branch.load_pushes(self._reviewer).awaited_checks(tape.pull.head_sha)
        is_running = tape.pull.has_pending_checks or not {check.name for check in tape.pull.checks} >= set(awaited)
        return "So far its checks have not finished." if is_running else ""

    def _planned_files(self) -> set[str]:
        files = self._there.mirror.diff(self._flow.head_sha, self._flow.plan.commits[-1].sha)
        return {path for file in files for path in (file.path, file.old_path)}

    def _merge(self, pull: PullRequest) -> None:
        flow, visit, there, tip = self._flow, self._visit, self._there, self._flow.commits[-1].sha
        visit.send(MarkReady(f"ready:{tip}"), there.reader.read(flow.fix_number), via=there, pull_via=there)
        tape = self._await(lambda tape: _why_waiting(self._examine(tape, pull)))
        if obstacles := [each for each in _open(self._examine(tape, pull)) if each.reason != "merge_queued"]:
            raise Stopped(f"The fix PR cannot be merged. {obstacles[0].detail}")
        merge = MergePull(f"merge:{tip}", tip, next(iter(tape.protection.methods), "merge"), tape.has_queue)
        with visit.claim():  # first, so that no wait comes between the last look at both PRs and the merge
            branch.note_push(visit, visit.reread(pull), flow.commits)
            visit.send(merge, self._reviewer.reread(tape.pull), via=there, pull_via=there)
        for _ in _polls():
            if self.has_landed():
                return
            if tape.has_queue and not is_queued(there, flow.fix_number):
                raise Stopped("The merge queue has dropped the fix PR. See its checks, and run the command again.")
        raise Stopped("GitHub accepted the merge of the fix PR, and does not show it as merged.")

    def _await(self, why_not_ready: Callable[[Tape], str]) -> Tape:
        flow = self._flow
        for _ in _polls():
            tape = read_tape(self._there, flow.fix_number)
            if tape.pull.state != "OPEN":
                remedy = "Reopen it, and run" if tape.pull.state == "CLOSED" else "Run"
                state = tape.pull.state.lower()
                raise Stopped(f"The fix PR has been {state} by someone else. {remedy} the command again.")
            if tape.gaps:  # its comments would go unjudged, and the round would look clean
                raise Stopped(f"Could not read {tape.gaps[0]}, so the fix PR is not merged. Run the command again.")
            is_lagging = tape.pull.head_sha in [commit.sha for commit in flow.commits[:-1]]
            if not is_lagging:
                self._check_is_ours(tape.pull.head_sha, tape.pull.base_ref)
            if not (why := "GitHub does not show our last push yet." if is_lagging else why_not_ready(tape)):
                return tape
            self._visit.say(f"Waiting for {flow.fix_url}. {why}")
        raise Stopped(f"The fix PR is not merged. {why}")

    def _check_is_ours(self, head: str, base_ref: str) -> None:
        if (head, base_ref) != (self._flow.commits[-1].sha, self._flow.into):
            raise Stopped("Someone else has pushed to the fix PR, or changed its base.")

    def _examine(self, tape: Tape, pull: PullRequest) -> Situation:
        """The code is mostly the PR's author's, so it is trusted as theirs and not as ours."""
        return examine(self._reviewer, replace(tape, pull=replace(tape.pull, author=pull.author)))

    def _save(self) -> None:
        self._visit.save(FLOW_FILE, self._flow)


def _polls() -> Iterator[None]:
    """One turn at once, then one after each sleep, until the wait has run out."""
    deadline = clock.now() + _LONGEST_WAIT
    yield
    while clock.now() < deadline:
        clock.sleep(_POLL_SECONDS)
        yield


def _open(seen: Situation) -> list[Obstacle]:
    """We resolve no thread here, so a point that is fixed counts as closed."""
    fixed = {judged.id for judged in seen.judgements if judged.verdict is Verdict.ALREADY_FIXED}
    return [obstacle for obstacle in seen.obstacles if obstacle.id not in fixed]


def _why_waiting(seen: Situation) -> str:
    waits = (each for each in seen.obstacles if each.kind is Kind.WAIT and each.reason != "merge_queued")
    return next((each.detail for each in waits), "")


def _mend(seen: Situation, from_review: list[Judgement], planned: set[str]) -> tuple[list[Commit], list[str]]:
    """The commits, and the ids of the findings whose fix lies beyond the plan.

    The operator has not seen these commits. So only trusted people's comments count, and a fix may only change the
    `planned` files and add tests.
    """
    shop, first, beyond_plan = seen.shop, [], list[str]()

    def is_planned(revision: str) -> bool:
        files = shop.mirror.diff(shop.change.head, revision)
        return all(
            {file.path, file.old_path} <= planned or (file.status == "added" and paths.is_test(file.path))
            for file in files
        )

    if failing := tuple(obstacle.id for obstacle in seen.obstacles if obstacle.reason == "ci_failures"):
        with suppress(CannotRepair):
            commit = repair_ci(shop, seen.pull.failed_checks, failing)
            if is_planned(commit.sha):
                first.append(commit)
            else:
                beyond_plan += failing
    trusts = shop.visit.ctx.trusts
    valid = [each for each in seen.judgements if each.is_valid and each.comment and trusts(each.comment.author)]
    groups = []
    for group in group_by_fix(shop, [*valid, *from_review]):
        if group.fix and not is_planned(group.fix.tree):
            beyond_plan += group.ids
        else:
            groups.append(group)
    return stack_fixes(shop, groups, first).commits, beyond_plan
