"""Per-test results from JavaScript's runners. A test's id is its file, where known, and its suites, joined by ` > `."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from ....model.results import FAILED, PASSED, SKIPPED, Row

_DURATION = re.compile(r" [(\[]?[\d.]{1,12} ?m?s[)\]]?$")
_TICK = re.compile(r"([✓✔√]|\(pass\))\s(.+)|([✕✖✗×]|\(fail\))\s(.+)")
_BUN_FILE = re.compile(r"\S.*\.[cm]?[jt]sx?:")
_BUN_CAUSE = re.compile(r"(?:error|\w{0,80}Error): ")
_DEEPEST = 20


class _Outline:
    """The suites that enclose a line, known by their indentation."""

    def __init__(self) -> None:
        self._open: list[tuple[int, str]] = []

    def enter(self, depth: int, title: str) -> None:
        self._open = [*(suite for suite in self._open[:_DEEPEST] if suite[0] < depth), (depth, title)]

    def name(self, depth: int, title: str) -> str:
        return " > ".join([*(suite for level, suite in self._open if level < depth), title])

    def leave(self, depth: int) -> None:
        self._open = [suite for suite in self._open if suite[0] < depth]


def read_console(lines: list[str], has_report: bool) -> Iterator[Row]:
    """Reads the runners whose signature line is in the output. With a report, reads only bun, which has no hook."""

    def has_line(start: str) -> bool:
        return any(re.match(start, line) for line in lines)

    if not has_report and has_line(r"TAP version|1\.\.\d+$"):
        yield from _without_suites(_tap(lines))
    if not has_report and has_line("Test Suites: "):
        yield from _without_suites(_jest(lines))
    if not has_report and has_line(" Test Files "):
        yield from _vitest(lines)
    if has_line("bun test v"):
        yield from _bun(lines)


def _tap(lines: list[str]) -> Iterator[Row]:
    outline, failing = _Outline(), ""
    for index, depth, body in _indented(lines):
        if body.startswith("# Subtest: "):
            outline.enter(depth, body[11:])
        elif match := re.match(r"(not )?ok \d+ (?:- )?(.*)", body):
            title, _, directive = match[2].partition(" # ")
            name = outline.name(depth, title)
            status = SKIPPED if directive.upper().startswith(("SKIP", "TODO")) else FAILED if match[1] else PASSED
            failing = name if status == FAILED else ""
            yield name, status, ""
        elif failing and body.startswith("error: "):
            yield failing, FAILED, _next_words(lines, index) if body[7:8] in "|>" else body[7:].strip("'")


def _jest(lines: list[str]) -> Iterator[Row]:
    outline, file, in_details = _Outline(), "", False
    for index, depth, body in _indented(lines):
        if depth <= 1 and (match := re.match(r"(PASS|FAIL) +(.+)", body)):
            file, in_details = _DURATION.sub("", match[2]), False
            outline.enter(-1, file)
            yield file, PASSED if match[1] == "PASS" else FAILED, ""
        elif not (file and depth):
            continue
        elif depth == 2 and body.startswith("● "):
            in_details = True
            if (title := body[2:].replace(" › ", " > ")) != "Console":
                name = file if title == "Test suite failed to run" else f"{file} > {title}"
                yield name, FAILED, _next_words(lines, index)
        elif in_details:
            continue
        elif tick := _TICK.match(body):
            yield outline.name(depth, _DURATION.sub("", tick[2] or tick[4])), PASSED if tick[1] else FAILED, ""
        else:
            outline.enter(depth, body)


def _vitest(lines: list[str]) -> Iterator[Row]:
    """Reads vitest's output, skipping deeper-indented tests: it lists those only for slow or failing files."""
    for index, line in enumerate(lines):
        if match := re.match(r" (✓|×|↓|FAIL ) (.+)", line):
            name = re.sub(r" \(\d+ tests?[^)]{0,60}\)$| \[ .{1,300} \]$", "", _DURATION.sub("", match[2]))
            status = {"✓": PASSED, "↓": SKIPPED}.get(match[1], FAILED)
            yield name, status, _next_words(lines, index) if match[1] == "FAIL " else ""


def _bun(lines: list[str]) -> Iterator[Row]:
    """Reads bun's output. A cause precedes its failure. A long run repeats its failures at the end, without files."""
    file = cause = ""
    for index, line in enumerate(lines):
        if re.fullmatch(r"\d+ tests? (?:skipped|todo|failed):", line):
            file = ""
        elif _BUN_FILE.fullmatch(line) and not lines[index - 1]:
            file, cause = line[:-1], ""
        elif not file:
            continue
        elif tick := _TICK.match(line):
            name = f"{file} > {_DURATION.sub('', tick[2] or tick[4])}"
            yield (name, PASSED, "") if tick[1] else (name, FAILED, cause)
            cause = ""
        elif line == "# Unhandled error between tests":
            yield file, FAILED, next(filter(_BUN_CAUSE.match, lines[index : index + 12]), "").removeprefix("error: ")
        elif _BUN_CAUSE.match(line):
            cause = line.removeprefix("error: ")


def ticks(lines: list[str]) -> Iterator[Row]:
    """Reads the check-mark lists that mocha, newer node and many others print."""
    return _without_suites(_tick_rows(lines))


def _tick_rows(lines: list[str]) -> Iterator[Row]:
    end = next((index for index, line in enumerate(lines) if re.match(r" {2}\d+ passing|✖ failing tests", line)), None)
    is_mocha = end is not None and "passing" in lines[end]
    reasons = _mocha_reasons(lines[end:]) if is_mocha else {}
    outline = _Outline()
    for _, depth, body in _indented(lines[:end]):
        if tick := _TICK.match(body):
            outline.leave(depth)
            yield outline.name(depth, _DURATION.sub("", tick[2] or tick[4])), PASSED if tick[1] else FAILED, ""
        elif (numbered := re.match(r"(\d+)\) (.+)", body)) and numbered[1] in reasons:
            yield outline.name(depth, numbered[2]), FAILED, reasons[numbered[1]]
        elif body.startswith("▶ "):
            outline.enter(depth, _DURATION.sub("", body[2:]))
        elif is_mocha and depth and not re.match(r"- |at |[\w'\"]+: |[]}]", body):  # skips tests' own output
            outline.enter(depth, body)


def _mocha_reasons(summary: list[str]) -> dict[str, str]:
    """Maps each failure's number to its cause, which follows a multi-line title that ends with a colon."""
    reasons, number = {}, ""
    for index, line in enumerate(summary):
        if match := re.match(r" {2}(\d+)\) ", line):
            number = match[1]
            reasons[number] = ""
        if number and line.endswith(":"):
            reasons[number], number = _next_words(summary, index), ""
    return reasons


def _without_suites(found: Iterable[Row]) -> Iterator[Row]:
    """Drops the row of a suite or file if one of its tests has the same status."""
    rows, covered = list(found), set()
    for name, status, _ in rows:
        parts = name.split(" > ", _DEEPEST)
        covered |= {(" > ".join(parts[:length]), status) for length in range(1, len(parts))}
    return (row for row in rows if row[:2] not in covered)


def _indented(lines: list[str]) -> Iterator[tuple[int, int, str]]:
    return ((index, len(line) - len(body), body) for index, line in enumerate(lines) if (body := line.lstrip()))


def _next_words(lines: list[str], index: int) -> str:
    return next((line.strip() for line in lines[index + 1 : index + 4] if line), "")
