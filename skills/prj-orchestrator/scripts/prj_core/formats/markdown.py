"""Parses GitHub's Markdown into a flat list of text and code blocks, each marked as quoted, hidden and so on.

Text keeps its emphasis marks and backticks as typed, since `a*b*c` and `__init__` are often meant as code.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Flag, auto
from functools import cache
from html import unescape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token

MOST_CHARS = 66_000  # GitHub's longest description, with room for a title
MOST_LINES = 5_000
MOST_DEPTH = 32  # a quote counts as one level, and a list as two


class Markup(Flag):
    PLAIN = 0
    QUOTED = auto()
    STRUCK = auto()
    FOLDED = auto()  # in a closed <details>, below its summary
    HIDDEN = auto()  # in an HTML comment
    UNTICKED = auto()  # in a task that is not ticked


@dataclass(frozen=True)
class Block:
    language: str  # the fence's first word in lower case, such as python, diff or suggestion
    lines: tuple[str, ...]  # an empty suggestion deletes the lines that it is on

    @property
    def code(self) -> str:
        return "".join(f"{line}\n" for line in self.lines)


@dataclass(frozen=True)
class Piece:
    content: str | Block
    markup: Markup
    summaries: tuple[str, ...] = ()  # the summary of each enclosing <details>


def read_markdown(text: str) -> list[Piece]:
    """Raises ValueError for a text that is too long or too deeply nested."""
    reader = _Reader()
    reader.read_blocks(_tokens(text))
    return reader.pieces


def fenced_lines(text: str) -> set[int]:
    """Returns the indexes of the lines in fenced code blocks, fences included. Raises as `read_markdown` does."""
    return {line for token in _tokens(text) if token.type == "fence" and token.map for line in range(*token.map)}


def _tokens(text: str) -> list[Token]:
    if len(text) > MOST_CHARS or max(text.count("\n"), text.count("\r")) > MOST_LINES:
        raise ValueError(f"it has over {MOST_CHARS} characters or {MOST_LINES} lines")
    tokens = _parser().parse(text.removeprefix("\ufeff"))
    if any(token.level >= MOST_DEPTH for token in tokens):
        raise ValueError(f"its quotes and lists are nested over {MOST_DEPTH} deep")
    return tokens


@cache
def _parser() -> MarkdownIt:
    from markdown_it import MarkdownIt

    parser = MarkdownIt("gfm-like2", {"linkify": False, "maxNesting": MOST_DEPTH + 2})
    parser.disable(["linkify", "autolink", "link", "image", "emphasis", "entity", "table", "text_join"])
    parser.block.ruler.before("blockquote", "prompt", _prompt_line, {"alt": ["paragraph"]})
    return parser


def _prompt_line(state: StateBlock, line: int, _end: int, silent: bool) -> bool:
    """Parses a pasted `>>> f(1)` as a one-line quote. Markdown would pull the lines below it into the quote."""
    if not state.src.startswith(">>>", state.bMarks[line] + state.tShift[line]):
        return False
    if not silent:
        state.push("prompt", "", 0).content = state.getLines(line, line + 1, state.blkIndent, True)
        state.line = line + 1
    return True


_TAG_NAME = re.compile(r"<(/?)([a-z0-9-]*)", re.I)
_MARKUP_OF_TAG = {"blockquote": Markup.QUOTED, "q": Markup.QUOTED} | dict.fromkeys(
    ("s", "del", "strike"), Markup.STRUCK
)
_CODE_TAGS = ("pre", "code", "tt", "samp")
_LINE_TAGS = re.compile(r"br|p|div|h[1-6r]|[uod]l|li|d[td]|table|t(?:head|body|[rdh])|details|summary")
_STYLE_TAGS = re.compile(r"[abiu]|em|strong|span|su[bp]|ins|kbd|img|picture|source")


@dataclass
class _Details:
    is_open: bool
    summary: str = ""
    in_summary: bool = False


class _Reader:
    """Walks the tokens in order. HTML tags can span Markdown blocks, so open tags are tracked separately."""

    def __init__(self) -> None:
        self.pieces: list[Piece] = []
        self._containers = [Markup.PLAIN]  # the markup of each open Markdown block
        self._tags: Counter[str] = Counter()
        self._details: list[_Details] = []
        self._code_tag, self._code = "", list[str]()

    def read_blocks(self, tokens: Sequence[Token]) -> None:
        for previous, token in zip([None, *tokens], tokens, strict=False):
            if token.nesting > 0:
                self._open(token)
            elif token.nesting < 0:
                ends_words = token.type in ("paragraph_close", "heading_close")
                if ends_words:
                    self._end_paragraph()
                self._containers.pop()
                if ends_words or token.type.endswith("list_close"):
                    self._add("\n" if token.hidden or not ends_words else "\n\n")
            elif token.type == "inline" and previous and previous.type != "alert_title_open":
                self._read_inline(token.children or ())
            elif token.type in ("fence", "code_block"):
                language = re.split(r"[\s:{]", token.info.strip().lower(), maxsplit=1)[0]
                lines = token.content.removesuffix("\n").split("\n") if token.content else []
                self._add(Block(language, tuple(lines)))
            elif token.type == "html_block":
                self._read_html(token.content)
            elif token.type == "prompt":
                self._add(token.content, Markup.QUOTED)
        self._end_code()

    def _open(self, token: Token) -> None:
        """Enters a block. An alert is written like a quote but has its own tokens, so it does not count as quoted."""
        markup = self._containers[-1] | (Markup.QUOTED if token.type == "blockquote_open" else Markup.PLAIN)
        is_ticked = token.meta.get("checked")
        if token.type == "list_item_open" and is_ticked is not None:  # a task's own box overrides its parent's
            markup = markup & ~Markup.UNTICKED if is_ticked else markup | Markup.UNTICKED
        self._containers.append(markup)
        if token.type == "list_item_open":
            self._add(f"{token.info}{token.markup} " + {True: "[x] ", False: "[ ] ", None: ""}[is_ticked])
        elif token.type == "heading_open":
            self._add(f"{'#' * int(token.tag[1])} " if token.markup.startswith("#") else "")

    def _end_paragraph(self) -> None:
        """Closes inline tags left open, such as a mention of <code>, so that they end with their paragraph."""
        if self._code_tag != "pre":
            self._end_code()
        self._tags["q"] = 0

    def _read_html(self, html: str) -> None:
        if html.lstrip().startswith("<!--") and "-->" not in html:  # it hides the rest of the text
            self._add(html, Markup.HIDDEN)
        else:
            self._read_inline(_parser().parseInline(html)[0].children or ())
            self._add("\n")

    def _read_inline(self, tokens: Sequence[Token]) -> None:
        for token in tokens:
            if token.type == "html_inline":
                self._read_tag(token.content)
            elif token.type in ("s_open", "s_close"):
                self._tags["s"] = max(0, self._tags["s"] + token.nesting)
            elif token.type == "code_inline":
                self._add(_code_span(token.content, token.markup))
            elif token.type in ("softbreak", "hardbreak"):
                self._add("\n")
            else:
                self._add(token.markup if token.type == "text_special" else token.content)

    def _read_tag(self, tag: str) -> None:
        parts = _TAG_NAME.match(tag)
        closes, name = (bool(parts[1]), parts[2].lower()) if parts else (False, "")
        if not name:
            self._add(tag, Markup.HIDDEN)
        elif name in _CODE_TAGS:
            if closes and name == self._code_tag:
                self._end_code()
            elif not closes:
                self._code_tag = self._code_tag or name
        elif name in _MARKUP_OF_TAG:
            self._tags[name] = max(0, self._tags[name] + (-1 if closes else 1))
        elif _LINE_TAGS.fullmatch(name):
            self._note_details(name, tag, closes=closes)
            self._add("\n")
        elif not _STYLE_TAGS.fullmatch(name):  # such as the <T> of List<T>
            self._add(" ".join(tag.split()))

    def _note_details(self, name: str, tag: str, *, closes: bool) -> None:
        if name == "summary" and self._details:
            self._details[-1].in_summary = not closes
        elif name == "details" and closes:
            del self._details[-1:]
        elif name == "details":
            if len(self._details) >= MOST_DEPTH:
                raise ValueError(f"its <details> are nested over {MOST_DEPTH} deep")
            self._details.append(_Details(is_open=bool(re.search(r"\sopen\b", tag))))

    def _end_code(self) -> None:
        tag, code = self._code_tag, unescape("".join(self._code)).strip("\n")
        self._code_tag, self._code = "", []
        if code:
            self._add(Block("", tuple(code.split("\n"))) if tag == "pre" or "\n" in code else _code_span(code, "`"))

    def _add(self, content: str | Block, markup: Markup = Markup.PLAIN) -> None:
        if self._code_tag and isinstance(content, str) and not markup:
            self._code.append(content)
            return
        markup |= self._containers[-1]
        for name, count in self._tags.items():
            markup |= _MARKUP_OF_TAG[name] if count else Markup.PLAIN
        if any(not (each.is_open or each.in_summary) for each in self._details):
            markup |= Markup.FOLDED
        if self._details and self._details[-1].in_summary and isinstance(content, str):
            self._details[-1].summary = (self._details[-1].summary + content)[:200]
        self.pieces.append(Piece(content, markup, tuple(each.summary for each in self._details)))


def _code_span(code: str, ticks: str) -> str:
    return f"{ticks} {code} {ticks}" if code.startswith("`") or code.endswith("`") else f"{ticks}{code}{ticks}"
