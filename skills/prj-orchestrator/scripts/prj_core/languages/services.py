"""Finds the servers that a CI job starts for its tests, and applies the operator's settings to them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import unquote

from ..config import Config
from ..formats.containers import composed, default_files, docker_run, dotenv
from ..formats.expressions import UNKNOWN
from ..formats.shell import plain, split_options, statements_of
from ..formats.source import Source
from ..formats.workflows import WORKSPACE, Container, Leg, Step
from ..model.recipes import Recipe, Service
from ..model.services import EXTENSIONS, KINDS
from ..text import one_line
from .calls import Calls
from .tasks import ProgramCall, option_values

_ANY_KIND = "|".join(kind.names for kind in KINDS.values())
_A_DRIVER = re.compile(rf"{_ANY_KIND}|psycopg|asyncpg|pgx|\bpg\b|\bpq\b", re.I)
_SERVERS = "|".join(kind.program for kind in KINDS.values())
_IMAGE = re.compile(rf"(?:docker-)?({_ANY_KIND})(?:-(?:server|stack|community|ha|alpine|cluster|sentinel))*")
_ACTION = re.compile(rf"(?:(?:actions?|setup|start|github)-)*({_ANY_KIND})(?:-(?:github|actions?|setup))*")
_STEP_TITLE = re.compile(
    rf"(?:start|set ?up|launch) (?:an? |the )?({_ANY_KIND})(?: server| service| database| v?[\d$].*)?"
)
_COMPOSE_UP = re.compile(r"(?:sudo )?(?:docker|podman)[ -]compose (?:.* )?up(?: |$)")
_DOCKER_RUN = re.compile(r"(?:sudo )?(?:docker|podman) run ")
_ON_THE_RUNNER = re.compile(
    rf"(?:sudo )?(?:systemctl (?:re)?start |service (?=\S+ (?:re)?start)|(?:/etc/init\.d/)?(?=\S+ (?:re)?start)"
    rf"|(?=(?:{_SERVERS})(?: |$))(?!.* (?:--version|-[vV])$))({_ANY_KIND})\b"
)
_MANAGES_SERVICES = re.compile(
    r"(?:sudo )?(?:(?:docker|podman)(?:[ -]compose)? (?:.* )?(?:down|pull|ps|logs|stop)\b|sleep |wait|pg_isready)"
)
_CLIENTS = "psql|createdb|createuser|dropdb|pg_restore|mysql|mysqladmin|mariadb|redis-cli|valkey-cli"
_CLIENT_WRAPPER = re.compile(
    r"(?:sudo(?: -[iEH])*(?: (?:-i?u |--user[ =])\w+)?(?: -[iEH])*"
    rf"|docker(?:[ -]compose)?(?: -f \S+)* exec(?: -[itT]+| (?:-u|--user) \w+)* \S+) (?=(?:{_CLIENTS})\b)"
)
_URL = re.compile(
    rf"(?:jdbc:)?({_ANY_KIND})(?:\+\w+)?://(?:([^:@/]*)(?::([^@/]*))?@)?([\w-]+|127\.0\.0\.1)(?::(\d+))?(?:/([\w.-]*))?(?:\?.*)?"
)
_SCRIPTS_FOLDER, _LONGEST_SCRIPT = "/docker-entrypoint-initdb.d", 1_000_000
_SENTINEL_PORT = 26379


class Found(NamedTuple):
    services: tuple[Service, ...]
    left_out: tuple[str, ...]


def services_of(source: Source, leg: Leg, left_out: Iterable[str]) -> Found:
    """Returns the services that the matrix leg starts, and an updated `left_out`: the steps that we do not run.

    Steps that only manage services are removed from `left_out`. Services that we cannot start are added to it.
    """
    calls = Calls(source)

    def calls_of(script: str, step: Step) -> Iterator[ProgramCall]:
        return calls.of(script, ProgramCall(folder=step.folder, variables=step.variables))

    # A job in a container reaches each service by name, at the port that it listens on.
    wanted = [_of_container(source, replace(each, ports=()) if leg.image else each) for each in leg.services]
    for step in leg.steps:
        wanted += _of_action(source, step)
        wanted += [each for call in calls_of(step.run, step) for each in _started_by(source, call)]
    services = _one_on_each_port(wanted)
    handled = {
        one_line(text, 80)
        for step in (leg.steps if services else ())
        for text in statements_of(step.run)
        for call in calls_of(text, step)
        if _started_by(source, call) or _MANAGES_SERVICES.match(" ".join(call.words))
    }
    lacking = (f"{each} (a service)" for each in wanted if each not in services)
    return Found(services, (*(each for each in left_out if each not in handled), *dict.fromkeys(lacking)))


def in_compose_files(source: Source, folder: str) -> tuple[Service, ...]:
    """Returns the services in the project's Compose files. A file that is named for tests is preferred."""
    others = sorted(path for path in source.files if re.fullmatch(r"(?:[^/]+/)?[^/]*compose[^/]*\.ya?ml", path))
    for_tests = [[path] for path in others if re.search(r"test|\bci\b", path)]
    groups = [*for_tests, default_files(source, folder), *([path] for path in others)]
    found = ([_of_container(source, each) for each in composed(source, files, (), {})] for files in groups[:10])
    return next(filter(None, map(_one_on_each_port, found)), ())


def may_use_a_server(source: Source, recipe: Recipe) -> bool:
    """Whether the recipe's manifests name a server, or a driver for one."""
    return any(_A_DRIVER.search(source.text(path)) for path in source.present(*recipe.origin))


def as_a_client(statement: str) -> str:
    """Strips sudo or `docker exec` from a call to a database client, since our servers' clients are on PATH."""
    return f"PGUSER=postgres {statement[match.end() :]}" if (match := _CLIENT_WRAPPER.match(statement)) else statement


def as_configured(found: Sequence[Service], config: Config) -> tuple[Service, ...]:
    """Returns the services in prj_services, if set. Each keeps its detected login unless prj_test_env gives one."""
    if config.services is None:
        return tuple(found)
    chosen = []
    for named in config.services:
        service = next((each for each in found if each.family == named.family), replace(named, takes_any_login=True))
        service = replace(
            service, kind=named.kind, version=named.version, extensions=named.extensions or service.extensions
        )
        chosen.append(as_addressed(service, dict(config.test_env)))
    return tuple(chosen)


def as_addressed(service: Service, variables: Mapping[str, str]) -> Service:
    """Sets the service's login from its first local URL in `variables`, or else from the variables named after it."""
    for match in filter(None, map(_URL.fullmatch, variables.values())):
        if KINDS[_kind(match[1])].family == service.family:
            user, password, host, port, database = (unquote(each or "") for each in match.groups()[1:])
            login = {"user": user, "password": password, "port": port, "database": database}
            return _with_login(replace(service, hosts=_hosts([*service.hosts, host])), login)
    prefix = KINDS[service.kind].names + ("|pg" if service.kind == "postgres" else "")
    return _with_login(service, {name: value for name, value in variables.items() if re.match(prefix, name, re.I)})


def _kind(name: str) -> str:
    return next(kind for kind, each in KINDS.items() if re.fullmatch(each.names, name))


def _one_on_each_port(services: Iterable[Service | str]) -> tuple[Service, ...]:
    by_port: dict[int, Service] = {}
    for each in services:
        if isinstance(each, Service):
            by_port.setdefault(each.listens_on, each)
    return tuple(by_port.values())


def _hosts(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for name in names if re.fullmatch(r"(?!localhost$)[a-zA-Z][\w.-]*", name, re.A)))


def _version(kind: str, text: str) -> str:
    """Returns the release series. PostgreSQL's has one number, from 10 on."""
    match = re.search(r"pg(\d+)()", text) or re.match(r"(\d+)(\.\d+)?", text)
    return "" if not match else match[1] if kind == "postgres" and match[1] != "9" else match[1] + (match[2] or "")


def _with_login(service: Service, values: Mapping[str, str]) -> Service:
    """Sets the port, login and database from `values`. Their names vary, so only each name's ending is matched."""

    def value_ending_in(ending: str, otherwise: str) -> str:
        matching = (
            value for name, value in values.items() if re.fullmatch(f"(?!.*(?:empty|random)).*(?:{ending})", name, re.I)
        )
        return next((value for value in matching if value and UNKNOWN not in value), otherwise)

    port = value_ending_in("(?<!container.)port", "")
    is_mysql = service.family == "mysql"
    is_plain_redis = service.family == "redis" and not service.replica_set  # it may be given its sentinel's variables
    return replace(
        service,
        port=int(port) if re.fullmatch(r"[0-9]{4,5}", port) and 1024 <= int(port) < 65536 else service.port,
        user=value_ending_in("user(?:name)?", service.user),
        password=value_ending_in(("(?<!root.)" if is_mysql else "") + "pass(?:word)?", service.password),
        root_password=value_ending_in("root.pass(?:word)?", service.root_password) if is_mysql else "",
        database=value_ending_in("db|database|db.?name", service.database),
        replica_set=""
        if is_plain_redis
        else value_ending_in("(?:repl(?:ica)?|master).?set(?:.name)?", service.replica_set),
    )


def _of_container(source: Source, container: Container) -> Service | str:
    """Returns the container as a `Service`, or just its name if we cannot start that kind of server."""
    image, _, tag = container.image.partition("@")[0].rpartition("/")[2].partition(":")
    if not (match := _IMAGE.fullmatch(image) or _IMAGE.fullmatch(container.name)):  # it may run someone's own build
        return one_line(container.name or image, 80)
    kind, tag = _kind(match[1]), tag if match[1] in image else ""
    options = dict(re.findall(r"""--(requirepass|replSet|port)[ =]['"]?([^\s'"]+)""", container.options))
    mappings = [re.sub(r"-\d+|/.*", "", each).split(":") for each in container.ports]  # of a range, the first
    is_cluster, is_sentinel = (KINDS[kind].family == "redis" and word in image for word in ("cluster", "sentinel"))
    usual = mappings[0][-1] if is_cluster and mappings else str(_SENTINEL_PORT if is_sentinel else KINDS[kind].port)
    inner = options.get("port", usual)
    published = next((each[-2] for each in mappings if len(each) > 1 and each[-1] == inner), inner)
    service = Service(
        kind,
        _version(kind, tag),
        hosts=_hosts([container.name]),
        extensions=tuple(name for name in EXTENSIONS if name in image),
        scripts=tuple(_scripts(source, container.mounts)),
        takes_any_login=container.variables.get("POSTGRES_HOST_AUTH_METHOD") == "trust",
        replica_set="mymaster" if is_sentinel else "",
        is_cluster=is_cluster,
    )
    # A sentinel's other variables hold its master's login.
    variables = {
        name: value for name, value in container.variables.items() if not is_sentinel or re.search("SENTINEL|SET", name)
    }
    return _with_login(service, {"published port": published, **options, **variables})


def _scripts(source: Source, mounts: Iterable[str]) -> Iterator[str]:
    """Yields what the official images would run on a new database."""
    found: dict[str, str] = {}
    for host_path, _, inside in (each.replace(WORKSPACE, ".").partition(":") for each in mounts):
        host_path = posixpath.normpath(host_path)
        if inside.startswith(_SCRIPTS_FOLDER):
            paths = [path for path in source.files if host_path in (path, posixpath.dirname(path))]
            found |= {inside.partition(":")[0] + path.removeprefix(host_path): path for path in paths}
    for name, path in sorted(found.items()):
        if name.endswith((".sql", ".sh")) and len(text := source.text(path)) < _LONGEST_SCRIPT:
            yield f"#!/bin/bash\n{text}" if name.endswith(".sh") else text


def _of_action(source: Source, step: Step) -> list[Service | str]:
    name, inputs = "".join(step.uses.split("/")[1:2]), step.inputs
    if "compose" in name and "setup" not in name:
        files = [posixpath.normpath(path) for path in inputs.get("compose-file", "").split()]
        found = composed(source, files or default_files(source, ""), inputs.get("services", "").split(), step.variables)
        return [_of_container(source, each) for each in found]
    if not (name and (match := _ACTION.fullmatch(name) or _STEP_TITLE.fullmatch(step.title.lower()))):
        return []
    kind = _kind(match[1])
    kind = "mariadb" if inputs.get("distribution") == "mariadb" else kind
    version = next((value for key, value in inputs.items() if key.endswith("version")), "")
    return [_with_login(Service(kind, _version(kind, version), takes_any_login=kind == "postgres"), inputs)]


def _started_by(source: Source, call: ProgramCall) -> list[Service | str]:
    words = split_options(plain(word) for word in call.words)
    line = " ".join(words)
    if _COMPOSE_UP.match(line):
        options, wanted = words[: words.index("up")], words[words.index("up") + 1 :]
        named = option_values(options, "-f", "--file") or call.variables.get("COMPOSE_FILE", "").split(":")
        files = [posixpath.normpath(posixpath.join(call.folder, path)) for path in named if path]
        variables: dict[str, str] = {}
        for path in option_values(options, "--env-file"):
            variables |= dotenv(source, posixpath.join(call.folder, path))
        found = composed(source, files or default_files(source, call.folder), wanted, {**variables, **call.variables})
        return [_of_container(source, each) for each in found]
    if _DOCKER_RUN.match(line):
        container = docker_run(words[words.index("run") + 1 :], call.folder, call.variables)
        is_detached = re.search(r" (?:-[it]*d[itp]*|--detach) ", line)
        return [_of_container(source, container)] if is_detached else []
    if match := _ON_THE_RUNNER.match(line):  # GitHub's runners come with these logins
        kind = _kind(match[1])
        service = Service(kind, root_password="root" if kind == "mysql" else "", takes_any_login=kind == "postgres")
        return [_with_login(service, {"port": "".join(option_values(words, "--port")[:1])})]
    return []
