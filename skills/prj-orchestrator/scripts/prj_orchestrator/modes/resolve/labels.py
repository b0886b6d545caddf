"""Removes outdated verdict labels after our own merge, since heartbeats write nothing to a closed PR."""

from __future__ import annotations

from prj_core.errors import PrjError
from prj_core.github.writes.labels import RemoveLabels
from prj_core.model.pulls import PullRequest
from prj_core.queue.lifecycle import READY_LABELS, is_managed_label

from ..session import Session


def remove_outdated_labels(session: Session, merged: PullRequest) -> None:
    if names := tuple(name for name in merged.labels if is_managed_label(name) and name not in READY_LABELS):
        try:
            session.send(RemoveLabels(f"labels:{merged.head_sha}", names), merged)
        except PrjError as error:  # the merge still succeeded
            session.say(f"It is merged, and still has the labels {', '.join(names)}: {error}")
