"""Results from what pytest and unittest print, for a run that our hook could not reach."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ....model.results import FAILED, PASSED, SKIPPED, Row

_PYTEST_STATUS = {"PASSED": PASSED, "XPASS": PASSED, "XFAIL": SKIPPED, "FAILED": FAILED, "ERROR": FAILED}


def pytest(lines: list[str]) -> Iterator[Row]:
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


def unittest(lines: list[str]) -> Iterator[Row]:
    """Reads `unittest -v`. Output can split a result line, so a test that started and did not fail counts as passed."""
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
