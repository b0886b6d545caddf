"""One heartbeat: claims the most urgent action that no other worker holds, and runs it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from prj_core import clock
from prj_core.config import Config
from prj_core.context import Context
from prj_core.errors import Busy
from prj_core.pack import ORCHESTRATOR, find_skill, how_to_install, load_skill
from prj_core.queue import lifecycle
from prj_core.queue.phases import DISCOVER, REFRESH, REPORT, TO_OVERLAP, Action, Phase
from prj_core.queue.state import State
from prj_core.runlog import RunLog, working_on
from prj_core.runtime import next_steps
from prj_core.runtime.open_tasks import end_reservations, read_asked
from prj_core.runtime.skill import Request
from prj_core.runtime.stoppages import clear_stoppage
from prj_core.state_io import Store
from prj_core.workspace import Workspace

from .priorities import Due, due_work

Result = dict[str, Any]


def heartbeat(ctx: Context, *, draining: bool = False, skip: Callable[[Due], bool] = lambda due: False) -> Result:
    if not ctx.dry_run:
        _try_held_prs_again(ctx.store, ctx.config, ctx.workspace)
    work, missing = runnable_work(ctx, state := ctx.store.read(), draining=draining)
    reserved = _reserved(ctx, state, work)
    free = [due for due in work if not skip(due) and due not in reserved]
    with ExitStack() as claim:
        due, state, is_busy = _claim_first(ctx, claim, state, free, draining)
        ctx.store.rider = lambda current: _count(current, due)
        result = _dispatch(ctx, due, state) if due else _idle_result(ctx.log, reserved, is_busy=is_busy)
    if result["status"] == "misconfigured":
        ctx.store.rider = None  # nothing could be done, so the state stays as it was
        return result
    if ctx.store.rider is not None:
        with ctx.store.transaction():
            pass
    if not work and not ctx.dry_run:
        clear_stoppage(ctx.workspace)
    if due:
        from .housekeeping import tidy

        tidy(ctx, state)
    return result | ({"not_installed": missing} if missing else {})


def select_only(ctx: Context) -> Result:
    work, missing = runnable_work(ctx, state := ctx.store.read())
    extra = {"not_installed": missing} if missing else {}
    reserved = _reserved(ctx, state, work)
    if not (due := next((due for due in work if due not in reserved), None)):
        return {"status": "idle", "summary": _why_reserved(reserved) or "nothing is due", "action": None} | extra
    action = {"skill": due.action.skill, "mode": due.action.mode, "pr": due.pr, "priority": due.priority}
    result = {"status": "ok", "summary": f"next, because {due.why}", **action, "action": action}
    return result | extra | {"next": next_steps.Next(ORCHESTRATOR)}


def _reserved(ctx: Context, state: State, work: list[Due]) -> dict[Due, str]:
    """Maps the work that waits for an agent's answer to when that wait ends.

    The orchestrator's own actions never wait, since one of them may remove a ready label.
    """
    if ctx.has_caller or not work:
        return {}
    until = {
        asked.pr: asked.reserved_until or ""
        for asked in read_asked(ctx.workspace, (due.pr for due in work))
        if clock.is_waiting(asked.reserved_until, clock.now()) and asked.head_sha == state.entry(asked.pr).head_sha
    }
    return {due: until[due.pr] for due in work if due.pr in until and due.action.skill != ORCHESTRATOR}


def _why_reserved(reserved: dict[Due, str]) -> str:
    waits = [f"#{due.pr} until {until}" for due, until in reserved.items()]
    return f"an agent has an open task on {', '.join(waits)}; --retry-now goes on without it" if waits else ""


def runnable_work(ctx: Context, state: State, *, draining: bool = False) -> tuple[list[Due], list[str]]:
    """Returns the due work whose skill is installed, and install instructions for the missing skills."""
    work = due_work(state, ctx.config, clock.now(), draining=draining)
    missing = {name for name in {due.action.skill for due in work} if not find_skill(name, ctx.workspace.root)}
    if not missing:
        return work, []
    step_over = Action("prj-orchestrator", "skip-overlap")
    work = [
        due._replace(action=step_over) if due.action == TO_OVERLAP.action and due.action.skill in missing else due
        for due in work
    ]
    return [due for due in work if due.action.skill not in missing], [how_to_install(name) for name in sorted(missing)]


def retry_now(ctx: Context) -> None:
    """Clears our own back-off, and makes failed tests run again. The client still enforces GitHub's limits."""
    from prj_core.model.reviews import StoredReview
    from prj_core.testing.cache import forget_failures

    forget_failures(ctx.workspace)
    end_reservations(ctx.workspace)
    with ctx.store.transaction(by="release") as state:
        for entry in state.open_entries():
            changed = entry.with_retry(not_before=None).with_unsent(not_before=None)
            has_verdict = entry.phase is Phase.REVIEWED and entry.verdict.decision is not None
            review = StoredReview.load(ctx.workspace.pr_dir(entry.pr_number), entry.head_sha) if has_verdict else None
            if review and review.tests_status == "fail":
                changed = lifecycle.add_errand(lifecycle.want_fresh_tests(changed), REFRESH)
            if changed != entry:
                state.put(changed)
        state.end_alert_waits()
        state.clear_alert(lifecycle.TESTS_ALERT)
        lifecycle.release_held(state, clock.stamp())


def report_if_due(ctx: Context) -> None:
    if any(due.action == REPORT for due in runnable_work(ctx, ctx.store.read())[0]):
        heartbeat(ctx, skip=lambda due: due.action != REPORT)


def sweep(ctx: Context) -> Result:
    """Runs the sweep that begins a drain, whether or not one is due."""
    from prj_core.git.worktrees import remove_abandoned
    from prj_core.runtime.executor import execute

    if not find_skill(DISCOVER.skill, ctx.workspace.root):
        return {"status": "idle", "summary": how_to_install(DISCOVER.skill)}
    remove_abandoned(ctx.workspace)
    with ctx.hold(DISCOVER.skill, wait_seconds=900):
        return execute(ctx, load_skill(DISCOVER.skill, ctx.workspace.root), Request())


def _claim_first(
    ctx: Context, claim: ExitStack, state: State, work: list[Due], draining: bool
) -> tuple[Due | None, State, bool]:
    """Returns the claimed action, the state read under its lock, and whether another process held any action."""
    is_busy = False
    for due in work:
        try:
            claim.enter_context(ctx.hold(due.pr or due.action.skill))
        except Busy:
            is_busy = True
            continue
        # The lock's last holder may have done this action since we read the state.
        current = ctx.store.read()
        if current.is_same_as(state):
            return due, current, is_busy
        for still_due in runnable_work(ctx, current, draining=draining)[0]:
            if (still_due.pr or still_due.action) == (due.pr or due.action):
                return still_due, current, is_busy
        claim.close()
    return None, state, is_busy


def _count(state: State, due: Due | None) -> None:
    state.note(heartbeat_count=state.notes.heartbeat_count + 1)
    if due:
        state.note(last_was_sweep=due.action == DISCOVER)


def _dispatch(ctx: Context, due: Due, state: State) -> Result:
    from prj_core.runtime.executor import execute

    from .own_actions import OWN_ACTIONS

    name = due.action.skill
    skill = OWN_ACTIONS if name == OWN_ACTIONS.name else load_skill(name, ctx.workspace.root)
    with working_on(due.pr):
        return execute(ctx, skill, Request(due.action.mode, state.entry(due.pr) if due.pr else None))


def _idle_result(log: RunLog, reserved: dict[Due, str], *, is_busy: bool) -> Result:
    status, summary = ("busy", "other heartbeats have all that is due") if is_busy else ("idle", "nothing is due")
    status = "busy" if reserved else status
    log.write("heartbeat", status=status)
    return {"status": status, "summary": _why_reserved(reserved) or summary}


def _try_held_prs_again(store: Store, config: Config, workspace: Workspace) -> None:
    """Retries PRs held because the base's tests cannot run: when settings change, otherwise with back-off."""
    state, now = store.read(), clock.now()
    if (alert := state.alert(lifecycle.TESTS_ALERT)) is None:
        return
    from prj_core.testing.cache import forget_failures, setup_digest

    is_reconfigured = alert.setup != setup_digest(config)
    if not is_reconfigured and clock.is_waiting(alert.not_before, now):
        return
    forget_failures(workspace)
    with store.transaction(by="release") as current:
        has_changed = is_reconfigured or current.notes.base_tips.get(alert.base_ref, alert.base) != alert.base
        if not lifecycle.release_held(current, clock.iso(now)) and has_changed:
            current.clear_alert(lifecycle.TESTS_ALERT)
            return
        details = {"base_ref": alert.base_ref, "base": alert.base, "suite": alert.suite, "setup": setup_digest(config)}
        until = lifecycle.tests_retry_time(alert.since, now)
        current.raise_alert(lifecycle.TESTS_ALERT, alert.message, alert.since, not_before=until, **details)
