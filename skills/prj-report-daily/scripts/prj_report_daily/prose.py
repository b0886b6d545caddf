"""Renders an artifact's Markdown for the page. Links, images and raw HTML are not enabled, so they stay text."""

from __future__ import annotations

from html import escape

from markdown_it import MarkdownIt

from prj_core.text import cut, printable

_BODY_CHARS = 12_000
_PARSER = MarkdownIt("zero", {"breaks": True})
_PARSER.enable(["fence", "heading", "list", "table", "backticks", "emphasis", "entity", "escape", "newline"])
# The page styles and scripts its own tables, lists and headings, so an artifact's become divs with these classes.
_CLASSES = {"table": "grid", "tr": "row", "th": "cell", "td": "cell", "li": "item"}
_CLASSES |= {f"h{level}": "heading" for level in range(1, 7)}


def as_html(markdown: str) -> str:
    tokens = _PARSER.parse(cut(printable(markdown), _BODY_CHARS).replace("\u2060", ""))
    tokens = [token for token in tokens if token.tag not in ("thead", "tbody", "ul", "ol")]
    for token in tokens:
        if token.type == "fence":
            token.type, token.content = "html_block", f"<pre>{escape(token.content.rstrip())}</pre>"
        elif style := _CLASSES.get(token.tag):
            token.tag, token.attrs = "div", {"class": style} if token.nesting > 0 else {}
    return str(_PARSER.renderer.render(tokens, _PARSER.options, {}))
