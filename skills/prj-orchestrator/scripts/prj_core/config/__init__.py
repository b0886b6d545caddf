"""The `[modules.prj]` settings. A field `x` is the key `prj_x`; BMad's two user keys have no prefix."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import Misconfigured
from ..model.recipes import Service
from . import values as read
from .layers import BMAD_USER_KEYS, Setting, settings
from .values import Repo

ROOT_TOKEN = "{project-root}"
_CORES = os.cpu_count() or 1  # test runners start a worker for each core


class Config(NamedTuple):
    repo: Repo
    bot_user: str = ""
    maintainer_logins: tuple[str, ...] = ()
    publish: bool = False
    post_review_comment: bool = False
    definite_no_patterns: tuple[str, ...] = ("empty-diff",)
    discover_every_n: int = 3
    report_hour_local: int = 8
    write_interval_seconds: float = 1
    max_writes_per_hour: int = 450
    test_runner: str = ""
    setup_command: str = ""
    test_timeout_seconds: float = 600
    test_memory_mb: int = max(8192, 512 * _CORES)
    test_processes: int = max(256, 8 * _CORES)
    test_disk_mb: int = 10_240
    sandbox: str = "auto"
    sandbox_paths: tuple[str, ...] = ()
    agent: str = "none"
    agent_url: str = ""
    agent_command: str = ""
    agent_model: str = ""
    agent_key_ref: str = ""
    agent_timeout_seconds: float = 300
    agent_max_calls_per_day: int = 200
    agent_max_usd_per_day: float = 10
    agent_context_chars: int = 120_000
    learning_authors: tuple[str, ...] = ()
    email_to: tuple[str, ...] = ()
    email_from: str = ""
    smtp_host: str = ""
    smtp_port: int = 587
    smtp_security: str = "auto"
    smtp_user: str = ""
    smtp_creds_ref: str = ""
    user_name: str = ""
    communication_language: str = ""
    environment: str = "auto"
    build_timeout_seconds: float = 1800
    probe_seconds: float = 30
    batch_seconds: float = 3
    ready_requires: str = "tests"
    comment: str = "always"
    public_mirrors: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    conda_channel: str = ""
    services: tuple[Service, ...] | None = None  # None means the services detected in the project
    test_env: tuple[tuple[str, str], ...] = ()


# Fields that are not listed are plain text.
_READERS: dict[str, Callable[[Any], Any]] = {
    "repo": read.repo,
    "bot_user": read.login,
    "maintainer_logins": read.logins,
    "publish": read.boolean,
    "post_review_comment": read.boolean,
    "definite_no_patterns": read.close_patterns,
    "discover_every_n": read.whole(1),
    "report_hour_local": read.whole(0, 23),
    "write_interval_seconds": read.number(0, 600),
    "max_writes_per_hour": read.whole(1),
    "test_runner": read.command,
    "setup_command": read.command,
    "services": read.services,
    "test_env": read.variables,
    "test_timeout_seconds": read.number(1),
    "environment": read.environment,
    "build_timeout_seconds": read.number(1),
    "batch_seconds": read.number(0),
    "probe_seconds": read.number(0, 3600),
    "ready_requires": read.choice("tests", "exercised", "proven"),
    "comment": read.choice("always", "findings"),
    "test_memory_mb": read.whole(64),
    "test_processes": read.whole(16),
    "test_disk_mb": read.whole(16),
    "sandbox": read.sandbox,
    "sandbox_paths": read.items,
    "public_mirrors": read.urls,
    "tools": read.tools,
    "conda_channel": read.conda_channel,
    "agent": read.choice("none", "claude", "codex", "openai", "command"),
    "agent_command": read.command,
    "agent_timeout_seconds": read.number(1),
    "agent_max_calls_per_day": read.whole(0),
    "agent_max_usd_per_day": read.number(0),
    "agent_context_chars": read.whole(2000),
    "learning_authors": read.logins,
    "email_to": read.items,
    "smtp_port": read.whole(1, 65535),
    "smtp_security": read.choice("auto", "starttls", "tls", "plain"),
}
KEYS = {name if name in BMAD_USER_KEYS else f"prj_{name}": name for name in Config._fields}
_NEEDED_BY_AGENT = {"openai": "agent_url", "command": "agent_command"}
# BMad's installer may copy its own answers into each module's table.
_BMAD_KEYS = ("document_output_language", "output_folder", "project_name")
_ASKS_FOR_NO_WRITES = re.compile(r"(?:prj_)?(?:dry(?:_?run)?|read_?only|no_?(?:publish|writes?|op)|simulate|preview)")


def load_config(root: Path) -> tuple[Config, list[str]]:
    """The merged config, and a warning for each key that is not ours."""
    return build_config(settings(root))


def build_config(layers: Iterable[Setting]) -> tuple[Config, list[str]]:
    values: dict[str, Any] = {}
    warnings, forbids_writes = [], False
    for setting in {setting.key: setting for setting in layers}.values():
        if _asks_for_no_writes(setting):
            forbids_writes = True
            warnings.append(
                f"{setting.file}: {setting.key} is not a setting, and publishing stays off while it is there. "
                "Remove it, and set prj_publish to true or false."
            )
        elif setting.key not in KEYS:
            warnings += _about_unknown(setting)
        elif setting.value not in ("", {}):  # installers write an unanswered prompt as empty
            values[KEYS[setting.key]] = read_setting(setting)
    if "repo" not in values:
        raise Misconfigured("prj_repo is not set under [modules.prj] in _bmad/. Run `prj setup --repo OWNER/NAME`.")
    if forbids_writes:
        values["publish"] = False
    config = Config(**values)
    if (needed := _NEEDED_BY_AGENT.get(config.agent)) and not getattr(config, needed):
        raise Misconfigured(f'prj_agent = "{config.agent}" needs prj_{needed}. Set it under [modules.prj].')
    return config, warnings


def read_setting(setting: Setting) -> Any:
    try:
        reader: Callable[[Any], Any] = _READERS.get(KEYS[setting.key], read.text)
        return reader(setting.value)
    except ValueError as error:
        may_be_secret = setting.key.endswith(("_ref", "_command", "_env")) or "://" in str(setting.value)
        shown = "" if may_be_secret else f" = {setting.value!r:.80}"
        raise Misconfigured(f"{setting.file}: {setting.key}{shown}: {error}. Correct that value.") from None


def _asks_for_no_writes(setting: Setting) -> bool:
    """Detects other tools' dry-run settings, such as `dry_run = true`: whoever wrote one expects no writes."""
    return bool(_ASKS_FOR_NO_WRITES.fullmatch(setting.key)) and str(setting.value).strip().lower() not in read.NO


def _about_unknown(setting: Setting) -> list[str]:
    """Warns of an unknown key, but raises on a near miss: a mistyped `prj_publish = false` must not publish."""
    from difflib import get_close_matches

    if setting.key in _BMAD_KEYS:
        return []
    near = get_close_matches(
        setting.key if setting.key.startswith("prj") else f"prj_{setting.key}", KEYS, n=1, cutoff=0.85
    )
    if near:
        raise Misconfigured(f"{setting.file}: {setting.key} is not a setting. Did you mean {near[0]}?")
    return [f"{setting.file}: {setting.key} is not a setting, and is ignored."]


def resolve_path(value: str, root: Path) -> Path:
    """Resolves a configured path, expanding `{project-root}` and `~`."""
    return root / Path(value.replace(ROOT_TOKEN, str(root))).expanduser()


def resolve_words(line: str, root: Path) -> list[str]:
    """Splits a configured command line into argv, then expands `{project-root}`, so the root may contain spaces."""
    import shlex

    return [word.replace(ROOT_TOKEN, str(root)) for word in shlex.split(line)]
