"""The resolver's loop: runs the gate, does one merge, repair or wait, then rereads the PR and repeats."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

from prj_core import clock
from prj_core.claims.repairs.commits import CannotRepair, Commit, patch_of
from prj_core.errors import Busy, Deferred, Outdated
from prj_core.git.mirror import PushRefused
from prj_core.github.replies import Refused
from prj_core.model.merge_status import MergeStatus
from prj_core.policy.blockers import BASE
from prj_core.text import plural

from .. import branch
from ..pipeline import require_skills
from ..session import Session
from ..situation import COMMENTS, Situation, is_open_and_whole
from ..wording import render
from . import gate, threads
from .gate import Move, NextMove
from .grant import Grant
from .limits import FEWEST_CHECKS, Limits
from .merge import after_merge, merge, read_for_gate
from .model_commits import commits_by_model
from .repairs import prepare_repair
from .result import Disposition, Ending, Status, blocked, exhausted, failed, handed_back

_GRACE_FILE = "resolve/grace.json"
UNAVAILABLE, _PENDING = "github_unavailable", "merge_pending"


@dataclass(frozen=True)
class Options:
    merge_method: str = ""  # empty means the first that the repository allows
    limits: Limits = field(default_factory=Limits)
    gate_only: bool = False
    classify_only: bool = False
    allow_model_commits: bool = False
    parent: str = ""
    may_repair: bool = True  # unlike with `gate_only`, it still waits


class Resolver:
    def __init__(self, session: Session, options: Options, grant: Grant | None = None) -> None:
        self.session = session
        self.options = options
        self.grant = grant or Grant(session)
        self.seen: Situation | None = None
        self.history: list[dict[str, str]] = []
        self.pushed: list[Commit] = []
        self.repairs = 0
        self.grace_until = ""
        self._started = clock.now()
        self._waits = 0  # since the last repair
        self._total_waits = 0
        self._stuck: tuple[tuple[str, ...], NextMove] | None = None  # a failed repair's key, and the wait after it
        self._replaced_head = ""  # the head before our last push, until the PR is reread
        self._has_asked_to_merge = False
        self._was_queued = False
        self._refusals = 0

    def run(self) -> Ending:
        while True:
            try:
                ending = self._iterate()
            except Outdated as moved:
                ending = self._wait(NextMove(Move.WAIT, "pr_changed", str(moved)))
            except Deferred as trouble:
                ending = self._wait(NextMove(Move.WAIT, UNAVAILABLE, str(trouble), trouble.until or ""))
            except Busy as busy:
                ending = self._wait(NextMove(Move.WAIT, Busy.status, str(busy)))
            if ending:
                return ending

    def _iterate(self) -> Ending | None:
        session, options = self.session, self.options
        seen = self.seen = read_for_gate(session, self._replaced_head)
        status, self._replaced_head = seen.status, ""
        if status.pull.state == "MERGED":
            if self._has_asked_to_merge:
                after_merge(session, status)
            how = Disposition.MERGED if self._has_asked_to_merge else Disposition.ALREADY_MERGED
            return Ending(Status.MERGED, how, how, "A fresh reading says that it is merged.", "done")
        next_move = self._rule(seen)
        self.history.append({"at": status.read_at, "head_sha": status.pull.head_sha, "reason": next_move.reason})
        if self.grant.is_given and not status.gaps and not self.grant.covers(status.pull, self._plan(status)):
            return blocked("head_changed", "Someone else has pushed to the PR, or changed its base or its rules.")
        if next_move.move is Move.STOP or (next_move.move is Move.REPAIR and not options.may_repair):
            return blocked(next_move.reason, next_move.detail)
        if next_move.move is Move.WAIT and options.parent and not options.classify_only:
            return self._wait(next_move)
        if options.classify_only or (options.gate_only and next_move.move is not Move.MERGE):
            return _report_only(next_move)
        if self._method(status) not in status.protection.methods and not status.has_queue:
            allowed = ", ".join(status.protection.methods) or "none"
            return blocked("merge_method_not_allowed", f"Of the merge methods, the repository allows: {allowed}.")
        if not self.grant.is_given:
            require_skills(session.ctx.workspace.root)
            facts = {"pull": status.pull, "next_move": next_move, "blockers": seen.blockers}
            preview = render("resolve-preview.txt", **facts, **self._plan(status))
            if not self.grant.obtain(status.pull, self._plan(status), preview):
                return self._unconfirmed()
            if session.ctx.has_caller:  # each answer restarts the command, which must not reset the limit
                self.repairs = self.grant.pushes
        if next_move.move is Move.MERGE:
            return self._merge(seen)
        return self._repair(seen, next_move) if next_move.move is Move.REPAIR else self._wait(next_move)

    def _method(self, status: MergeStatus) -> str:
        return self.options.merge_method or next(iter(status.protection.methods), "merge")

    def _plan(self, status: MergeStatus) -> dict[str, Any]:
        return {
            "merge_method": self._method(status),
            "through_queue": status.has_queue,
            "repairs": not self.options.gate_only,
            "allow_model_commits": self.options.allow_model_commits,
            "limits": asdict(self.options.limits),
        }

    def _rule(self, seen: Situation) -> NextMove:
        next_move = gate.rule(seen.blockers, self._grace(seen))
        if self._was_queued and not seen.status.is_queued and is_open_and_whole(seen.status):
            return NextMove(Move.STOP, "dropped_from_merge_queue", "The merge queue has dropped it. See its checks.")
        self._was_queued = seen.status.is_queued
        if self._has_asked_to_merge and next_move.move is Move.MERGE:
            return NextMove(Move.WAIT, _PENDING, "GitHub accepted the merge, and does not show it yet.")
        if self._stuck and self._stuck[0] == _repair_key(seen, next_move):
            return self._stuck[1]
        self._stuck = None
        return next_move

    def _grace(self, seen: Situation) -> str:
        """Returns when the wait for a second review ends, or "". It is stored, so no later run restarts the wait."""
        self.grace_until = ""
        if lone := gate.lone_first_review(seen.pull):
            deadlines: dict[str, str] = self.session.load(_GRACE_FILE, dict) or {}
            self.grace_until = deadlines.setdefault(lone.id, clock.stamp(gate.GRACE_SECONDS))
            self.session.save(_GRACE_FILE, deadlines)
        return self.grace_until if clock.is_waiting(self.grace_until, clock.now()) else ""

    def _wait(self, next_move: NextMove) -> Ending | None:
        options, limits, now = self.options, self.options.limits, clock.now()
        is_failure = next_move.reason in (UNAVAILABLE, Busy.status)
        is_single_check = options.classify_only or (options.gate_only and not self._has_asked_to_merge)
        if is_failure and (options.parent or is_single_check or not self.grant.is_given):
            return failed(next_move.reason, next_move.detail)  # a failure is never reported as a wait
        pause = limits.pause(next_move.reason, self._waits)
        if next_move.until:
            left = (clock.parse(next_move.until) - now).total_seconds()
            pause = max(pause, left) if is_failure else min(pause, left)
        if options.parent and not self._stuck:
            return handed_back(next_move.reason, next_move.detail, next_move.until or clock.stamp(pause))
        self._waits += 1
        self._total_waits += 1
        if timeout := self._out_of_time(next_move.detail, pause):
            return timeout
        if (self._waits if self._stuck else self._total_waits) >= limits.checks_allowed(is_stuck=bool(self._stuck)):
            return (failed if is_failure else exhausted)(next_move.reason, next_move.detail)
        self.session.say(f"{next_move.detail} Looking again in {pause:.0f} s.")
        clock.sleep(pause)
        return None

    def _out_of_time(self, detail: str, pause: float = 0) -> Ending | None:
        elapsed = (clock.now() - self._started).total_seconds()
        is_late = elapsed + pause >= self.options.limits.finalize_max_elapsed_seconds
        return exhausted("timeout", f"The time limit is reached. {detail}") if is_late else None

    def _repair(self, seen: Situation, next_move: NextMove) -> Ending | None:
        session, limits = self.session, self.options.limits
        # Closing threads finishes the repair that fixed them, so it is not counted again.
        if next_move.reason == COMMENTS and (handled := threads.handled_threads(session, seen)):
            threads.close_threads(session, seen, handled)
            return None
        if self.repairs >= limits.max_iterations:
            return exhausted(
                next_move.reason, f"{next_move.detail} The limit of {plural(self.repairs, 'repair')} is reached."
            )
        if timeout := self._out_of_time(next_move.detail):
            return timeout
        session.say(f"{next_move.detail} Trying {gate.REPAIRS[next_move.reason]}.")
        self._waits = 0
        try:
            commits = prepare_repair(seen, next_move.reason)
        except CannotRepair as failure:
            if not failure.may_pass:
                return blocked(next_move.reason, str(failure))
            self.repairs += 1
            self._stuck = _repair_key(seen, next_move), NextMove(Move.WAIT, next_move.reason, str(failure))
            return self._wait(self._stuck[1])
        if why := branch.why_not_pushable(seen.status, session.login):
            return _unpublished(why, commits[-1])
        is_a_resolution = BASE in commits[0].answers and commits[0].by_model and not self.options.allow_model_commits
        is_to_be_shown = is_a_resolution or any(commit.must_be_seen or not commit.trusted for commit in commits)
        if is_to_be_shown and not self.grant.obtain_for(
            seen.pull, "push", commits, patch_of(seen.pipeline.mirror, commits)
        ):
            return self._unconfirmed()
        ending = self._push(seen, commits)
        self.repairs += 1
        return ending

    def _push(self, seen: Situation, commits: list[Commit]) -> Ending | None:
        try:
            self.grant.extend_to(commits[-1].sha)
            branch.push_commits(self.session, seen.pull, commits)
        except Busy:
            self.grant.take_back(commits[-1].sha)
            raise
        except Outdated as moved:
            return blocked("head_changed", str(moved))
        except (PushRefused, Deferred) as failure:
            return _unpublished(str(failure), commits[-1])
        self.pushed += commits
        self._replaced_head = seen.pull.head_sha
        answered = {name: commit.sha for commit in commits if commit.revisions for name in commit.answers}
        threads.write_ledger(
            self.session, {name: {"disposition": "fixed", "commit": sha} for name, sha in answered.items()}
        )
        return None

    def _merge(self, seen: Situation) -> Ending | None:
        by_model = {} if self.options.allow_model_commits else commits_by_model(seen.pipeline)
        by_model = {commit: patch for commit, patch in by_model.items() if not self.grant.has_shown(commit)}
        if by_model and not self.grant.obtain_for(seen.pull, "merge", list(by_model), "".join(by_model.values())):
            return self._unconfirmed()
        try:
            merge(self.session, seen, self._method(seen.status))
            self._has_asked_to_merge = True
        except Refused as refusal:
            self._refusals += 1
            # The head or the base may have moved, or someone merged first. The next fetch shows which.
            if refusal.code not in (405, 409, 422) or self._refusals >= FEWEST_CHECKS:
                return blocked("merge_refused", str(refusal))
            pause = self.options.limits.pause("merge_refused", self._refusals - 1)
            if timeout := self._out_of_time(str(refusal), pause):
                return timeout
            clock.sleep(pause)
        return None

    def _unconfirmed(self) -> Ending:
        return blocked("confirmation_required", self.session.confirmation.why_not, "confirm")


def _unpublished(why: str, tip: Commit) -> Ending:
    return blocked("publish_unavailable", f"{why} The repair is {tip.sha} in the mirror, not known to be on GitHub.")


def _report_only(next_move: NextMove) -> Ending:
    if next_move.move is Move.MERGE:
        return Ending(Status.READY, Disposition.MANUAL_REVIEW, next_move.reason, next_move.detail, "merge")
    return blocked(next_move.reason, next_move.detail, gate.REPAIRS.get(next_move.reason, "wait"))


def _repair_key(seen: Situation, next_move: NextMove) -> tuple[str, ...]:
    return seen.pull.head_sha, seen.pull.base_sha, next_move.reason
