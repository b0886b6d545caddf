"""Finding the interpreters and compilers that a sandbox must expose, without exposing the files beside them."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ..languages.language import Home
from ..languages.registry import LANGUAGES

SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
_TOOLCHAINS = [language.toolchain for language in LANGUAGES]
_TOOLS = (*(program for each in _TOOLCHAINS for program in each.programs), "git")
# Only these parts of an installation are shown: ~/.cargo also holds credentials.toml, and ~/.local holds keyrings.
_PARTS = ("bin", "lib", "lib64", "libexec", "include", "pyvenv.cfg", "shims", "versions", "version", "pyenv.d", "ssl")


class Toolchains(NamedTuple):
    path: tuple[str, ...]  # PATH inside the sandbox, in the operator's order
    readable: tuple[Path, ...]
    env: dict[str, str]
    venvs: tuple[Path, ...] = ()  # in the project root


def find_toolchains(root: Path, programs: Iterable[str], extra: Iterable[Path]) -> Toolchains:
    venvs = [folder for folder in (root / ".venv", root / "venv") if (folder / "pyvenv.cfg").is_file()]
    on_path = [Path(where) for name in (*_TOOLS, *programs) if (where := shutil.which(name)) and os.path.isabs(where)]
    on_path += _versioned_programs()
    installed = {program: _follow_link(program) for program in on_path}
    found = {*installed.values(), Path(sys.executable), *(venv / "bin/python" for venv in venvs)}
    folders = {str(program.parent) for program in found}

    readable: set[Path] = set(extra)
    for program in found:
        for link in _links_from(program):
            readable |= _installation(link)
    env = {}
    for home in (home for each in _TOOLCHAINS for home in each.homes):
        if (folder := _folder_of(home)).is_dir():
            env[home.variable] = str(folder)
            readable |= {folder / part for part in home.shown}

    # The project's own virtual environment has its dependencies; the one that runs us at least has pytest.
    first = [*venvs, *([Path(active)] if (active := os.environ.get("VIRTUAL_ENV")) else [])]
    path = [str(venv / "bin") for venv in first if str(venv / "bin") in folders] + [str(Path(sys.executable).parent)]
    for folder in map(Path, os.environ.get("PATH", "").split(os.pathsep)):
        homes = [str(target.parent) for program, target in installed.items() if program.parent == folder]
        path += [*([str(folder)] if str(folder) in folders else []), *sorted(homes, key=SYSTEM_PATH.__contains__)]
    path += [str(folder / "bin") for folder in extra if (folder / "bin").is_dir()]
    stores = {
        _folder_of(home) / part: each.releases for each in _TOOLCHAINS for home in each.stores for part in home.shown
    }
    others = [
        str(folder) for store, releases in stores.items() for folder in sorted(store.glob(releases), reverse=True)
    ]
    shown = tuple(sorted(filter(Path.exists, {*readable, *stores})))
    return Toolchains(tuple(dict.fromkeys([*path, *SYSTEM_PATH, *others])), shown, env, tuple(venvs))


def _folder_of(home: Home) -> Path:
    return Path(os.environ.get(home.variable, Path.home() / home.default))


def _versioned_programs() -> list[Path]:
    folders = [Path(folder) for folder in os.environ.get("PATH", "").split(os.pathsep) if os.path.isabs(folder)]
    programs = (folder / name for folder in folders for each in _TOOLCHAINS for name in each.versioned_programs)
    return [program for program in programs if os.access(program, os.X_OK)]


def _follow_link(program: Path) -> Path:
    """Follows a link such as ~/bin/npm. Mounting it would copy it, and npm, go and cargo need the files beside them."""
    stops = [stop for stop in _links_from(program) if stop.name == program.name]
    return next((stop for stop in stops if _installation(stop) != {stop}), program)


def _links_from(program: Path) -> list[Path]:
    """Returns the whole symlink chain to the real file, since each link must be visible in the sandbox."""
    stops = [program]
    while stops[-1].is_symlink() and len(stops) < 10:
        stops.append(Path(os.path.normpath(stops[-1].parent / os.readlink(stops[-1]))))
    return [*stops, program.resolve()]


def _installation(program: Path) -> set[Path]:
    prefix = program.parent.parent
    if (prefix.name, program.parent.name) == ("node_modules", ".bin"):  # links to scripts that load their neighbours
        return {prefix}
    if program.parent.name not in ("bin", "shims") or prefix in (Path.home(), Path("/")):
        return {program}
    extra = (part for each in _TOOLCHAINS for part in each.extra_parts if (prefix / each.landmark).is_file())
    return {prefix / part for part in (*_PARTS, *extra)}
