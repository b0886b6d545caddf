"""Carries out one step. Each reads GitHub first, so a step that is repeated after a crash finds its own effect."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from prj_core import clock
from prj_core.claims.repairs.commits import Commit
from prj_core.errors import Deferred, PrjError
from prj_core.github.lookups import own_login, read_repository
from prj_core.github.merge_status import read_merge_status
from prj_core.github.replies import Refused
from prj_core.github.writes import PostComment
from prj_core.github.writes.mode_writes import ClosePull, MergePull
from prj_core.model.pulls import PullRequest, with_orders
from prj_core.policy.blockers import find_blockers

from ..branch import why_not_pushable
from ..resolve import gate
from ..resolve.grant import Grant
from ..resolve.limits import Limits
from ..resolve.loop import UNAVAILABLE, Options, Resolver
from ..resolve.merge import after_merge
from ..resolve.result import Disposition, Status
from ..session import Session
from .plan import Act, Step, discussion_of

# About a quarter of an hour for checks or a merge queue, since the other steps are waiting.
_LIMITS = Limits(finalize_max_retries=12, finalize_backoff_seconds=5)


class Skipped(PrjError):
    """This step must not be done now. The others go on."""


def carry_out(session: Session, step: Step, merge_method: str) -> str:
    """Returns what was done. Raises Skipped."""
    if step.action is Act.MERGE:
        return _merge(session, step, merge_method)
    return _merge_fix(session, step) if step.action is Act.MERGE_FIX else _close(session, step)


def _is_as_shown(step: Step, pull: PullRequest) -> bool:
    return (pull.head_sha, pull.base_ref) == (step.head_sha, step.base_ref)


def _read_as_shown(session: Session, step: Step) -> PullRequest:
    pull = with_orders(session.ctx.reader.read(step.pr), session.pr_dir)
    if not _is_as_shown(step, pull):
        raise Skipped("It has been pushed to or retargeted since its verdict.")
    return pull


class _PlanGrant(Grant):
    """A Grant that comes from the confirmed plan. It covers one head, and never asks for a second confirmation."""

    def __init__(self, session: Session, step: Step) -> None:
        super().__init__(session)
        self._step = step

    @property
    def is_given(self) -> bool:
        return True

    def covers(self, pull: PullRequest, plan: dict[str, Any]) -> bool:
        return _is_as_shown(self._step, pull)

    def obtain_for(self, pull: PullRequest, action: str, commits: Sequence[Commit], patch: str) -> bool:
        raise Skipped(f"It holds commits that a model wrote. `prj resolve {pull.number}` shows them, and asks.")


def _merge(session: Session, step: Step, method: str) -> str:
    _read_as_shown(session, step)  # before the gate spends a test run on it
    resolver = Resolver(session, Options(method, _LIMITS, may_repair=False), _PlanGrant(session, step))
    ending = resolver.run()
    if ending.reason == UNAVAILABLE:
        raise Deferred(ending.detail)
    if ending.status is not Status.MERGED or not resolver.seen:
        remedy = f" `prj resolve {step.pr}` tries to repair that." if ending.reason in gate.REPAIRS else ""
        raise Skipped(f"{ending.detail}{remedy}")
    if (
        ending.disposition is Disposition.ALREADY_MERGED
    ):  # perhaps by a run that was killed before it could tell the queue
        after_merge(session, resolver.seen.status)
    return f"Merged into {step.base_ref} as {resolver.seen.status.merge_commit[:7]}."


def _merge_fix(session: Session, step: Step) -> str:
    """Merges the fix PR into the PR's branch. No tests run, since the fix was proven on this head."""
    fix = step.other
    assert fix
    inner, has_asked = session.for_fix_pull(fix.repo, str(fix.pr)), False
    for tries in range(_LIMITS.finalize_max_retries):
        status = read_merge_status(inner.remote.reader, fix.pr)
        if status.pull.state == "MERGED":
            session.ask_for_a_sweep()
            return f"Its fix, {fix.url}, is merged into it. The next drain judges the result."
        pull = _read_as_shown(session, step)
        if (status.pull.head_sha, status.pull.base_ref) != (fix.head_sha, pull.head_ref):
            raise Skipped(f"Its fix, {fix.url}, is no longer the one that was tested.")
        if why := why_not_pushable(session.read_status(), session.login):
            raise Skipped(why)
        move = gate.rule(find_blockers(status.pull, session.ctx.config.maintainer_logins, status=status))
        if move.move is gate.Move.MERGE and not has_asked:
            method, has_asked = next(iter(status.protection.methods), "merge"), True
            with session.lock():
                session.reread(pull)
                try:
                    inner.send_locked(
                        MergePull(f"merge:{fix.head_sha}", fix.head_sha, method, status.has_queue), status.pull
                    )
                except Refused as refusal:  # only a fork's owner may merge there, though maintainers may push
                    raise Skipped(f"{refusal} `prj resolve {step.pr}` pushes the fix instead.") from None
        elif move.move in (gate.Move.WAIT, gate.Move.MERGE):
            clock.sleep(_LIMITS.pause(move.reason, tries))
        else:
            break
    raise Skipped(f"Its fix, {fix.url}, is not merged. {'GitHub does not show it yet.' if has_asked else move.detail}")


def _close(session: Session, step: Step) -> str:
    ctx, key = session.ctx, f"closing:{step.head_sha}"
    if rival := step.other:
        theirs = ctx.reader.read(rival.pr)
        if theirs.state != "MERGED" and (step.item == rival.pr or theirs.state == "CLOSED"):
            raise Skipped(f"#{rival.pr}, which was to take its place, is not merged.")
        if theirs.head_sha != rival.head_sha:
            raise Skipped(f"#{rival.pr}, which was to take its place, has changed since they were compared.")
    repository = read_repository(ctx.github, ctx.config.repo.slug)
    with session.lock():
        pull = _read_as_shown(session, step)
        if pull.state == "MERGED" or (pull.state == "CLOSED" and not pull.our_comment(key)):
            raise Skipped(f"It is already {pull.state.lower()}.")
        if pull.state == "OPEN":
            if discussion_of(pull, ctx.config.maintainer_logins) != step.discussion:
                raise Skipped("Someone has commented on it, held it or reopened it since the last sweep.")
            # Check first that we may close it. Otherwise the closing comment would be posted on a PR that stays open.
            if repository.may_push is False and not repository.may_triage and own_login(ctx.github):
                raise Skipped("The token may not close PRs. Give its account triage access.")
            session.send_locked(PostComment(key, step.text), pull)
            session.send_locked(ClosePull(f"close:{step.head_sha}"), pull)
    session.ask_for_a_sweep()
    return f"Closed in favour of #{rival.pr}." if rival else "Closed."
