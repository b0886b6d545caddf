"""What tox, nox or Hatch would install and run for the tests. They are never run, since each needs the network."""

from __future__ import annotations

import ast
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice, product

from ....formats.source import Source, ini
from ....formats.tables import Table, items, strings, table

_UNUSUAL = re.compile(
    r"latest|main|master|dev|min|low|old|pre|nightly|pypy|doc|lint|mypy|typ|pyright|cov|perf|bench|upstream|git|head"
)
_FACTORS = re.compile(r"([\w!{},. -]+?) *: +(.*)|([\w!{},.-]+):(-.*|[\w.-]+[=<>~].*)")
_TAKES_A_VALUE = (
    *("--python", "-p", "--no-binary", "--only-binary", "-i", "--index-url", "--extra-index-url", "-f", "--find-links"),
    *("--resolution", "--upgrade-strategy", "--without", "--no-group", "--only", "-C"),
)
_REFERENCE = re.compile(r"\{\[([^\]]+)\](\w+)\}")
_MOST, _DEEPEST = 2000, 3


@dataclass
class Session:
    file: str
    lines: list[str] = field(default_factory=list)  # as in a requirements file
    extras: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)


def sessions(source: Source, minor: int) -> dict[str, Session]:
    found = {"tox": _tox(source, minor), "nox": _nox(source), "hatch": _hatch(source)}
    return {name: session for name, session in found.items() if session and session != Session(session.file)}


def installed_by(arguments: list[str], session: Session) -> None:
    """Adds what the arguments of a `pip install` or `uv sync` ask for."""
    spread = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    while spread:
        word = spread.pop(0)
        if word in ("--group", "--with", "--only-group", "-G", "--extra", "--extras", "-E") and spread:
            (session.extras if "xtra" in word or word == "-E" else session.groups).extend(
                re.split(r"[, ]+", spread.pop(0))
            )
        elif word == "--all-extras":
            session.extras.append("*")
        elif word in ("-r", "-c", "-Ur", "--requirement", "--constraint") and spread:
            session.lines.append(f"{word.replace('U', '')} {spread.pop(0)}")
        elif word in _TAKES_A_VALUE:
            del spread[:1]
        elif word.startswith("-r") or not word.startswith("-"):
            session.lines.append(word)


def ini_environment(sections: dict[str, dict[str, str]], name: str) -> Session:
    own = dict(sections.get("testenv", {}))
    for title, section in sections.items():
        own |= section if title.startswith("testenv:") and name in expand(title.partition(":")[2]) else {}
    session = _read_ini("tox.ini", sections, own, {*name.split("-"), "linux"})
    folder, excuse = (
        own.get("changedir") or own.get("change_dir"),
        "- " * (own.get("ignore_outcome", "").lower() == "true"),
    )
    start = f"cd {_substitute(folder)} && " if folder else ""
    session.commands = [f"{excuse}{start}{command}" for command in session.commands]
    return session


def _tox(source: Source, minor: int) -> Session | None:
    settings = table(source.toml("pyproject.toml"), "tool", "tox")
    for file, text in (
        ("tox.ini", source.text("tox.ini")),
        ("setup.cfg", source.text("setup.cfg")),
        ("pyproject.toml", str(settings.get("legacy_tox_ini", ""))),
    ):
        sections = ini(text)
        if any(name.startswith("testenv") for name in sections):
            return _from_ini(file, sections, minor)
    file, settings = (
        ("tox.toml", source.toml("tox.toml")) if "tox.toml" in source.files else ("pyproject.toml", settings)
    )
    return from_toml(
        file, table(settings, "env_run_base") | table(settings, "env", "test") | table(settings, "env", "tests")
    )


def _from_ini(file: str, sections: dict[str, dict[str, str]], minor: int) -> Session:
    core = sections.get("tox") or sections.get("tox:tox", {})
    factors = _factors(core.get("envlist") or core.get("env_list", ""), minor)
    own = dict(sections.get("testenv", {}))
    for name, section in sections.items():
        names = expand(name.partition(":")[2]) if name.startswith("testenv:") else []
        is_for_us = any(set(each.split("-")) <= factors for each in names)
        if is_for_us or ("commands" not in own and re.match(r"testenv:(?:py\b|py\d|test|unit)", name)):
            own |= section
    return _read_ini(file, sections, own, factors)


def _read_ini(file: str, sections: dict[str, dict[str, str]], own: dict[str, str], factors: set[str]) -> Session:
    def wanted(text: str, depth: int = 0) -> Iterator[str]:
        for line in text.replace("\\\n", " ").split("\n"):
            line = _if_wanted(line.strip(), factors)
            if (other := _REFERENCE.fullmatch(line)) and depth < _DEEPEST:
                yield from wanted(sections.get(other[1], {}).get(other[2], ""), depth + 1)
            elif line:
                yield _substitute(
                    _REFERENCE.sub(lambda other: sections.get(other[1], {}).get(other[2], "").strip(), line)
                )

    def lines(*keys: str) -> list[str]:
        return list(islice(wanted(next((own[key] for key in keys if key in own), "")), _MOST))

    def names_in(key: str) -> list[str]:
        return re.findall(r"[\w.-]+", " ".join(lines(key)))

    variables = {
        name.strip(): value.strip() for name, _, value in (line.partition("=") for line in lines("setenv", "set_env"))
    }
    return Session(file, lines("deps"), names_in("extras"), names_in("dependency_groups"), lines("commands"), variables)


def from_toml(file: str, own: Table) -> Session:
    def spread(command: object) -> str:
        return shlex.join(
            _substitute(word) for part in items(command) for word in strings(table(part).get("default", part))
        )

    variables = {name: _substitute(value) for name, value in table(own, "set_env").items() if isinstance(value, str)}
    lines, extras, groups = (
        list(map(_substitute, strings(own.get(key)))) for key in ("deps", "extras", "dependency_groups")
    )
    return Session(file, lines, extras, groups, list(map(spread, items(own.get("commands")))), variables)


def _factors(listed: str, minor: int) -> set[str]:
    """Returns the factors of the most ordinary tox environment for this Python, or for the nearest one listed."""
    usual = [name for name in expand(listed) if not _UNUSUAL.search(name)]

    def distance(name: str) -> int:
        match = re.search(r"(?:py3\.?|\b3\.)(\d{1,2})", name)
        return abs(int(match[1]) - minor) if match else 50 if re.match(r"py|test|unit", name) else 99

    nearest = [name for name in usual if distance(name) == min(map(distance, usual)) < 99]
    # Prefer a name with `test` or `unit`, then the fewest factors, then the last, which has the newest framework.
    chosen = max(
        reversed(nearest), key=lambda name: (bool(re.search(r"test|unit", name)), -name.count("-")), default=""
    )
    others = {part for part in chosen.split("-") if not re.fullmatch(r"(py)?3[\d.]+", part)}
    return {*others, f"py3{minor}", f"py3.{minor}", f"3.{minor}", "py3", "py", "linux"}


def expand(text: str) -> list[str]:
    names: list[str] = []
    for name in re.findall(r"(?:[^\s,{}]|\{[^{}]*\})+", text):
        parts = [_choices(part) if index % 2 else [part] for index, part in enumerate(re.split(r"[{}]", name))]
        names += map("".join, islice(product(*parts), _MOST))
    return names[:_MOST]


def _choices(part: str) -> list[str]:
    if span := re.fullmatch(r"(\d{1,3})-(\d{1,3})", part):
        return list(map(str, range(int(span[1]), int(span[2]) + 1)))
    return part.replace(" ", "").split(",")


def _if_wanted(line: str, factors: set[str]) -> str:
    if not (match := _FACTORS.fullmatch(line)) or " " in re.sub(r", +", ",", condition := match[1] or match[3]):
        return line
    choices = (each.split("-") for each in expand(condition))
    is_wanted = any(all((part.lstrip("!") in factors) != part.startswith("!") for part in each) for each in choices)
    return (match[2] or match[4] or "") if is_wanted else ""


def _substitute(text: str) -> str:
    for pattern, value in (
        (r"\{(?:toxinidir|tox_root)\}", "."),
        (r"\{/\}", "/"),
        (r"\{:\}", ":"),
        (r"\{(?:envpython|env_python)\}", "python"),
        (r"\{(?:envbindir|env_bin_dir)\}/", ""),
        (r"\{env:\w+(?::([^{}]*))?\}", r"\1"),
        (r"\{posargs(?::([^{}]*))?\}|(?<= )\[\]", r"\1"),
    ):
        text = re.sub(pattern, value, text)
    return text


def _nox(source: Source) -> Session:
    session = Session("noxfile.py")
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        functions = [node for node in ast.parse(source.text(session.file)).body if isinstance(node, ast.FunctionDef)]
        for function in sorted(
            (each for each in functions if re.match(r"test|unit|pytest", each.name)), key=lambda each: len(each.name)
        )[:1]:
            for call in ast.walk(function):
                if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute):
                    arguments = [
                        str(each.value) if isinstance(each, ast.Constant) else "$UNKNOWN" for each in call.args
                    ]
                    if call.func.attr == "install" or arguments[:2] == ["uv", "sync"]:
                        installed_by(arguments[2 * (call.func.attr != "install") :], session)
                    elif call.func.attr == "run":
                        session.commands.append(shlex.join(arguments))
    session.lines = [line for line in session.lines if "$" not in line]
    return session


def _hatch(source: Source) -> Session:
    file = "hatch.toml" if "hatch.toml" in source.files else "pyproject.toml"
    environments = table(source.toml(file), *(("envs",) if file == "hatch.toml" else ("tool", "hatch", "envs")))
    own = next(
        (table(environments, name) for name in ("hatch-test", "test", "tests", "default") if name in environments), {}
    )
    lines = [*strings(own.get("dependencies")), *strings(own.get("extra-dependencies"))]
    return Session(file, lines, strings(own.get("features")), strings(own.get("dependency-groups")))
