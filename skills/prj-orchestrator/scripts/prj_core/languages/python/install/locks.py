"""Turns a lock file's versions into constraints, so that uv installs them from the operator's index for any format."""

from __future__ import annotations

from collections import defaultdict

from ....formats.source import Source
from ....formats.tables import Table, items, strings, table
from .names import normal
from .requirements import is_plain

LOCK_FILES = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile.lock")


def pins(source: Source, lock: str) -> list[str]:
    versions: dict[str, list[Table]] = defaultdict(list)
    for package in _packages(source, lock):
        origin = table(package, "source")
        is_released = not (origin.keys() - {"registry"}) or origin.get("type") == "legacy"
        if "version" in package and is_released and not package.keys() & {"git", "path", "vcs", "directory"}:
            versions[normal(str(package.get("name")))].append(package)
    lines = []
    for name, packages in versions.items():
        markers = list(map(_marker, packages))
        if len({str(package["version"]) for package in packages}) == 1:
            lines.append(f"{name}=={packages[0]['version']}")
        elif all(markers) and len(set(markers)) == len(markers):  # else we cannot tell which fits this Python
            lines += [
                f"{name}=={package['version']}; {marker}" for package, marker in zip(packages, markers, strict=True)
            ]
    return list(filter(is_plain, lines))


def _packages(source: Source, lock: str) -> list[Table]:
    if lock != "Pipfile.lock":
        return list(map(table, items(source.toml(lock).get("package") or source.toml(lock).get("packages"))))
    locked = table(source.json(lock), "develop") | table(source.json(lock), "default")
    return [
        {"name": name, "version": version.lstrip("=")}
        for name in locked
        for version in strings(table(locked, name).get("version"))
    ]


def _marker(package: Table) -> str:
    given = package.get("resolution-markers") or package.get("markers") or package.get("marker")
    markers = strings(list(given.values()) if isinstance(given, dict) else given)
    return "" if any("extra" in each for each in markers) else " or ".join(f"({each})" for each in markers)
