"""Whether a comment's code shows what should happen, or the bug happening. Only its words can tell. No I/O."""

from __future__ import annotations

import ast
import doctest
import re
import textwrap

from .project import Reproduction
from .python_tests import examples, parse

_TRACEBACK = "Traceback (most recent call last):\n"
_CRASHES = re.compile(r"\b(?:crash\w{0,3}|raises|throws|hangs|blows up|(?:will|would) (?:raise|throw|hang))\b", re.I)
_WANTS_EXCEPTION = re.compile(
    r"(?:\b(?:should|must|(?:ought|supposed|expected|used) to)"
    r"|(?<!should )(?<!must )\b(?:no longer|never|not)|(?<!should)(?<!must)n['’]t)"
    r" (?!not |never )(?:\w{1,20} )?(?:rais|throw|reject)",
    re.I,
)
_EXCEPTION = re.compile(r"\b\w{1,80}(?:Error|Exception)\b")
_LAST_LINE_ONLY = re.compile(r"[\w.]{1,80}(?:Error|Exception)(?::|$)", re.M)
_EXPECTS_EXCEPTION = re.compile(r"\braises\(|\bassertRaises|\.(?:throws|rejects|toThrow\w{0,5})\(")
_CHECKS_VALUE = re.compile(r"\bassert[ (]|\bassert(?!Raises)[A-Z]|[eE]qual\(|\.toBe")
_RIGHT_VALUE = re.compile(r"#.{0,40}?\b(?:expect(?:ed)?|should (?:be|return|give))\b:? ?(.{1,300})", re.I)
_SEEN_VALUE = re.compile(r"\b(?:returns|gives|prints|I get) `?(.{1,300})")


def reports_crash(prose: str) -> bool:
    return bool(_CRASHES.search(prose)) and not _WANTS_EXCEPTION.search(prose)


def may_show_the_bug(test: Reproduction, prose: str) -> bool:
    """Such code passes when the bug is there, and fails when it is not."""
    if test.form != "doctest":
        only_expects = _EXPECTS_EXCEPTION.search(test.source) and not _CHECKS_VALUE.search(test.source)
        return test.form in ("test", "script") and bool(only_expects) and _is_the_crash(test.source, prose)
    if _TRACEBACK.strip() in test.source:
        return not _WANTS_EXCEPTION.search(prose)
    results = re.findall(r"^>>> .*\n(?!>>>)([^\n\"]{1,300})", test.source, re.M)
    return bool(results) and any(
        re.match(rf"{re.escape(results[-1])}(?!\.?\w)", seen) for seen in _SEEN_VALUE.findall(prose)
    )


def as_wished(session: str, prose: str) -> str:
    """A pasted session, made to pass once the bug is mended. One that only shows a crash becomes its bare calls."""
    pasted = examples(textwrap.dedent(session))
    results = [_right_result(example) for example in pasted]
    if not any(results) or any(each.startswith(_TRACEBACK) and _is_the_crash(each, prose) for each in results):
        return "".join(example.source for example in pasted)
    if results == [example.want for example in pasted]:
        return session
    sources = (example.source.removesuffix("\n").replace("\n", "\n... ") for example in pasted)
    return "".join(f">>> {source}\n{result}" for source, result in zip(sources, results, strict=True))


def _is_the_crash(code: str, prose: str) -> bool:
    """Where the words name one exception and the code another, the code's is the one that is wanted."""
    named = set(_EXCEPTION.findall(prose))
    return reports_crash(prose) and (not named or not named.isdisjoint(_EXCEPTION.findall(code)))


def _right_result(example: doctest.Example) -> str:
    """People cut a traceback down to its last line, and note the right value in a comment beside the wrong one."""
    if _LAST_LINE_ONLY.match(example.want):
        return _TRACEBACK + example.want
    for text in (example.want, example.source) if example.want else ():
        if (noted := _RIGHT_VALUE.search(text)) and _is_value(value := noted[1].strip(" `")):
            return f"{value}\n"
    value = example.want.rpartition(" #")[0].rstrip()
    return f"{value}\n" if "\n" not in value and _is_value(value) else example.want


def _is_value(text: str) -> bool:
    match parse(text):
        case ast.Module([ast.Expr(value)]):
            return not any(isinstance(node, ast.Name) for node in ast.walk(value))
    return False
