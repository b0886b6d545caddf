"""Finds where a file's definitions start and end, from keywords and indentation, in any language. No I/O."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

_KEYWORD = re.compile(
    r"(?:(?:export|default|async|pub(?:\(\w+\))?|abstract|unsafe) ){0,4}"
    r"(?:def|class|function\*?|fn|func(?: \([^)]{0,80}\))?|struct|enum|interface|trait) +([\w$]+)"
)
_METHOD = re.compile(
    r"(?:(?:public|private|protected|static|async|get|set) ){0,3}(?!(?:if|for|while|switch|catch|function)\b)"
    r"([\w$]+)\([^'\"]*\)(?::[^=]*)? \{$"
)
_VARIABLE = re.compile(r"(?:export )?(?:const |let |var |(?:module\.)?exports\.)?([\w$]+)(?:: [^=]{1,80})? =(?!=)")
_CLOSES = (")", "}", "]")


class Span(NamedTuple):
    name: str
    first: int  # line numbers, both included
    last: int
    owner: str = ""  # the name of the enclosing definition


class Outline(NamedTuple):
    spans: list[Span]  # sorted by first line
    around: dict[int, Span]  # line number -> the innermost span that contains it


def outline(lines: Sequence[str]) -> Outline:
    spans: list[Span] = []
    stack: list[tuple[int, int]] = []  # (indentation, index) of each open span
    inside: dict[int, int] = {}
    last = 0
    for number, line in enumerate([*lines, "."], 1):
        text = line.lstrip()[:300]
        if not text or text.startswith(("#", "//", "/*", "*")):
            continue
        indent = len(line) - len(line.lstrip())
        while stack and (indent < stack[-1][0] or (indent == stack[-1][0] and not text.startswith(_CLOSES))):
            index = stack.pop()[1]
            spans[index] = spans[index]._replace(last=last)
        if match := _KEYWORD.match(text) or (_METHOD if indent else _VARIABLE).match(text):
            spans.append(Span(match[1], number, number, spans[stack[-1][1]].name if stack else ""))
            stack.append((indent, len(spans) - 1))
        if stack:
            inside[number] = stack[-1][1]
        last = number
    return Outline(spans, {number: spans[index] for number, index in inside.items()})
