"""`go test`, and its results as JSON or as printed."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence

from ...formats.tables import json_table
from ...model.recipes import Runner
from ...model.results import FAILED, PASSED, SKIPPED, UNLOADABLE, Row
from ..tests import Code, Failures, Layout, ParsedReport, Reports, Tests

COMMAND = "go test -v ./..."
_STATUS = {"pass": PASSED, "fail": FAILED, "skip": SKIPPED}
_CAUSE = re.compile(r"^ *(?:\S+\.go:\d+(?::\d+)?: (.+)|(panic: .+))", re.M)


def _select(runner: Runner, tests: Sequence[str]) -> str | None:
    pattern = "|".join(dict.fromkeys(f"^{_function_of(name) or name}$" for name in tests))
    return f"go test -v -run {shlex.quote(pattern)} ./..." if runner.command == COMMAND else None


def _with_report(command: str) -> str:
    return re.sub(
        r"^go test ((?:[^;&|<>'\"\n]|'[^']*')*)\Z",
        r'go test -json \1 >"$PRJ_HOOKS/reports/test.go"',
        command,
    )


def _read_report(name: str, text: str, output: str) -> ParsedReport:
    rows: list[Row] = []
    printed: list[str] = []
    outputs: dict[tuple[str, str], list[str]] = {}
    with_failed_test = set()
    for line in text.split("\n"):
        event = {key: str(value) for key, value in json_table(line).items()} or {"Output": f"{line}\n"}
        package, test = event.get("Package") or event.get("ImportPath", ""), event.get("Test", "")
        outputs.setdefault((package, test), []).append(event.get("Output", ""))
        printed.append(event.get("Output", ""))
        if not (status := _STATUS.get(event.get("Action", ""))):
            continue
        cause = _cause(outputs.pop((package, test)) + outputs.get((event.get("FailedBuild", "-"), ""), []))
        if test:
            rows.append((f"{package}.{test}", status, cause if status == FAILED else ""))
            with_failed_test |= {package} if status == FAILED else set()
        elif status == FAILED and package not in with_failed_test:
            rows.append((package, UNLOADABLE, cause or "the package did not build or finish"))
    return ParsedReport(sorted(rows, key=lambda row: row[0]), "".join(printed))  # puts a test before its subtests


def _function_of(name: str) -> str | None:
    """Returns the function in `package.TestName/subtest`. The package and subtest may contain dots and slashes."""
    match = re.search(r"\.((?:Test|Example|Fuzz)\w*)(?:/|$)", name)
    return match[1] if match else None


def _cause(output: list[str]) -> str:
    causes = _CAUSE.findall("".join(output))
    return "".join(causes[-1]) if causes else ""


def _printed_rows(lines: list[str]) -> Iterator[Row]:
    """Parses `go test -v` output, which names a package only after its tests."""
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


TESTS = Tests(
    runner=lambda source: Runner("go", COMMAND) if "go.mod" in source.files else None,
    select=_select,
    reports=Reports(
        capture='export GOFLAGS="-buildvcs=false -v" GOTOOLCHAIN=local',  # one line per test, from any caller
        with_report=_with_report,
        read_report=_read_report,
        read_console=lambda lines, has_report: () if has_report else _printed_rows(lines),
        no_tests=r"\?\s.*\[no test files\]",
    ),
    failures=Failures(
        r"=== RUN +(\S+)",
        end_of_a_pass="--- PASS",
        failed_check=r"_test\.go:\d+: (.*)",
        cannot_start=r"\[(?:build|setup) failed\]",
    ),
    layout=Layout(runs_any_name=lambda source, folder, files: False),
    code=Code(r"func (Test\w+)\(", "func Test", ("func {function}(",), skip=r"\bt\.Skip", function_of=_function_of),
)
