"""Go modules. The environment consists of the module cache and the base's build cache."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ....formats.source import Source
from ....model.recipes import Plan, Recipe
from ....records import digest
from ...install import CiJob, Installer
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


def _limits(source: Source) -> dict[str, str]:
    """Returns the minimum Go in go.mod and go.work. A `go` line keeps its patch number, since Go enforces that."""
    oldest = r"^[ \t]*(?:go[ \t]+([\d.]+)|toolchain[ \t]+go(\d+\.\d+))"
    return {
        file: " ".join(f">={go or toolchain}" for go, toolchain in re.findall(oldest, source.text(file), re.M))
        for file in source.present("go.mod", "go.work")
    }


INSTALLER = Installer(
    _recipes,
    _plan,
    probe="GOTOOLCHAIN=local go version",
    limits=_limits,
    too_old=r"requires go >= ?[\d.]+|module requires Go [\d.]+",
    dependency_files=r"go\.(?:mod|sum|work)$",
    commands=r"go (?:mod|get|install|work|version|env|build(?!.* -o ))\b",
    packages=PACKAGES,
)
