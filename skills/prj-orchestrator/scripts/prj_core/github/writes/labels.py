"""Making a PR's prj/ labels match its entry. Other labels are never touched."""

from __future__ import annotations

from dataclasses import dataclass, replace
from urllib.parse import quote

from ...model.pulls import PullRequest
from ...queue.entries import PrEntry
from ...queue.lifecycle import ACK_LABEL, DUPLICATE_LABEL, READY_LABELS, RETRIAGE_LABEL, is_managed_label, wanted_labels
from ..client import GitHub
from ..replies import Refused
from ..signals import events_since
from . import Receipt, Write, WriteContext


@dataclass(frozen=True)
class RemoveLabels(Write):
    names: tuple[str, ...]

    def perform(self, ctx: WriteContext, pull: PullRequest) -> Receipt:
        for name in (name for name in self.names if name in pull.labels):
            _remove(ctx.github, pull, name)
        return Receipt()


def remove_ready_labels(github: GitHub, entry: PrEntry, pull: PullRequest) -> PullRequest:
    """Removes ready labels that no longer apply, even past the hourly cap. Returns the PR without them."""
    stale = [name for name in READY_LABELS if name in pull.labels and name not in wanted_labels(entry)]
    for name in stale:
        _remove(github, pull, name, urgent=True)
    return replace(pull, labels=tuple(name for name in pull.labels if name not in stale))


def remove_old_labels(github: GitHub, entry: PrEntry, pull: PullRequest) -> None:
    wanted = wanted_labels(entry)
    # Remove a command label once a sweep has seen it. A label added since the last sweep is still to be obeyed.
    obeyed = {ACK_LABEL, RETRIAGE_LABEL} - {event.label for event in events_since(pull, entry.seen.last_event_id)}
    for name in pull.labels:
        if name in obeyed or (is_managed_label(name) and name not in wanted):
            _remove(github, pull, name)


def add_new_labels(github: GitHub, entry: PrEntry, pull: PullRequest) -> None:
    repo = f"repos/{github.repo.slug}"
    if missing := sorted(wanted_labels(entry) - set(pull.labels)):
        for name in missing:
            if name.startswith(DUPLICATE_LABEL):
                label = {
                    "name": name,
                    "color": "cfd3d7",
                    "description": f"Does the same as PR {name.partition(':')[2]}",
                }
                _tolerating(422, github, "POST", f"{repo}/labels", label)
        github.write(
            "POST",
            f"{repo}/issues/{pull.number}/labels",
            {"labels": missing},
            is_made=lambda shown: _includes_labels(shown, missing),
        )


def _includes_labels(labels: object, names: list[str]) -> bool:
    """Whether GitHub's reply lists all of `names`. Case is ignored, as GitHub ignores it."""
    return isinstance(labels, list) and {label["name"].lower() for label in labels} >= set(map(str.lower, names))


def _remove(github: GitHub, pull: PullRequest, name: str, *, urgent: bool = False) -> None:
    path = f"repos/{github.repo.slug}/issues/{pull.number}/labels/{quote(name, safe='')}"
    _tolerating(404, github, "DELETE", path, urgent=urgent)


def _tolerating(
    code: int, github: GitHub, method: str, path: str, body: object = None, *, urgent: bool = False
) -> None:
    """Makes a write, ignoring the status code that means that it is already done."""
    try:
        github.write(method, path, body, urgent=urgent)
    except Refused as refusal:
        if refusal.code != code:
            raise
