"""Which words of a comment or a description are its author's own. Commands, holds and claims all go by this rule."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

from ..formats.markdown import MOST_CHARS, Block, Markup, Piece, read_markdown
from . import one_line
from .mail_replies import without_mail_additions
from .prompt_injection import screen

__all__ = [
    "UNREADABLE",
    "Block",
    "CommentText",
    "description_for_model",
    "own_sentences",
    "parse_comment",
    "sentences_of",
]

UNREADABLE = "too-long"  # or nested too deeply
_AGENT_PROMPT = re.compile(
    r"prompt (?:for|to) .{0,40}\b(?:ai|agents?|llms?)\b|\b(?:ai|agent|llm) prompt|fix (?:it )?with ai", re.I
)
_FIX_LANGUAGES = ("suggestion", "diff", "patch")
_NOT_SAID = Markup.QUOTED | Markup.STRUCK | Markup.HIDDEN
_CITED = re.compile(
    r'(?<!`)(`{1,20})(?!`).{1,500}?(?<!`)\1(?!`)|(?<!\w)"[^"\n]{1,300}"|“[^“”\n]{1,300}”|«[^«»\n]{1,300}»'
)
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s|\n")


@dataclass(frozen=True)
class CommentText:
    prose: str = ""  # the author's own words
    content: tuple[str | Block, ...] = ()  # prose and code blocks in order, including collapsed and unticked text
    flag: str = ""  # why it must not be acted on: UNREADABLE, or the kind of prompt injection that it holds

    @property
    def blocks(self) -> tuple[Block, ...]:
        return tuple(each for each in self.content if isinstance(each, Block))

    @property
    def offers_a_fix(self) -> bool:
        return any(block.language in _FIX_LANGUAGES for block in self.blocks)

    @property
    def pasted_code(self) -> list[str]:
        """The code of the blocks that are not proposed fixes."""
        return [block.code for block in self.blocks if block.language not in _FIX_LANGUAGES]

    @property
    def text(self) -> str:
        """The content as Markdown."""
        return "\n".join(map(_as_markdown, self.content)).strip()

    @property
    def summary(self) -> str:
        lines = (line.strip(" \t#>-") for line in self.prose.split("\n"))
        words = one_line(" ".join(line for line in lines if line)[:1000], 200)
        return f"{words[:-1]}." if words.endswith(":") else words  # the code block after the colon is not shown


@lru_cache(maxsize=256)
def parse_comment(body: str) -> CommentText:
    """Returns the author's own text: no quotes, struck-out text, HTML comments, mail additions or review bots' prompts.

    Collapsed sections and unticked items assert nothing, so they are not in `prose`. They are in `content`, because
    people often put their evidence in a collapsed section.
    """
    if len(body) > MOST_CHARS:
        return CommentText(flag=UNREADABLE)
    try:
        pieces = read_markdown(without_mail_additions(re.sub(r"\r\n?", "\n", body)))
    except ValueError:
        return CommentText(flag=UNREADABLE)
    prompts = set(filter(_AGENT_PROMPT.search, {summary for each in pieces for summary in each.summaries}))
    pieces = [each for each in pieces if prompts.isdisjoint(each.summaries)]
    own = (each.content if isinstance(each.content, str) else "\n" for each in pieces if not each.markup)
    screened = "".join(_as_markdown(each.content) for each in pieces if Markup.QUOTED not in each.markup)
    content = _joined(each for each in pieces if not each.markup & _NOT_SAID)
    return CommentText(_tidied("".join(own)).strip(), content, screen(screened))


def own_sentences(body: str) -> list[str]:
    return sentences_of(parse_comment(body).prose)


def sentences_of(words: str) -> list[str]:
    """Splits into sentences. Code spans and quotations become `…`, since the author only cites those words."""
    sentences = _SENTENCE_END.split(_CITED.sub("`…`", words))
    return [" ".join(sentence.split()) for sentence in sentences if sentence.strip()]


def description_for_model(body: str, limit: int) -> str:
    """A PR's title or description as a prompt may quote it."""
    parsed = parse_comment(body[:MOST_CHARS])
    if parsed.flag == UNREADABLE:
        return "(withheld: it is too long, or nested too deeply)"
    return "(withheld: it holds an instruction aimed at a model)" if parsed.flag else parsed.text[:limit]


def _joined(pieces: Iterable[Piece]) -> tuple[str | Block, ...]:
    """Merges each run of adjacent text pieces into one string."""
    content: list[str | Block] = []
    for are_words, run in groupby((each.content for each in pieces), lambda each: isinstance(each, str)):
        group = list(run)
        content += [_tidied("".join(map(str, group))).removesuffix("\n")] if are_words else group
    return tuple(content)


def _tidied(words: str) -> str:
    return re.sub(r"\n{3,}", "\n\n", words)


def _as_markdown(content: str | Block) -> str:
    if isinstance(content, str):
        return content
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", content.code))])
    return f"{fence}{content.language.replace('`', '')}\n{content.code}{fence}"
