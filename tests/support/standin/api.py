"""Answering one HTTP request: quotas, permissions, injected faults, then the route."""

import json
import re
import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from prj_core.github.replies import Outage, Reply
from prj_orchestrator.demo.standin import api
from prj_orchestrator.demo.standin.api import Answer, ApiCall
from prj_orchestrator.demo.standin.model import HttpError

from .graph import Graph
from .quota import points
from .routes import account, checks, conversation, pulls, reviews, route  # noqa: F401 (each registers its routes)
from .tokens import CLASSIC, permissions_for
from .world import World

_ABOUT_A_REPOSITORY = re.compile(r"repos/([^/]+/[^/?]+)([^?]*)")


@dataclass
class Fault:
    """`effect` replaces the answer, or returns None to drop the connection. With `lands`, the request still runs."""

    when: Callable[[ApiCall], bool]
    effect: Callable[[], Answer | None]
    lands: bool = False
    skip: int = 0
    times: float = 1
    fired: int = 0


def bad_gateway() -> Answer:
    return Answer(502, {"message": "Server Error"})


def dropped() -> None:
    return None


def secondary_limit() -> Answer:
    return Answer(403, {"message": "You have exceeded a secondary rate limit."}, {"Retry-After": "60"})


class Api(api.Api):
    graph_type = Graph
    routes = route

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self.calls: list[ApiCall] = []
        self.faults: list[Fault] = []
        self.complaints: list[str] = []  # unknown routes and fields, and invalid queries; tests fail on any
        self.check_query: Callable[[str], list[str]] = lambda document: []
        self.before: Callable[[ApiCall], None] = lambda call: None  # lets a test act between two of our requests

    @property
    def writes(self) -> list[ApiCall]:
        return [call for call in self.calls if call.is_write]

    def answer(self, call: ApiCall) -> Answer | None:
        with self.world.lock:
            self.before(call)
            self.calls.append(call)
            self.world.notice_pushes()
            fault = self._fault_for(call)
            if fault and not fault.lands:
                return fault.effect()
            answer = self._metered(call)
            return fault.effect() if fault else answer

    def send(self, method: str, path: str, body: Any) -> Reply:
        """A transport for the GitHub client, which needs no gh and no socket."""
        if (answer := self.answer(ApiCall(method, path, json.loads(json.dumps(body or {}))))) is None:
            raise Outage("GitHub could not be reached (the connection was dropped). It will be tried again.")
        headers = {name.lower(): value for name, value in answer.headers.items()}
        return Reply(answer.code, headers, json.loads(json.dumps(answer.body)))

    def _fault_for(self, call: ApiCall) -> Fault | None:
        for fault in self.faults:
            if fault.fired < fault.times and fault.when(call):
                if fault.skip:
                    fault.skip -= 1
                    continue
                fault.fired += 1
                return fault
        return None

    def _metered(self, call: ApiCall) -> Answer:
        reset, token = self.world.quota_reset(), self.world.token
        quota, resource = self.world.quota, "graphql" if call.path == "graphql" else "core"
        is_exhausted = quota[resource] <= 0 and call.path != "rate_limit"
        if not is_exhausted and call.path != "rate_limit":
            cost = points(call.body["query"], call.body.get("variables") or {}) if resource == "graphql" else 1
            quota[resource] = max(0, quota[resource] - cost)
        headers = {
            "X-RateLimit-Resource": resource,
            "X-RateLimit-Remaining": str(quota[resource]),
            "X-RateLimit-Reset": str(reset),
        } | ({"X-OAuth-Scopes": ", ".join(token.scopes)} if token.kind == CLASSIC else {})
        if is_exhausted and resource == "graphql":
            return Answer(200, {"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]}, headers)
        try:
            if is_exhausted:
                raise HttpError(403, "API rate limit exceeded")
            if call.is_write and self.world.is_read_only:
                raise HttpError(403, "Resource not accessible by personal access token")
            if location := self._new_address(call):
                return Answer(307, {"message": "Moved Permanently", "url": location}, headers | {"Location": location})
            self._check_permission(call)
            if resource == "graphql" and (problems := self.check_query(call.body["query"])):
                raise ValueError(f"invalid against GitHub's schema: {problems}")
            return replace(super().answer(call), headers=headers)
        except HttpError as error:
            return Answer(error.code, {"message": str(error)}, headers)
        except Exception:
            self.complaints.append(f"{call.method} {call.path}: {traceback.format_exc()}")
            return Answer(418, {"message": "The stand-in cannot answer this request."}, headers)

    def _new_address(self, call: ApiCall) -> str:
        """The redirect for a request with a body to a repository's old name. Others are answered: gh would follow."""
        found = _ABOUT_A_REPOSITORY.match(call.path)
        repo = found and call.method not in ("GET", "DELETE") and self.world.find_repo(found[1])
        if not (found and repo) or repo.slug.lower() == found[1].lower():
            return ""
        return f"https://api.{repo.host}/repositories/1{found[2]}"

    def _check_permission(self, call: ApiCall) -> None:
        world, found = self.world, _ABOUT_A_REPOSITORY.match(call.path)
        repo = world.find_repo(found[1]) if found else world.repo
        needs = permissions_for(found[2]) if found else ("pull-requests",) * call.is_write
        if (
            repo
            and needs
            and not any(world.may_write(each, repo) if call.is_write else world.may_read(each) for each in needs)
        ):
            raise HttpError(*((404, "Not Found") if world.token.kind == CLASSIC else (403, world.token.refusal)))
