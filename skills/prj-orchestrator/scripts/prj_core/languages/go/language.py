"""Go modules. The environment consists of the module cache and the base's build cache."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ...formats.source import Source
from ...formats.tables import table
from ...model.recipes import Access, Plan, Recipe, Runner, Unavailable
from ...model.results import FAILED, PASSED, SKIPPED, UNLOADABLE, Row
from ...records import digest
from ..protocol import Ecosystem, ParsedReport
from ..toolchains import all_of, pinned, shortfall, version_in
from . import packages

if TYPE_CHECKING:
    from ..behaviour import Tracer
    from ..snippets import Snippets

_COMMAND = "go test -v ./..."
_STATUS = {"pass": PASSED, "fail": FAILED, "skip": SKIPPED}
_CAUSE = re.compile(r"^ *(?:\S+\.go:\d+(?::\d+)?: (.+)|(panic: .+))", re.M)
_CACHES = 'export GOMODCACHE="$PRJ_CACHE/go/modules" GOCACHE="$PRJ_CACHE/go/build" GOTOOLCHAIN=local'
# Some builds of Go name a C compiler that does not come with them.
_ANY_COMPILER = (
    'command -v "$(go env CC)" >/dev/null || { command -v cc >/dev/null && export CC=cc || export CGO_ENABLED=0; }'
)
_DOWNLOAD = "go mod download -modcacherw"
_WARM_COVERAGE = "{ go tool -n covdata; go build runtime/coverage; } >/dev/null 2>&1"  # built once, not for each PR


class Go(Ecosystem):
    name = "go"
    kinds = ("go",)
    manifests = ("go.mod",)
    test_commands = r"\bgo test\b|\bgotestsum\b"
    dependency_files = r"go\.(?:mod|sum|work)$"
    probe = "GOTOOLCHAIN=local go version"
    capture = 'export GOFLAGS="-buildvcs=false -v" GOTOOLCHAIN=local'  # one line per test, from any caller
    no_binary = r"GOVCS disallows"
    settings = packages.SETTINGS

    def snippets(self) -> Snippets:
        from .snippets import GoSnippets

        return GoSnippets()

    def tracer(self) -> Tracer:
        from .trace import GoTracer

        return GoTracer()

    def runner(self, source: Source) -> Runner | None:
        return Runner("go", _COMMAND) if "go.mod" in source.files else None

    def recipes(self, source: Source) -> Iterator[Recipe]:
        if "go.mod" in source.files:
            yield Recipe(self.name, "go", _COMMAND, ("modules",), source.present("go.mod", "go.sum"))

    def plan(self, recipe: Recipe, source: Source, base: Source, toolchain: str, revealed: str | None) -> Plan:
        if "go version" not in toolchain:
            raise Unavailable("go is not on PATH. Install Go")
        names = ("go.mod", "go.sum", "go.work", "go.work.sum")
        files = {path: source.content(path) for path in sorted({*source.named(*names), *base.named(*names)})}
        is_needed = "require" in source.text("go.mod") and "vendor/modules.txt" not in source.files
        return Plan(
            digest(toolchain, {path: source.text(path) for path in files if is_needed}),
            files,
            fetch=f"{_CACHES}; {_DOWNLOAD}" if is_needed else "",
            careful_fetch=f"{_CACHES}; GOVCS='*:off' {_DOWNLOAD}" if is_needed else "",
            names=packages.required(source),
            warm=f"{_WARM_COVERAGE}\ngo test -buildvcs=false -exec true ./...",
            activate=f"{_CACHES} GOPROXY=off\n{_ANY_COMPILER}",
        )

    def access(self, environ: Mapping[str, str], home: Path) -> Access:
        return packages.access(environ, home)

    def packages(self) -> packages.GoPackages:
        return packages.GoPackages()

    def mismatch(self, source: Source, toolchain: str) -> str:
        """Compares the patch number only for a `go` line, since Go itself refuses one that is a patch ahead."""
        asked = [(file, version_in(text)) for file, text in pinned(source, "go|golang", ".go-version").items()]
        for file in source.present("go.mod", "go.work"):
            for word, text in re.findall(r"^[ \t]*(go|toolchain)[ \t]+(\S+)", source.text(file), re.M):
                asked.append((file, version_in(text, 3 if word == "go" else 2)))
        ours = version_in(toolchain.partition("go version")[2], 3)
        return all_of(*(shortfall(file, "Go", wanted, ours) for file, wanted in asked))

    def select(self, runner: Runner, tests: Sequence[str]) -> str | None:
        pattern = "|".join(dict.fromkeys(f"^{go_test_function(name) or name}$" for name in tests))
        return f"go test -v -run {shlex.quote(pattern)} ./..." if runner.command == _COMMAND else None

    def with_report(self, command: str) -> str:
        return re.sub(
            r"^go test ((?:[^;&|<>'\"\n]|'[^']*')*)\Z",
            r'go test -json \1 >"$PRJ_HOOKS/reports/test.go"',
            command,
        )

    def read_report(self, name: str, text: str, output: str) -> ParsedReport:
        rows: list[Row] = []
        printed: list[str] = []
        said: dict[tuple[str, str], list[str]] = {}
        blamed = set()
        for line in text.split("\n"):
            event = {"Output": f"{line}\n"}
            with suppress(ValueError):
                event = {key: str(value) for key, value in table(json.loads(line)).items()}
            package, test = event.get("Package") or event.get("ImportPath", ""), event.get("Test", "")
            said.setdefault((package, test), []).append(event.get("Output", ""))
            printed.append(event.get("Output", ""))
            if not (status := _STATUS.get(event.get("Action", ""))):
                continue
            cause = _cause(said.pop((package, test)) + said.get((event.get("FailedBuild", "-"), ""), []))
            if test:
                rows.append((f"{package}.{test}", status, cause if status == FAILED else ""))
                blamed |= {package} if status == FAILED else set()
            elif status == FAILED and package not in blamed:
                rows.append((package, UNLOADABLE, cause or "the package did not build or finish"))
        return ParsedReport(sorted(rows, key=lambda row: row[0]), "".join(printed))  # puts a test before its subtests

    def read_console(self, lines: list[str], *, has_report: bool) -> Iterable[Row]:
        return () if has_report else _printed_rows(lines)


def go_test_function(name: str) -> str | None:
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
