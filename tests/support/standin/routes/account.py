"""The token, the repository and its protection."""

from prj_orchestrator.demo.standin.model import HttpError, Json
from prj_orchestrator.demo.standin.routing import Request

from ..repositories import Repository
from . import route


def repo_json(request: Request, repo: Repository) -> Json:
    world = request.world
    # GitHub lists a user's permissions whatever their token allows, and none for an app.
    is_person = not world.token.is_app
    return {
        "full_name": repo.slug,
        "owner": {"login": repo.slug.partition("/")[0]},
        "default_branch": repo.default_branch,
        "private": world.is_private,
        "fork": repo.parent is not None,
        "parent": repo.parent and {"full_name": repo.parent.slug},
        "permissions": {
            "admin": world.is_admin,
            "push": is_person and not world.is_read_only,
            "triage": is_person and not world.is_read_only,
            "pull": is_person,
        },
    }


@route("GET", "rate_limit")
def _rate_limit(request: Request) -> Json:
    reset, limit = request.world.quota_reset(), request.world.token.hourly_quota
    return {
        "resources": {
            name: {"limit": limit, "remaining": left, "reset": reset} for name, left in request.world.quota.items()
        }
    }


@route("GET", "user")
def _user(request: Request) -> Json:
    if request.world.viewer.endswith("[bot]"):
        raise HttpError(403, "Resource not accessible by integration")
    return {"login": request.world.viewer}


@route("GET", "repos/{repo}")
def _repository(request: Request) -> Json:
    return repo_json(request, request.repo)


@route("GET", "repos/{repo}/collaborators/{login}/permission")
def _permission(request: Request) -> Json:
    world, login = request.world, request.parts["login"]
    if world.is_read_only:
        raise HttpError(403, "Must have push access to view collaborator permission.")
    association = "MEMBER" if login in world.private_members else world.associations.get(login, "NONE")
    usual = {"OWNER": "admin", "MEMBER": "write", "COLLABORATOR": "write"}.get(association, "read")
    role = world.roles.get(login, usual)
    return {"permission": {"triage": "read", "maintain": "write"}.get(role, role), "role_name": role}


@route("GET", "repos/{repo}/issues")
def _issues(request: Request) -> list[Json]:
    return request.page([{"number": number} for number in request.world.issues])


@route("POST", "repos/{repo}/git/refs")
def _create_ref(request: Request) -> Json:
    request.require("ref", "sha")
    raise LookupError("refs are made by pushing")


@route("GET", "repos/{repo}/rules/branches/{branch}")
def _rules(request: Request) -> list[Json]:
    return request.page(request.world.rules.get(request.parts["branch"], []))


@route("GET", "repos/{repo}/branches/{branch}/protection")
def _protection(request: Request) -> Json:
    if not request.world.is_admin:
        raise HttpError(404, "Not Found")
    if request.parts["branch"] not in request.world.protection:
        raise HttpError(404, "Branch not protected")
    return request.world.protection[request.parts["branch"]]


@route("GET", "repos/{repo}/branches/{branch}")
def _branch(request: Request) -> Json:
    name = request.parts["branch"]
    if (tip := request.repo.tip(name)) is None:
        raise HttpError(404, "Branch not found")
    classic = request.world.protection.get(name)
    checks = (classic or {}).get("required_status_checks") or {"contexts": []}
    protection = {"enabled": classic is not None, "required_status_checks": checks}
    return {
        "name": name,
        "commit": {"sha": tip},
        "protected": classic is not None or name in request.world.rules,
        "protection": protection,
    }
