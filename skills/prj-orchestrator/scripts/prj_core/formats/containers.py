"""Reads the containers of compose files and of `docker run`, as Docker would fill them in."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .shell import split_options
from .source import Source
from .tables import Table, items, strings, table
from .workflows import Container

COMPOSE_FILES = ("compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml")
_VARIABLE = re.compile(r"\$(?:(\$)|(\w+)|\{(\w+)(?:(:?[-?+])((?:[^{}]|\{[^{}]*\})*))?\})")
_ASSIGNMENT = re.compile(r"""^(?:export )?(\w+) *= *(?:"(.*)"|'(.*)'|(.*?))(?: +#.*)? *$""", re.M)
_SWITCH = re.compile(r"-[ditP]+|--(?:detach|rm|init|privileged|tty|interactive|read-only|publish-all|quiet)")
_LONGEST_VALUE = 2000


def interpolated(text: str, variables: Mapping[str, str]) -> str:
    def value(match: re.Match[str]) -> str:
        current, operator = variables.get(match[2] or match[3], ""), (match[4] or " ")[-1]
        uses_the_alternative = operator == ("+" if current else "-")
        return match[1] or (interpolated(match[5], variables) if uses_the_alternative else current)

    return _VARIABLE.sub(value, text[:_LONGEST_VALUE])[:_LONGEST_VALUE]


def dotenv(source: Source, path: str) -> dict[str, str]:
    """Reads a .env file. If it is not committed, reads its example file, which CI usually copies."""
    path = posixpath.normpath(path)
    found: dict[str, str] = {}
    for each in source.present(path, f"{path}.example", f"{path}.sample")[:1]:
        for name, double, single, bare in _ASSIGNMENT.findall(source.text(each)[:50_000]):
            found[name] = single or interpolated(double or bare, found)
    return found


def default_files(source: Source, folder: str) -> tuple[str, ...]:
    """The compose file of the folder or its nearest parent, and its override file."""
    folder = posixpath.normpath(folder).removesuffix(".")
    for path in source.present(*(posixpath.join(folder, name) for name in COMPOSE_FILES)):
        return source.present(path, *(f"{path.rpartition('.')[0]}.override.{suffix}" for suffix in ("yml", "yaml")))
    return default_files(source, posixpath.dirname(folder)) if folder.strip("/") else ()


def composed(
    source: Source, files: Sequence[str], wanted: Iterable[str], variables: Mapping[str, str]
) -> list[Container]:
    """Returns the wanted services and those that they depend on. With none named, all that have no profile."""
    folder = posixpath.dirname(files[0]) if files else ""
    variables = {**dotenv(source, posixpath.join(folder, ".env")), **variables}
    layers: dict[str, list[Table]] = {}
    for path in files:
        for name, each in table(source.yaml(path), "services").items():
            layers.setdefault(name, []).append(table(each))
    names = [name for name in wanted if name in layers] or [
        name for name, definitions in layers.items() if not any("profiles" in each for each in definitions)
    ]
    for name in names:
        needed = [other for each in layers[name] for other in _pairs(each.get("depends_on"))]
        names += [other for other in dict.fromkeys(needed) if other in layers and other not in names]
    return [_container(source, folder, name, layers[name], variables) for name in names]


def _container(source: Source, folder: str, name: str, layers: list[Table], variables: Mapping[str, str]) -> Container:
    def listed(key: str, *long_form: str) -> tuple[str, ...]:
        written = [each for layer in layers for each in items(layer.get(key)) or strings(layer.get(key))]
        short = (
            strings(each) or [text for part in long_form for text in strings(table(each).get(part))] for each in written
        )
        return tuple(interpolated(":".join(parts), variables) for parts in short)

    environment: dict[str, str] = {}
    for path in listed("env_file", "path"):
        environment |= dotenv(source, posixpath.join(folder, path))
    for layer in layers:
        environment |= {key: interpolated(value, variables) for key, value in _pairs(layer.get("environment")).items()}
    image = "".join(listed("image")[-1:])
    mounts = tuple(posixpath.join(folder, each) for each in listed("volumes", "source", "target"))
    return Container(
        name, image, environment, listed("ports", "published", "target"), " ".join(listed("command")), mounts
    )


def docker_run(arguments: Sequence[str], folder: str, variables: Mapping[str, str]) -> Container:
    """`arguments` are those after `docker run`."""
    pending, given = [interpolated(word, {"PWD": ".", **variables}) for word in split_options(arguments)], []
    while pending and pending[0].startswith("-"):
        option = pending.pop(0)
        if re.fullmatch(r"-[epv].+", option):
            given.append((option[:2], option[2:]))
        elif pending and (not _SWITCH.fullmatch(option) or pending[0] in ("true", "false")):
            given.append((re.sub(r"^-[dit]+(?=\w)", "-", option), pending.pop(0)))

    def values(*options: str) -> list[str]:
        return [value for option, value in given if option in options]

    return Container(
        "".join(values("--name")[:1]),
        "".join(pending[:1]),
        {name: interpolated(value, variables) for name, value in _pairs(values("-e", "--env")).items()},
        tuple(values("-p", "--publish")),
        shlex.join(pending[1:]),
        tuple(posixpath.join(folder, each) for each in values("-v", "--volume")),
    )


def _pairs(written: Any) -> dict[str, str]:
    """Reads a table, or a list of `NAME=value`. A bare `NAME` becomes `$NAME`."""
    listed = dict(each.partition("=")[::2] if "=" in each else (each, f"${each}") for each in strings(written))
    return listed | {str(name): "".join(strings(value)) or f"${name}" for name, value in table(written).items()}
