"""A drain that uses the calling agent as its model. It stops at the first unanswered task."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from prj_core.context import Context
from prj_core.errors import BadArgs, PrjError
from prj_core.pack import ORCHESTRATOR, load_skill
from prj_core.queue.waits import wait_of
from prj_core.runtime.caller_agent import caller_of, execute_answered, look_for_task
from prj_core.runtime.open_tasks import Asked, note_closed, read_asked
from prj_core.runtime.skill import Request

from .heartbeat import Result, runnable_work, sweep

_WAIT_SECONDS = 900  # a heartbeat may be running this PR's tests


def drain_with_caller(ctx: Context, drain: Callable[[Callable[[Context], Result]], Result]) -> Result:
    """Applies the given answer, or else sweeps, and then drains. `drain` takes that first action. Raises TaskIsOpen."""
    if (asked := caller_of(ctx).answered()) and asked.skill == ORCHESTRATOR:
        raise BadArgs(f"That answer is for --mode {asked.mode} --pr {asked.pr}. Give it to that command.")
    first = _take_answer(ctx, asked) if asked and asked.skill else None
    if first and first["status"] == BadArgs.status:
        raise BadArgs(first["reason"])
    result = drain(lambda ctx: first or sweep(ctx))
    if result.get("stopped") == "idle":
        for lapsed in read_asked(ctx.workspace):
            _ask_again(ctx, lapsed)
        # The drain's action count covers only this invocation, so summarise the open PRs instead.
        counts = Counter(wait_of(entry).label for entry in ctx.store.read().open_entries())
        tally = ", ".join(f"{count} {label}" for label, count in counts.items()) or "none"
        trouble = f" {result['summary']}" if result["failed"] or result["deferred"] else ""
        result["summary"] = f"No task is left. Open PRs: {tally}.{trouble}"
    return result


def _take_answer(ctx: Context, asked: Asked) -> Result:
    """Applies the answer first, before another action can change the question."""
    with ctx.hold(asked.pr, wait_seconds=_WAIT_SECONDS):
        return execute_answered(ctx, load_skill(asked.skill, ctx.workspace.root), _request(ctx, asked))


def _ask_again(ctx: Context, asked: Asked) -> None:
    """Raises TaskIsOpen again for a task that heartbeats skipped while it was unanswered."""
    if asked.skill in ("", ORCHESTRATOR):
        return
    with suppress(PrjError), ctx.hold(asked.pr):
        request = _request(ctx, asked)
        if request.entry.is_open and request.entry.head_sha == asked.head_sha:
            look_for_task(ctx, load_skill(asked.skill, ctx.workspace.root), request)
        note_closed(ctx.workspace, asked.pr)


def _request(ctx: Context, asked: Asked) -> Request:
    """Builds the request for the task's step.

    A step that is no longer due counts as run by hand, which reopens work that ended for lack of a model.
    """
    state = ctx.store.read()
    is_due = any((due.pr, due.action) == (asked.pr, asked.action) for due in runnable_work(ctx, state)[0])
    return Request(asked.mode, state.entry(asked.pr), by_hand=not is_due)
