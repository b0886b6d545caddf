"""Why each test of a run failed, read from its output. No I/O."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ...languages.registry import in_any_language, snippets_for
from ...model.results import SETUP, SuiteResult

TIMEOUT, CRASH, CANNOT_START = "timeout", "crash", "failure to start"
_NEVER_RAN = {
    CANNOT_START,
    "ImportError",
    "ModuleNotFoundError",
    "SyntaxError",
    "IndentationError",
    "TabError",
    "NameError",
    "ReferenceError",
}
_HEADING = in_any_language(lambda language: language.tests.failures.heading)
_END = in_any_language(lambda language: language.tests.failures.end)
_END_OF_A_PASS = in_any_language(lambda language: language.tests.failures.end_of_a_pass)
_FAILED_CHECK = in_any_language(lambda language: language.tests.failures.failed_check, re.M)
# A line that reports an exception, in pytest, TAP or a plain traceback. Captures the exception's name.
_EXCEPTION = re.compile(
    r"(?:E|#)? {0,40}(?:name: ')?(?:\w{1,80}\.){0,9}(\w{0,80}(?:Error|Exception|Warning|Exit|Iteration)|Failed|panic)(?:[:']| \[|$)"
)
# A stack frame's path and line, written as `File "path", line N` or as `path:N`.
_FRAME = re.compile(r'File "([^"]{1,300})", line (\d+)|(?<![^\s(\'])(?:file://)?([\w./-]{1,300}\.\w{1,4}):(\d+)[:)]')
_CANNOT_START = in_any_language(lambda language: language.tests.failures.cannot_start, re.M)
_FAILED_CHECKS = ("AssertionError", "Failed")


@dataclass(frozen=True)
class Failure:
    test: str
    kind: str  # the exception's name, where there is one
    message: str = ""
    line: int | None = None  # in the test file
    is_in_test: bool = True  # raised by the test's own line, and not by the code that it called

    @property
    def never_ran(self) -> bool:
        return self.kind in _NEVER_RAN

    @property
    def is_failed_check(self) -> bool:
        return self.kind in _FAILED_CHECKS

    @property
    def may_be_misuse(self) -> bool:
        """Whether the test may just be calling the code wrongly. Only a pass on the base rules that out."""
        return self.kind in (TIMEOUT, CRASH) or (self.is_in_test and not self.is_failed_check)


def read_failures(result: SuiteResult, test_path: str) -> list[Failure]:
    if not result.failed:
        return []
    if result.stopped:
        return [
            Failure("", TIMEOUT if result.stopped == "timeout" else CRASH, result.messages.get(result.failed[-1], ""))
        ]
    if SETUP in result.tests or result.exit_code in (126, 127):
        return [Failure("", CANNOT_START, result.messages.get(SETUP) or result.output.strip().rpartition("\n")[2])]
    lines = list(_without_expectations(line[:1000] for line in result.output.split("\n")))
    failures = [_read(name, section, test_path) for name, section in _sections(lines)]
    # When no single test failed, node reports the file as failed, and prints the cause above it.
    failures = [
        failure
        for failure in failures
        if failure.kind != CRASH and not failure.test.endswith(posixpath.basename(test_path))
    ]
    return failures or [_read("", lines, test_path)]


def _without_expectations(lines: Iterable[str]) -> Iterator[str]:
    """Drops a doctest's "Expected:" section, whose traceback is not an exception from this run."""
    is_expected, is_doctest = False, False
    for line in lines:
        words = line.removeprefix("E ").strip()
        is_doctest = is_doctest or words == "Failed example:"
        is_expected = (is_doctest and words == "Expected:") or (is_expected and words not in ("Got:", "Got nothing"))
        if not is_expected:
            yield line


def _sections(lines: list[str]) -> Iterator[tuple[str, list[str]]]:
    name, section = "", list[str]()
    for line in lines:
        heading = None if line.startswith("_ _ ") else _HEADING.match(line)
        if heading or _END.match(line) or _END_OF_A_PASS.match(line):
            if name and not _END_OF_A_PASS.match(line):
                yield name, section
            name, section = next(filter(None, heading.groups()), "") if heading else "", []
        else:
            section.append(line)
    if name:
        yield name, section


def _read(name: str, lines: list[str], test_path: str) -> Failure:
    text, snippets = "\n".join(lines), snippets_for(test_path)
    is_python = bool(snippets and snippets.has_python_tracebacks)
    frames = [
        (match[1] or match[3], int(match[2] or match[4]))
        for line in lines
        if not line.lstrip().startswith("location:")
        for match in _FRAME.finditer(line)
    ]
    frames = frames[::-1] if is_python else frames  # innermost first
    test_lines = [number for path, number in frames if posixpath.basename(path) == posixpath.basename(test_path)]
    is_in_test = (
        not frames
        or frames[0][0].startswith("<doctest")
        or posixpath.basename(frames[0][0]) == posixpath.basename(test_path)
    )
    raised = [(match[1], line.removeprefix("E ").strip("# ")) for line in lines if (match := _EXCEPTION.match(line))]
    if stated := re.search(r"^ {0,40}error: (?:\|-\n *)?(.*)", text, re.M):  # TAP's message has its own line
        raised = [
            (kind, f"{kind}: {stated[1].strip(chr(39))}" if message.startswith("name: ") else message)
            for kind, message in raised
        ]
    if raised:
        kind, message = raised[-1 if is_python else 0]
    elif plain := _FAILED_CHECK.search(text):
        message = next(filter(None, plain.groups()), "")
        custom = re.match(r"(?:\w+\.)*([A-Z]\w*)(?::|$)", message) if is_python else None
        kind = custom[1] if custom else "AssertionError"
    elif custom := re.search(r"^(?:\w+\.)*([A-Z]\w*)(?::.*)?$", text, re.M) if is_python and frames else None:
        kind, message = custom[1], custom[0]
    else:
        kind, message = CRASH, "the run ended without a result"
    if kind not in _NEVER_RAN and (cause := _CANNOT_START.search(text)):
        kind, message = CANNOT_START, text[cause.start() :].partition("\n")[0]
    elif kind not in _NEVER_RAN and name.startswith(("ERROR collecting", "ERROR at setup")):
        kind = CANNOT_START
    return Failure(name, kind, message, test_lines[0] if test_lines else None, is_in_test)
