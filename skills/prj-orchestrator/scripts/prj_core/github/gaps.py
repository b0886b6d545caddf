"""Whether an error in a partial GraphQL response loses one field of a PR, or the whole PR. No I/O."""

from __future__ import annotations

from typing import NamedTuple

WHOLE, CHECKS, ISSUES, WORKFLOWS = "whole", "checks", "linked issues", "workflow names"

Path = tuple[str | int, ...]

# Fields that a PR can do without, each with a name for the loss; the first match wins. Any other missing field, such as
# a comment, could hide our own comment or an objection, so the PR must wait.
_OPTIONAL_FIELDS = {
    "closingIssuesReferences": ISSUES,
    "workflowRun": WORKFLOWS,
    "commits": CHECKS,
    "headRepository": "fork",
    "timelineItems": "label history",
    "author": "authors",
}


class Gap(NamedTuple):
    path: Path
    kind: str  # GitHub's word, such as FORBIDDEN
    message: str


def losses(gaps: list[Gap], place: Path) -> dict[str, str]:
    """Returns the parts missing from the PR at `place` in the response, each with GitHub's message."""
    inside = ((gap.path[len(place) :], gap.message) for gap in gaps if gap.path[: len(place)] == place)
    return {next((what for name, what in _OPTIONAL_FIELDS.items() if name in path), WHOLE): why for path, why in inside}
