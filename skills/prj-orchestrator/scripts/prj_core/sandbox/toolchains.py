"""Finding the interpreters and compilers that a sandbox must expose, without exposing the files beside them."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..languages.language import Home, Toolchain
from ..languages.toolchains import TOOLCHAINS

SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
_TOOLS = (*(program for each in TOOLCHAINS for program in each.programs), "git")
# Only these parts of an installation are shown: ~/.cargo also holds credentials.toml, and ~/.local holds keyrings.
_PARTS = ("bin", "lib", "lib64", "libexec", "include", "pyvenv.cfg", "shims", "versions", "version", "pyenv.d", "ssl")
_MANAGERS = (Home("ASDF_DATA_DIR", ".asdf"), Home("MISE_DATA_DIR", ".local/share/mise"))


class Toolchains(NamedTuple):
    path: tuple[str, ...]  # PATH inside the sandbox, in the operator's order
    readable: tuple[Path, ...]
    env: dict[str, str]
    venvs: tuple[Path, ...] = ()  # in the project root


def find_toolchains(root: Path, programs: Iterable[str], extra: Iterable[Path]) -> Toolchains:
    venvs = [folder for folder in (root / ".venv", root / "venv") if (folder / "pyvenv.cfg").is_file()]
    installed = dict(filter(None, map(_on_path, (*_TOOLS, *programs))))
    found = {*installed.values(), Path(sys.executable), *(venv / "bin/python" for venv in venvs)}
    folders = {str(program.parent) for program in found}

    readable: set[Path] = set(extra)
    for program in found:
        readable |= installation(program)
    env = {}
    for home in (home for each in TOOLCHAINS for home in each.homes):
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
    shown = tuple(sorted(filter(Path.exists, readable)))
    return Toolchains(tuple(dict.fromkeys([*path, *SYSTEM_PATH])), shown, env, tuple(venvs))


def other_copies(toolchain: Toolchain) -> list[Path]:
    """Returns the tool's program in every folder of PATH, and in every release that a version manager has."""
    installs = tuple(f"installs/{name}/*/{inner}bin" for name in toolchain.all_names for inner in ("", "*/"))
    stores = (*toolchain.stores, *(home._replace(shown=installs) for home in _MANAGERS))
    folders = [folder for home in stores for pattern in home.shown for folder in sorted(_folder_of(home).glob(pattern))]
    on_path = [folder / name for folder in _path() for name in (toolchain.programs[0], *toolchain.versioned_programs)]
    programs = [*on_path, *(folder / toolchain.programs[0] for folder in folders)]
    usable = (
        each for each in programs if os.access(each, os.X_OK) and each.parent.name != "shims" and not _manager(each)
    )
    return list(
        dict.fromkeys(each.resolve() if each.name != toolchain.programs[0] else _follow_link(each) for each in usable)
    )


def installation(program: Path) -> set[Path]:
    """Returns what a sandbox must show for the program to run."""
    return {part for link in _links_from(program) for part in _installation(link)}


def _folder_of(home: Home) -> Path:
    return Path(os.environ.get(home.variable) or Path.home() / home.default)


def _path() -> list[Path]:
    return [Path(folder) for folder in os.environ.get("PATH", "").split(os.pathsep) if os.path.isabs(folder)]


def _on_path(name: str) -> tuple[Path, Path] | None:
    """Returns the program's path on PATH, and its real one. Shims are bypassed: they need their manager's settings."""
    for program in (Path(where) for folder in _path() if (where := shutil.which(name, path=folder))):
        if not (manager := _manager(program)):
            return (program, _follow_link(program)) if program.is_absolute() else None
        with suppress(OSError, subprocess.SubprocessError):
            real = subprocess.check_output(
                [manager, "which", name],
                cwd="/",
                stdin=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                text=True,
                timeout=30,
            ).strip()
            if os.path.isabs(real):
                return program, _follow_link(Path(real))
    return None


def _manager(program: Path) -> str:
    """Returns the command of mise, asdf or Volta, if the program is one of its shims."""
    real = program.resolve()
    if real.name in ("mise", "volta-shim") and real.name != program.name:
        return str(real.with_name(real.name.removesuffix("-shim")))
    is_asdf = program.parent == _folder_of(_MANAGERS[0]) / "shims"
    return "asdf" if is_asdf else ""


def _follow_link(program: Path) -> Path:
    """Follows a link such as ~/bin/npm to its installation. npm, go and cargo need the files beside them."""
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
    extra = (part for each in TOOLCHAINS for part in each.extra_parts if (prefix / each.landmark).is_file())
    return {prefix / part for part in _PARTS} | {path for part in extra for path in prefix.glob(part)}
