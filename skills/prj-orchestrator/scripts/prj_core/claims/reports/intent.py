"""Whether a comment's test asserts the correct behaviour or the bug itself. Only its prose can tell. No I/O."""

from __future__ import annotations

import re

from ...languages.project import Reproduction

TRACEBACK = "Traceback (most recent call last):\n"
_CRASHES = re.compile(r"\b(?:crash\w{0,3}|raises|throws|hangs|blows up|(?:will|would) (?:raise|throw|hang))\b", re.I)
_WANTS_EXCEPTION = re.compile(  # prose that asks for an exception, such as "should raise" or "no longer throws"
    r"(?:\b(?:should|must|(?:ought|supposed|expected|used) to)"
    r"|(?<!should )(?<!must )\b(?:no longer|never|not)|(?<!should)(?<!must)n['’]t)"
    r" (?!not |never )(?:\w{1,20} )?(?:rais|throw|reject)",
    re.I,
)
_EXCEPTION = re.compile(r"\b\w{1,80}(?:Error|Exception)\b")
_EXPECTS_EXCEPTION = re.compile(r"\braises\(|\bassertRaises|\.(?:throws|rejects|toThrow\w{0,5})\(")
_CHECKS_VALUE = re.compile(r"\bassert[ (]|\bassert(?!Raises)[A-Z]|[eE]qual\(|\.toBe")
_SEEN_VALUE = re.compile(r"\b(?:returns|gives|prints|I get) `?(.{1,300})")


def reports_crash(prose: str) -> bool:
    return bool(_CRASHES.search(prose)) and not _WANTS_EXCEPTION.search(prose)


def may_show_the_bug(test: Reproduction, prose: str) -> bool:
    """Whether the test may assert the bug itself, and so pass when the bug is there and fail when it is not."""
    if test.form != "doctest":
        only_expects = _EXPECTS_EXCEPTION.search(test.source) and not _CHECKS_VALUE.search(test.source)
        return test.form in ("test", "script") and bool(only_expects) and is_the_crash(test.source, prose)
    if TRACEBACK.strip() in test.source:
        return not _WANTS_EXCEPTION.search(prose)
    results = re.findall(r"^>>> .*\n(?!>>>)([^\n\"]{1,300})", test.source, re.M)
    return bool(results) and any(
        re.match(rf"{re.escape(results[-1])}(?!\.?\w)", seen) for seen in _SEEN_VALUE.findall(prose)
    )


def is_the_crash(code: str, prose: str) -> bool:
    """Whether the code expects the reported crash, and not another exception that would be correct."""
    named = set(_EXCEPTION.findall(prose))
    return reports_crash(prose) and (not named or not named.isdisjoint(_EXCEPTION.findall(code)))
