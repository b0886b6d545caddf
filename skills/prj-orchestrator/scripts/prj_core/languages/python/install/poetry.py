"""Poetry's own tables, as PEP 508 lines."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from ....formats.tables import Table, items, strings, table
from .names import normal

if TYPE_CHECKING:
    from packaging.version import Version

Clause = tuple[str, str]  # an operator and a version
_CLAUSE = re.compile(r"(~=|[<>!=]=|[<>=^~]|) *(\d[\w.*+!-]*)")  # `packaging` knows neither `^` nor `~`
_LONGEST_CONSTRAINT = 1000


def main(settings: Table) -> list[str]:
    declared = table(settings, "dependencies")
    return _lines({name: value for name, value in declared.items() if not table(value).get("optional")})


def extras(settings: Table) -> dict[str, list[str]]:
    declared = table(settings, "dependencies")
    return {
        extra: _lines({name: value for name, value in declared.items() if normal(name) in map(normal, strings(names))})
        for extra, names in table(settings, "extras").items()
    }


def groups(settings: Table) -> Iterator[tuple[str, Sequence[object]]]:
    """Yields Poetry's dependency groups in PEP 735 form."""
    yield "dev", _lines(table(settings, "dev-dependencies"))
    for name, group in table(settings, "group").items():
        included = [{"include-group": each} for each in strings(table(group).get("include-groups"))]
        yield name, [*_lines(table(group, "dependencies")), *included]


def address(origin: Table) -> str:
    """Returns the URL or path of a Poetry dependency, or of a uv source, which has the same keys."""
    if "git" not in origin:
        return str(origin.get("url") or f"./{origin.get('path')}")
    revision = next((f"@{origin[key]}" for key in ("rev", "tag", "branch") if key in origin), "")
    return f"git+{origin['git']}{revision}" + (
        f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
    )


def specifier(constraint: str) -> str:
    """Translates a Poetry constraint to PEP 440 operators, with `||` between alternatives."""
    return " || ".join(",".join(map("".join, clauses)) for clauses in _alternatives(constraint))


def _alternatives(constraint: str) -> list[list[Clause]]:
    return [
        [clause for operator, version in _CLAUSE.findall(alternative) for clause in _in_pep_440(operator, version)]
        for alternative in re.split(r"\|\|?", constraint[:_LONGEST_CONSTRAINT])
    ]


def _in_pep_440(operator: str, version: str) -> list[Clause]:
    if operator not in ("^", "~"):
        return [("==" if operator in ("", "=") else operator, version)]
    numbers = _version(version).release
    first_nonzero = next((index for index, number in enumerate(numbers) if number), len(numbers) - 1)
    at = first_nonzero if operator == "^" else min(1, len(numbers) - 1)
    return [(">=", version.removesuffix(".*")), ("<", ".".join(map(str, [*numbers[:at], numbers[at] + 1])))]


def _one_range(constraint: str) -> str:
    """A requirement cannot say `or`, so alternatives become the range from the lowest to the highest."""
    alternatives = _alternatives(constraint)
    if len(alternatives) == 1:
        return specifier(constraint)
    lower, upper = zip(*map(_bounds, alternatives), strict=True)
    ends = [
        pick(bounds, key=lambda bound: _version(bound[1]))
        for pick, bounds in ((min, lower), (max, upper))
        if all(version for _, version in bounds)
    ]
    return ",".join(map("".join, ends))


def _bounds(clauses: list[Clause]) -> tuple[Clause, Clause]:
    """Returns the lower and upper bounds. Each is empty if there is none."""
    lower = upper = ("", "")
    for operator, version in clauses:
        if operator == "~=" or (operator == "==" and version.endswith(".*")):
            *fixed, last = _version(version.replace("*", "0")).release[:-1] or (0,)
            lower, upper = (">=", version.removesuffix(".*")), ("<", ".".join(map(str, [*fixed, last + 1])))
        elif operator == "==":
            lower, upper = (">=", version), ("<=", version)
        elif operator != "!=":
            lower, upper = ((operator, version), upper) if operator[0] == ">" else (lower, (operator, version))
    return lower, upper


def _version(text: str) -> Version:
    from packaging.version import Version

    with suppress(ValueError):
        return Version(text.removesuffix(".*"))
    return Version("0")


def _lines(declared: Table) -> list[str]:
    return [
        _line(name, table(each) or {"version": each})
        for name, value in declared.items()
        for each in items(value) or [value]
        if name != "python"
    ]


def _line(name: str, details: Table) -> str:
    wanted = f"[{','.join(strings(details['extras']))}]" if "extras" in details else ""
    is_direct = details.keys() & {"git", "url", "path"}
    version = f" @ {address(details)} " if is_direct else _one_range(str(details.get("version", "")))
    pythons = [
        " and ".join(
            f'python{"_full" if bound.count(".") > 1 else ""}_version {operator} "{bound}"' for operator, bound in each
        )
        for each in _alternatives(str(details.get("python", "")))
    ]
    platforms = [f'sys_platform == "{each}"' for each in re.findall(r"\w+", str(details.get("platform", "")))]
    conditions = [" or ".join(each) for each in (pythons, platforms, strings(details.get("markers"))) if all(each)]
    marker = " and ".join(f"({each})" if " or " in each else each for each in conditions if each)
    return f"{name}{wanted}{version}" + (f"; {marker}" if marker else "")
