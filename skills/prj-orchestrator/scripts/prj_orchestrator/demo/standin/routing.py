"""Matching a REST request to its handler."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, unquote

from .model import HttpError, Json, Pull
from .repositories import Repository
from .world import World


@dataclass(frozen=True)
class Request:
    world: World
    parts: dict[str, str]  # from the path
    query: dict[str, str]
    body: Json

    @property
    def repo(self) -> Repository:
        if (repo := self.world.find_repo(self.parts["repo"])) is None:
            raise HttpError(404, "Not Found")
        return repo

    @property
    def pull(self) -> Pull:
        return self.world.pull(int(self.parts["number"]), self.repo.slug)

    def require(self, *keys: str) -> None:
        if missing := [key for key in keys if key not in self.body]:
            raise HttpError(422, f'Invalid request. "{missing[0]}" wasn\'t supplied.')

    def page(self, items: list[Json]) -> list[Json]:
        size = min(100, int(self.query.get("per_page", 30)))
        start = (int(self.query.get("page", 1)) - 1) * size
        return items[start : start + size]


Handler = Callable[[Request], Any]


class Routes:
    def __init__(self, fallback: Routes | None = None) -> None:
        self._handlers: dict[tuple[str, str], Handler] = dict(fallback._handlers) if fallback else {}

    def __call__(self, method: str, path: str) -> Callable[[Handler], Handler]:
        """Registers a handler, which returns JSON or text. `{repo}` matches owner/name, and any other `{part}` one segment."""
        pattern = re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", path.replace("{repo}", "(?P<repo>[^/]+/[^/]+)"))

        def register(handler: Handler) -> Handler:
            self._handlers[method, pattern] = handler
            return handler

        return register

    def answer(self, world: World, method: str, address: str, body: Json) -> Any:
        path, _, query = address.partition("?")
        for (wanted, pattern), handler in self._handlers.items():
            if wanted == method and (match := re.fullmatch(pattern, path)):
                parts = {name: unquote(value) for name, value in match.groupdict().items()}
                return handler(Request(world, parts, dict(parse_qsl(query)), body))
        raise LookupError(f"unknown route: {method} {path}")
