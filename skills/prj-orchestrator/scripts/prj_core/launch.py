"""What run.py calls. It must load on Python 3.6 with no packages, in order to say what is missing."""

import os
import re
import sys
from importlib import import_module
from importlib.machinery import PathFinder

REQUIREMENTS = ("filelock>=3.12", "jinja2>=3.1", "markdown-it-py>=3", "pytest>=7", "pyyaml>=6", "tomli-w>=1")
_NEEDED_TO_START = {
    "filelock": "filelock",
    "jinja2": "jinja2",
    "markdown_it": "markdown-it-py",
    "yaml": "pyyaml",
    "tomli_w": "tomli-w",
}
_OLDEST_PYTHON = (3, 11)
_OLDEST_FILELOCK = (3, 12)  # Debian 12 packages 3.9, which cannot share a lock between threads
# For a Python that pip may not install into, such as Debian's or Homebrew's. run.py moves over to it by itself.
_OWN_VENV = "~/.local/share/pr-jangler/venv"


def launch(package: str) -> int:
    is_too_old = sys.version_info[:2] < _OLDEST_PYTHON
    missing = [name for module, name in _NEEDED_TO_START.items() if not _is_usable(module)]
    if is_too_old or missing:
        venv = os.path.expanduser(_OWN_VENV)
        python = os.path.join(venv, "bin", "python")
        if os.access(python, os.X_OK) and os.path.realpath(sys.prefix) != os.path.realpath(venv):
            os.execv(python, [python, *sys.argv])
        if is_too_old:
            return _refuse(f"Python 3.11 or later is needed, and this is {sys.version.split()[0]}", _with_uv())
        cause = f"Python packages are missing or too old ({', '.join(missing)}), which `uv run` would bring by itself"
        return _refuse(cause, _install_command(venv))
    from .runtime.cli import main

    return main(import_module(f"{package}.skill").SKILL)


def _is_usable(module: str) -> bool:
    """Imports nothing: that, or reading the packages' metadata, would cost more than an idle heartbeat."""
    spec = PathFinder.find_spec(module)
    if spec is None or module != "filelock":
        return spec is not None
    try:
        with open(os.path.join(os.path.dirname(spec.origin or ""), "version.py"), encoding="utf-8") as file:
            version = re.search(r"""version = ['"](\d+)\.(\d+)""", file.read())
    except OSError:
        return True
    return version is None or (int(version[1]), int(version[2])) >= _OLDEST_FILELOCK


def _with_uv() -> str:
    import shlex

    return " ".join(map(shlex.quote, ["uv", "run", *sys.argv]))


def _install_command(venv: str) -> str:
    import shlex
    import sysconfig

    install = ["-m", "pip", "install", *REQUIREMENTS]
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
