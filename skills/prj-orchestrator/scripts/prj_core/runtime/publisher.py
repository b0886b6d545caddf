"""Empties a PR's outbox: refetches the PR, makes each write that has not taken effect, and marks it as sent."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import Misconfigured, Outdated
from ..git.mirror import PushRefused
from ..github.replies import Outage, Refused
from ..github.signals import signals_of
from ..github.writes import PostComment, Receipt, WriteContext
from ..github.writes.labels import add_new_labels, remove_old_labels, remove_ready_labels
from ..model.pulls import PullRequest
from ..queue.entries import PrEntry
from ..queue.lifecycle import SYNC_LABELS, VERDICT_KEY, WITHDRAW_COMMENT, add_errand, holds_back_writes, key_of
from ..queue.phases import Action, Decision, Phase
from ..state_io import Store
from . import outbox

if TYPE_CHECKING:
    from ..context import Context

_TOKEN_CANNOT_WRITE = re.compile(
    "not accessible by|must have (admin|push)|not have permission|SAML|IP allow list|was archived", re.IGNORECASE
)
_WITHDRAWN = "**Withdrawn.** Something has changed since this was written. A new verdict will replace it here."


@dataclass
class _Progress:
    done: set[str] = field(default_factory=set)
    receipts: dict[str, Receipt] = field(default_factory=dict)
    follow_up: Action | None = None
    has_retracted_ready: bool = False


def publish(ctx: Context, number: int) -> list[str]:
    """Returns the keys that are now on GitHub. The caller holds the PR's lock."""
    entry = ctx.store.read().entry(number)
    progress = _Progress()
    try:
        try:
            _attempt(ctx, entry, progress)
        except Outage:
            _attempt(ctx, entry, progress)  # refetches the PR, so a write that took effect is not repeated
    except Refused as refusal:
        if refusal.code == 403 and _TOKEN_CANNOT_WRITE.search(str(refusal)):
            raise Misconfigured(
                f"The token may not write to {ctx.config.repo}. Give it write access, or set prj_publish = false."
                " `prj doctor` says what it lacks."
            ) from None
        raise
    finally:
        if progress.done or progress.has_retracted_ready:
            _mark_as_sent(ctx.store, ctx.workspace.pr_dir(number), entry, progress)
    return sorted(map(key_of, progress.done))


def is_current(entry: PrEntry, pull: PullRequest) -> bool:
    seen = (entry.head_sha, entry.seen.base_ref or pull.base_ref, entry.seen.signals or signals_of(pull))
    if entry.verdict.decision is Decision.READY_TO_MERGE and pull.mergeable == "CONFLICTING":
        return False
    return pull.state == "OPEN" and not pull.draft and seen == (pull.head_sha, pull.base_ref, signals_of(pull))


def _attempt(ctx: Context, entry: PrEntry, progress: _Progress) -> None:
    if not entry.unsent.has_stale_ready:
        ctx.github.throttle.check_writes()
    pull = ctx.reader.read(entry.pr_number)
    if entry.unsent.has_stale_ready:
        pull = remove_ready_labels(ctx.github, entry, pull)
        progress.has_retracted_ready = True
        if holds_back_writes(entry.with_unsent(has_stale_ready=False)):
            return
        ctx.github.throttle.check_writes()
    if SYNC_LABELS in entry.unsent.items and (pull.state == "OPEN" or entry.verdict.decision is None):
        remove_old_labels(ctx.github, entry, pull)  # first: a later write may fail, and a bot may merge on an old label
    for item in entry.unsent.items:
        if item in progress.done:
            continue
        is_retraction = item == WITHDRAW_COMMENT or (
            item == SYNC_LABELS and entry.verdict.decision is None and not entry.question.was_asked
        )
        if not (is_retraction or is_current(entry, pull)):
            raise Outdated(f"PR #{entry.pr_number} has changed since the last sweep, so its result was not published.")
        if item == SYNC_LABELS:
            add_new_labels(ctx.github, entry, pull)
        elif item == WITHDRAW_COMMENT:
            _withdraw_comment(ctx, pull)
        else:
            write = outbox.load(ctx.workspace.pr_dir(entry.pr_number), item)
            try:
                progress.receipts[write.key] = write.perform(ctx, pull)
            except (Refused, PushRefused) as refusal:
                if not write.is_optional:
                    raise
                progress.receipts[write.key] = Receipt(refused=str(refusal))
            progress.follow_up = write.follow_up
        progress.done.add(item)
        ctx.log.write("published", pr=entry.pr_number, key=key_of(item))
        if progress.follow_up:
            return


def _withdraw_comment(ctx: WriteContext, pull: PullRequest) -> None:
    comment = pull.our_comment(VERDICT_KEY)
    if comment and _WITHDRAWN not in comment.body[:300]:
        PostComment(VERDICT_KEY, _WITHDRAWN, editable=True).perform(ctx, pull)


def _mark_as_sent(store: Store, pr_dir: Path, published: PrEntry, progress: _Progress) -> None:
    if progress.receipts:
        outbox.save_receipts(pr_dir, progress.receipts)
    with store.transaction() as state:
        entry = state.entry(published.pr_number)
        # If a sweep withdrew the verdict meanwhile, what we just wrote must be taken back, so those items stay due.
        is_same = (entry.progress.round, entry.verdict.decision, entry.seen.last_event_id) == (
            published.progress.round,
            published.verdict.decision,
            published.seen.last_event_id,
        )
        done = progress.done if is_same else progress.done - {SYNC_LABELS, WITHDRAW_COMMENT}
        entry = entry.with_unsent(items=tuple(item for item in entry.unsent.items if item not in done), not_before=None)
        if progress.has_retracted_ready:
            entry = entry.with_unsent(has_stale_ready=False)
        if progress.follow_up and entry.phase is not Phase.ARCHIVED:
            entry = add_errand(entry, progress.follow_up)
        state.put(entry)
    outbox.discard_unlisted(pr_dir, entry.unsent.items)
