"""Lazily built GitHub, git, sandbox and model clients, so that an idle heartbeat pays for none of them.

A skill's entry point takes the Context, and hands the functions below it only what they use.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from . import locks
from .config import Config, values
from .config.values import Repo
from .errors import Outdated, PrjError
from .github.repository_moves import current_name, note_move
from .queue.entries import PrEntry
from .queue.lifecycle import DEPENDENCIES_CAUSE
from .runlog import RunLog
from .state_io import Store
from .workspace import Workspace

if TYPE_CHECKING:
    from .agent.client import Agent
    from .git.changes import Change
    from .git.mirror import Mirror
    from .github.client import GitHub
    from .github.reader import PullReader
    from .github.transport import Transport
    from .model.pulls import Person, PullRequest
    from .model.results import SuiteResult
    from .review.case import Case
    from .sandbox.sandbox import Sandbox
    from .testing.suites import Suites


class Context:
    def __init__(
        self,
        workspace: Workspace,
        config: Config,
        log: RunLog,
        *,
        dry_run: bool = False,
        transport: Transport | None = None,
        agent: Agent | None = None,
    ) -> None:
        self.suite_slots = 1  # test runs allowed at once, over all processes; a drain sets it to --jobs
        self.longest_suite_seconds = 0.0
        self._transport = transport
        self._agent = agent
        self._last_change: Change | None = None
        self.workspace = workspace
        self.configured_repo = config.repo  # as written in prj_repo; `config.repo` follows renames
        self.config = config._replace(repo=current_name(workspace, config.repo))
        self.log = log
        self.dry_run = dry_run
        self.store = Store(workspace, str(self.config.repo), log, read_only=dry_run, is_alias=self._is_alias)
        self.before_publishing: Callable[[], None] = lambda: None

    @cached_property
    def github(self) -> GitHub:
        github = self.github_for(self.config.repo)
        github.on_move = self._follow_rename
        return github

    def _follow_rename(self, old: Repo, new: Repo) -> None:
        note_move(self.workspace, old, new)
        self.config = self.config._replace(repo=new)
        self.log.write("repository-moved", old=str(old), new=str(new))

    def _is_alias(self, name: str) -> bool:
        """Whether `name` is another name of this repository. After a rename that no sweep saw, only GitHub knows."""
        with suppress(ValueError, PrjError):
            other, ours = (current_name(self.workspace, each) for each in (values.repo(name), self.config.repo))
            if str(other).lower() == str(ours).lower():
                return True
            if other.host == ours.host and str(self.github.name_of(other)).lower() == str(ours).lower():
                note_move(self.workspace, other, ours)
                return True
        return False

    def github_for(self, repo: Repo) -> GitHub:
        from .github.client import GitHub

        return GitHub(self.config._replace(repo=repo), self.workspace, self._transport)

    @cached_property
    def reader(self) -> PullReader:
        from .github.reader import PullReader

        return PullReader(self.github, self.config.bot_user)

    @cached_property
    def mirror(self) -> Mirror:
        from .git.mirror import Mirror

        return Mirror(self.workspace, self.config.repo)

    @cached_property
    def sandbox(self) -> Sandbox:
        from .sandbox.sandbox import Sandbox

        return Sandbox(self.config, self.workspace)

    @cached_property
    def suites(self) -> Suites:
        from .testing.suites import Suites

        ask = None
        if self.config.agent != "none" and not self.dry_run:
            from .agent.client import Agent

            ask = Agent(self.config, self.workspace, self.log, dry_run=False).ask  # always the configured model
        return Suites(
            self.config,
            self.workspace,
            self.mirror,
            self.sandbox,
            self.log,
            ask,
            slots=self.suite_slots,
            on_run=self._note_run,
        )

    def _note_run(self, result: SuiteResult) -> None:
        self.longest_suite_seconds = max(self.longest_suite_seconds, result.seconds)

    @cached_property
    def agent(self) -> Agent:
        from .agent.client import Agent

        return self._agent or Agent(self.config, self.workspace, self.log, dry_run=self.dry_run)

    @property
    def has_caller(self) -> bool:
        """Whether model tasks are answered by the caller of the command, not by a configured model."""
        return self._agent is not None

    @property
    def bot_login(self) -> str:
        return self.config.bot_user or self.store.read().notes.bot_login

    def trusts(self, person: Person) -> bool:
        return person.is_trusted(self.config.maintainer_logins)

    def trusts_author_of(self, number: int) -> bool:
        """Whether the PR's author is trusted. False for a PR that is not stored."""
        pull = self.stored_pull(number)
        return pull is not None and self.trusts(pull.author)

    def stored_pull(self, number: int) -> PullRequest | None:
        from .model.pulls import read_stored

        return read_stored(self.workspace.pr_dir(number))

    def pull(self, entry: PrEntry) -> PullRequest:
        pull = self.stored_pull(entry.pr_number)
        if pull is None or pull.head_sha != entry.head_sha:
            raise Outdated(f"PR #{entry.pr_number} must be read from GitHub again. Run `prj discover`.")
        return pull

    def change(self, entry: PrEntry) -> Change:
        from .git.changes import load_change

        change = load_change(self.mirror, self.store.read(), entry)
        if change != self._last_change:  # otherwise reuse the last Change, which has already read the diff from git
            self._last_change = change
        return self._last_change

    def case(self, entry: PrEntry) -> Case:
        from .github.base_checks import red_checks
        from .review.case import Case

        return Case(
            self.pull(entry),
            self.change(entry),
            self.suites,
            self.agent,
            self.config.maintainer_logins,
            self.bot_login,
            has_acked_dependencies=DEPENDENCIES_CAUSE in entry.question.acked,
            attempt=entry.progress.test_attempt,
            required_checks=lambda: self.reader.required_checks(entry.seen.base_ref),
            probe_seconds=self.config.probe_seconds,
            red_on_base=lambda: red_checks(self.github, self.change(entry).base),
        )

    def hold(self, subject: int | str, wait_seconds: float = 0) -> AbstractContextManager[None]:
        """Locks a PR, or a repository-wide skill by name. Raises Busy."""
        what = f"PR #{subject}" if isinstance(subject, int) else subject
        name = f"pr-{subject}" if isinstance(subject, int) else subject
        folder = (
            self.workspace.locks
            if self.workspace.queue == self.workspace.tree or self.dry_run
            else self.workspace.queue
        )
        return locks.hold(folder / f"{name}.lock", wait_seconds=wait_seconds, what=what)

    def take_spend(self) -> dict[str, int]:
        """GitHub requests and writes since this was last called."""
        if "github" not in self.__dict__:
            return {}
        spent = dict(self.github.spent)
        self.github.spent.clear()
        return spent

    def close(self) -> None:
        if "mirror" in self.__dict__:
            self.mirror.objects.close()

    def twin(self, *, agent: Agent | None = None) -> Context:
        """Returns a copy with its own clients, for another thread or for another agent to answer model tasks."""
        twin = Context(
            self.workspace, self.config, self.log, dry_run=self.dry_run, transport=self._transport, agent=agent
        )
        twin.configured_repo = self.configured_repo
        twin.suite_slots = self.suite_slots
        return twin


@contextmanager
def open_context(
    workspace: Workspace, config: Config, log: RunLog, *, dry_run: bool, transport: Transport | None = None
) -> Iterator[Context]:
    """Yields a Context, and closes it afterwards. A dry run's Context fetches and tests in a temporary folder."""
    with ExitStack() as stack:
        if dry_run:
            from tempfile import TemporaryDirectory

            workspace = workspace._replace(scratch=Path(stack.enter_context(TemporaryDirectory(prefix="prj-dry-run-"))))
        yield stack.enter_context(closing(Context(workspace, config, log, dry_run=dry_run, transport=transport)))
