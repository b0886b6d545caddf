"""Adding commits to a PR's own branch, and remembering what our pushes did to it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from prj_core import clock
from prj_core.claims.repairs.commits import Commit
from prj_core.github.writes.mode_writes import AdvanceBranch
from prj_core.model.merge_status import MergeStatus
from prj_core.model.pulls import PullRequest

from .session import Session

_FILE = "pushes.json"
_CHECKS_START_WITHIN = timedelta(minutes=5)
_LAG_POLLS, _LAG_SECONDS = 10, 3


@dataclass(frozen=True)
class Pushes:
    """The record of our pushes. It is saved before each push, so that it survives a crash."""

    commits: tuple[Commit, ...] = ()
    last_at: str = ""
    checks: tuple[str, ...] = ()  # the checks that ran before the last push
    failed_checks: tuple[str, ...] = ()
    live_threads: tuple[str, ...] = ()  # open when we pushed; they still count if our commit outdates them
    offered: tuple[Commit, ...] = ()  # offered in a fix PR, which anybody may merge

    def awaited_checks(self, head: str) -> tuple[str, ...]:
        """The checks to wait for on `head` after our push.

        Checks that failed before are always awaited. The rest only for five minutes, as a path filter may skip them.
        """
        if not self.commits or self.commits[-1].on_branch != head:
            return ()
        return self.failed_checks if clock.has_elapsed(self.last_at, _CHECKS_START_WITHIN, clock.now()) else self.checks


def load_pushes(session: Session) -> Pushes:
    return session.load(_FILE, Pushes) or Pushes()


def why_not_pushable(status: MergeStatus, login: str) -> str:
    pull = status.pull
    if pull.head_repo is None:
        return "The PR's repository has been deleted, so it has no branch to push to."
    if not pull.is_fork and pull.head_ref == status.default_branch:
        return f"The PR comes from {pull.head_ref}, the default branch, which is never pushed to."
    if pull.is_fork and not pull.maintainer_can_modify and pull.head_repo.lower().partition("/")[0] != login:
        return "The PR's author has not allowed edits by maintainers."
    return ""


def note_push(session: Session, pull: PullRequest, commits: Sequence[Commit]) -> None:
    old = load_pushes(session)
    awaited = old.awaited_checks(pull.head_sha)
    pushes = replace(
        old,
        commits=(*(commit for commit in old.commits if commit not in commits), *commits),
        last_at=clock.stamp(),
        checks=tuple(sorted({*awaited, *(check.name for check in pull.checks)})),
        failed_checks=tuple(
            sorted({*(name for name in awaited if name in old.failed_checks), *(c.name for c in pull.failed_checks)})
        ),
        live_threads=_live_threads(old, pull),
    )
    session.save(_FILE, pushes)


def note_offer(session: Session, pull: PullRequest, commits: Sequence[Commit]) -> None:
    old = load_pushes(session)
    offered = tuple(dict.fromkeys((*old.offered, *commits)))
    session.save(_FILE, replace(old, offered=offered, live_threads=_live_threads(old, pull)))


def note_merge(session: Session, commits: Sequence[Commit], merge: str) -> None:
    """Records that a fix PR with these commits was merged into the branch, by anyone and by any method."""
    old = load_pushes(session)
    landed = {commit.sha: replace(commit, merged_as=merge) for commit in commits}
    earlier = (commit for commit in old.commits if commit.sha not in landed)
    session.save(_FILE, replace(old, commits=(*earlier, *landed.values()), last_at=clock.stamp()))


def _live_threads(old: Pushes, pull: PullRequest) -> tuple[str, ...]:
    live = {each.thread_id for each in pull.comments if each.thread_id and not (each.resolved or each.outdated)}
    return tuple(sorted({*old.live_threads, *live}))


def push_commits(session: Session, seen: PullRequest, commits: Sequence[Commit]) -> None:
    """Pushes to the PR's branch. Raises Outdated if someone else has pushed, or PushRefused or Deferred on failure."""
    pull, tip = session.reread(seen), commits[-1].sha
    note_push(session, pull, commits)
    session.send(AdvanceBranch(f"push:{tip}", pull.head_repo or "", pull.head_ref, pull.head_sha, tip), pull)


def read_after_push(session: Session, old_head: str) -> MergeStatus:
    """Polls until the API shows the push, since the API lags a moment behind git."""
    for _ in range(_LAG_POLLS):
        status = session.read_status()
        if status.pull.head_sha != old_head or status.pull.state != "OPEN":
            return status
        clock.sleep(_LAG_SECONDS)
    return replace(status, gaps=(*status.gaps, "the pushed commit, which the API does not show yet"))
