"""Turns a finished command into per-test results, from its runners' reports or else from its output."""

from __future__ import annotations

import json
import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from ..languages.capture import split_reports
from ..languages.junit import read_junit
from ..languages.registry import ECOSYSTEMS, file_named_by, in_any_language
from ..model.results import (
    FAILED,
    PASSED,
    PLACE_MARK,
    SKIPPED,
    SUBTEST,
    UNFINISHED,
    UNLOADABLE,
    WHOLE_SUITE,
    Row,
    SuiteResult,
    step_id,
    with_folder,
)
from ..sandbox.process import Completed
from ..text import cut, one_line, printable

T = TypeVar("T")
_KEPT_OUTPUT_CHARS = 40_000
_LINE_CHARS = 2000
_INVISIBLE = re.compile(r"\x1b\[[\d;]{0,20}m|[\x00-\x08\x0b-\x1f]")
_NO_TESTS = re.compile(f"^(?:{in_any_language(lambda language: language.tests.reports.no_tests).pattern})", re.M)
_READERS = {name: language.tests.reports for name, language in ECOSYSTEMS.items()}
_STARTED = "started"


def read_run(command: str, done: Completed) -> SuiteResult:
    """Reads the results of one command. Every format is tried, since `make test` may call any runner."""
    reports = split_reports(done.attachment)
    reported, owners, text = _read_reports(reports, done.output)
    output = "\n".join(filter(None, [done.output, text]))
    lines = [line[:_LINE_CHARS].rstrip() for line in _INVISIBLE.sub("", done.output).split("\n")]
    printed = [row for name, each in _READERS.items() for row in each.read_console(lines, bool(owners & {name, "xml"}))]
    if not (printed or owners):
        printed = [row for each in _READERS.values() for row in each.guess_from_console(lines)]
    result = _collect(SuiteResult(command), [*_numbered(reported), *printed])
    # The exit code has the last word: a crash or a hang is a failure even when every listed test passed.
    if done.stopped or (done.exit_code and not result.failed):
        result.tests[WHOLE_SUITE] = FAILED
        cause = f"it was stopped at its limit on {done.stopped.replace('timeout', 'time')}"
        result.messages[WHOLE_SUITE] = cause if done.stopped else f"it exited with status {done.exit_code}"
    elif not (result.tests or owners or _NO_TESTS.search(output)):
        result.tests[WHOLE_SUITE] = PASSED
    output = printable(cut(output, _KEPT_OUTPUT_CHARS))
    result = replace(result, traces={name: text for name, text in reports if name.endswith(".trace")} or None)
    return replace(
        result, exit_code=done.exit_code, stopped=done.stopped, seconds=round(done.seconds, 2), output=output
    )


def named_from_the_root(result: SuiteResult, folder: str, files: Collection[str]) -> SuiteResult:
    """Renames the tests of a command that started in a folder, so that no other folder's can have the same id."""

    def rooted(test: str) -> str:
        if test == WHOLE_SUITE or test.startswith(f"{folder}/"):
            return test
        if not (path := file_named_by(test)):
            return with_folder(test, folder)
        whole = posixpath.normpath(posixpath.join(folder, path))
        return test if path in files and whole not in files else whole + test.removeprefix(path)

    def renamed(by_test: Mapping[str, T]) -> dict[str, T]:
        return {rooted(test): value for test, value in by_test.items()}

    return replace(
        result,
        tests=renamed(result.tests),
        messages=renamed(result.messages),
        subtests=renamed(result.subtests),
        places=renamed(result.places),
        unloadable=tuple(map(rooted, result.unloadable)),
    )


def join_steps(command: str, steps: Sequence[SuiteResult]) -> SuiteResult:
    traces = {f"{index}-{name}": text for index, each in enumerate(steps) for name, text in (each.traces or {}).items()}
    seconds = round(sum(step.seconds for step in steps), 2)
    steps = [step for step in steps if step.tests or step.output] or steps[-1:]
    if len(steps) == 1 and (steps[0].command == command or WHOLE_SUITE not in steps[0].failed):
        return replace(steps[0], command=command, seconds=seconds, traces=traces)
    result, seen = SuiteResult(command), Counter[str]()
    for step in steps:
        for name, status in step.tests.items():
            if name == WHOLE_SUITE and status == PASSED:
                continue
            unique = _unique(step_id(step.command) if name == WHOLE_SUITE and not step.stopped else name, seen)
            result.tests[unique] = status
            if name in step.messages:
                result.messages[unique] = step.messages[name]
            if name in step.places:
                result.places[unique] = step.places[name]
            if name in step.subtests:
                result.subtests[unique] = step.subtests[name]
    if not result.tests and any(step.passed for step in steps):  # if a step failed, the run is not a pass
        result.tests.setdefault(WHOLE_SUITE, PASSED)
    failed = [step for step in steps if step.exit_code or step.stopped]
    output = "\n".join(f"$ {step.command}\n{step.output}" for step in failed or steps if step.output)
    return replace(
        result,
        exit_code=failed[0].exit_code if failed else 0,
        stopped=next((step.stopped for step in failed if step.stopped), ""),
        seconds=seconds,
        output=cut(output, _KEPT_OUTPUT_CHARS),
        traces=traces,
        unloadable=tuple(name for step in steps for name in step.unloadable),
    )


def _read_reports(reports: list[tuple[str, str]], output: str) -> tuple[list[Row], set[str], str]:
    """Returns the rows, the ecosystems that reported, and the console text that went into the reports."""
    rows: list[Row] = []
    from_xml: list[Row] = []
    owners, texts = set(), []
    for name, text in reports:
        stem, _, suffix = name.rpartition(".")
        if suffix == "xml":
            from_xml += read_junit(text)
        elif suffix == "jsonl":
            owners.add(stem.rpartition(".")[2])
            rows += _hook_rows(text)
        elif suffix in _READERS:
            owners.add(suffix)
            reading = _READERS[suffix].read_report(stem, text, output)
            rows += reading.rows
            texts.append(reading.text)
    # A hooked runner may also write its own XML, so drop the duplicates.
    known = {_last_name(row[0]) for row in rows} if from_xml else set()
    from_xml = [row for row in from_xml if _last_name(row[0]) not in known]
    return [*rows, *from_xml], owners | ({"xml"} if from_xml else set()), "".join(texts)


def _last_name(test: str) -> str:
    return "".join(re.findall(r"\w+", test.partition("[")[0])[-1:])


def _hook_rows(text: str) -> Iterator[Row]:
    """Each line is `[id, status, message]`. A test that started and never finished counts as failed."""
    running: dict[str, None] = {}
    for line in text.split("\n"):
        with suppress(ValueError, TypeError, RecursionError):
            name, status, message = map(str, json.loads(line))
            if status == _STARTED:
                running[name] = None
            elif status in (PASSED, FAILED, SKIPPED, UNLOADABLE, SUBTEST):
                running.pop(name, None)
                yield name, status, message
    yield from ((name, FAILED, UNFINISHED) for name in running)


def _numbered(rows: Iterable[Row]) -> Iterator[Row]:
    """Adds `(#2)` and so on to repeated test names. A subtest's row comes before its test's, and takes its number."""
    seen: Counter[str] = Counter()
    for name, status, message in rows:
        yield _unique(name, seen), status, message
        seen[name] -= 1 if status == SUBTEST else 0


def _unique(name: str, seen: Counter[str]) -> str:
    seen[name] += 1
    return name if seen[name] == 1 else f"{name} (#{seen[name]})"


def _collect(result: SuiteResult, rows: Iterable[Row]) -> SuiteResult:
    """Adds the rows to the result. If a name has both a failure and a pass, the failure wins."""
    unloadable = []
    for name, status, message in rows:
        message, _, place = message.partition(PLACE_MARK)
        if place:
            result.places.setdefault(name, one_line(place))
        if status == SUBTEST:
            label, _, cause = message.partition("\n")
            result.subtests.setdefault(name, []).append(label)
            message = f"{label}: {cause}"
        elif status == UNLOADABLE:
            unloadable.append(name)
        if result.tests.get(name) != FAILED:
            result.tests[name] = status if status in (PASSED, SKIPPED) else FAILED
        if message:
            result.messages.setdefault(name, one_line(message[: 4 * _LINE_CHARS], 500))
    return replace(result, unloadable=tuple(unloadable))
