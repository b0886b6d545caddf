"""Per-test results from a runner's output. Output is all that reaches us from a container or another host."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from ..evidence.results import FAILED, PASSED, SKIPPED, WHOLE_SUITE, Row, SuiteResult
from ..sandbox.process import Completed
from ..text import cut, printable
from .node.console import bun, jest, tap, ticks, vitest

_KEPT_OUTPUT_CHARS = 40_000
_LINE_CHARS = 2000
_INVISIBLE = re.compile(r"\x1b\[[\d;]{0,20}m|[\x00-\x08\x0b-\x1f]")
_NO_TESTS = re.compile(
    r"^(Ran 0 tests|[#ℹ] tests 0$|=* ?no tests ran|=* ?\d+ (skipped|deselected) in |running 0 tests|\?\s.*\[no test files\])",
    re.M,
)
_PYTEST_STATUS = {"PASSED": PASSED, "XPASS": PASSED, "XFAIL": SKIPPED, "FAILED": FAILED, "ERROR": FAILED}


def read_run(command: str, done: Completed) -> SuiteResult:
    """Every format is tried, since `make test` may call any runner. A failure outranks a pass of the same name."""
    lines = [line[:_LINE_CHARS].rstrip() for line in _INVISIBLE.sub("", done.output).split("\n")]
    tests: dict[str, str] = {}
    messages: dict[str, str] = {}
    for reader in (_pytest, _unittest, tap, jest, vitest, bun, _cargo, _go, ticks):
        if reader is ticks and tests:
            break
        for name, status, message in reader(lines):
            if tests.get(name) != FAILED:
                tests[name] = status
            if message:
                messages.setdefault(name, message)
    # The exit code has the last word: a crash or a hang is a failure even when every listed test passed.
    if done.stopped or (done.exit_code and FAILED not in tests.values()):
        tests[WHOLE_SUITE] = FAILED
        causes = {"timeout": "it did not finish in time", "output": "it printed too much"}
        messages[WHOLE_SUITE] = causes.get(done.stopped, f"it exited with status {done.exit_code}")
    elif not tests and not _NO_TESTS.search(done.output):
        tests[WHOLE_SUITE] = PASSED
    output = printable(cut(done.output, _KEPT_OUTPUT_CHARS))
    return SuiteResult(command, done.exit_code, done.stopped, round(done.seconds, 2), tests, messages, output)


def _pytest(lines: list[str]) -> Iterator[Row]:
    starts = [index for index, line in enumerate(lines) if line.startswith("=") and "short test summary info" in line]
    for line in lines[starts[-1] :] if starts else ():
        word, _, rest = line.partition(" ")
        if word.startswith("SUBFAIL") and (subtest := re.search(r"[)\]] (\S+::.*)", line)):
            word, rest = "FAILED", subtest[1]
        if word in _PYTEST_STATUS:
            name, _, message = rest.partition(" - ")
            if "[" in name and not name.endswith("]"):  # a parameter holds " - "
                name, closed, message = rest.partition("] - ")
                name += "]" if closed else ""
            yield name, _PYTEST_STATUS[word], message


def _unittest(lines: list[str]) -> Iterator[Row]:
    """A test's own prints can split its line, so one that started and is not listed as failing has passed."""
    if not any(re.match(r"Ran \d+ tests? in ", line) for line in lines):
        return
    current, failing = "", ""
    for line in lines:
        if match := re.match(r"(FAIL: |ERROR: |UNEXPECTED SUCCESS: )?([\w.]+) \(([\w.]+)\)", line):
            current = match[3] if match[3].endswith(f".{match[2]}") else f"{match[3]}.{match[2]}"
            current = current.removeprefix("unittest.loader._FailedTest.")  # a module that cannot be imported
            failing = current if match[1] else ""
            yield current, FAILED if match[1] else PASSED, ""
        if failing and re.match(r"[\w.]+(Error|Exception)\b(?!: Failed to import test module)", line):
            yield failing, FAILED, line
        elif current and re.search(r"\.\.\. (skipped |expected failure)", line):
            yield current, SKIPPED, ""


def _cargo(lines: list[str]) -> Iterator[Row]:
    target = ""
    panics: dict[str, str] = {}
    failed = set()
    for line, following in pairwise([*lines, ""]):
        if match := re.match(r" +Running (?:unittests )?(\S+) \(", line):
            target = "" if match[1] == "src/lib.rs" else f"{match[1]} "
        elif match := re.match(r"thread '([^']+)' (?:\(\d+\) )?panicked at ", line):
            panics[target + match[1]] = following
        elif match := re.match(r"test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)", line):
            # A doc test is named by its line, which moves with any edit above it.
            name, is_doc_test = re.subn(r" \(line \d+\)", "", match[1])
            name = name if is_doc_test else target + name
            if match[2] == "FAILED":
                failed.add(name)
            yield name, {"ok": PASSED, "FAILED": FAILED, "ignored": SKIPPED}[match[2]], ""
    yield from ((name, FAILED, message) for name, message in panics.items() if name in failed)


def _go(lines: list[str]) -> Iterator[Row]:
    """A package is named only after its tests."""
    pending: dict[str, str] = {}
    logged: dict[str, str] = {}
    running = ""
    for line in lines:
        if match := re.match(r"=== (?:RUN|CONT|NAME) +(\S+)", line):
            running = match[1]
        elif match := re.match(r" +\S+\.go:\d+: (.+)", line):
            logged[running] = match[1]
        elif match := re.match(r"--- (PASS|FAIL|SKIP): (\S+)", line.lstrip()):
            pending[match[2]] = {"PASS": PASSED, "FAIL": FAILED, "SKIP": SKIPPED}[match[1]]
        elif match := re.match(r"(ok {2}|FAIL)\t(\S+)", line):
            for name, status in pending.items():
                yield f"{match[2]}.{name}", status, logged.get(name, "") if status == FAILED else ""
            if match[1] == "FAIL" and FAILED not in pending.values():
                yield match[2], FAILED, "the package did not build or finish"
            pending, logged = {}, {}
