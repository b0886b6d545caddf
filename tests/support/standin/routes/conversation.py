"""Replies in threads, and the list of labels."""

from prj_orchestrator.demo.standin.model import HttpError, Json
from prj_orchestrator.demo.standin.routes import checked_body
from prj_orchestrator.demo.standin.routing import Request

from . import route


@route("POST", "repos/{repo}/pulls/{number}/comments/{id}/replies")
def _reply(request: Request) -> Json:
    thread = next(
        (thread for thread in request.pull.threads if thread.comments[0].id == int(request.parts["id"])), None
    )
    if thread is None:
        raise HttpError(404, "Parent comment not found")
    comment = request.world.reply(request.pull, thread, checked_body(request.body["body"]), author=request.world.viewer)
    return {"id": comment.id, "html_url": f"{request.pull.url}#discussion_r{comment.id}"}


@route("GET", "repos/{repo}/labels")
def _labels(request: Request) -> list[Json]:
    return request.page([{"name": name, "color": colour} for name, colour in request.repo.labels.items()])
