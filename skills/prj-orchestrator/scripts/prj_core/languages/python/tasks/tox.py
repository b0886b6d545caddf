"""tox's environments.

`tox config` is no use here: it needs the project's plug-ins installed, and we need the answer before any build.
"""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice, product

from ....formats.shell import in_folder
from ....formats.source import Source, ini
from ....formats.tables import Table, items, strings, table
from .session import Session

_UNUSUAL = re.compile(
    r"latest|main|master|dev|min|low|old|pre|nightly|pypy|doc|lint|mypy|typ|pyright|cov|perf|bench|upstream|git|head"
)
_FACTORS = re.compile(r"([\w!{},. -]+?) *: +(.*)|([\w!{},.-]+):(-.*|[\w.-]+[=<>~].*)")
_REFERENCE = re.compile(r"\{\[([^\]]+)\](\w+)\}")
_MOST, _DEEPEST = 2000, 3
_Sections = dict[str, dict[str, str]]


def environments(source: Source) -> tuple[dict[str, Session], list[str]]:
    """Returns the environments by name, and the names that a bare `tox` is sure to run."""
    file, sections = _ini_settings(source)
    if not sections:
        file, settings = _toml_settings(source)
        listed = strings(settings.get("env_list"))
        found = {name: _from_toml(file, settings, name) for name in (*listed, *table(settings, "env"))}
        return found, [] if "gh" in settings else listed
    listed = _listed(sections)[:200]
    named = [name for title in sections for name in _named_by(title)][:200]
    found = {name: _ini_environment(source, file, sections, name) for name in (*listed, *named)}
    chosen = sections.get("gh-actions") or sections.get("gh")  # tox-gh picks environments per Python
    picked = set(re.findall(r"[\w.]+", " ".join(chosen.values()))) if chosen else None
    return found, [name for name in listed if picked is None or picked & set(name.split("-"))]


def by_factors(source: Source, name: str) -> Session | None:
    """Returns an environment that is not listed, but that tox makes from listed factors, as for `py-django5`."""
    file, sections = _ini_settings(source)
    known, factors = {"py", *"-".join(_listed(sections)).split("-")}, name.split("-")
    return _ini_environment(source, file, sections, name) if factors[1:] and known.issuperset(factors) else None


def picked_by(variables: Mapping[str, str], names: list[str], source: Source) -> list[str]:
    """Narrows `names` to the most ordinary one that tox-gh-actions picks by these variables, if it has such a rule."""
    sections = _ini_settings(source)[1]
    given = {name.lower(): value for name, value in variables.items()}
    rows = (
        line.partition(":")[2].replace(",", " ").split()
        for name, text in sections.get("gh-actions:env", {}).items()
        for line in text.split("\n")
        if line.partition(":")[0].strip() == given.get(name)
    )
    if not (wanted := list(rows)):
        return names
    picked = [name for name in names if all(set(factors) & set(name.split("-")) for factors in wanted)]
    return sorted(picked, key=lambda name: not _UNUSUAL.search(name))[-1:]


def for_tests(source: Source, minor: int) -> Session:
    file, sections = _ini_settings(source)
    if not sections:
        return _from_toml(*_toml_settings(source), "test", "tests")
    factors, settings = _factors(_listed(sections), minor), dict(sections.get("testenv", {}))
    for title, section in sections.items():
        is_for_us = any(set(name.split("-")) <= factors for name in _named_by(title))
        if is_for_us or ("commands" not in settings and re.match(r"testenv:(?:py\b|py\d|test|unit)", title)):
            settings |= section
    return _read_ini(source, file, sections, settings, factors, f"py3{minor}")


def _ini_settings(source: Source) -> tuple[str, _Sections]:
    legacy = str(table(source.toml("pyproject.toml"), "tool", "tox").get("legacy_tox_ini", ""))
    for file in ("tox.ini", "setup.cfg", "pyproject.toml"):
        sections = ini(legacy if file == "pyproject.toml" else source.text(file))
        if any(title.startswith("testenv") for title in sections):
            return file, sections
    return "", {}


def _toml_settings(source: Source) -> tuple[str, Table]:
    if "tox.toml" in source.files:
        return "tox.toml", source.toml("tox.toml")
    return "pyproject.toml", table(source.toml("pyproject.toml"), "tool", "tox")


def _listed(sections: _Sections) -> list[str]:
    core = sections.get("tox") or sections.get("tox:tox", {})
    return _expand(core.get("envlist") or core.get("env_list", ""))


def _named_by(title: str) -> list[str]:
    return _expand(title.removeprefix("testenv:")) if title.startswith("testenv:") else []


def _ini_environment(source: Source, file: str, sections: _Sections, name: str) -> Session:
    settings = dict(sections.get("testenv", {}))
    for title, section in sections.items():
        settings |= section if name in _named_by(title) else {}
    session = _read_ini(source, file, sections, settings, {*name.split("-"), "linux"}, name)
    excuse = "- " if settings.get("ignore_outcome", "").lower() == "true" else ""
    return replace(session, commands=[excuse + in_folder(session.folder, command) for command in session.commands])


def _read_ini(
    source: Source, file: str, sections: _Sections, settings: dict[str, str], factors: set[str], name: str
) -> Session:
    variables: dict[str, str] = {}

    def wanted(text: str, depth: int = 0) -> Iterator[str]:
        for line in text.replace("\\\n", " ").split("\n"):
            line = _if_wanted(line.strip(), factors)
            if (other := _REFERENCE.fullmatch(line)) and depth < _DEEPEST:
                yield from wanted(sections.get(other[1], {}).get(other[2], ""), depth + 1)
            elif line:
                line = _REFERENCE.sub(lambda other: sections.get(other[1], {}).get(other[2], "").strip(), line)
                yield _substitute(line, name, variables)

    def lines(*keys: str) -> list[str]:
        return list(islice(wanted(next((settings[key] for key in keys if key in settings), "")), _MOST))

    def names_in(key: str) -> list[str]:
        return re.findall(r"[\w.-]+", " ".join(lines(key)))

    for key, _, value in (line.partition("=") for line in lines("setenv", "set_env")):
        variables[key.strip()] = value.strip()
    # Ignore a changedir that is not in the repository: it only keeps the source off the import path.
    folder = "".join(filter(source.holds, map(posixpath.normpath, lines("changedir", "change_dir")[-1:])))
    return Session(
        file, lines("deps"), names_in("extras"), names_in("dependency_groups"), lines("commands"), variables, folder
    )


def _from_toml(file: str, settings: Table, name: str, *other_names: str) -> Session:
    environment = table(settings, "env_run_base")
    for each in (name, *other_names):
        environment = environment | table(settings, "env", each)

    given = table(environment, "set_env").items()
    variables = {key: _substitute(value, name, {}) for key, value in given if isinstance(value, str)}

    def words(value: object) -> list[str]:
        return [_substitute(each, name, variables) for each in strings(value)]

    def spread(command: object) -> str:
        return shlex.join(word for part in items(command) for word in words(table(part).get("default", part)))

    lines, extras, groups = (words(environment.get(key)) for key in ("deps", "extras", "dependency_groups"))
    return Session(file, lines, extras, groups, list(map(spread, items(environment.get("commands")))), variables)


def _factors(listed: list[str], minor: int) -> set[str]:
    """Returns the factors of the most ordinary tox environment for this Python, or for the nearest one listed."""
    usual = [name for name in listed if not _UNUSUAL.search(name)]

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


def _expand(text: str) -> list[str]:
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
    choices = (each.split("-") for each in _expand(condition))
    is_wanted = any(all((part.lstrip("!") in factors) != part.startswith("!") for part in each) for each in choices)
    return (match[2] or match[4] or "") if is_wanted else ""


def _substitute(text: str, name: str, variables: Mapping[str, str]) -> str:
    """Fills in tox's placeholders. `name` and `variables` are the environment's."""
    text = re.sub(r"\{env_?name\}", lambda _: name, text)
    for pattern, value in (
        (r"\{(?:toxinidir|tox_root|envsitepackagesdir|env_site_packages_dir)\}", "."),
        (r"\{/\}", "/"),
        (r"\{:\}", ":"),
        (r"\{(?:envpython|env_python)\}", "python"),
        (r'"\{env_?bin_?dir\}"/|\{env_?bin_?dir\}/', ""),
    ):
        text = re.sub(pattern, value, text)
    text = re.sub(r"\{env:(\w+)(?::([^{}]*))?\}", lambda found: variables.get(found[1], found[2] or ""), text)
    return re.sub(r"\{posargs(?::([^{}]*))?\}|(?<= )\[\]", r"\1", text)
