"""Static checks on a JavaScript test: whether it cannot pass or ignores the project, and what it expects."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...snippets import IGNORES_THE_PROJECT

_CONSTANT = re.compile(
    r"\bassert(?:\.ok)?\((?:false|0)[,)]|\b(?:\w{0,10}[eE]qual\((?:true|false|\d{1,9}), ?|expect\()(?:true|false|\d{1,9})[,)]"
)
_LITERAL = r"""(?:-?[\d.]{1,30}|true|false|null|undefined|NaN|'[^'\n]{0,80}'|"[^"\n]{0,80}")"""
_CALL = rf"(?:\w{{1,60}}\.)?(\w{{1,60}}\((?:{_LITERAL}(?![\d.])|[\[\], ]){{0,40}}\))"
_EXPECTS = re.compile(rf"(?:[eE]qual\({_CALL}, ?|expect\({_CALL}\)\.to(?:Be|Equal|StrictEqual)\()({_LITERAL})[,)]")
_HARNESSES = {"node:test", "node:assert", "node:assert/strict", "node:util", "assert", "vitest", "bun:test"}


def flaw(source: str) -> str | None:
    if _CONSTANT.search(source):
        return "it checks a constant, whatever the code does"
    loaded = re.findall(r"""(?:require\(|import\(|from |import )['"]([^'"\n]{1,200})""", source)
    return IGNORES_THE_PROJECT if _HARNESSES.issuperset(loaded) else None


def expectations(source: str) -> Iterator[tuple[str, object]]:
    for first, second, value in _EXPECTS.findall(source):
        yield (first or second).replace(" ", "").replace("'", '"'), value.replace("'", '"')
