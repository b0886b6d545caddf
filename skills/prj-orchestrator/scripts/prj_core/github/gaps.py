"""Whether an error in a partial GraphQL response loses one field of a PR, or the whole PR. No I/O."""

from __future__ import annotations

from typing import NamedTuple

WHOLE, CHECKS, ISSUES, WORKFLOWS = "whole", "checks", "linked issues", "workflow names"

Path = tuple[str | int, ...]

# Optional field -> what to call it when it is missing. The first match wins. If any other field is missing, the PR
# must wait: a missing comment, for example, could be our own or an objection.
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
