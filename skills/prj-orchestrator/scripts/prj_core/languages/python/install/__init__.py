"""Installing a Python project with uv, from whichever files declare its dependencies."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence

from ....formats.source import Source
from ....formats.tables import table
from ... import paths
from ...install import Installer
from . import plans
from .installers import COMMANDS
from .packages import PACKAGES
from .recipes import find_recipes
from .requirements import members

_COMPILES_PYTHON = re.compile(r"cython|mypy|pythran|nuitka|cffi", re.I)
_PART_OF_A_BUILD = re.compile(r"setup|build|hatch|pdm|versioneer")
_VERSION = re.compile(r"^.{0,80}version\w{0,20}(?::[^=\n]{1,80})? *=.*", re.I | re.M)


def _needs_install(warmed: Source, source: Source, changed: Sequence[str]) -> bool:
    """Whether the change needs a reinstall. An edit to a module does not, unless it is compiled or sets the version."""
    modules = [
        path
        for path in changed
        if not (paths.is_test(path) or paths.is_documentation(path) or paths.is_ci_config(path))
    ]
    building = str(table(source.toml("pyproject.toml"), "build-system").get("requires")) + source.text("setup.py")
    if modules and (len(modules) > 50 or _COMPILES_PYTHON.search(building)):
        return True
    return not all(_is_plain_edit(path, warmed, source) for path in modules)


def _is_plain_edit(path: str, warmed: Source, source: Source) -> bool:
    folder, name = posixpath.split(path)
    is_in_a_package = f"{folder}/__init__.py" in warmed.files and f"{folder}/__init__.py" in source.files
    is_module = (
        folder in ("", "src") and path in warmed.files and path in source.files and not _PART_OF_A_BUILD.match(name)
    )
    if not (path.endswith((".py", ".pyi")) and (is_in_a_package or is_module)):
        return False
    return _VERSION.findall(warmed.text(path)) == _VERSION.findall(source.text(path))


INSTALLER = Installer(
    find_recipes,
    plans.plan,
    plans.PROBE,
    plans.limits,
    too_old=r"does\s+not\s+satisfy\s+Python\s*[>~=]\S+|requires\s+Python\s*[>~=]\S+|no\s+wheels\s+with\s+a\s+matching\s+Python",
    dependency_files=r"\.(?:toml|txt|in|pip|lock|cfg|ini)$|(?:setup|noxfile)\.py$|Pipfile|\.python-version$",
    needs_install=_needs_install,
    needs_help="`package REQUIREMENT`, `file PATH`, `group NAME`, `extra NAME`, `lock PATH`",
    commands=COMMANDS,
    members=members,
    packages=PACKAGES,
)
