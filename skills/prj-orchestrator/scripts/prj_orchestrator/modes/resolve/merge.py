"""Reads a PR for the gate, and merges exactly what the gate has passed."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from prj_core.errors import Outdated, PrjError
from prj_core.github.prerequisites import is_in_native_stack
from prj_core.github.writes.labels import RemoveLabels
from prj_core.github.writes.mode_writes import MergePull
from prj_core.model.merge_status import MergeStatus
from prj_core.queue.lifecycle import READY_LABELS, is_managed_label

from ..branch import read_after_push
from ..other_prs import read_other_prs
from ..session import Session
from ..situation import Situation, examine

_LOCK_SECONDS = 120


def read_for_gate(session: Session, replaced_head: str = "") -> Situation:
    """Fetches and examines the PR. If we have just pushed, `replaced_head` is the head before that push."""
    status = read_after_push(session, replaced_head) if replaced_head else session.read_status()
    if status.pull.state == "OPEN" and not status.is_queued:
        status = replace(status, is_in_native_stack=is_in_native_stack(session.ctx.github, session.number))
    return examine(session, status)


def merge(session: Session, seen: Situation, method: str) -> None:
    """Merges the PR. Raises Outdated if it, its base or a related PR has changed since the gate passed it."""
    # Lock first, so that no wait and no other merge of ours comes between the last look and this merge.
    with session.lock(), session.ctx.hold("merging", _LOCK_SECONDS):
        if read_other_prs(session.ctx, seen.pipeline.change, seen.status) != seen.others:
            raise Outdated("A PR that bears on this one has changed since the gate read it.")
        pull = session.reread(seen.pull)
        if (pull.fingerprint, pull.comments) != (seen.pull.fingerprint, seen.pull.comments):
            raise Outdated("The PR has changed since the gate read it.")
        if pull.base_sha != seen.pull.base_sha:
            raise Outdated(f"{pull.base_ref} has moved since the tests ran.")
        session.send_locked(MergePull(f"merge:{pull.head_sha}", pull.head_sha, method, seen.status.has_queue), pull)


def after_merge(session: Session, status: MergeStatus) -> None:
    """Brings the queue and the labels up to date. The merge has succeeded, so neither may fail the command."""
    merged, store = status.pull, session.ctx.store
    with suppress(PrjError):  # now, and not at the next sweep: the other ready PRs were tested without this one
        if status.merge_commit and store.read().has_entries:
            with store.transaction() as state:
                state.note(base_tips={**state.notes.base_tips, merged.base_ref: status.merge_commit}, sweep_wanted=True)
    # Heartbeats write nothing to a closed PR, so an outdated verdict label would stay.
    if names := tuple(name for name in merged.labels if is_managed_label(name) and name not in READY_LABELS):
        try:
            session.send(RemoveLabels(f"labels:{merged.head_sha}", names), merged)
        except PrjError as error:
            session.say(f"It is merged, and still has the labels {', '.join(names)}: {error}")
