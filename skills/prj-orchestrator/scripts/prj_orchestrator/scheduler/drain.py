"""A drain: a sweep, then heartbeats until nothing is due."""

from __future__ import annotations

import sys
import threading
import time
from collections import Counter
from collections.abc import Callable

from prj_core.context import Context
from prj_core.errors import BadArgs, DiskFull
from prj_core.queue import lifecycle
from prj_core.queue.phases import DISCOVER, RETEST
from prj_core.queue.prerequisites import prerequisites_of
from prj_core.queue.state import State
from prj_core.queue.waits import wait_of
from prj_core.runtime.cli import describe_action
from prj_core.runtime.failures import as_prj_error
from prj_core.runtime.next_steps import TODAY, Again

from .heartbeat import Result, heartbeat, report_if_due, sweep
from .priorities import Due
from .progress import Progress, waiting_for_us

# Stops an endless loop caused by a bug. Twenty claims, each planned twice, need fewer repeats than this.
_MOST_REPEATS = 60
_SLOW_SUITE_SECONDS = 1.5  # for a faster suite, a second thread costs as much as it saves


class _Drain:
    """The state that a drain's workers share.

    At most `jobs` workers have a turn, and may act, at once. A worker can give up its turn while it writes to GitHub.
    """

    def __init__(self, deadline: float, on_action: Callable[[Result], None], jobs: int, only: int | None) -> None:
        self.results: list[Result] = []
        self.fatal: Result | None = None
        self.not_installed: list[str] = []
        self.left_to_others = ""  # why the remaining work was left to another process or an agent
        self._deadline = deadline
        self._only = only
        self._on_action = on_action
        self._repeats: Counter[tuple[object, ...]] = Counter()
        self._working = 0
        self._changed = threading.Condition()
        self._turns = threading.Semaphore(jobs)
        self._has_turn: set[Context] = set()
        self._has_spare = False
        self.helpers: list[threading.Thread] = []

    @property
    def is_out_of_time(self) -> bool:
        return time.monotonic() >= self._deadline

    def note(self, result: Result) -> None:
        self.results.append(result)
        self._repeats[result.get("skill"), result.get("mode"), result.get("pr")] += 1
        self._on_action(result)
        if result["status"] == "misconfigured" or result.get("cause") == DiskFull.cause:
            self.fatal = result

    def add_helper(self, ctx: Context) -> None:
        helper = threading.Thread(target=self.work, args=(ctx.twin(),), daemon=True)
        helper.start()
        self.helpers.append(helper)

    def work(self, ctx: Context) -> None:
        ctx.before_publishing = lambda: self._hand_over(ctx)
        try:
            self._work(ctx)
        finally:
            self._end_turn(ctx)

    def _hand_over(self, ctx: Context) -> None:
        if ctx.longest_suite_seconds >= _SLOW_SUITE_SECONDS and not ctx.has_caller:  # callers answer serially
            with self._changed:
                if not self._has_spare:
                    self._has_spare = True
                    self.add_helper(ctx)
            self._end_turn(ctx)

    def _take_turn(self, ctx: Context) -> bool:
        """Waits for a turn. Returns False once the drain is over."""
        if ctx not in self._has_turn:
            self._turns.acquire()
            self._has_turn.add(ctx)
        return not self.fatal and not self.is_out_of_time

    def _end_turn(self, ctx: Context) -> None:
        if ctx in self._has_turn:
            self._has_turn.remove(ctx)
            self._turns.release()

    def _work(self, ctx: Context) -> None:
        while self._take_turn(ctx):
            with self._changed:
                self._working += 1
                seen = len(self.results)
            try:
                result = heartbeat(ctx, draining=True, skip=self._to_skip(ctx))
            except Exception as error:
                failure = as_prj_error(error, ctx.log)
                result = self.fatal = {"status": failure.status, "reason": str(failure)}
            with self._changed:
                self._working -= 1
                self.not_installed = result.pop("not_installed", [])
                if result["status"] not in ("idle", "busy") or "skill" in result:
                    self.note(result)
                    self._changed.notify_all()
                    continue
                # Another worker's action may make more work due, so only the last worker to finish can end the drain.
                self._changed.notify_all()
                self._changed.wait_for(lambda seen=seen: len(self.results) > seen or not self._working)  # type: ignore[misc]
                if len(self.results) == seen:
                    self.left_to_others = result["summary"] if result["status"] == "busy" else ""
                    return

    def _to_skip(self, ctx: Context) -> Callable[[Due], bool]:
        if self._only is None:
            return self._is_looping
        wanted = _with_prerequisites(ctx.store.read(), self._only)
        return lambda due: self._is_looping(due) or not (due.pr in wanted or due.action == DISCOVER)

    def _is_looping(self, due: Due) -> bool:
        return self._repeats[due.action.skill, due.action.mode, due.pr] >= _MOST_REPEATS


def drain(
    ctx: Context,
    *,
    jobs: int,
    max_minutes: float | None,
    show_progress: bool,
    only: int | None = None,
    begin: Callable[[Context], Result] = sweep,
) -> Result:
    """Runs heartbeats until nothing is due. With `only`, works on just that PR and its prerequisites."""
    progress = Progress()

    def on_action(result: Result) -> None:
        # Other errors are reported in the drain's own result.
        if show_progress or (result["status"] == "error" and result.get("pr")):
            waiting = waiting_for_us(state := ctx.store.read())
            waiting &= _with_prerequisites(state, only) if only else waiting
            print(
                f"[{progress.describe(waiting, time.monotonic() - started)}] {describe_action(result)}", file=sys.stderr
            )

    ctx.suite_slots, started = jobs, time.monotonic()
    run = _Drain(started + (max_minutes or float("inf")) * 60, on_action, jobs, only)
    run.note(begin(ctx))
    if only and not run.fatal:
        _retest_alone(ctx, only)
    for _ in range(jobs - 1):
        run.add_helper(ctx)
    run.work(ctx)
    for helper in run.helpers:
        helper.join()
    if run.fatal and run.fatal["status"] == "misconfigured" and run.fatal.get("skill"):
        report_if_due(ctx)  # the digest tells the operator about the misconfiguration
    result = run.fatal or _sum_up(run, time.monotonic() - started)
    return result | _pr_status(ctx.store.read(), only) if only and result["status"] == "ok" else result


def _with_prerequisites(state: State, number: int) -> set[int]:
    entry = state.get(number)
    return {number, *(each.pr for each in (prerequisites_of(entry, state.get) if entry else ()))}


def _retest_alone(ctx: Context, number: int) -> None:
    """Schedules a retest of this PR if its base has moved. Otherwise it would wait for a batch with other ready PRs."""
    if (entry := ctx.store.read().get(number)) and entry.verdict.awaits_retest:
        with ctx.store.transaction() as state:
            state.change(number, lambda current: lifecycle.add_errand(current, RETEST))


def _pr_status(state: State, number: int) -> Result:
    if (entry := state.get(number)) is None:
        raise BadArgs(f"#{number} is not an open PR of {state.notes.repo}. Check the number.")
    wait = wait_of(entry)
    return {"pr": number, "decision": entry.verdict.decision, "summary": f"#{number} {wait.label}: {wait.why}"}


def _sum_up(run: _Drain, seconds: float) -> Result:
    """Builds the drain's result. A PR's failure is counted, but does not fail the drain."""
    counts = Counter(result["status"] for result in run.results)
    first = run.results[0]
    status = first["status"] if first["status"] in ("error", "deferred") else "ok"
    troubles = "".join(
        f", {counts[name]} {word}" for name, word in (("error", "failed"), ("deferred", "deferred")) if counts[name]
    )
    stopped = "time" if run.is_out_of_time else "busy" if run.left_to_others else "idle"
    endings = {"time": "The time is up", "busy": f"The rest waits: {run.left_to_others}", "idle": "Nothing more is due"}
    result = {
        "status": status,
        "summary": f"{len(run.results)} actions in {seconds:.0f} s{troubles}. {endings[stopped]}; `prj status` shows the verdicts.",
        "actions": len(run.results),
        "failed": counts["error"],
        "deferred": counts["deferred"],
        "stopped": stopped,
        "next": Again() if stopped == "time" or status == "deferred" else TODAY,
    }
    return (
        result
        | ({"reason": first["reason"]} if status != "ok" else {})
        | ({"not_installed": run.not_installed} if run.not_installed else {})
    )
