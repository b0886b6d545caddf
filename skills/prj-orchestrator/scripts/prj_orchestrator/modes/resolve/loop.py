"""The resolver's loop: the gate, then one merge, repair or wait, then the gate again on a fresh reading."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

from prj_core import clock
from prj_core.errors import Busy, Deferred, Outdated
from prj_core.git.mirror import PushRefused
from prj_core.github.replies import Refused
from prj_core.github.writes.merging import MergePull
from prj_core.text import plural

from .. import branch
from ..findings import COMMENTS, Situation, examine
from ..repairs.commits import CannotRepair, Commit, patch_of
from ..tape import Tape, read_tape
from ..visit import Visit, render
from ..workshop import require_skills
from . import gate, threads
from .ending import ALREADY_MERGED, MANUAL_REVIEW, MERGED, REENTER_GATE, Ending, blocked, exhausted, failed
from .gate import Move, Ruling
from .grant import Grant
from .limits import FEWEST_CHECKS, Limits
from .model_commits import commits_by_model
from .repairing import prepare_repair

_GRACE_FILE = "resolve/grace.json"
_UNAVAILABLE, _PENDING = "github_unavailable", "merge_pending"


@dataclass(frozen=True)
class Options:
    merge_method: str = ""  # the first that the repository allows
    limits: Limits = field(default_factory=Limits)
    gate_only: bool = False
    classify_only: bool = False
    allow_model_commits: bool = False
    parent: str = ""


class Resolver:
    def __init__(self, visit: Visit, options: Options) -> None:
        self.visit = visit
        self.options = options
        self.grant = Grant(visit)
        self.seen: Situation | None = None
        self.history: list[dict[str, str]] = []
        self.pushed: list[Commit] = []
        self.repairs = 0
        self.grace_until = ""
        self._started = clock.now()
        self._waits = 0  # since the last repair
        self._total_waits = 0
        self._stuck: tuple[tuple[str, ...], Ruling] | None = None  # a repair that changed nothing, and what it faced
        self._replaced_head = ""  # by our last push, until a reading shows it
        self._has_asked_to_merge = False
        self._was_queued = False
        self._refusals = 0

    def run(self) -> Ending:
        while True:
            try:
                ending = self._turn()
            except Outdated as moved:
                ending = self._wait(Ruling(Move.WAIT, "pr_changed", str(moved)))
            except Deferred as trouble:
                ending = self._wait(Ruling(Move.WAIT, _UNAVAILABLE, str(trouble), trouble.until or ""))
            except Busy as busy:
                ending = self._wait(Ruling(Move.WAIT, Busy.status, str(busy)))
            if ending:
                return ending

    def _turn(self) -> Ending | None:
        visit, options, old_head = self.visit, self.options, self._replaced_head
        tape = branch.read_after_push(visit, old_head) if old_head else read_tape(visit.ctx, visit.number)
        self._replaced_head = ""
        seen = self.seen = examine(visit, tape)
        if tape.pull.state == "MERGED":
            how = MERGED if self._has_asked_to_merge else ALREADY_MERGED
            return Ending(MERGED, how, how, "A fresh reading says that it is merged.", "done")
        ruling = self._rule(seen)
        self.history.append({"at": tape.read_at, "head_sha": tape.pull.head_sha, "reason": ruling.reason})
        if self.grant.is_given and not tape.gaps and not self.grant.covers(tape.pull, self.plan(tape)):
            return blocked("head_changed", "Someone else has pushed to the PR, or changed its base or its rules.")
        if ruling.move is Move.STOP:
            return blocked(ruling.reason, ruling.detail)
        if ruling.move is Move.WAIT and options.parent and not options.classify_only:
            return self._wait(ruling)
        if options.classify_only or (options.gate_only and ruling.move is not Move.MERGE):
            return _report_only(ruling)
        if self.method(tape) not in tape.protection.methods and not tape.has_queue:
            allowed = ", ".join(tape.protection.methods) or "none"
            return blocked("merge_method_not_allowed", f"Of the merge methods, the repository allows: {allowed}.")
        if not self.grant.is_given:
            require_skills(visit.ctx.workspace.root)
            preview = render("resolve-preview.txt", pull=tape.pull, ruling=ruling, **self.plan(tape))
            if not self.grant.obtain(tape.pull, self.plan(tape), preview):
                return self._unconfirmed()
        if ruling.move is Move.MERGE:
            return self._merge(seen)
        return self._repair(seen, ruling) if ruling.move is Move.REPAIR else self._wait(ruling)

    def method(self, tape: Tape) -> str:
        return self.options.merge_method or next(iter(tape.protection.methods), "merge")

    def plan(self, tape: Tape) -> dict[str, Any]:
        return {
            "merge_method": self.method(tape),
            "through_queue": tape.has_queue,
            "repairs": not self.options.gate_only,
            "allow_model_commits": self.options.allow_model_commits,
            "limits": asdict(self.options.limits),
        }

    def _rule(self, seen: Situation) -> Ruling:
        ruling = gate.rule(seen.obstacles, self._grace(seen))
        if self._was_queued and not seen.tape.is_queued and seen.pull.state == "OPEN" and not seen.tape.gaps:
            return Ruling(Move.STOP, "dropped_from_merge_queue", "The merge queue has dropped it. See its checks.")
        self._was_queued = seen.tape.is_queued
        if self._has_asked_to_merge and ruling.move is Move.MERGE:
            return Ruling(Move.WAIT, _PENDING, "GitHub accepted the merge, and does not show it yet.")
        if self._stuck and self._stuck[0] == _faced(seen, ruling):
            return self._stuck[1]
        self._stuck = None
        return ruling

    def _grace(self, seen: Situation) -> str:
        """The deadline is set when the lone review is first seen, and no later run restarts it."""
        self.grace_until = ""
        if lone := gate.lone_first_review(seen.pull):
            deadlines: dict[str, str] = self.visit.load(_GRACE_FILE, dict) or {}
            self.grace_until = deadlines.setdefault(lone.id, clock.stamp(gate.GRACE_SECONDS))
            self.visit.save(_GRACE_FILE, deadlines)
        return self.grace_until if clock.is_waiting(self.grace_until, clock.now()) else ""

    def _wait(self, ruling: Ruling) -> Ending | None:
        options, limits, now = self.options, self.options.limits, clock.now()
        is_failure = ruling.reason in (_UNAVAILABLE, Busy.status)
        is_single_check = options.classify_only or (options.gate_only and not self._has_asked_to_merge)
        if is_failure and (options.parent or is_single_check or not self.grant.is_given):
            return failed(ruling.reason, ruling.detail)  # a failure is never handed on as a wait
        pause = limits.pause(ruling.reason, self._waits)
        if ruling.until:
            left = (clock.parse(ruling.until) - now).total_seconds()
            pause = max(pause, left) if is_failure else min(pause, left)
        if options.parent and not self._stuck:
            return Ending(
                "blocked", REENTER_GATE, ruling.reason, ruling.detail, REENTER_GATE, ruling.until or clock.stamp(pause)
            )
        self._waits += 1
        self._total_waits += 1
        if timeout := self._out_of_time(ruling.detail, pause):
            return timeout
        if (self._waits if self._stuck else self._total_waits) >= limits.checks_allowed(is_stuck=bool(self._stuck)):
            return (failed if is_failure else exhausted)(ruling.reason, ruling.detail)
        self.visit.say(f"{ruling.detail} Looking again in {pause:.0f} s.")
        clock.sleep(pause)
        return None

    def _out_of_time(self, detail: str, pause: float = 0) -> Ending | None:
        is_late = (
            clock.now() - self._started
        ).total_seconds() + pause >= self.options.limits.finalize_max_elapsed_seconds
        return exhausted("timeout", f"The time limit is reached. {detail}") if is_late else None

    def _repair(self, seen: Situation, ruling: Ruling) -> Ending | None:
        visit, limits = self.visit, self.options.limits
        # Closing threads finishes the repair that fixed them, so it is not counted again.
        if ruling.reason == COMMENTS and (handled := threads.handled_threads(visit, seen)):
            threads.close_threads(visit, seen, handled)
            return None
        if self.repairs >= limits.max_iterations:
            return exhausted(
                ruling.reason, f"{ruling.detail} The limit of {plural(self.repairs, 'repair')} is reached."
            )
        if timeout := self._out_of_time(ruling.detail):
            return timeout
        visit.say(f"{ruling.detail} Trying {gate.REPAIRS[ruling.reason]}.")
        self._waits = 0
        try:
            commits = prepare_repair(visit, seen, ruling.reason)
        except CannotRepair as failure:
            if not failure.may_pass:
                return blocked(ruling.reason, str(failure))
            self.repairs += 1
            self._stuck = _faced(seen, ruling), Ruling(Move.WAIT, ruling.reason, str(failure))
            return self._wait(self._stuck[1])
        if why := branch.why_not_pushable(seen.tape, visit.login):
            return _unpublished(why, commits[-1])
        foreign = [commit for commit in commits if not commit.trusted]
        if foreign and not self.grant.obtain_for(seen.pull, "push", commits, patch_of(seen.shop, commits)):
            return self._unconfirmed()
        ending = self._push(seen, list(commits))
        self.repairs += 1
        return ending

    def _push(self, seen: Situation, commits: list[Commit]) -> Ending | None:
        try:
            self.grant.extend_to(commits[-1].sha)
            branch.push_commits(self.visit, seen.pull, commits)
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
            self.visit, {name: {"disposition": "fixed", "commit": sha} for name, sha in answered.items()}
        )
        return None

    def _merge(self, seen: Situation) -> Ending | None:
        visit, head = self.visit, seen.pull.head_sha
        by_model = {} if self.options.allow_model_commits else commits_by_model(seen.shop)
        if by_model and not self.grant.obtain_for(seen.pull, "merge", list(by_model), "".join(by_model.values())):
            return self._unconfirmed()
        try:
            with visit.claim():  # first, so that no wait comes between the last look and the merge
                pull = visit.reread(seen.pull)
                if (pull.fingerprint, pull.comments) != (seen.pull.fingerprint, seen.pull.comments):
                    raise Outdated("The PR has changed since the gate read it.")
                self._has_asked_to_merge = True
                visit.send(MergePull(f"merge:{head}", head, self.method(seen.tape), seen.tape.has_queue), pull)
        except Refused as refusal:
            self._has_asked_to_merge = False
            self._refusals += 1
            # The head or the base may have moved, or someone merged first. The next reading says which.
            if refusal.code not in (405, 409, 422) or self._refusals >= FEWEST_CHECKS:
                return blocked("merge_refused", str(refusal))
            pause = self.options.limits.pause("merge_refused", self._refusals - 1)
            if timeout := self._out_of_time(str(refusal), pause):
                return timeout
            clock.sleep(pause)
        except (Deferred, Busy):
            self._has_asked_to_merge = False
            raise
        return None

    def _unconfirmed(self) -> Ending:
        assert self.grant.answer
        return blocked("confirmation_required", self.grant.answer.why_not, "confirm")


def _unpublished(why: str, tip: Commit) -> Ending:
    return blocked("publish_unavailable", f"{why} The repair is {tip.sha} in the mirror, not known to be on GitHub.")


def _report_only(ruling: Ruling) -> Ending:
    if ruling.move is Move.MERGE:
        return Ending("ready", MANUAL_REVIEW, ruling.reason, ruling.detail, "merge")
    return blocked(ruling.reason, ruling.detail, gate.REPAIRS.get(ruling.reason, "wait"))


def _faced(seen: Situation, ruling: Ruling) -> tuple[str, ...]:
    return seen.pull.head_sha, seen.pull.base_sha, ruling.reason
