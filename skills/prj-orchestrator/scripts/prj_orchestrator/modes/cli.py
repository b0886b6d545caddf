"""What the three commands share: their flags, their session and their printed result."""

from __future__ import annotations

import shutil
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from prj_core.context import Context
from prj_core.errors import PrjError
from prj_core.pack import ORCHESTRATOR
from prj_core.queue.phases import Action
from prj_core.runtime import open_tasks
from prj_core.runtime.caller_agent import caller_of, with_caller
from prj_core.runtime.cli import Invocation, Result, add_exchange_arguments
from prj_core.runtime.next_steps import Again
from prj_core.text import one_line

from .session import Session
from .wording import render


def add_common_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--pr", "--branch", required=True, metavar="REF", help="a number, #N, owner/repo#N, a URL or a branch"
    )
    parser.add_argument("--confirm", default="", metavar="DIGEST", help="go ahead with the plan that has this digest")
    add_exchange_arguments(parser)


def words(values: Iterable[str]) -> tuple[str, ...]:
    """A flag's values, whether they were split by spaces or by commas."""
    return tuple(dict.fromkeys(word.strip() for value in values for word in value.split(",") if word.strip()))


@contextmanager
def open_session(call: Invocation, ctx: Context, mode: str, number: int, *, offline: bool = False) -> Iterator[Session]:
    """Yields a Session, locking out other modes on this PR. Heartbeats are locked out only while the mode writes."""
    with ctx.hold(f"modes-{number}"):
        session = Session(ctx, mode, number, call.args.confirm.strip(), offline=offline)
        shutil.rmtree(session.folder / "queues", ignore_errors=True)  # an earlier release's cache
        if ctx.has_caller:
            caller_of(ctx).answered(number)
        elif session.confirmation.confirmed.by_caller:
            session = Session(ctx := with_caller(ctx), mode, number, session.confirmation.given, offline=offline)
        try:
            yield session
            if ctx.has_caller:
                open_tasks.note_closed(ctx.workspace, number)
        except open_tasks.TaskIsOpen as stop:
            stop.skill = ORCHESTRATOR
            open_tasks.note_open(ctx.workspace, number, Action(ORCHESTRATOR, mode), stop.task)
            raise
        finally:
            ctx.log.write("mode", mode=mode, pr=number, **ctx.take_spend())


def printed_status(session: Session, failure: PrjError | None) -> Result:
    """The fields that go beside `result`."""
    failed = {"status": failure.status, "reason": str(failure)} if failure else {}
    return session.confirmation.printed | failed | {"mode": session.mode, "pr": session.number}


def summed_up(printed: Result, then: Again | None = None) -> Result:
    """Adds `summary`, and `then` as `next` unless the run failed or awaits confirmation."""
    summary = one_line(render("summary.txt", printed=printed, result=printed["result"]), 1000)
    return printed | {"summary": summary} | ({"next": then} if printed["status"] in ("ok", "blocked") else {})
