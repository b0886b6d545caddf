"""A report's prose and code in order, including code that its author did not fence. No I/O."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from ...formats.markdown import fenced_lines
from ...text.comments import Block, CommentText, parse_comment
from .. import Report

# A REPL prompt. `>>>` also marks a third-level quote in an email, so something like code must follow it.
_PROMPT = re.compile(
    r"[ \t]{0,40}(?:>>> ?(?:from \S+ import |import |[\w.]{1,80}(?:[(\[]| = |$)|[^\n]{0,80}\w\()|In \[\d{1,6}\]:)"
)
_CODE = re.compile(  # a line that looks like code: an import, definition, decorator, assignment, call or traceback
    r"(?:from [\w.]{1,200} import [\w*(]|import [\w.]{1,200}(?: as \w{1,80})?$|(?:class|def) \w{1,80}[(:]|@[\w.]{1,80}\("
    r"|[A-Za-z_][\w.]{0,80}(?:, \w{1,40}){0,9} = \S|[A-Za-z_][\w.]{0,80}\(.*[(),](?: {1,9}(?:#|//).*)?;?$|Traceback \(most)"
)


class Part(NamedTuple):
    words: str  # the prose since the previous block
    block: Block | None  # None for the prose after the last block


def text_of(report: Report) -> CommentText:
    """Parses the report, with fences added around unfenced code.

    A comment with `>>>` is read from its original body, since the stored text dropped those lines as Markdown quotes.
    """
    body = report.comment.body if report.comment and ">>>" in report.comment.body else report.text
    if not parse_comment(body).flag:
        text = parse_comment("\n".join(_with_fences(re.sub(r"\r\n?", "\n", body))))
        if not text.flag:
            return text
    return parse_comment(report.text)


def parts(text: CommentText) -> list[Part]:
    found, words = [], ""
    for each in text.content:
        if isinstance(each, Block):
            found.append(Part(words, each))
        words = each if isinstance(each, str) else ""
    return [*found[:20], Part(words if len(found) <= 20 else "", None)]


def _with_fences(body: str) -> Iterator[str]:
    fenced, run, previous = fenced_lines(body), list[str](), ""
    for index, line in enumerate(body.split("\n")):
        if run and index not in fenced and _continues_block(run, line):
            run.append(line)
            continue
        yield from _as_block(run)
        run = []
        if index not in fenced and (
            _PROMPT.match(line) or _CODE.match(line.strip()[:500]) or (_is_indented(line) and not previous.strip())
        ):
            run = [line]
            continue
        previous = line
        yield line
    yield from _as_block(run)


def _is_indented(line: str) -> bool:
    return line.startswith(("    ", "\t")) and not re.match(r"\s*+(?:[-*+<]|\d{1,3}\. |$)", line)


def _continues_block(run: list[str], line: str) -> bool:
    if _is_indented(run[0]):
        return not line.strip() or line[0] in " \t"
    if _PROMPT.match(run[0]):
        is_sentence = re.match(r"[A-Za-z][a-z',]{0,20}(?: [A-Za-z',]{1,20}){2}", line) and not _PROMPT.match(run[-1])
        return bool(line.strip()) and not is_sentence
    if run[0].startswith("Traceback"):
        return len(run) == 1 or run[-1][:1] in (" ", "\t")
    return not line.strip() or line[0] in " \t)]}" or bool(_CODE.match(line[:500]) and not line.startswith("Traceback"))


def _as_block(run: list[str]) -> list[str]:
    return ["````", textwrap.dedent("\n".join(run)).strip("\n"), "````"] if run else []
