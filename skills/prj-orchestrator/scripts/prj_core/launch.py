"""What run.py calls. It must load on any Python 3 with no packages, in order to say what is missing."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import PathFinder

_PACKAGES = {"filelock": "filelock", "jinja2": "jinja2", "tomli_w": "tomli-w"}
_OLDEST_PYTHON = (3, 11)


def launch(package: str) -> int:
    if sys.version_info[:2] < _OLDEST_PYTHON:
        return _refuse(f"Python 3.11 or later is needed, and this is {sys.version.split()[0]}. Run: uv run {{script}}")
    missing = [name for module, name in _PACKAGES.items() if PathFinder.find_spec(module) is None]
    if missing:
        names = " ".join(missing)
        return _refuse(
            f"Python packages are missing. Run: {{python}} -m pip install {names} (or start it with: uv run {{script}})"
        )
    from .cli import main

    return main(import_module(f"{package}.skill").SKILL)


def _refuse(message: str) -> int:
    import json
    from shlex import quote

    reason = message.format(python=quote(sys.executable), script=quote(sys.argv[0]))
    print(json.dumps({"status": "misconfigured", "reason": reason}))
    print(f"prj: {reason}", file=sys.stderr)
    return 2
