"""`cargo test`, and its results as JSON or as printed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from ....formats.source import Source
from ....formats.tables import json_table
from ....model.recipes import Runner
from ....model.results import FAILED, PASSED, SKIPPED, UNFINISHED, Row
from ....pack import PAYLOADS
from ...tests import Code, Failures, Layout, ParsedReport, Reports, Tests
from .inline import with_earlier_tests

COMMAND = "cargo test --no-fail-fast"
_MARK = "test]"  # ends `#[test]`, `#[tokio::test]` and the like
_STATUS = {"ok": PASSED, "FAILED": FAILED, "failed": FAILED, "ignored": SKIPPED}
_RUNNER = """--config "target.'cfg(all())'.runner=['sh', '$PRJ_HOOKS/cargo-runner.sh']" """


def _read_report(name: str, text: str, output: str) -> ParsedReport:
    _, package, target = [*name.split(" "), "", ""][:3]
    prefix = package if target == package.replace("-", "_") else f"{package} {target}"
    rows: list[Row] = []
    printed, running = [], {}
    for line in text.split("\n"):
        event = json_table(line[line.find("{") :])
        if event.get("type") != "test":
            continue
        running[test := str(event.get("name"))] = True
        if status := _STATUS.get(str(event.get("event"))):
            del running[test]
            said = str(event.get("stdout") or event.get("message") or "")
            cause = re.search(r"panicked at .*\n(.*)|(.+)\s*\Z", said[-4000:]) if status == FAILED else None
            rows.append((f"{prefix}::{test}", status, cause[1] or cause[2] or "" if cause else ""))
            printed.append(f"---- {test} stdout ----\n{said}\n" if status == FAILED else "")
    rows += [(f"{prefix}::{test}", FAILED, UNFINISHED) for test in running]
    return ParsedReport(rows, "".join(printed))


def _printed_rows(lines: list[str]) -> Iterator[Row]:
    target = ""
    panics: dict[str, str] = {}
    failed = set()
    for line, following in pairwise([*lines, ""]):
        if match := re.match(r" +Running (?:unittests )?(\S+) \(", line):
            target = "" if match[1] == "src/lib.rs" else f"{match[1]}::"
        elif match := re.match(r"thread '([^']+)' (?:\(\d+\) )?panicked at ", line):
            panics[target + match[1]] = following
        elif match := re.match(r"test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)", line):
            # A doc test is named by its line, which moves with any edit above it.
            name, is_doc_test = re.subn(r" \(line \d+\)", "", match[1])
            name = name if is_doc_test else target + name
            if match[2] == "FAILED":
                failed.add(name)
            yield name, _STATUS[match[2]], ""
    yield from ((name, FAILED, message) for name, message in panics.items() if name in failed)


def _settings_keys(base: Source, path: str) -> list[tuple[str, ...]]:
    return [("test",), ("package", "autotests"), ("lib", "test"), ("lib", "doctest")]


TESTS = Tests(
    runner=lambda source: Runner("cargo", COMMAND) if "Cargo.toml" in source.files else None,
    shared_files=("Cargo.toml",),
    settings_line=r"\[\[test\]\]",
    settings_keys=_settings_keys,
    reports=Reports(
        hooks=PAYLOADS / "rust_hooks",
        with_report=lambda command: re.sub(r"^cargo (?=test\b)", f"cargo {_RUNNER}", command),
        read_report=_read_report,
        read_console=lambda lines, has_report: _printed_rows(lines),  # beside a report, only doc tests are printed
        no_tests="running 0 tests",
    ),
    failures=Failures(r"---- (\S+) stdout", failed_check=r"panicked at .*\n(.*)", cannot_start="could not compile"),
    layout=Layout(
        runs_any_name=lambda source, folder, files: any(_MARK in source.text(path) for path in files[:200]),
    ),
    code=Code(
        r"(?:async )?fn (\w+)\(\)",
        "fn ",
        ("fn {function}(",),
        _MARK,
        skip=r"#\[ignore",
        with_earlier_tests=with_earlier_tests,
    ),
)
