"""Works out, from a run of the base, which servers or logins its tests lacked."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ..errors import TestsDeferred
from ..model.recipes import Service
from ..model.results import SuiteResult
from ..model.services import KINDS

NO_SERVER = re.compile(
    r"[Cc]onnection ?(?:[Rr]efused|failed)|ECONNREFUSED|(?:[Cc]ould not|[Cc]an't|[Ff]ailed to) connect"
    r"|connection to server .{0,200}failed|Connect call failed"
)
_UNKNOWN_HOST = re.compile(
    r"translate host name|resolve host|name resolution|service not known|getaddrinfo|server host"
)
_GAVE_UP = re.compile(r"timed? ?out|\bin time\b", re.I)  # a client that keeps retrying never says that it was refused
_IS_A_PACKAGE = re.compile(r"import|install|module|package|driver", re.I)
_SIGNS = {"postgres": r"PGSQL|psycopg|asyncpg", "mysql": r"mysqld?\.sock"}
_PORT = re.compile(r"""(?:port[ =]|(?:localhost|127\.0\.0\.1|::1)['"]?(?::|, ))(\d{4,5})\b""")
_LACKS = {
    "postgres": {
        r'role \\?"([\w.-]+)\\?" does not exist': 'CREATE ROLE "{}" SUPERUSER LOGIN;',
        r'database \\?"([\w.-]+)\\?" does not exist': 'CREATE DATABASE "{}";',
    },
    "mysql": {r"Unknown database \\?'([\w.-]+)\\?'": "CREATE DATABASE `{}`;"},
}


class ServiceFailed(TestsDeferred):
    """A server cannot start, so no other recipe would help. `absent` is set if the tests may go on without it."""

    def __init__(self, cause: str, absent: Service | None = None) -> None:
        super().__init__(cause)
        self.absent = absent


def is_skipped_for_a_server(reason: str) -> bool:
    return not _IS_A_PACKAGE.search(reason) and any(_wanted([], [reason]))


def with_what_is_missing(
    services: Sequence[Service], result: SuiteResult, declared: Callable[[], Sequence[Service]]
) -> tuple[Service, ...]:
    """Returns `services` plus the servers, users and databases that the run lacked.

    `declared` returns the services in the project's Compose files, which are preferred to guesses from errors.
    """
    failures = [*(result.messages.get(name, "") for name in result.failed), result.output[-50_000:]]
    skips = {why for name in result.skipped if not _IS_A_PACKAGE.search(why := result.messages.get(name, ""))}
    refusals = [text for text in dict.fromkeys([*failures, *skips]) if NO_SERVER.search(text)]
    wanted = list(_wanted(refusals, sorted({*skips, *filter(_GAVE_UP.search, failures[:-1])})))
    is_unexplained = (refusals and not wanted) or any(map(_UNKNOWN_HOST.search, failures))
    known = declared() if wanted or is_unexplained else ()
    found = [_with_missing_logins(each, "\n".join([*failures, *sorted(skips)])) for each in services]
    for guess in [*(known if is_unexplained else ()), *wanted]:
        alike = (each for each in known if each.family == guess.family and guess.port in (0, each.port))
        service = next(alike, guess)
        if all(each.family != service.family and each.listens_on != service.listens_on for each in found):
            found.append(service)
    return tuple(found)


def _wanted(refusals: Sequence[str], hints: Sequence[str]) -> Iterator[Service]:
    for name, kind in KINDS.items():
        named = re.compile(rf"(?<![a-z])(?:{kind.names}|{_SIGNS.get(name, name)})", re.I)
        lines = [line for text in refusals for line in text.splitlines() if NO_SERVER.search(line)]
        mentions = [text for text in (*lines, *hints) if named.search(text)]
        ports = [int(port) for text in mentions for port in _PORT.findall(text) if 1024 <= int(port) < 65536]
        if any(re.search(rf"\b{kind.port}\b", text) for text in refusals):
            yield Service(name, port=kind.port, takes_any_login=True)
        elif mentions:
            yield Service(name, port=ports[0] if ports else 0, takes_any_login=True)


def _with_missing_logins(service: Service, errors: str) -> Service:
    """Adds scripts that create the users and databases named in the errors, if the service's login is unknown."""
    lacks = _LACKS.get(service.family, {}) if service.takes_any_login else {}
    made = [line.format(name) for pattern, line in lacks.items() for name in re.findall(pattern, errors, re.A)]
    return replace(service, scripts=tuple(dict.fromkeys([*service.scripts, *made[:20]])))
