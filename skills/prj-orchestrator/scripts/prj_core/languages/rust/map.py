"""Maps each package of a Cargo workspace to the packages that depend on it."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Collection, Sequence

from ...formats.shell import in_folder
from ...formats.source import Source
from ...formats.tables import table
from ...model.edits import Edit, Touch
from ...model.recipes import Runner
from .. import paths
from ..mapping import TRACE, Mapper, seen_from
from ..places import folders_around

# A program that is started, or a file that is taken from outside its package.
_BLINDING = r'process::.*Command|assert_cmd|trybuild|(#\[path *= *|include(_str|_bytes)?!\()"\.\./\.\.'


class RustMapper(Mapper):
    def parts(self, base: Source, test_files: Collection[str]) -> Collection[str]:
        manifests = (path for path in base.files if posixpath.basename(path) == "Cargo.toml")
        return [path for path in manifests if "package" in base.toml(path) and not paths.is_test_material(path)]

    def command(self, runner: Runner, base: Source, parts: Sequence[str]) -> str | None:
        if not re.fullmatch(r"cargo test[\w =,-]*", runner.command) or re.search(
            " -p| --(?: |package)", runner.command
        ):
            return None
        return f"{re.sub(r' --(?:workspace|all)(?= |$)', '', runner.command)} {_packages(base, parts)}"

    def tracing(self, base: Source, folder: str, parts: Sequence[str]) -> str:
        packages = _packages(base.under(folder), seen_from(folder, parts))
        listing = in_folder(folder, f"cargo tree --prefix none --all-features {packages}")
        return rf"""({listing}) | sed -n 's/.* (\(\/[^)]*\)).*/\1/p' | while IFS= read -r package; do
  echo "loads $package/Cargo.toml"
  if grep -rqE --include='*.rs' --exclude-dir=target {shlex.quote(_BLINDING)} "$package"; then echo blind; fi
done >"$PRJ_HOOKS/reports/{TRACE}" """

    def touch(self, edit: Edit, base: Source) -> Touch | None:
        manifests = (posixpath.join(each, "Cargo.toml") for each in folders_around(posixpath.dirname(edit.path)))
        loads = f"loads {''.join(base.present(*manifests)[:1])}"
        return Touch({loads}, loads)


def _packages(base: Source, manifests: Sequence[str]) -> str:
    names = (table(base.toml(path), "package").get("name") for path in manifests)
    return shlex.join(f"--package={name}" for name in names)


MAPPER = RustMapper()
