"""The progress that a sweep saves in state.json for the next one, and its alert for the operator. No I/O."""

from __future__ import annotations

from dataclasses import dataclass

from prj_core.github.gaps import WHOLE
from prj_core.text import plural, some_of

KEY = "sweep_progress"
ALERT = "unread"


@dataclass(frozen=True)
class Pass:
    """A listing of every open PR, which may take several sweeps."""

    began_at: str
    is_first: bool = False  # every PR is then new, so the listing reads each in full
    cursor: str | None = None
    unlisted: tuple[int, ...] = ()  # known PRs that this listing has not shown yet
    unnamed: int = 0


@dataclass(frozen=True)
class Loss:
    """Data that GitHub withheld for these PRs."""

    what: str
    why: str
    numbers: tuple[int, ...]


@dataclass(frozen=True)
class Progress:
    open_pass: Pass | None = None
    to_read: tuple[int, ...] = ()
    losses: tuple[Loss, ...] = ()
    unnamed: int = 0  # open PRs for which the last full listing gave not even a number

    @property
    def is_unfinished(self) -> bool:
        return bool(self.open_pass or self.to_read)

    @property
    def unreadable(self) -> set[int]:
        return {number for loss in self.losses if loss.what == WHOLE for number in loss.numbers}

    @property
    def alert(self) -> str:
        sentences = [f"GitHub would not even name {plural(self.unnamed, 'open PR')}."] if self.unnamed else []
        for loss in self.losses:
            pulls = some_of([f"#{number}" for number in loss.numbers], 10)
            what = f"Nothing is done for {pulls}, which" if loss.what == WHOLE else f"The {loss.what} of {pulls}"
            sentences.append(f"{what} could not be read ({loss.why}).")
        return " ".join([*sentences, "Run `prj doctor`."]) if sentences else ""
