"""vitest's JSON, and the TAP of ava, lab, tap and tape. A test's id is its file and its suites, joined by ` > `."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ....formats.tables import items, json_table, strings, table
from ....model.results import FAILED, PASSED, SKIPPED, UNFINISHED, UNLOADABLE, Row

_POINT = re.compile(r"(not )?ok(?: \d+)?(?: -)?(?: (.*))?")
_DIRECTIVE = re.compile(r"(?:^| )# ?(skip|todo|time=)", re.I)
_TAPE_SUMMARY = re.compile(r"# (?:tests|pass|fail|ok|skip|todo)\b *\d*")
_DEEPEST = 50


def vitest(text: str) -> Iterator[Row]:
    for file in map(table, items(json_table(text).get("testResults"))):
        tests = list(map(table, items(file.get("assertionResults"))))
        for test in tests:
            name = " > ".join(
                filter(None, strings([file.get("name"), *items(test.get("ancestorTitles")), test.get("title")]))
            )
            cause = re.split(r"\n\s*at ", "".join(strings(test.get("failureMessages"))[:1]))[0]
            yield name, str(test["status"]) if test.get("status") in (PASSED, FAILED) else SKIPPED, cause
        if file.get("status") == FAILED and not any(test.get("status") == FAILED for test in tests):
            yield str(file.get("name")), UNLOADABLE, str(file.get("message", ""))


def points(text: str) -> Iterator[Row]:
    """Reads ava's and lab's TAP, where each point is a test. ava's titles start with the file, lab's with a number."""
    lines = text.split("\n")
    for index, line in enumerate(lines):
        if point := _POINT.fullmatch(line):
            title, status, cause = _point(point, lines, index)
            yield re.sub(r"^\(\d+\) ", "", title).replace(" › ", " > "), status, cause


@dataclass
class _Subtest:
    title: str
    checks: list[tuple[str, str]] = field(default_factory=list)  # each assertion's status and cause
    has_subtests: bool = False
    has_red_subtest: bool = False


def tap(text: str) -> Iterator[Row]:
    """Reads TAP in which a point is one assertion. The test is the enclosing subtest or, in tape, the comment above."""
    lines = text.split("\n")
    if "# Subtest" not in text:
        yield from _flat(lines)
        return
    opened: list[tuple[int, _Subtest]] = []  # each with the depth of the point that will close it
    is_in_yaml = False
    for index, line in enumerate(lines):
        body = line.lstrip()
        depth = len(line) - len(body)
        if body in ("---", "...") or is_in_yaml:
            is_in_yaml = body != "..."
        elif body.startswith("# Subtest") and len(opened) < _DEEPEST:
            opened.append((depth, _Subtest(body[11:])))
        elif point := _POINT.fullmatch(body):
            title, status, cause = _point(point, lines, index)
            cause = f"{title}: {cause}".rstrip(": ") if status == FAILED else ""
            if opened and depth <= opened[-1][0]:
                name = " > ".join(each.title for _, each in opened)
                closed = opened.pop()[1]
                failed_check = next((why for outcome, why in closed.checks if outcome == FAILED), "")
                if not closed.has_subtests or failed_check or (status == FAILED and not closed.has_red_subtest):
                    yield name, status, failed_check or cause
                if opened:
                    opened[-1][1].has_subtests = True
                    opened[-1][1].has_red_subtest |= status == FAILED
            elif opened:
                opened[-1][1].checks.append((status, cause))


def _flat(lines: list[str]) -> Iterator[Row]:
    tests: list[_Subtest] = []
    for index, line in enumerate(lines):
        if line.startswith("# ") and not _TAPE_SUMMARY.fullmatch(line):
            tests.append(_Subtest(line[2:]))
        elif tests and (point := _POINT.fullmatch(line)):
            title, status, cause = _point(point, lines, index)
            tests[-1].checks.append((status, f"{title}: {cause}".rstrip(": ") if status == FAILED else ""))
    if tests and not any(re.fullmatch(r"1\.\.\d+", line) for line in lines):  # an exception ends tape before its plan
        tests[-1].checks.append((FAILED, UNFINISHED))
    for test in tests:
        outcomes = dict(reversed(test.checks))
        if status := next((each for each in (FAILED, PASSED, SKIPPED) if each in outcomes), ""):
            yield test.title, status, outcomes[status]


def _point(point: re.Match[str], lines: list[str], index: int) -> Row:
    title, *directive = _DIRECTIVE.split(point[2] or "", maxsplit=1)
    if directive and directive[0].upper() != "TIME=":
        return title, SKIPPED, ""
    return (title, FAILED, _cause(lines, index)) if point[1] else (title, PASSED, "")


def _cause(lines: list[str], index: int) -> str:
    """The first lines of the YAML block under a failed point."""
    block = [line.strip() for line in lines[index + 1 : index + 12]]
    block = block[1 : block.index("...") if "..." in block else None] if block[:1] == ["---"] else []
    return " ".join(block).partition(" at:")[0].partition(" stack:")[0]
