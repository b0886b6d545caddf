"""Opening and listing pull requests, and forking."""

from prj_orchestrator.demo.standin.model import HttpError, Json
from prj_orchestrator.demo.standin.routing import Request

from ..model import Pull
from . import route
from .account import repo_json


def pull_json(pull: Pull) -> Json:
    return {
        "number": pull.number,
        "node_id": pull.node_id,
        "html_url": pull.url,
        "state": "open" if pull.state == "OPEN" else "closed",
        "draft": pull.draft,
        "merged_at": pull.updated_at if pull.state == "MERGED" else None,
        "merge_commit_sha": pull.merge_commit,
        "title": pull.title,
        "body": pull.body,
        "user": pull.author and {"login": pull.author},
        "head": {
            "ref": pull.head_ref,
            "sha": pull.head_sha,
            "repo": pull.head_repo and {"full_name": pull.head_repo.slug},
        },
        "base": {"ref": pull.base_ref},
        **({"stack": pull.stack} if pull.stack else {}),
    }


def _head_label(pull: Pull) -> str:
    return f"{pull.head_repo.slug.partition('/')[0] if pull.head_repo else ''}:{pull.head_ref}"


@route("GET", "repos/{repo}/pulls")
def _list(request: Request) -> list[Json]:
    state, head = request.query.get("state", "open"), request.query.get("head", "")
    # Like GitHub, ignore a `head` that does not name an owner.
    pulls = [
        pull
        for pull in request.world.pulls.values()
        if pull.repo is request.repo and (":" not in head or _head_label(pull) == head)
    ]
    return request.page([data for data in map(pull_json, reversed(pulls)) if state in ("all", data["state"])])


@route("GET", "repos/{repo}/pulls/{number}")
def _get(request: Request) -> Json:
    return pull_json(request.pull)


@route("PATCH", "repos/{repo}/pulls/{number}")
def _close(request: Request) -> Json:
    assert request.body == {"state": "closed"}
    if request.pull.state == "OPEN":
        request.world.close(request.pull)
    return pull_json(request.pull)


@route("POST", "repos/{repo}/pulls")
def _create(request: Request) -> Json:
    request.require("head", "base")
    world, repo, body = request.world, request.repo, request.body
    owner, _, branch = body["head"].rpartition(":")
    head_repo = (
        next((each for slug, each in world.repos.items() if slug.startswith(f"{owner}/")), None) if owner else repo
    )
    if not repo.takes_pulls:
        raise HttpError(403, "Pull requests are limited to collaborators")
    if head_repo is None or head_repo.tip(branch) is None or repo.tip(body["base"]) is None:
        raise HttpError(422, "Validation Failed: head or base is invalid")
    if repo.parent and head_repo is not repo and body.get("maintainer_can_modify", True):
        raise HttpError(
            422, "Validation Failed: fork_collab Fork collab can't be granted by someone without permission"
        )
    if any(
        (pull.repo, pull.head_repo, pull.head_ref, pull.state) == (repo, head_repo, branch, "OPEN")
        for pull in world.pulls.values()
    ):
        raise HttpError(422, f"Validation Failed: A pull request already exists for {body['head']}.")
    if len(body["title"]) > 256 or len(body.get("body", "")) > 65_536:
        raise HttpError(422, "Validation Failed: too long")
    title, text, draft = body["title"], body.get("body", ""), body.get("draft", False)
    return pull_json(
        world.create_pull(
            repo, head_repo, branch, body["base"], title=title, body=text, author=world.viewer, draft=draft
        )
    )


@route("POST", "repos/{repo}/forks")
def _fork(request: Request) -> Json:
    if request.world.viewer.endswith("[bot]"):
        raise HttpError(403, "Resource not accessible by integration")
    return repo_json(request, request.world.fork(request.world.viewer))


@route("POST", "repos/{repo}/merge-upstream")
def _sync_fork(request: Request) -> Json:
    fork, branch = request.repo, request.body["branch"]
    ours, theirs = fork.tip(branch), fork.parent and fork.parent.tip(branch)
    if not (ours and theirs and fork.is_ancestor(ours, theirs)):
        raise HttpError(409, "There are merge conflicts")
    fork.set_ref(f"refs/heads/{branch}", theirs)
    return {"merge_type": "fast-forward"}
