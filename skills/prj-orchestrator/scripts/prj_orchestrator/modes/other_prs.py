"""A PR's current relations to other PRs: what the queue knows, updated from GitHub."""

from __future__ import annotations

from contextlib import suppress

from prj_core.context import Context
from prj_core.git.changes import Change, fetch_heads
from prj_core.git.mirror import MissingRef
from prj_core.git.stacks import find_held, note_held
from prj_core.github.commands import DUPLICATE_OF, ruling
from prj_core.github.lookups import is_in_merge_queue
from prj_core.github.prerequisites import read_open_heads, stated_dependencies
from prj_core.model.merge_status import MergeStatus
from prj_core.model.pulls import PullRequest, with_orders
from prj_core.policy.blockers import HOLDS, OtherPrs, find_blockers
from prj_core.queue.entries import HELD, PrEntry
from prj_core.queue.lifecycle import DUPLICATE_LABEL
from prj_core.queue.phases import Decision, Phase
from prj_core.queue.prerequisites import prerequisites_of
from prj_core.queue.state import State


def read_other_prs(ctx: Context, change: Change, status: MergeStatus) -> OtherPrs:
    pull, state = status.pull, _with_open_prs(ctx, status.pull)
    note_held(state, find_held(ctx.mirror, state, pull.base_ref, change.base))

    def entry_of(current: PullRequest) -> PrEntry:
        entry = _entry_at(state, current.number, current.head_sha)
        return entry.with_seen(draft=current.draft, stated_dependencies=stated_dependencies(current))

    def lookup(number: int) -> PrEntry | None:
        found = [pull] if number == pull.number else ctx.reader.read_many([number])
        return _with_current_blockers(ctx, entry_of(found[0]), found[0]) if found else None

    entry = entry_of(pull)
    clashes = entry.related.clashes
    queued = [each.pr for each in clashes if status.has_queue and is_in_merge_queue(ctx.github, each.pr)]
    return OtherPrs(_original(ctx, entry, pull), clashes, tuple(queued), prerequisites_of(entry, lookup))


def _with_open_prs(ctx: Context, pull: PullRequest) -> State:
    """An unsaved copy of the queue, updated with the PRs that are open now, since no sweep may have run."""
    state, others = ctx.store.read(), list(read_open_heads(ctx.github))
    for number in set(state.open_numbers()) - {each.number for each in others}:
        state.put(state.entry(number)._replace(phase=Phase.ARCHIVED))
    for each in others:
        state.put(_entry_at(state, each.number, each.head_sha).with_seen(base_ref=each.base_ref))
    older = (each for each in others if each.base_ref == pull.base_ref and each.number < pull.number)
    with suppress(MissingRef):  # unfetched PRs are then compared by their head commit alone
        fetch_heads(ctx.mirror, {each.number: each.head_sha for each in older})
    return state


def _entry_at(state: State, number: int, head: str) -> PrEntry:
    """Returns the queue's entry if it is open and for this head, else a blank one."""
    entry = state.get(number)
    return entry if entry and entry.is_open and entry.head_sha == head else PrEntry(number, head_sha=head)


def _with_current_blockers(ctx: Context, entry: PrEntry, pull: PullRequest) -> PrEntry:
    if pull.state != "OPEN":
        return entry._replace(phase=Phase.ARCHIVED).with_seen(closed_as=pull.state)
    pull = with_orders(ctx.reader.with_required_checks(pull), ctx.workspace.pr_dir(pull.number))
    blockers = find_blockers(pull, ctx.config.maintainer_logins)
    obstacles = tuple(HELD if each.reason in HOLDS else each.reason for each in blockers if each.bars_ready)
    return entry.with_verdict(decision=Decision.REQUEST_CHANGES, obstacles=obstacles) if obstacles else entry


def _original(ctx: Context, entry: PrEntry, pull: PullRequest) -> int | None:
    """The PR that this one duplicates. A label counts too: the queue that set it may be on another machine."""
    order = ruling(pull, ctx.config.maintainer_logins, DUPLICATE_OF)
    labelled = (name.removeprefix(DUPLICATE_LABEL) for name in pull.labels if name.startswith(DUPLICATE_LABEL))
    by_label = next((int(number) for number in labelled if number.isdecimal()), None)
    return order.number if order else entry.related.duplicate_of or by_label
