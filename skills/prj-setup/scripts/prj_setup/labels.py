"""The label vocabulary of assets/labels.txt. A label that exists is never restyled."""

from __future__ import annotations

from typing import NamedTuple

from prj_core.github.client import GitHub, has
from prj_core.github.replies import Refused
from prj_core.text.templates import assets_of


class Label(NamedTuple):
    name: str
    color: str
    description: str


def vocabulary() -> list[Label]:
    lines = (assets_of(__file__) / "labels.txt").read_text(encoding="utf-8").splitlines()
    return [Label(*line.split(maxsplit=2)) for line in lines if line.strip() and not line.startswith("#")]


def missing(github: GitHub) -> list[Label]:
    """Returns our labels that the repository lacks. Case is ignored, as GitHub ignores it."""
    present = {label["name"].lower() for label in github.get_all(f"repos/{github.repo.slug}/labels")}
    return [label for label in vocabulary() if label.name.lower() not in present]


def create(github: GitHub, label: Label) -> None:
    try:
        github.write("POST", f"repos/{github.repo.slug}/labels", label._asdict(), is_made=has("name"))
    except Refused as refusal:
        if refusal.code != 422 or label in missing(github):  # otherwise another process created it first
            raise
