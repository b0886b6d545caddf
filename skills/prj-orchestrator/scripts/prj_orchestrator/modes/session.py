"""One command's work on one PR: its folder under modes/<n>/, its records, and its writes to GitHub."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from prj_core import clock
from prj_core.agent.client import Agent
from prj_core.config.values import Repo
from prj_core.context import Context
from prj_core.errors import Busy, Outdated, PrjError
from prj_core.files import append_line, write_atomic
from prj_core.git.changes import fetch_change
from prj_core.git.mirror import Mirror
from prj_core.github.base_checks import red_checks
from prj_core.github.client import GitHub
from prj_core.github.merge_status import read_merge_status
from prj_core.github.reader import PullReader
from prj_core.github.replies import Outage
from prj_core.github.writes import Receipt, Write
from prj_core.model.merge_status import MergeStatus
from prj_core.model.pulls import PullRequest, with_orders
from prj_core.queue.entries import PrEntry
from prj_core.queue.lifecycle import DEPENDENCIES_CAUSE
from prj_core.records import from_json, to_json
from prj_core.review.case import Case
from prj_core.runlog import RunLog
from prj_core.runtime import outbox
from prj_core.text import one_line

from .confirmation import Confirmation

T = TypeVar("T")

_LOCK_TRIES, _LOCK_PAUSE_SECONDS = 90, 10  # a heartbeat may be running this PR's tests
_BETWEEN_ACTIONS_SECONDS = 0.05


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
        self.offline = offline
        self.remote: Context | Remote = ctx
        # A dry run's scratch folder is temporary, and fixtures must not leave records about the real PR.
        self.folder = ctx.workspace.scratch / "modes" / ("fixtures" if offline else "") / str(number)
        self.own_folder = self.folder / mode
        self.pr_dir = ctx.workspace.pr_dir(number)  # the pipeline's artifacts
        self.confirmation = Confirmation(ctx, mode, number, self.own_folder, confirm, offline=offline)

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
    def login(self) -> str:
        return self.ctx.bot_login if self.offline else self.ctx.reader.bot_login

    def say(self, news: str) -> None:
        print(f"prj: #{self.number}: {one_line(news, 500)}", file=sys.stderr, flush=True)

    def load(self, name: str, kind: type[T]) -> T | None:
        """Loads a record, or returns None. A dry run falls back to the real records."""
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

    def save_files(self, files: Mapping[str, str | bytes | None]) -> None:
        """Saves a step's files, which a heartbeat would keep in the PR's folder."""
        for name, content in files.items():
            if content:
                write_atomic(self.folder / name, content)

    def save_text(self, name: str, text: str) -> Path:
        write_atomic(self.folder / name, f"{text}\n")
        return self.folder / name

    @contextmanager
    def lock(self) -> Iterator[bool]:
        """Locks the PR against heartbeats, and yields whether it had to wait. Raises Busy."""
        with ExitStack() as held:
            for tries in count():
                try:
                    held.enter_context(self.ctx.hold(self.number, _BETWEEN_ACTIONS_SECONDS))
                    break
                except Busy:
                    if tries == _LOCK_TRIES:
                        raise
                if not tries:
                    self.say("Waiting for a heartbeat to finish its work on this PR.")
                clock.sleep(_LOCK_PAUSE_SECONDS)
            yield tries > 0

    def send(self, write: Write, pull: PullRequest, *, to: Context | Remote | None = None) -> Receipt:
        """Makes the write under the PR's lock. `pull` must be freshly read. `to` is the fork that it goes to, if any."""
        with self.lock() as has_waited:
            return self.send_locked(write, self.reread(pull) if has_waited else pull, to=to)

    def send_locked(self, write: Write, pull: PullRequest, *, to: Context | Remote | None = None) -> Receipt:
        """Records the write, then makes it. The caller holds the lock.

        The record is never replayed: after a crash the command works out again what is due, and each write checks
        whether it already took effect.
        """
        assert not self.confirmation.why_read_only
        item = outbox.record(self.own_folder, write)
        append_line(self.own_folder / "writes.log", {"ts": clock.stamp(), "write": item}, durable=True)
        try:
            receipt = write.perform(to or self.remote, pull)
        except Outage:  # the write may have succeeded, so refetch the PR before retrying
            receipt = write.perform(to or self.remote, self.remote.reader.read(pull.number))
        outbox.save_receipts(self.own_folder, {write.key: receipt})
        outbox.discard_unlisted(self.own_folder, ())
        self.ask_for_a_sweep()
        self.ctx.log.write("mode-write", mode=self.mode, pr=self.number, key=write.key)
        return receipt

    def ask_for_a_sweep(self) -> None:
        """Marks the PR's entry stale after a write. The write is already made, so queue errors are ignored."""
        with suppress(PrjError):
            if self.ctx.store.read().get(self.number):
                with self.ctx.store.transaction() as state:
                    if (entry := state.entry(self.number)).is_open:
                        state.put(entry.with_seen(stale=True))
                        state.note(sweep_wanted=True)

    def has_sent(self, key: str) -> bool:
        return key in outbox.read_receipts(self.own_folder)

    def reread(self, seen: PullRequest) -> PullRequest:
        """Refetches the PR, just before a write. Raises Outdated if it was pushed to, retargeted or closed."""
        pull = self.remote.reader.read(seen.number)
        if (pull.state, pull.head_sha, pull.base_ref) != ("OPEN", seen.head_sha, seen.base_ref):
            raise Outdated(f"PR #{seen.number} was pushed to, retargeted or closed meanwhile. Run the command again.")
        return pull
