"""The examples in a PR's description and documents, and whether a value contradicts the result that one states. No I/O.

A false example can block a PR, so whatever could be read in two ways is left out.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from ...formats.markdown import fenced_lines
from ...languages.project import Project
from ...languages.snippets import Snippets, Statement
from ...text.comments import Block
from . import wording
from .layout import Part
from .pasted_code import LONGEST_CODE, is_same

_LEADS_TO_A_RESULT = re.compile(
    r"(?:(?:[=-]{1,2}>|→|(?:now|returns?|results?|outputs?|prints|gives)\b)[: ]{0,9})*", re.I
)
_IN_PROSE = re.compile(  # a line such as "`f(1)` returns `2`". Captures the call and the result
    r"^[-*\d. ]{0,6}`([\w.]{1,80}\([^`\n]{0,200}\))` (?:now )?(?:returns|gives|[=-]>|→) `([^`\n]{1,200})`\.?$", re.M
)
_NOT_ABOUT_THE_PR = re.compile(r"\b(?:before|previous|current|old|actual|without|would|future|todo|wrong|bug)", re.I)
_DEPENDS_ON_THE_MACHINE = re.compile(
    r"\b(?:now|today|utcnow|time|Date|date(?:time)?|rand\w*|uuid\w*|environ|env|getenv|getcwd|cwd|platform|version)\b"
)
# A string, a number or a word in a printed value.
_TOKEN = re.compile(r"""b?"(?>(?:\\.|[^"\\])*)"|b?'(?>(?:\\.|[^'\\])*)'|-?\d[\d_]*+(?:\.\d+)?(?:e[-+]?\d+)?|\w+:?""")
_NOTHING = ("None", "undefined")
_WORDS_OF_DATA = {*_NOTHING, "True", "False", "true", "false", "null", "NaN", "nan", "inf", "Infinity"}


def sections(text: str, changed: Collection[int]) -> Iterator[tuple[int, str]]:
    """Yields the first line and the text of each part, between headings, that has a changed line."""
    lines, fenced = text.split("\n"), fenced_lines(text)
    starts = [at for at, line in enumerate(lines) if at not in fenced and re.match(r"#{1,6} |[-=~^]{4,}$", line)]
    for start, end in pairwise([0, *starts, len(lines)]):
        if any(number in changed for number in range(start + 1, end + 1)):
            yield start + 1, "\n".join(lines[start:end])


def read_examples(parts: Sequence[Part], language: Snippets, project: Project) -> list[Statement]:
    """Joins a text's code into one program. `wanted` is the result that the text states for a statement."""
    found: list[Statement] = []
    for words, block in parts:
        for call, result in _IN_PROSE.findall(words):
            found += (replace(each, wanted=result) for each in language.statements(call) if _is_data(result))
        is_about_other_code = _NOT_ABOUT_THE_PR.search(
            words.strip().rpartition("\n")[2][-100:]
        ) or wording.speaks_of_old_code(words)
        for each in _statements(block, language, project) if block else ():
            is_claim = (each.value and not each.assigns) or re.search(language.checks, each.code)
            is_meant_to_raise = wording.exceptions_in(each.remark) or wording.is_output_of_a_crash(each.output or "")
            if not (is_meant_to_raise or (is_about_other_code and is_claim)):
                found.append(replace(each, wanted="" if is_about_other_code else _stated(each)))
    first_varying = next((at for at, each in enumerate(found) if _varies(each)), len(found))
    return found[:first_varying]


def _varies(statement: Statement) -> bool:
    return "import " not in statement.code and bool(_DEPENDS_ON_THE_MACHINE.search(statement.code))


def _statements(block: Block, language: Snippets, project: Project) -> list[Statement]:
    code, is_session = block.code, re.search(f"^{language.prompt}", block.code, re.M)
    session_fences = ["console", "text"] if is_session else []
    if len(code) > LONGEST_CODE or block.language not in (*language.fences, "", *session_fences):
        return []
    is_example = is_session or not (language.only_quotes(code, project) or language.defines_tests(code))
    return language.statements(code) if is_example else []


def _stated(statement: Statement) -> str:
    if not statement.value or "(" not in statement.code or "doctest:" in statement.remark:
        return ""
    if statement.output:  # in a docstring, prose or a fence may follow it
        output = re.split(r"\n\s*(?:\n|```)|\s+(?:#|//|<-) ", statement.output)[0].strip()
        return output.removeprefix(statement.label.strip()).strip()
    lead = _LEADS_TO_A_RESULT.match(statement.remark)
    result = statement.remark[lead.end() if lead else 0 :].strip().removeprefix(statement.label.strip()).strip(" ;")
    return result if _is_data(result) or (lead and lead[0] and statement.prints and "\n" not in result) else ""


def _names(text: str) -> set[str]:
    return {token for token in _TOKEN.findall(text) if token.isidentifier()} - _WORDS_OF_DATA


def _is_data(text: str) -> bool:
    """Whether the text is one literal: a number, a string, or brackets around more literals."""
    is_one = _TOKEN.fullmatch(text) or text[:1] + text[-1:] in ("[]", "{}", "()")
    return bool(is_one) and not (_names(text) or text.endswith(":"))


def contradicts(value: str, stated: str) -> bool:
    """Whether `value`, as a REPL shows it, differs from the stated result.

    Allows for rounding, abbreviation, and listing only some of an object's fields.
    """
    is_comparable = _names(value) <= _names(stated) and value not in _NOTHING  # else it may print in another way
    if not is_comparable or is_same(value, stated) or re.search(r"\.\.\.|…|0x|<BLANKLINE>", stated):
        return False
    got, wanted = ([re.sub(r"""[\\'":_]""", "", each) for each in _TOKEN.findall(text)] for text in (value, stated))
    if value[:1] in "'\"":
        return not any(is_same(value, each) for each in (stated.encode("unicode_escape").decode(), ascii(stated)))
    if "{" in value:
        got, wanted = list((Counter(got) - Counter(wanted)).elements()), list(Counter(wanted) - Counter(got))
        return not all(any(_agrees(each, other) for each in got) for other in wanted)
    return len(got) != len(wanted) or not all(map(_agrees, got, wanted))


def _agrees(token: str, stated: str) -> bool:
    try:
        decimals = len(stated.partition(".")[2])
        return token == stated or abs(float(token) - float(stated)) < 10**-decimals
    except ValueError:
        return token.lower() == stated.lower()
