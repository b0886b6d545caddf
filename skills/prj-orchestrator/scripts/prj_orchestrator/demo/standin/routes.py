"""The REST requests that the demo's pipeline makes."""

from __future__ import annotations

from .model import HttpError, Json
from .routing import Request, Routes

route = Routes()


@route("GET", "rate_limit")
def _no_limits(request: Request) -> Json:
    return {"resources": {}}


def checked_body(text: str) -> str:
    if not 0 < len(text) <= 65_536:
        raise HttpError(422, "Validation Failed: Body is too long (maximum is 65536 characters), or blank")
    return text


@route("POST", "repos/{repo}/issues/{number}/comments")
def _post_comment(request: Request) -> Json:
    comment = request.world.comment(request.pull, checked_body(request.body["body"]), author=request.world.viewer)
    return {"id": comment.id, "html_url": f"{request.pull.url}#issuecomment-{comment.id}"}


@route("PATCH", "repos/{repo}/issues/comments/{id}")
@route("PATCH", "repos/{repo}/pulls/comments/{id}")
def _edit_comment(request: Request) -> Json:
    for pull in request.world.pulls.values():
        for comment in pull.all_comments:
            if comment.id == int(request.parts["id"]):
                comment.body = checked_body(request.body["body"])
                request.world.touch(pull)
                return {"id": comment.id}
    raise HttpError(404, "Not Found")


@route("POST", "repos/{repo}/labels")
def _create_label(request: Request) -> Json:
    request.require("name")
    name = request.body["name"]
    if (
        name.lower() in map(str.lower, request.repo.labels)
        or len(name) > 50
        or len(request.body.get("description", "")) > 100
    ):
        raise HttpError(422, "Validation Failed")
    request.repo.labels[name] = request.body.get("color", "ededed")
    return {"name": name}


@route("POST", "repos/{repo}/issues/{number}/labels")
def _add_labels(request: Request) -> list[Json]:
    for name in request.body["labels"]:
        request.world.label(request.pull, name, actor=request.world.viewer)
    return [{"name": name} for name in request.pull.labels]


@route("DELETE", "repos/{repo}/issues/{number}/labels/{name}")
def _remove_label(request: Request) -> list[Json]:
    if request.parts["name"] not in request.pull.labels:
        raise HttpError(404, "Label does not exist")
    request.pull.labels.remove(request.parts["name"])
    request.world.touch(request.pull)
    return [{"name": name} for name in request.pull.labels]


@route("GET", "repos/{repo}/pulls")
def _earlier_fix_prs(request: Request) -> list[Json]:
    """Lists no PRs: the demo runs once, so there is no earlier fix PR."""
    return []


@route("POST", "repos/{repo}/pulls")
def _open_fix_pr(request: Request) -> Json:
    world, repo, body = request.world, request.repo, request.body
    branch, text = body["head"].rpartition(":")[2], body["body"]
    pull = world.create_pull(
        repo, repo, branch, body["base"], title=body["title"], body=text, author=world.viewer, draft=False
    )
    return {"number": pull.number, "html_url": pull.url, "state": "open"}
