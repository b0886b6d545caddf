"""Finding the interpreters and compilers that a sandbox must expose, without exposing the files beside them."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
_TOOLS = (
    *("python3", "python", "pytest", "tox", "uv", "node", "npm", "pnpm", "yarn", "bun"),
    *("cargo", "go", "cmake", "ctest", "ninja", "make", "git"),
)
# Where version managers keep Pythons that are not on PATH: the variable, its default under home, and the folder in it.
_PYTHON_STORES = (
    ("PYENV_ROOT", ".pyenv", "versions"),
    ("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", ""),
    ("ASDF_DATA_DIR", ".asdf", "installs/python"),
    ("MISE_DATA_DIR", ".local/share/mise", "installs/python"),
)
# Only these parts of an installation are shown: ~/.cargo also holds credentials.toml, and ~/.local holds keyrings.
_PARTS = ("bin", "lib", "lib64", "libexec", "include", "pyvenv.cfg", "shims", "versions", "version", "pyenv.d", "ssl")
_GO_PARTS = ("pkg", "src", "api", "misc", "go.env", "VERSION")


class Toolchains(NamedTuple):
    path: tuple[str, ...]  # PATH inside the sandbox, in the operator's order
    readable: tuple[Path, ...]
    env: dict[str, str]
    venvs: tuple[Path, ...] = ()  # in the project root


def find_toolchains(root: Path, programs: Iterable[str], extra: Iterable[Path]) -> Toolchains:
    venvs = [folder for folder in (root / ".venv", root / "venv") if (folder / "pyvenv.cfg").is_file()]
    on_path = [Path(where) for name in (*_TOOLS, *programs) if (where := shutil.which(name)) and os.path.isabs(where)]
    on_path += _versioned_pythons()
    installed = {program: _past_shortcuts(program) for program in on_path}
    found = {*installed.values(), Path(sys.executable), *(venv / "bin/python" for venv in venvs)}
    folders = {str(program.parent) for program in found}

    readable: set[Path] = set(extra)
    for program in found:
        for link in _links_from(program):
            readable |= _installation(link)
    env = {}
    for variable, default, parts in (
        ("RUSTUP_HOME", ".rustup", ("toolchains", "settings.toml")),
        ("PYENV_ROOT", ".pyenv", ()),
    ):
        if (home := Path(os.environ.get(variable, Path.home() / default))).is_dir():
            env[variable] = str(home)
            readable |= {home / part for part in parts}

    # The project's own virtual environment has its dependencies; the one that runs us at least has pytest.
    first = [*venvs, *([Path(active)] if (active := os.environ.get("VIRTUAL_ENV")) else [])]
    path = [str(venv / "bin") for venv in first if str(venv / "bin") in folders] + [str(Path(sys.executable).parent)]
    for folder in map(Path, os.environ.get("PATH", "").split(os.pathsep)):
        homes = [str(target.parent) for program, target in installed.items() if program.parent == folder]
        path += [*([str(folder)] if str(folder) in folders else []), *sorted(homes, key=SYSTEM_PATH.__contains__)]
    path += [str(folder / "bin") for folder in extra if (folder / "bin").is_dir()]
    stores = [Path(os.environ.get(name, Path.home() / default), inner) for name, default, inner in _PYTHON_STORES]
    others = [str(folder) for store in stores for folder in sorted(store.glob("*3.*/bin"), reverse=True)]
    shown = tuple(sorted(filter(Path.exists, {*readable, *stores})))
    return Toolchains(tuple(dict.fromkeys([*path, *SYSTEM_PATH, *others])), shown, env, tuple(venvs))


def _versioned_pythons() -> list[Path]:
    folders = [Path(folder) for folder in os.environ.get("PATH", "").split(os.pathsep) if os.path.isabs(folder)]
    programs = (folder / f"python3.{minor}" for folder in folders for minor in range(8, 20))
    return [program for program in programs if os.access(program, os.X_OK)]


def _past_shortcuts(program: Path) -> Path:
    """Follows a link such as ~/bin/npm. It would be mounted as a copy, and npm, go and cargo look beside themselves."""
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
    parts = _PARTS + (_GO_PARTS if (prefix / "go.env").is_file() else ())
    return {prefix / part for part in parts}
