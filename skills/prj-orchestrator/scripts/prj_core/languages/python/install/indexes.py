"""The package indexes that pyproject.toml names, for uv or for Poetry."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ....formats.source import Source
from ....formats.tables import Table, items, table
from .names import may_apply, normal

PUBLIC_INDEX = re.compile(r"//pypi\.(?:\w+\.)?org/")  # dropped, so that it cannot bypass the operator's mirror
WITH_UV = "uv's index rule"  # a recipe's need, where CI installs with `uv pip`
_AS_PIP = "unsafe-best-match"


class Index(NamedTuple):
    name: str  # uv finds its login in variables that are named after this
    url: str
    is_explicit: bool  # it is used only for the packages that are pinned to it


def declared_indexes(project: Table) -> list[Index]:
    tool = table(project, "tool")
    listed = map(table, (*items(table(tool, "uv").get("index")), *items(table(tool, "poetry").get("source"))))
    return [
        Index(str(each.get("name", "")), str(url), bool(each.get("explicit")) or each.get("priority") == "explicit")
        for each in listed
        if (url := each.get("url")) and not PUBLIC_INDEX.search(str(url))
    ]


def index_strategy(source: Source, options: Iterable[str], *, uses_uv: bool) -> str:
    """Returns the uv index strategy that matches the project's installer, or "" if there is no extra index.

    pip takes the best release from any index. uv uses the first index with the name, to prevent dependency confusion.
    """
    project = source.toml("pyproject.toml")
    uv = source.toml("uv.toml") or table(project, "tool", "uv")
    if (chosen := uv.get("index-strategy") or table(uv, "pip").get("index-strategy")) in (
        "unsafe-first-match",
        _AS_PIP,
    ):
        return str(chosen)
    is_for_pip = not (uses_uv or uv or "uv.lock" in source.files or declared_indexes(project))
    if not any(each.startswith("--extra-index-url") for each in options):
        return ""
    return _AS_PIP if is_for_pip else "first-index"


def tied_packages(project: Table) -> dict[str, Index]:
    """Returns the packages that are pinned to one index. On another index, that name may be a stranger's package."""
    by_name = {index.name: index for index in declared_indexes(project)}
    tied: dict[str, Index] = {}
    for package, index, marker in _ties(table(project, "tool")):
        if index in by_name and may_apply(marker):
            tied.setdefault(normal(package), by_name[index])
    return tied


def as_uv_project(tied: Mapping[str, Index]) -> str:
    """Returns a pyproject.toml that pins these packages to their indexes, which a requirements file cannot do."""
    import tomli_w

    indexes = [{"name": each.name, "url": each.url, "explicit": True} for each in dict.fromkeys(tied.values())]
    sources = {package: {"index": index.name} for package, index in tied.items()}
    project = {"name": "prj-tied-packages", "version": "0", "dependencies": list(tied)}
    return tomli_w.dumps({"project": project, "tool": {"uv": {"index": indexes, "sources": sources}}})


def _ties(tool: Table) -> Iterator[tuple[str, str, str]]:
    """Yields a package, the name of the index that it is pinned to, and the pin's environment marker."""
    poetry = table(tool, "poetry")
    groups = [table(group, "dependencies") for group in (poetry, *table(poetry, "group").values())]
    for declared in (table(tool, "uv", "sources"), *groups, table(poetry, "dev-dependencies")):
        for package, value in declared.items():
            for each in map(table, items(value) or [value]):
                if index := each.get("index") or each.get("source"):
                    yield package, str(index), str(each.get("marker") or each.get("markers") or "")
