"""prj-report-daily: archives and mails the day's digest, or with --mode html writes the page of the whole backlog."""

from __future__ import annotations

from argparse import ArgumentParser
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from prj_core import clock, mail
from prj_core.config import Config
from prj_core.context import Context
from prj_core.errors import BadArgs, PrjError
from prj_core.files import write_atomic
from prj_core.queue.phases import REPORT
from prj_core.queue.state import State
from prj_core.runlog import RunLog
from prj_core.runtime.failures import store_failure
from prj_core.runtime.outcome import Outcome
from prj_core.runtime.skill import Request, Skill
from prj_core.text import plural
from prj_core.workspace import Workspace

from .activity import READ_UP_TO_HERE
from .delivery import OUTGOING_FILE, Delivery, send_digest, settle, todays_delivery
from .digest import Digest, render_digest
from .history import record_today
from .snapshot import Snapshot, read_snapshot

PAGE_FILE = "status.html"  # under reports/


def _run(ctx: Context, request: Request) -> Outcome:
    output = request.options.get("output") or ""
    if request.mode == "html":
        return _write_page(ctx, output)
    if output:
        raise BadArgs("--output names the file for the page. Add --mode html.")
    try:
        return _report(ctx, again=bool(request.options.get("force")))
    except PrjError as failure:
        if request.by_hand and not ctx.dry_run:  # the executor records only a heartbeat's failures
            store_failure(ctx.store, REPORT, None, failure)
        raise


def _report(ctx: Context, *, again: bool) -> Outcome:
    state, now, everyone = ctx.store.read(), clock.now(), mail.recipients(ctx.config)
    delivery = todays_delivery(state, now, everyone, again=again)
    to = [address for address in everyone if address not in delivery.accepted]
    if ctx.dry_run:
        digest = render_digest(_snapshot(ctx.workspace, ctx.config, state, delivery, now))
        result = {"subject": digest.subject, "counts": digest.counts, "to": to, "text": digest.text}
        return Outcome(f"would archive{' and send' if to else ''}: {digest.subject}", result=result)

    archive, outgoing = ctx.workspace.reports / f"{delivery.day}.md", ctx.workspace.reports / OUTGOING_FILE
    result = {"archive": str(archive), "sent_to": to}
    if everyone and delivery.accepted and not to:
        summary = "today's digest has gone out; --force sends a fresh one"
        return Outcome(summary, "idle", result, change_state=lambda current: settle(current, delivery))

    # If someone may already have this digest, resend the same bytes. Otherwise render a fresh one.
    if not (to and delivery.may_have_arrived and outgoing.is_file()):
        if not delivery.accepted:  # keep `until` once someone has a copy: tomorrow's digest starts there
            delivery = replace(delivery, until=clock.iso(now))
        digest = _archive(ctx.log, _snapshot(ctx.workspace, ctx.config, state, delivery, now), archive)
        result |= {"subject": digest.subject, "counts": digest.counts}
        if not mail.is_configured(ctx.config):
            summary = f"archived {archive}; no mail is configured"
            return Outcome(summary, result=result, change_state=lambda current: settle(current, delivery))
        write_atomic(outgoing, mail.compose(ctx.config, digest.subject, digest.text, digest.html, key=delivery.key))
    send_digest(ctx.store, ctx.config, ctx.workspace.root, delivery, outgoing.read_bytes(), to)
    outgoing.unlink(missing_ok=True)
    return Outcome(f"sent to {plural(len(to), 'recipient')}, and archived {archive}", result=result)


def _snapshot(workspace: Workspace, config: Config, state: State, delivery: Delivery, now: datetime) -> Snapshot:
    """Reads the snapshot, without any alert about sending the digest, which would be outdated once the mail arrives."""
    snapshot = read_snapshot(workspace, config, state, delivery.since, now)
    return replace(snapshot, alerts={name: text for name, text in snapshot.alerts.items() if name != SKILL.name})


def _archive(log: RunLog, snapshot: Snapshot, path: Path) -> Digest:
    log.write(READ_UP_TO_HERE, until=clock.iso(snapshot.now))
    digest = render_digest(snapshot)
    write_atomic(path, digest.markdown)
    write_atomic(path.with_suffix(".html"), digest.html)
    record_today(path.parent, snapshot.now.astimezone().date(), snapshot.open_entries)
    return digest


def _write_page(ctx: Context, output: str) -> Outcome:
    from .page import render_page

    now = clock.now()
    snapshot = read_snapshot(ctx.workspace, ctx.config, ctx.store.read(), clock.iso(now - timedelta(days=1)), now)
    page = render_page(ctx.workspace, snapshot)
    path = Path(output).expanduser().absolute() if output else ctx.workspace.reports / PAGE_FILE
    try:
        if path.exists() and not path.is_file():
            raise BadArgs(f"{path} is not an ordinary file. Name a file, such as status.html.")
        if not ctx.dry_run:
            write_atomic(path.resolve(), page, durable=False)
    except OSError as error:
        raise BadArgs(f"{path} cannot be written ({error.strerror}). Name another file.") from None
    summary = f"{'would write' if ctx.dry_run else 'wrote'} {path}"
    return Outcome(summary, result={"path": str(path), "open_prs": len(snapshot.open_entries)})


def _add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="send a fresh digest although today's has gone out")
    parser.add_argument("--output", metavar="FILE", help=f"with --mode html (default: reports/{PAGE_FILE})")


SKILL = Skill(
    REPORT.skill,
    "Archives and mails the daily digest, or writes one page of the whole backlog.",
    _run,
    per_pr=False,
    modes=("html",),
    add_arguments=_add_arguments,
)
