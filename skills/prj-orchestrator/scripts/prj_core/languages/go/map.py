"""Maps each Go package to the packages that import it, in their code or their tests."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Collection, Sequence

from ...formats.shell import in_folder
from ...formats.source import Source
from ...model.edits import Edit, Touch
from ...model.recipes import Runner
from ..mapping import TRACE, Mapper, seen_from

_LEFT_OUT = re.compile(r"(?:^|/)(?:testdata/|vendor/|[._])")  # as by `./...`
# A package that imports one of these may start programs or read source as data, which the map cannot see.
_UNTRACEABLE_IMPORTS = (
    '"os/exec" "go/parser" "golang.org/x/tools/go/packages" "github.com/rogpeppe/go-internal/testscript"'
)
_FACTS = (
    "{{if .Module}}{{if or .Module.Main .Module.Replace}}loads {{.Dir}}/.{{range .Imports}}"
    f'{{{{if eq . {_UNTRACEABLE_IMPORTS}}}}}{{{{"\\nblind"}}}}'
    "{{end}}{{end}}{{end}}{{end}}"
)


class GoMapper(Mapper):
    def parts(self, base: Source, test_files: Collection[str]) -> Collection[str]:
        """Returns the module's packages. One with no tests counts too, since it must still build."""
        modules = tuple(path.removesuffix("go.mod") for path in base.files if path.endswith("/go.mod"))
        sources = (path for path in base.files if path.endswith(".go") and not path.startswith(modules))
        return {posixpath.dirname(path) or "." for path in sources if not _LEFT_OUT.search(path)}

    def command(self, runner: Runner, base: Source, parts: Sequence[str]) -> str | None:
        start = re.fullmatch(r"(go test[\w =,-]*) \./\.\.\.", runner.command)
        return start and f"{start[1]} {_packages(parts)}"

    def tracing(self, base: Source, folder: str, parts: Sequence[str]) -> str:
        listing = f"go list -deps -test -f {shlex.quote(_FACTS)} {_packages(seen_from(folder, parts))}"
        return f'( ({in_folder(folder, listing)}) || echo blind ) >"$PRJ_HOOKS/reports/{TRACE}"'

    def touch(self, edit: Edit, base: Source) -> Touch | None:
        """An edit, even to `init`, affects only the importing packages: each package's tests have their own process."""
        loads = f"loads {posixpath.join(posixpath.dirname(edit.path), '.')}"
        return Touch({loads}, loads)


def _packages(parts: Sequence[str]) -> str:
    return shlex.join(f"./{part}" for part in parts)


MAPPER = GoMapper()
