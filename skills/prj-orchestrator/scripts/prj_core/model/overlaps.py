"""How a PR relates to the other open ones, as overlap.md stores it."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from ..records import to_json
from .artifacts import OVERLAP, FrontMatter


class OverlapVerdict(StrEnum):
    INDEPENDENT = "independent"
    COMPLEMENTARY = "complementary"
    CONFLICTING = "conflicting"
    REDUNDANT = "redundant"


class RivalProof(StrEnum):
    """Why two PRs are rivals."""

    SAME_PATCH = "same-patch"
    TESTS = "tests"
    MODEL = "model"
    SETTLED = "settled"  # the other PR was already found to duplicate this one


@dataclass(frozen=True)
class RelatedPr:
    pr: int
    verdict: OverlapVerdict = OverlapVerdict.INDEPENDENT
    score: float = 0
    reasons: tuple[str, ...] = ()
    proof: RivalProof | None = None


@dataclass(frozen=True)
class StoredGroup:
    group: tuple[int, ...] = ()
    recommended: int | None = None
    why_recommended: str = ""
    issue: int | None = None
    place: str = ""  # such as `clamp in calc.py`; distinguishes the groups of a PR that is in several
    table: tuple[str, ...] = ()  # Markdown rows that show who passes what


@dataclass(frozen=True)
class Link:
    """A reference to another PR, at the head commit that it had when compared."""

    pr: int
    head_sha: str
    files: tuple[str, ...] = ()


@dataclass(frozen=True)
class StoredOverlap(FrontMatter):
    FILE = OVERLAP

    verdict: OverlapVerdict
    related: tuple[RelatedPr, ...] = ()
    duplicate_of: int | None = None
    why: str = ""  # why the PR in `duplicate_of` is better
    unaccounted: str = ""  # the first thing that a better rival is not shown to do
    groups: tuple[StoredGroup, ...] = ()
    waits_for: int | None = None
    parents: tuple[Link, ...] = ()
    children: tuple[Link, ...] = ()
    conflicts: tuple[Link, ...] = ()
    notes: tuple[str, ...] = ()

    def stored(self) -> dict[str, Any]:
        """Leaves out what is empty, and repeats the first group's keys at the top level."""
        fields: dict[str, Any] = {}
        for key, value in to_json(self).items():
            if key == "related":
                fields[key] = [{name: item for name, item in each.items() if item is not None} for each in value]
            elif key == "groups" and value:
                groups = [{name: item for name, item in each.items() if item} for each in value]
                fields |= {**groups[0], key: groups}
            elif value:
                fields[key] = value
        return fields

    @staticmethod
    def normalised(fields: dict[str, Any]) -> dict[str, Any]:
        """Converts the older format, which stored at most one group, in the top-level keys."""
        return {"groups": [fields] if "group" in fields else []} | fields
