# /// script
# requires-python = ">=3.11"
# dependencies = [
#     "filelock>=3.12",
#     "griffelib>=2.5,<3",
#     "jinja2>=3.1",
#     "markdown-it-py>=4.4",
#     "packaging>=24",
#     "pytest>=7",
#     "pyyaml>=6",
#     "tomli-w>=1",
#     "tomlkit>=0.15",
#     "tree-sitter>=0.25",
#     "tree-sitter-bash>=0.25",
#     "tree-sitter-go>=0.25",
#     "tree-sitter-javascript>=0.25",
#     "tree-sitter-rust>=0.24",
#     "tree-sitter-typescript>=0.23.2",
# ]
# ///
"""Starts a skill for its run.py, once the packages above are there. That header is the only list of them.

`python launch.py` prints the list, and `uv run launch.py SCRIPT` runs a script with them installed.
This file must load on Python 3.6 with no packages, in order to say what is missing.
"""

import os
import re
import sys
from importlib import import_module
from importlib.machinery import PathFinder

_OLDEST_PYTHON = (3, 11)
# The venv to use when pip may not install into this Python, as with Debian's or Homebrew's. run.py switches to it.
_OWN_VENV = "~/.local/share/pr-jangler/venv"
_SWITCHED = "PRJ_SWITCHED_PYTHON"  # set for the next process only, so that a switch happens at most once
_METADATA_FOLDER = re.compile(r"([\w.]+?)(?:-(\d[\d.]*).*)?\.(?:dist|egg)-info")


def requirements() -> "list[str]":
    with open(__file__, encoding="utf-8") as file:
        return re.findall(r'^# +"(.+)",$', file.read(), re.M)


def launch(package: str) -> int:
    has_switched = os.environ.pop(_SWITCHED, "")
    is_too_old = sys.version_info[:2] < _OLDEST_PYTHON
    missing = missing_packages(sys.path)
    if is_too_old or missing:
        venv = os.path.expanduser(_OWN_VENV)
        if not has_switched:
            _switch_python(venv)
        if is_too_old:
            return _refuse(f"Python 3.11 or later is needed, and this is {sys.version.split()[0]}", _with_uv())
        cause = f"Python packages are missing or too old ({', '.join(missing)}), which `uv run` would bring by itself"
        return _refuse(cause, _install_command(venv))
    from .runtime.cli import main

    return main(import_module(f"{package}.skill").SKILL)


def missing_packages(folders: "list[str]") -> "list[str]":
    """Returns the requirements that are missing from `folders`, or too old.

    It reads only the metadata folders' names, since importlib.metadata takes longer than an idle heartbeat.
    """
    installed = {}
    for folder in filter(os.path.isdir, reversed(folders)):
        for found in filter(None, map(_METADATA_FOLDER.fullmatch, os.listdir(folder))):
            installed[found[1].lower().replace("_", "-")] = _release(found[2] or "")
    missing = []
    for requirement in requirements():
        name, _, versions = requirement.partition(">=")
        if name not in installed or [] < installed[name] < _release(versions.partition(",")[0]):
            missing.append(name)
    return missing


def _release(version: str) -> "list[int]":
    return [int(number) for number in version.split(".") if number]


def _switch_python(venv: str) -> None:
    """Restarts this script under uv or in our venv, to get the packages. Returns if neither exists."""
    uv, python = os.environ.get("UV", ""), os.path.join(venv, "bin", "python")  # `uv run` sets UV to its own path
    for command in ([uv, "run", "--quiet", "--script", __file__], [python]):
        if os.access(command[0], os.X_OK):
            os.execve(command[0], [*command, *sys.argv], {**os.environ, _SWITCHED: "1"})


def _with_uv() -> str:
    import shlex

    return " ".join(map(shlex.quote, ["uv", "run", *sys.argv]))


def _install_command(venv: str) -> str:
    import shlex
    import sysconfig

    install = ["-m", "pip", "install", *requirements()]
    is_managed = sys.prefix == sys.base_prefix and os.path.exists(f"{sysconfig.get_path('stdlib')}/EXTERNALLY-MANAGED")
    if PathFinder.find_spec("pip") and not is_managed:
        return shlex.join([sys.executable, *install])
    steps = [[sys.executable, "-m", "venv", venv], [os.path.join(venv, "bin", "python"), *install]]
    if PathFinder.find_spec("ensurepip") is None and os.path.exists("/etc/debian_version"):
        steps.insert(0, ["sudo", "apt-get", "install", "python3-venv"])
    return " && ".join(map(shlex.join, steps))


def _refuse(cause: str, remedy: str) -> int:
    import json

    reason = f"{cause}. Run: {remedy}"
    print(json.dumps({"status": "misconfigured", "reason": reason, "remedy": remedy, "summary": reason, "next": None}))
    print(f"prj: {reason}", file=sys.stderr)
    return 2


if __name__ == "__main__":
    if sys.argv[1:]:
        os.execv(sys.executable, [sys.executable, *sys.argv[1:]])
    print(*requirements(), sep="\n")
