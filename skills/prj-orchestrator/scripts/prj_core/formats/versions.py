"""Toolchain versions, and ranges of them as npm, pip, Poetry, Composer and Bundler write them."""

from __future__ import annotations

import re

Version = tuple[int, ...]
_NUMBERS = r"\d{1,9}(?:\.\d{1,9}){0,5}"
_CLAUSE = re.compile(rf"(>=|<=|!=|~[=>]|[<>^~]|) *v?({_NUMBERS})")
_LONGEST_RANGE = 1000


def version_in(text: str) -> Version:
    """Returns the first version in the text. Empty if there is none."""
    match = re.search(_NUMBERS, text)
    return tuple(map(int, match[0].split("."))) if match else ()


def dotted(version: Version) -> str:
    return ".".join(map(str, version))


def allows(versions: str, version: str) -> bool:
    """`3.12` stands for all its releases, and an empty range for any. A word, such as `nightly`, must be in the version."""
    if re.fullmatch(r"[a-z]{4,}[\d-]*", versions):
        return versions in version
    ours = (*version_in(version), 0, 0, 0, 0, 0, 0)
    return any(all(_holds(sign, bound, ours) for sign, bound in clauses) for clauses in _alternatives(versions))


def floors(versions: str) -> list[Version]:
    """Returns the lower bound of each alternative, which is empty if it has none."""
    return [
        max((bound for sign, bound in clauses if sign not in ("<", "<=", "!=")), default=())
        for clauses in _alternatives(versions)
    ]


def _alternatives(versions: str) -> list[list[tuple[str, Version]]]:
    text = re.sub(r"(\S+) +- +", r">=\1 <=", versions[:_LONGEST_RANGE])
    text = re.sub(r"(?<=\d)[.-]?(?:a|b|rc|alpha|beta|dev)\.?\d*", "", text)
    return [[(sign, version_in(bound)) for sign, bound in _CLAUSE.findall(each)] for each in re.split(r"\|\|?", text)]


def _holds(sign: str, bound: Version, version: Version) -> bool:
    ours = version[: len(bound)]
    if (fixed := {"^": 1, "~": 2, "~=": len(bound) - 1, "~>": len(bound) - 1}.get(sign)) is not None:
        return ours >= bound and ours[:fixed] == bound[:fixed]
    results = {">=": ours >= bound, "<=": ours <= bound, ">": ours > bound, "<": ours < bound, "!=": ours != bound}
    return results.get(sign, ours == bound)
