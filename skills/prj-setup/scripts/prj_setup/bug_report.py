"""`prj doctor --report`: diagnostics for a failed first run, with no secrets and no repository content."""

from __future__ import annotations

import json
import platform
import re
import shutil
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from prj_core import __version__
from prj_core.config import KEYS, Config
from prj_core.errors import BadArgs
from prj_core.files import read_lines
from prj_core.github.reply_shapes import anonymous
from prj_core.runtime.cli import Result

from .checks import version_of

_PROGRAMS = ("gh", "git", "bwrap", "node")
# Only messages that start like this are kept. Others may quote a test, a file or a comment.
_FROM_OUTSIDE = re.compile(r"GitHub\b|gh\b|git is\b|bwrap\b|The token\b|There is none\b")
_FRAME = re.compile(r'^  File ".*/(prj_\w+/[\w/]+\.py)", line (\d+), in (\w+)', re.M)
_DAYS = 3


def private_names(config: Config) -> set[str]:
    host = [] if config.repo.host == "github.com" else [config.repo.host]
    return {config.repo.owner, config.repo.name, config.bot_user, *config.maintainer_logins, *host} - {""}


def write_report(
    file: Path, result: Result, config: Config | None, exchanges: list[dict[str, Any]], logs: Path
) -> None:
    """Writes the report. Without a config, the names to redact are unknown, so every message is left out."""
    names = private_names(config) if config else None
    report = {
        "versions": {"pr-jangler": __version__, "python": platform.python_version(), "system": _system()}
        | {program: (version_of(program) or "unknown") if shutil.which(program) else None for program in _PROGRAMS},
        "settings": _settings(config) if config else "unreadable",
        "status": result["status"],
        "checks": [check | {"message": _message(check["message"], names)} for check in result.get("checks", ())],
        "github": exchanges,
        "failures": [
            json.loads(each) | {"times": times} for each, times in Counter(_failures(logs, names)).most_common(30)
        ],
    }
    try:
        file.write_text(json.dumps(report, indent=1) + "\n")
    except OSError as error:
        raise BadArgs(f"--report {file} cannot be written ({error.strerror}). Name another file.") from None


def _message(text: str, names: Collection[str] | None) -> str | None:
    return anonymous(text, names) if names is not None and _FROM_OUTSIDE.match(text) else None


def _settings(config: Config) -> dict[str, Any]:
    """The settings that differ from the default. A free-text value is reported only as "set"."""
    changed = {
        key: getattr(config, name)
        for key, name in KEYS.items()
        if getattr(config, name) != Config._field_defaults.get(name)
    }
    shown = {
        key: value if isinstance(value, int | float) or key == "prj_agent" else "set" for key, value in changed.items()
    }
    return shown | {"prj_repo": "on github.com" if config.repo.host == "github.com" else "on another host"}


def _failures(logs: Path, names: Collection[str] | None) -> Iterator[str]:
    for line in (line for path in sorted(logs.glob("*.jsonl"))[-_DAYS:] for line in read_lines(path)):
        if trace := line.get("traceback"):
            kinds = re.findall(r"^([\w.]+(?:Error|Exception))\b", trace, re.M)
            yield json.dumps({"crash": kinds[:1], "at": [":".join(frame) for frame in _FRAME.findall(trace)]})
        elif line.get("status") in ("error", "deferred", "misconfigured"):
            reason = _message(line.get("reason") or "", names)
            yield json.dumps({"skill": line.get("skill"), "status": line["status"], "reason": reason})


def _system() -> str:
    with suppress(OSError):
        return f"{platform.freedesktop_os_release()['PRETTY_NAME']} {platform.machine()}"
    return f"{platform.system()} {platform.release()} {platform.machine()}"
