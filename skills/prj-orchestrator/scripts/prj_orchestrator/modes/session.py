"""One command's work on one PR: its folder under modes/<n>/, its records, and its writes to GitHub."""

from __future__ import annotations

import json
import shutil
import sys
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from prj_core import clock
from prj_core.agent.client import Agent
from prj_core.config.values import Repo
from prj_core.context import Context
from prj_core.errors import Busy, Outdated, PrjError
from prj_core.files import append_line, read_json, write_atomic
from prj_core.git.changes import fetch_change
from prj_core.git.mirror import Mirror
from prj_core.github.base_checks import red_checks
from prj_core.github.client import GitHub
from prj_core.github.merge_status import MergeStatus, read_merge_status
from prj_core.github.reader import PullReader
from prj_core.github.replies import Outage
from prj_core.github.writes import Receipt, Write
from prj_core.model.pulls import PullRequest, with_orders
from prj_core.pack import ORCHESTRATOR
from prj_core.queue.entries import PrEntry
from prj_core.queue.lifecycle import DEPENDENCIES_CAUSE
from prj_core.queue.phases import Action
from prj_core.records import from_json, to_json
from prj_core.review.case import Case
from prj_core.runlog import RunLog
from prj_core.runtime import open_tasks, outbox
from prj_core.runtime.cli import Invocation, add_exchange_arguments
from prj_core.runtime.exchange import caller_of, with_caller
from prj_core.text import one_line, templates

T = TypeVar("T")

ASSETS = templates.assets_of(__file__) / "modes"
PLAN_FILE = "plan.json"
_CLAIM_TRIES, _CLAIM_PAUSE_SECONDS = 90, 10  # a heartbeat may be running this PR's tests
_BETWEEN_ACTIONS_SECONDS = 0.05


def add_common_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--pr", "--branch", required=True, metavar="REF", help="a number, #N, owner/repo#N, a URL or a branch"
    )
    parser.add_argument("--confirm", default="", metavar="DIGEST", help="go ahead with the plan that has this digest")
    add_exchange_arguments(parser)


def words(values: Iterable[str]) -> tuple[str, ...]:
    """A flag's values, whether they were split by spaces or by commas."""
    return tuple(dict.fromkeys(word.strip() for value in values for word in value.split(",") if word.strip()))


def render(template: str, /, **values: Any) -> str:
    return templates.render(ASSETS, template, **values).strip()


class Remote(NamedTuple):
    """Another repository, such as the fork that a fix PR lives in."""

    github: GitHub
    reader: PullReader
    mirror: Mirror
    bot_login: str
    log: RunLog


class Session:
    def __init__(self, ctx: Context, mode: str, number: int, confirm: str = "", *, offline: bool = False) -> None:
        self.ctx = ctx
        self.mode = mode
        self.number = number
        self.confirm = confirm
        self.offline = offline
        self.remote: Context | Remote = ctx
        # A dry run's scratch folder is temporary, and fixtures must not leave records about the real PR.
        self.folder = ctx.workspace.scratch / "modes" / ("fixtures" if offline else "") / str(number)
        self.own_folder = self.folder / mode
        self.pr_dir = ctx.workspace.pr_dir(number)  # the pipeline's artifacts
        self._has_claim = False

    def for_fix_pull(self, slug: str, name: str) -> Session:
        """A session for our fix PR into this PR's branch. The pipeline has no records of that PR."""
        ctx, inner = self.ctx, Session(self.ctx, self.mode, self.number)
        github = ctx.github_for(Repo(ctx.config.repo.host, *slug.split("/")))
        inner.remote = Remote(github, PullReader(github, self.login), ctx.mirror, self.login, ctx.log)
        inner.folder = inner.pr_dir = self.own_folder / "fix-pr" / name
        return inner

    @cached_property
    def agent(self) -> Agent:
        ctx = self.ctx
        return (
            Agent(ctx.config, ctx.workspace, ctx.log, dry_run=True)
            if self.offline and not ctx.has_caller
            else ctx.agent
        )

    @property
    def is_for_fix_pull(self) -> bool:
        return self.remote is not self.ctx

    def entry(self, pull: PullRequest) -> PrEntry | None:
        """The queue's entry, if it is for this head. A mode also works when the queue is missing or unreadable."""
        with suppress(PrjError):
            entry = None if self.is_for_fix_pull or self.offline else self.ctx.store.read().get(self.number)
            return entry if entry and entry.head_sha == pull.head_sha else None
        return None

    def note_merge(self, status: MergeStatus) -> None:
        """Records the base's new tip now, not at the next sweep: the other ready PRs were tested without it."""
        with suppress(PrjError):
            if status.merge_commit and self.ctx.store.read().has_entries:
                with self.ctx.store.transaction() as state:
                    tips = {**state.notes.base_tips, status.pull.base_ref: status.merge_commit}
                    state.note(base_tips=tips, sweep_wanted=True)

    def case(self, pull: PullRequest) -> Case:
        ctx, entry = self.ctx, self.entry(pull) or PrEntry(pull.number)
        change = fetch_change(ctx.mirror, pull.number, pull.head_sha, pull.base_ref, pull.base_sha)
        return Case(
            pull,
            change,
            ctx.suites,
            self.agent,
            ctx.config.maintainer_logins,
            self.login,
            has_acked_dependencies=DEPENDENCIES_CAUSE in entry.question.acked,
            attempt=entry.progress.test_attempt,
            probe_seconds=ctx.config.probe_seconds,
            red_on_base=lambda: () if self.offline else red_checks(self.remote.github, change.base),
        )

    def read_status(self) -> MergeStatus:
        status = read_merge_status(self.remote.reader, self.number)
        return replace(status, pull=with_orders(status.pull, self.pr_dir))

    @property
    def why_read_only(self) -> str:
        if self.ctx.dry_run or self.offline:
            return "This is a dry run, so nothing was written to GitHub."
        why = "prj_publish is false, so nothing was written to GitHub. `prj setup --publish` turns it on."
        return "" if self.ctx.config.publish else why

    @property
    def login(self) -> str:
        return self.ctx.bot_login if self.offline else self.ctx.reader.bot_login

    def say(self, news: str) -> None:
        print(f"prj: #{self.number}: {one_line(news, 500)}", file=sys.stderr, flush=True)

    def load(self, name: str, kind: type[T]) -> T | None:
        """Falls back to the real records, so that a dry run starts from them."""
        workspace = self.ctx.workspace
        for folder in (self.folder, workspace.tree / self.folder.relative_to(workspace.scratch)):
            try:
                return from_json(kind, json.loads((folder / name).read_bytes()))
            except FileNotFoundError:
                continue
            except ValueError:
                raise PrjError(f"{folder / name} cannot be read. Delete it, and run the command again.") from None
        return None

    def save(self, name: str, record: Any) -> None:
        self.save_text(name, json.dumps(to_json(record), indent=1))

    def save_text(self, name: str, text: str) -> Path:
        write_atomic(self.folder / name, f"{text}\n")
        return self.folder / name

    @contextmanager
    def claim(self) -> Iterator[bool]:
        """Locks the PR against heartbeats, and yields whether it had to wait. Reentrant. Raises Busy."""
        if self._has_claim:
            yield False
            return
        with ExitStack() as held:
            has_waited = self._take_lock(held)
            self._has_claim = True
            try:
                yield has_waited
            finally:
                self._has_claim = False

    def _take_lock(self, held: ExitStack) -> bool:
        tries = 0
        while True:
            try:
                held.enter_context(self.ctx.hold(self.number, _BETWEEN_ACTIONS_SECONDS))
                return tries > 0
            except Busy:
                if tries == _CLAIM_TRIES:
                    raise
            if not tries:
                self.say("Waiting for a heartbeat to finish its work on this PR.")
            tries += 1
            clock.sleep(_CLAIM_PAUSE_SECONDS)

    def send(
        self,
        write: Write,
        pull: PullRequest,
        *,
        via: Context | Remote | None = None,
        pull_via: Context | Remote | None = None,
    ) -> Receipt:
        """Records the write, then makes it. `pull` must be freshly read.

        For a fork, `via` is where the write goes, and `pull_via` where `pull` lives. The record is never replayed:
        after a crash the command works out again what is due, and each write checks whether it already took effect.
        """
        assert not self.why_read_only
        remote = via or self.remote
        with self.claim() as has_waited:
            if has_waited:
                pull = self.reread(pull, via=pull_via)
            item = outbox.record(self.own_folder, write)
            append_line(self.own_folder / "writes.log", {"ts": clock.stamp(), "write": item}, durable=True)
            try:
                receipt = write.perform(remote, pull)
            except Outage:  # the write may have succeeded, so retry on a fresh reading
                receipt = write.perform(remote, (pull_via or self.remote).reader.read(pull.number))
            outbox.save_receipts(self.own_folder, {write.key: receipt})
            outbox.discard_unlisted(self.own_folder, ())
            self._ask_for_a_sweep()
        self.ctx.log.write("mode-write", mode=self.mode, pr=self.number, key=write.key)
        return receipt

    def _ask_for_a_sweep(self) -> None:
        """Marks the PR's entry stale after a write. The write is already made, so queue errors are ignored."""
        with suppress(PrjError):
            if self.ctx.store.read().get(self.number):
                with self.ctx.store.transaction() as state:
                    if (entry := state.entry(self.number)).is_open:
                        state.put(entry.with_seen(stale=True))
                        state.note(sweep_wanted=True)

    def has_sent(self, key: str) -> bool:
        return key in outbox.read_receipts(self.own_folder)

    def reread(self, seen: PullRequest, *, via: Context | Remote | None = None) -> PullRequest:
        """Call just before a write, since tests and confirmation take time. Raises Outdated if the PR has moved."""
        pull = (via or self.remote).reader.read(seen.number)
        if (pull.state, pull.head_sha, pull.base_ref) != ("OPEN", seen.head_sha, seen.base_ref):
            raise Outdated(f"PR #{seen.number} was pushed to, retargeted or closed meanwhile. Run the command again.")
        return pull


@contextmanager
def open_session(call: Invocation, ctx: Context, mode: str, number: int, *, offline: bool = False) -> Iterator[Session]:
    """Allows one mode at a time on a PR. Heartbeats keep working on the PR, except while the mode writes."""
    with ctx.hold(f"modes-{number}"):
        session = Session(ctx, mode, number, call.args.confirm.strip(), offline=offline)
        shutil.rmtree(session.folder / "queues", ignore_errors=True)  # an earlier release's cache
        shown = read_json(session.own_folder / PLAN_FILE) or {}
        if ctx.has_caller:
            caller_of(ctx).answered(number)
        elif shown.get("by_caller") and shown.get("digest") == session.confirm:  # the plan used a caller's answers
            session = Session(ctx := with_caller(ctx), mode, number, session.confirm, offline=offline)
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
