"""Submitting a review, with comments on lines."""

import re

from prj_orchestrator.demo.standin.model import HttpError, Json
from prj_orchestrator.demo.standin.routes import checked_body
from prj_orchestrator.demo.standin.routing import Request

from ..model import Pull
from . import route

_STATES = {"COMMENT": "COMMENTED", "APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED"}
_LARGEST_FILE_DIFF = 20_000  # lines; GitHub hides a longer file diff, so none of its lines can take a comment


@route("POST", "repos/{repo}/pulls/{number}/reviews")
def _submit_review(request: Request) -> Json:
    """As on GitHub, one invalid comment rejects the whole review."""
    world, pull, notes = request.world, request.pull, request.body.get("comments", [])
    body = checked_body(request.body["body"])
    for note in notes:
        checked_body(note["body"])
        if not _is_in_diff(pull, note["path"], note["line"]):
            raise HttpError(422, "Unprocessable Entity: Line could not be resolved")
    review = world.review(pull, _STATES.get(request.body.get("event", ""), "PENDING"), body, author=world.viewer)
    for note in notes:
        world.inline(pull, note["path"], note["line"], note["body"], author=world.viewer)
    return {"id": review.id, "html_url": f"{pull.url}#pullrequestreview-{review.id}"}


def _is_in_diff(pull: Pull, path: str, line: int) -> bool:
    diff = pull.repo.git(
        "diff", "-U3", f"refs/heads/{pull.base_ref}...{pull.head_sha}", "--", f":(literal){path}"
    ).stdout
    spans = re.findall(rb"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", diff, re.M)
    is_shown = diff.count(b"\n") <= _LARGEST_FILE_DIFF
    return is_shown and any(0 <= line - int(start) < int(count or 1) for start, count in spans)
