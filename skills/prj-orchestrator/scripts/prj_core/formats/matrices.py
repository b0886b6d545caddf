"""The legs of a job's matrix, the most ordinary first. A leg is one combination of the matrix's values."""

from __future__ import annotations

import re
from itertools import islice, product
from typing import Any

from .expressions import Context, Opaque, filled, resolved
from .tables import Table, items, leaves, table

_MOST_COMBINATIONS = 256  # GitHub's own limit
_ELSEWHERE = re.compile(r"windows|macos", re.I)
_ON_ARM = re.compile(r"\barm\b|arm64|aarch64", re.I)
_UNUSUAL = re.compile(
    r"(?<![a-z])(?:dev|devel\w*|alpha|beta|rc|nightly|canary|next|pre\w*|main|master|head|git|upstream|min\w*|low\w*|old\w*|pypy|graalpy"
    r"|[jt]\w*ruby|bun|deno|debug)(?![a-z])|\d(?:t|[ab]\d+)$",
    re.I,
)
_VERSION = re.compile(r"(?<![\d.])(3)(\d{1,2})$|(\d{1,4})(?:\.(\d{1,4}))?")  # tox writes Python 3.9 as py39


def legs_of(job: Table, context: Context) -> list[Table]:
    """Returns the best leg (Linux, stable, newest), followed by each leg that has a value not seen before."""
    legs = sorted(
        _combinations(resolved(table(job, "strategy").get("matrix"), context), context),
        key=lambda leg: _rank(job, leg, context),
    )
    seen: set[tuple[str, str]] = set()
    kept: list[Table] = []
    for leg in legs:
        values = {(key, repr(value)) for key, value in leg.items()}
        if not kept or not values <= seen:
            kept.append(leg)
        seen |= values
    return kept


def is_on_linux(job: Table, context: Context) -> bool:
    return not _ELSEWHERE.search(_machine(job, context))


def _machine(job: Table, context: Context) -> str:
    return " ".join(filled(label, context) for _, label in leaves(job.get("runs-on")))


def _combinations(matrix: Any, context: Context) -> list[Table]:
    if isinstance(matrix, Opaque):
        return [{"*": Opaque.UNKNOWN}]
    axes = {key: items(resolved(values, context)) or [Opaque.UNKNOWN] for key, values in table(matrix).items()}
    added, excluded = (list(filter(None, map(table, axes.pop(key, [])))) for key in ("include", "exclude"))
    legs = [dict(zip(axes, values, strict=True)) for values in islice(product(*axes.values()), _MOST_COMBINATIONS)]
    legs = [leg for leg in legs if leg and not any(_fits(leg, row) for row in excluded)]
    extra = []
    for row in added[:_MOST_COMBINATIONS]:
        fitting = [leg for leg in legs if _fits(leg, {key: value for key, value in row.items() if key in axes})]
        for leg in fitting:
            leg.update(row)
        extra += [] if fitting else [row]
    return [*legs, *extra] or [{}]


def _fits(leg: Table, row: Table) -> bool:
    return all(_fits(table(leg, key), value) if table(value) else leg.get(key) == value for key, value in row.items())


def _rank(job: Table, leg: Table, context: Context) -> tuple[object, ...]:
    leg_context = {**context, "matrix": leg}
    values = [value for _, value in leaves(leg) if not re.match(r"ubuntu|windows|macos", value, re.I)]
    is_optional = filled(str(job.get("continue-on-error", "")), leg_context) == "true"
    versions = [
        [-int(part or 0) for part in match.groups() if part is not None] + [0]
        for match in map(_VERSION.search, values)
        if match
    ]
    return (
        not is_on_linux(job, leg_context),
        bool(_ON_ARM.search(_machine(job, leg_context))),
        is_optional,
        sum(bool(_UNUSUAL.search(value)) for value in values),
        not versions,
        [*versions, [-10_000]],
    )
