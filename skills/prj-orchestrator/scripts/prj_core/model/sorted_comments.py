"""How triage classified each of a PR's comments."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from ..files import read_json
from ..records import from_json
from .pulls import Comment, PullRequest

TRIAGED_FILE = "comments.json"


class CommentKind(StrEnum):
    ACTIONABLE = "actionable"  # it asserts a bug
    ADVISORY = "advisory"
    NOISE = "noise"


@dataclass(frozen=True)
class SortedComment:
    revision: str = ""  # of the comment's text
    classification: CommentKind = CommentKind.ADVISORY
    rationale: str = ""
    by: str = ""  # rules or model
    flag: str = ""  # why it is shown to the operator and not acted on
    author: str = ""
    url: str = ""


def read_sorted(pr_dir: Path) -> dict[str, SortedComment]:
    """Returns the stored classifications by comment id. A damaged file gives none, so triage runs again."""
    try:
        return {name: from_json(SortedComment, each) for name, each in (read_json(pr_dir / TRIAGED_FILE) or {}).items()}
    except ValueError:
        return {}


def unsorted(pull: PullRequest, known: Mapping[str, SortedComment]) -> list[Comment]:
    """The comments that are new, or have been edited since triage classified them."""
    return [each for each in pull.comments_to_triage if known.get(each.id, SortedComment()).revision != each.revision]
