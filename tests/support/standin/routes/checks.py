"""Check runs and their logs."""

from prj_orchestrator.demo.standin.model import HttpError, Json
from prj_orchestrator.demo.standin.routing import Request

from ..model import CheckRecord
from . import route


def _check(request: Request) -> CheckRecord:
    checks = (check for pull in request.world.pulls.values() for runs in pull.checks.values() for check in runs)
    if (check := next((check for check in checks if check.id == int(request.parts["id"])), None)) is None:
        raise HttpError(404, "Not Found")
    return check


@route("GET", "repos/{repo}/check-runs/{id}")
def _check_run(request: Request) -> Json:
    """As with a GitHub Actions job, `output` is empty and the text is in the job's log."""
    check = _check(request)
    return {"id": check.id, "name": check.name, "output": {"title": None, "summary": None, "text": None}}


@route("GET", "repos/{repo}/actions/jobs/{id}/logs")
def _log(request: Request) -> str:
    check = _check(request)
    if not check.output:
        raise HttpError(410, "The log has expired")
    return "".join(f"{check.started_at} {line}\n" for line in check.output.splitlines())


@route("GET", "repos/{repo}/actions/caches")
def _caches(request: Request) -> Json:
    asked = request.query
    assert (asked["sort"], asked["direction"]) == ("created_at", "desc")
    caches = reversed(request.world.caches)
    return {
        "actions_caches": request.page(
            [each for each in caches if each["key"].startswith(asked["key"]) and each["ref"] == asked["ref"]]
        )
    }


@route("DELETE", "repos/{repo}/actions/caches/{id}")
def _delete_cache(request: Request) -> None:
    request.world.caches[:] = [each for each in request.world.caches if each["id"] != int(request.parts["id"])]


@route("GET", "repos/{repo}/commits/{ref}/check-runs")
def _of_a_commit(request: Request) -> Json:
    checks = [check for pull in request.world.pulls.values() for check in pull.checks.get(request.parts["ref"], ())]
    runs = [{"name": check.name, "conclusion": check.conclusion and check.conclusion.lower()} for check in checks]
    return {"total_count": len(runs), "check_runs": runs}


@route("GET", "repos/{repo}/commits/{ref}/status")
@route("GET", "repos/{repo}/actions/runs")
def _none(request: Request) -> Json:
    return {"total_count": 0}
