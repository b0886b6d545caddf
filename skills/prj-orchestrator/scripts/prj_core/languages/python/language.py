"""The `Ecosystem` for Python."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ...formats.source import Source
from ...formats.tables import table
from ...git import paths
from ...model.recipes import Access, Plan, Recipe, Runner
from ...model.results import Row
from ...pack import PAYLOADS
from ..protocol import Ecosystem
from . import access, commands, console, plans, recipes
from .packages import PythonPackages

if TYPE_CHECKING:
    from ..behaviour import Prober, Tracer
    from ..snippets import Snippets

_COMPILES_PYTHON = re.compile(r"cython|mypy|pythran|nuitka|cffi", re.I)
_PART_OF_A_BUILD = re.compile(r"setup|build|hatch|pdm|versioneer")
_VERSION = re.compile(r"^.{0,80}version\w{0,20}(?::[^=\n]{1,80})? *=.*", re.I | re.M)


class Python(Ecosystem):
    name = "python"
    kinds = ("pytest", "unittest")
    manifests = ("pyproject.toml", "setup.py", "pytest.ini")
    test_commands = recipes.TEST_COMMANDS
    dependency_files = r"\.(?:toml|txt|in|pip|lock|cfg|ini)$|(?:setup|noxfile)\.py$|Pipfile|\.python-version$"
    probe = plans.PROBE
    hooks = PAYLOADS / "python_hooks"
    # If the hook is not loaded, as under tox, -r makes pytest print a line for each test.
    capture = (
        'export PYTHONPATH="$PRJ_HOOKS${PYTHONPATH:+:$PYTHONPATH}" '
        'PYTEST_ADDOPTS="-rfEpxX --continue-on-collection-errors --maxfail=0 --color=no"'
    )
    no_binary = r"no usable wheels|[Bb]uilding (?:from )?source (?:distributions )?(?:is|for \S+ is) disabled|--no-build|--only-binary"
    settings = access.SETTINGS
    needs_help = "`package REQUIREMENT`, `file PATH`, `group NAME`, `extra NAME`, `lock PATH`"

    def snippets(self) -> Snippets:
        from .snippets import PythonSnippets

        return PythonSnippets()

    def tracer(self) -> Tracer:
        from .trace import PythonTracer

        return PythonTracer()

    def prober(self) -> Prober:
        from .probe import PythonProber

        return PythonProber()

    def runner(self, source: Source) -> Runner | None:
        return commands.by_layout(source)

    def recipes(self, source: Source) -> Iterable[Recipe]:
        return recipes.recipes(source)

    def plan(self, recipe: Recipe, source: Source, base: Source, toolchain: str, revealed: str | None) -> Plan:
        return plans.plan(recipe, source, base, toolchain, revealed)

    def needs_install(self, warmed: Source, source: Source, changed: Sequence[str]) -> bool:
        """An editable install picks up edits to modules, unless they are compiled or hold the version."""
        modules = [
            path
            for path in changed
            if not (paths.is_test(path) or paths.is_documentation(path) or paths.is_ci_config(path))
        ]
        building = str(table(source.toml("pyproject.toml"), "build-system").get("requires")) + source.text("setup.py")
        if modules and (len(modules) > 50 or _COMPILES_PYTHON.search(building)):
            return True
        return not all(_is_plain_edit(path, warmed, source) for path in modules)

    def access(self, environ: Mapping[str, str], home: Path) -> Access:
        return access.access(environ, home)

    def packages(self) -> PythonPackages:
        return PythonPackages()

    def mismatch(self, source: Source, toolchain: str) -> str:
        return plans.mismatch(source, toolchain)

    def select(self, runner: Runner, tests: Sequence[str]) -> str | None:
        return commands.select(runner, tests)

    def read_console(self, lines: list[str], *, has_report: bool) -> Iterable[Row]:
        return () if has_report else (*console.pytest(lines), *console.unittest(lines))


def _is_plain_edit(path: str, warmed: Source, source: Source) -> bool:
    folder, name = posixpath.split(path)
    is_in_a_package = f"{folder}/__init__.py" in warmed.files and f"{folder}/__init__.py" in source.files
    is_module = (
        folder in ("", "src") and path in warmed.files and path in source.files and not _PART_OF_A_BUILD.match(name)
    )
    if not (path.endswith((".py", ".pyi")) and (is_in_a_package or is_module)):
        return False
    return _VERSION.findall(warmed.text(path)) == _VERSION.findall(source.text(path))
