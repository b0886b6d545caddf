"""Handling failures: a PR backs off, and goes to the maintainer after three on one head. Outages do not count."""

from __future__ import annotations

import errno
from contextlib import suppress
from datetime import datetime, timedelta

from .. import clock
from ..errors import Busy, Deferred, DiskFull, Misconfigured, Outdated, PrjError, TestsDeferred, TooLarge
from ..queue import lifecycle
from ..queue.entries import Advice, PrEntry
from ..queue.phases import PUBLISH, Action, Phase, Step
from ..queue.state import Alert, State
from ..runlog import RunLog
from ..state_io import Store

MAX_FAILURES = 3
_FIRST_BACKOFF = timedelta(minutes=5)
_LONGEST_BACKOFF = timedelta(hours=2)


def as_prj_error(error: Exception, log: RunLog) -> PrjError:
    """Converts any exception to a one-line PrjError. An unexpected exception's traceback goes to the run log."""
    if isinstance(error, PrjError):
        return error
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return DiskFull()
    if isinstance(error, OSError) and error.errno in (errno.EACCES, errno.EROFS, errno.ENOTDIR):
        return Misconfigured(f"{error.filename}: {error.strerror}. Run as the user who owns the project root.")
    import traceback

    from ..text import one_line, redact

    log.write("crash", traceback=redact("".join(traceback.format_exception(error))))
    return PrjError(
        f"Unexpected {type(error).__name__}: {one_line(error, 200)}. The run log has the traceback; please report it."
    )


def backoff(failures: int, now: datetime) -> str:
    return clock.iso(now + min(_FIRST_BACKOFF * 3 ** min(max(failures, 1) - 1, 5), _LONGEST_BACKOFF))


def store_failure(store: Store, action: Action, entry: PrEntry | None, failure: PrjError) -> None:
    if isinstance(failure, Misconfigured):
        return
    # On a full disk nothing is stored, and the action is simply due again.
    with suppress(OSError, Busy), store.transaction(by="failure") as state:
        if entry is None:
            note_system_failure(state, action.skill, failure, clock.now())
        elif (current := state.entry(entry.pr_number)).progress.round == entry.progress.round:
            state.put(after := after_failure(current, action, failure, clock.now()))
            if lifecycle.dependants_need_comparing(current, after):
                lifecycle.wake_dependants(state, {after.pr_number}, clock.stamp())
            if isinstance(failure, TestsDeferred):
                state.raise_alert(lifecycle.DEFERRED_TESTS_ALERT, str(failure), clock.stamp())
            if isinstance(failure, Outdated):
                state.note(sweep_wanted=True)


def note_system_failure(state: State, skill: str, failure: PrjError, now: datetime) -> None:
    """Records a repository-wide skill's failure as an alert under its name. The skill clears it on success."""
    failures = int((state.alert(skill) or Alert()).failures) + 1
    until = getattr(failure, "until", None) or backoff(failures, now)
    state.raise_alert(skill, str(failure), clock.iso(now), failures=str(failures), not_before=until)


def after_failure(entry: PrEntry, action: Action, failure: PrjError, now: datetime) -> PrEntry:
    if isinstance(failure, Outdated):
        return entry.with_seen(stale=True)
    is_deferral = isinstance(failure, Deferred | Busy)
    entry = entry.with_retry(failures=entry.retry.failures + (0 if is_deferral else 1), last_error=str(failure))
    if is_deferral or (entry.retry.failures < MAX_FAILURES and not isinstance(failure, TooLarge)):
        until = getattr(failure, "until", None) or backoff(1 if is_deferral else entry.retry.failures, now)
        return entry.with_unsent(not_before=until) if action == PUBLISH else entry.with_retry(not_before=until)
    if entry.phase is Phase.PLEASE_ADVISE:  # even the question cannot be posted; status and the digest still show it
        return entry.with_question(was_asked=True).with_unsent(items=()).with_retry(failures=0)
    what = "Publishing" if action == PUBLISH else action.skill
    question = (
        str(failure)
        if isinstance(failure, TooLarge)
        else f"{what} failed {MAX_FAILURES} times on this commit. {failure.in_public or failure}"
    )
    advice = Advice("failure", question, Step(entry.phase, entry.next_action))
    return lifecycle.ask_advice(entry.with_unsent(items=()) if action == PUBLISH else entry, advice, clock.iso(now))
