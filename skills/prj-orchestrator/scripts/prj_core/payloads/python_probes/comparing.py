"""Decides whether a script's results on the base and the head differ in a way that is worth reporting."""

from __future__ import annotations

import re
from typing import NamedTuple

from .sides import Observation
from .varying import GUESSED_TYPE

_QUICK_SECONDS = 0.01  # a timeout on the head counts as a hang only if the base was this quick


class Contrast(NamedTuple):
    base: str  # `returns`, `hangs`, or the exception's type
    head: str
    views: tuple[str, ...]  # if both return, the views that differ: a variable's name, a space, an expression
    gravity: int  # lower is more serious

    @property
    def kinds(self) -> tuple[str, str]:
        return self.base, self.head


class Tried(NamedTuple):
    script: str
    distance: int
    base: Observation
    head: Observation
    is_latent: bool = False  # varied from a script that showed no difference, so it may have its own cause

    @property
    def path(self) -> frozenset[str]:
        """The changed lines that the script runs, on either side."""
        return frozenset([*self.head["hits"], *(f"base {each}" for each in self.base["hits"])])

    @property
    def cost(self) -> float:
        return float(max(self.base["seconds"], self.head["seconds"]))

    def texts(self, view: str) -> tuple[str, str]:
        """Returns a view's text on the base and the head. If the two results are equal, returns their output."""
        sides = self.base, self.head
        if view == " _":
            before, after = (side["aside" if self.base["text"] == self.head["text"] else "text"] for side in sides)
        else:
            before, after = (side["views"][view] for side in sides)
        return before, after


class Found(NamedTuple):
    tried: Tried
    contrast: Contrast


def contrast(base: Observation, head: Observation, distance: int) -> Contrast | None:
    kinds = base["kind"], head["kind"]
    if "lost" in kinds or base["kind"] == "hangs" or base.get("is_misuse"):
        return None
    before, after = (each["text"] if each["kind"] == "raises" else each["kind"] for each in (base, head))
    if kinds == ("returns", "returns"):
        views = [view for view, text in base.get("views", {}).items() if head["views"].get(view, text) != text]
        views = [" _"] * ((base["text"], base["aside"]) != (head["text"], head["aside"])) + views
        only_warns = base["text"] == head["text"] and "warns" in base["aside"] + head["aside"]
        return Contrast(before, after, tuple(dict.fromkeys(views)), 3 if only_warns else 1) if views else None
    if before == after or (head["kind"] == "hangs" and base["seconds"] > _QUICK_SECONDS):
        return None
    if base.get("is_accident"):
        return Contrast(before, after, (), 4) if after == "returns" and not distance else None
    if distance >= GUESSED_TYPE:
        return None
    is_crash = before == "returns" and (head.get("is_accident") or after == "hangs")
    return Contrast(before, after, (), 0 if is_crash else 2 if "returns" in kinds else 3)


def aspect(view: str) -> str:
    """Returns the last attribute name in a view, or an empty string."""
    return "".join(re.findall(r"\.(\w+)", view.replace("itertools.", ""))[-1:])
