"""Who a PR waits for, and why. `prj status` and the digest say the same thing."""

from __future__ import annotations

from typing import NamedTuple

from .phases import Decision, Phase
from .state import PrEntry

MAINTAINER, CONTRIBUTOR, JANGLER, ANOTHER_PR, NOBODY = "maintainer", "contributor", "PR Jangler", "another PR", "nobody"


class Standing(NamedTuple):
    label: str  # the verdict, or else the phase
    waits_for: str
    why: str


def standing(entry: PrEntry) -> Standing:
    label = entry.phase.value
    if not entry.is_open:
        return Standing(label, NOBODY, f"It was {entry.closed_as.lower() or 'closed'}.")
    if entry.draft:
        return Standing("Draft", CONTRIBUTOR, "It is a draft.")
    if entry.phase is Phase.PLEASE_ADVISE:
        return Standing(label, MAINTAINER, entry.reason or "It needs a look, then the label prj/user-ack.")
    if entry.next_action or entry.decision is None:
        retry = f" Retry after {entry.not_before}: {entry.last_error}" if entry.last_error and entry.not_before else ""
        waiting = entry.reason if entry.decision is None and not retry else ""
        return Standing(label, JANGLER, waiting or f"Next: {entry.next_action or 'a sweep'}.{retry}")
    if entry.phase is Phase.BLOCKED:
        return Standing(entry.decision.value, ANOTHER_PR, entry.reason)
    # A duplicate that is too fresh to set aside is still the maintainer's choice, not the contributor's fault.
    is_contributors = entry.decision is Decision.REQUEST_CHANGES and not entry.duplicate_of
    return Standing(entry.decision.value, CONTRIBUTOR if is_contributors else MAINTAINER, entry.reason)
