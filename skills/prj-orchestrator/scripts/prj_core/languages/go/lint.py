"""gofmt and go vet, which come with the toolchain."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from ...formats.source import Source
from ...formats.tables import items, table
from ..checks import Checker, Complaint, json_values
from ..tasks import ProgramCall

_GOLANGCI = (".golangci.yml", ".golangci.yaml", ".golangci.toml")


class _GoChecker(Checker):
    ecosystem = "go"
    suffixes = (".go",)
    settings = r"go\.mod"

    def is_configured(self, source: Source) -> bool:
        name = self.name.replace(" ", "")
        return any(re.search(rf"\b{name}\b", source.text(path)) for path in source.present(*_GOLANGCI))

    def version_command(self) -> str:
        return "go version"


class Gofmt(_GoChecker):
    name = "gofmt"
    flags = "-d"
    fixing = "-w"
    runs_project_code = False
    dropped = r"-[ldw]"

    def arguments(self, call: ProgramCall) -> Sequence[str] | None:
        return self.usual_arguments if call.words[:2] == ("go", "fmt") else super().arguments(call)

    def is_enforced(self, call: ProgramCall, arguments: Sequence[str], source: Source) -> bool:
        return call.is_read or call.is_compared  # gofmt exits with 0 even when it lists files

    def read(self, output: str, arguments: Sequence[str]) -> Iterable[Complaint]:
        found = super().read(output, arguments)
        return (each for each in found if not re.search(r"(?:^|/)(?:testdata|vendor)/", each.file))


class Vet(_GoChecker):
    name = "go vet"
    flags = "-json"
    dropped = r"-json|-v"
    refused = "-vettool"
    usual_arguments = ("./...",)
    spans_files = needs_project = True
    takes_files = False

    def before(self, call: ProgramCall) -> str:
        return "export GOFLAGS=-buildvcs=false"

    def read(self, output: str, arguments: Sequence[str]) -> Iterator[Complaint]:
        packages = (table(package) for value in json_values(output) for package in table(value).values())
        found = ((rule, table(each)) for package in packages for rule in package for each in items(package[rule]))
        # A package is checked twice, with and without its tests.
        for position, rule, message in dict.fromkeys(
            (str(each.get("posn")), rule, str(each.get("message"))) for rule, each in found
        ):
            if match := re.fullmatch(r"(.+?):(\d{1,9})(?::\d+)?", position):
                yield Complaint(match[1], int(match[2]), rule, message)


CHECKERS = (Gofmt(), Vet())
