"""The name under which each kind of write is stored. Users' outboxes hold these names, so none may ever change."""

from __future__ import annotations

from . import PostComment, Write
from .labels import RemoveLabels
from .mode_writes import AdvanceBranch, ClosePull, MarkReady, MergePull, ResolveThread
from .pull_requests import OpenFixPull, OpenPull
from .reviews import PostReview

KINDS: dict[str, type[Write]] = {
    "writes.PostComment": PostComment,
    "pull_writes.OpenPull": OpenPull,
    "pull_writes.OpenFixPull": OpenFixPull,
    "inline_reviews.PostReview": PostReview,
    "merging.AdvanceBranch": AdvanceBranch,
    "merging.ResolveThread": ResolveThread,
    "merging.MarkReady": MarkReady,
    "merging.MergePull": MergePull,
    "merging.ClosePull": ClosePull,
    "labels.RemoveLabels": RemoveLabels,
}


def kind_of(write: Write) -> str:
    return {kind: name for name, kind in KINDS.items()}[type(write)]
