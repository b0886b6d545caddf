"""Answering one HTTP request."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from . import graphql, routes
from .graph import Graph
from .model import HttpError, Json
from .world import World


@dataclass(frozen=True)
class ApiCall:
    method: str
    path: str
    body: Json

    @property
    def is_write(self) -> bool:
        return self.body["query"].lstrip().startswith("mutation") if self.path == "graphql" else self.method != "GET"


@dataclass(frozen=True)
class Answer:
    code: int
    body: Any
    headers: dict[str, str] = field(default_factory=dict)


class Api:
    graph_type = Graph
    routes = routes.route

    def __init__(self, world: World) -> None:
        self.world = world

    def answer(self, call: ApiCall) -> Answer | None:
        """Answers the request. An override may return None to drop the connection."""
        try:
            with self.world.lock:
                if call.path == "graphql":
                    root = self.graph_type(self.world).root()
                    return Answer(200, graphql.execute(call.body["query"], call.body.get("variables") or {}, root))
                body = self.routes.answer(self.world, call.method, call.path, call.body)
            return Answer(201 if call.method == "POST" else 200, body)
        except HttpError as error:
            return Answer(error.code, {"message": str(error)})
