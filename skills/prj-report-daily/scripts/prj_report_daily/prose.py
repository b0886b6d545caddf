"""Parses the artifacts' small Markdown subset into blocks and spans of plain text, which the template escapes."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from prj_core.text import cut, printable

BODY_CHARS = 12_000
_FENCE = re.compile(r"`{3,}")
_CELL_EDGE = re.compile(r"(?<!\\)\|")
_INLINE = re.compile(r"\\(?P<escaped>[^\w\s]|_)|`` (?P<wide>.{1,400}?) ``|`(?P<code>[^`]{1,400})`|(?P<stars>\*\*)")


class Span(NamedTuple):
    style: str  # text, strong or code
    text: str


class Block(NamedTuple):
    style: str  # line, item, heading, pre or row
    spans: tuple[Span, ...] = ()
    cells: tuple[tuple[Span, ...], ...] = ()  # of a table's row


def blocks(markdown: str) -> Iterator[Block]:
    lines = iter(cut(printable(markdown), BODY_CHARS).replace("\u2060", "").split("\n"))
    for line in lines:
        if fence := _FENCE.match(line):
            content = []
            for inner in lines:
                if inner.rstrip() == fence[0]:
                    break
                content.append(inner)
            yield Block("pre", (Span("text", "\n".join(content)),))
        elif line.startswith("|"):
            if line.strip("|-: "):
                cells = _CELL_EDGE.split(line.rstrip().removesuffix("|"))[1:]
                yield Block("row", cells=tuple(tuple(_spans(cell.strip())) for cell in cells))
        elif line.lstrip().startswith("- "):
            yield Block("item", tuple(_spans(line.lstrip()[2:])))
        elif line.startswith("#") and line.lstrip("#").startswith(" "):
            yield Block("heading", tuple(_spans(line.lstrip("# "))))
        elif line.strip():
            yield Block("line", tuple(_spans(line)))


def _spans(line: str) -> Iterator[Span]:
    style, start = "text", 0
    for match in _INLINE.finditer(line):
        if text := html.unescape(line[start : match.start()]) + (match["escaped"] or ""):
            yield Span(style, text)
        if match["stars"]:
            style = "strong" if style == "text" else "text"
        elif code := match["wide"] or match["code"]:
            yield Span("code", code)
        start = match.end()
    if line[start:]:
        yield Span(style, html.unescape(line[start:]))
