"""Results from JUnit XML, which Maven, Gradle, PHPUnit, ctest and most others can write."""

from __future__ import annotations

from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, fromstring

from ..model.results import FAILED, PASSED, SKIPPED, Row

# ctest's XML marks these as skipped, though ctest counts them as failures.
_FAILED_TO_START = ("Unable to find executable", "Required Files Missing", "Fixture dependency failed")


def read_junit(text: str) -> Iterator[Row]:
    if "<!ENTITY" in text:  # no real report has entities, and they can exhaust memory
        return
    try:
        root = fromstring(text.lstrip("\ufeff \n"))
    except ParseError:
        return
    pending = [(root, "")] if root.tag in ("testsuites", "testsuite") else []
    while pending:
        element, suite = pending.pop()
        yield from (_row(case, suite or element.get("name", "")) for case in element.findall("testcase"))
        pending += [(inner, inner.get("name", "")) for inner in reversed(element.findall("testsuite"))]


def _row(case: Element, suite: str) -> Row:
    name = case.get("name", "")
    owner = case.get("classname", suite)
    parts = [case.get("file"), owner if owner not in (name, case.get("file")) else None, name]
    test = " > ".join(filter(None, parts))
    for problem in (*case.findall("failure"), *case.findall("error")):
        return test, FAILED, problem.get("message") or (problem.text or "").strip()
    if (skipped := case.find("skipped")) is None:
        return test, SKIPPED if case.get("status") in ("disabled", "notrun") else PASSED, ""
    cause = skipped.get("message", "")
    return (test, FAILED, cause) if cause.startswith(_FAILED_TO_START) else (test, SKIPPED, "")
