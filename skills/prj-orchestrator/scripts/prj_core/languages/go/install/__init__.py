"""Go modules. The environment consists of the module cache and the base's build cache."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ....formats.source import Source
from ....model.recipes import Plan, Recipe, Unavailable
from ....records import digest
from ...install import CiJob, Installer
from ...toolchains import all_of, pinned, shortfall, version_in
from ..tests import COMMAND
from .packages import PACKAGES, required

_CACHES = 'export GOMODCACHE="$PRJ_CACHE/go/modules" GOCACHE="$PRJ_CACHE/go/build" GOTOOLCHAIN=local'
# Some builds of Go name a C compiler that does not come with them.
_ANY_COMPILER = (
    'command -v "$(go env CC)" >/dev/null || { command -v cc >/dev/null && export CC=cc || export CGO_ENABLED=0; }'
)
_DOWNLOAD = "go mod download -modcacherw"
_WARM_COVERAGE = "{ go tool -n covdata; go build runtime/coverage; } >/dev/null 2>&1"  # built once, not for each PR


def _recipes(source: Source, ci: CiJob) -> Iterator[Recipe]:
    if "go.mod" in source.files:
        yield Recipe("go", "go", COMMAND, ("modules",), source.present("go.mod", "go.sum"))


def _plan(recipe: Recipe, source: Source, base: Source, toolchain: str, revealed: str | None) -> Plan:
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
        names=required(source),
        warm=f"{_WARM_COVERAGE}\ngo test -buildvcs=false -exec true ./...",
        activate=f"{_CACHES} GOPROXY=off\n{_ANY_COMPILER}",
    )


def _mismatch(source: Source, toolchain: str) -> str:
    """Compares the patch number only for a `go` line, since Go itself refuses one that is a patch ahead."""
    asked = [(file, version_in(text)) for file, text in pinned(source, "go|golang", ".go-version").items()]
    for file in source.present("go.mod", "go.work"):
        for word, text in re.findall(r"^[ \t]*(go|toolchain)[ \t]+(\S+)", source.text(file), re.M):
            asked.append((file, version_in(text, 3 if word == "go" else 2)))
    ours = version_in(toolchain.partition("go version")[2], 3)
    return all_of(*(shortfall(file, "Go", wanted, ours) for file, wanted in asked))


INSTALLER = Installer(
    _recipes,
    _plan,
    probe="GOTOOLCHAIN=local go version",
    mismatch=_mismatch,
    too_old=r"requires go >= ?[\d.]+|module requires Go [\d.]+",
    dependency_files=r"go\.(?:mod|sum|work)$",
    commands=r"go (?:mod|get|install|work|version|env|build(?!.* -o ))\b",
    packages=PACKAGES,
)
