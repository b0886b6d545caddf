"""Checks the settings given to setup, and saves them in `_bmad/custom/`, which a BMad update leaves alone."""

from __future__ import annotations

import shutil
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from prj_core.config import KEYS, Config, build_config, read_setting
from prj_core.config import values as config_values
from prj_core.config.layers import BMAD_USER_KEYS, TEAM_FILE, USER_FILE, Setting, parse_toml, read_text
from prj_core.errors import BadArgs, Misconfigured
from prj_core.files import write_atomic

from .toml_edit import with_settings

Values = dict[str, Any]
_SOURCE = "setup"


def full_key(name: str) -> str:
    name = name.strip().lower().replace("-", "_")
    key = name if name in KEYS or name.startswith("prj_") else f"prj_{name}"
    if key not in KEYS:
        hint = "".join(f" Did you mean {near}?" for near in get_close_matches(key, KEYS, n=1))
        raise BadArgs(f"{key} is not a setting.{hint} The manual's configuration page lists them.")
    return key


def typed(key: str, text: str) -> Any:
    """The value as it is stored. Empty text stands for the default."""
    if not text.strip():
        if key in ("prj_repo", "prj_publish"):
            raise BadArgs(f"{key} cannot be empty. Give it a value.")
        return ""
    if key.endswith("_ref") and not text.startswith(("op://", "env:", "file:")):
        raise BadArgs(f"{key} must begin with op://, env: or file:. Keep the secret itself out of the config.")
    try:
        value = read_setting(Setting(_SOURCE, key, text))
    except Misconfigured as error:
        raise BadArgs(str(error).removeprefix(f"{_SOURCE}: ")) from None
    if isinstance(value, config_values.Repo):  # never the text itself: a clone URL may hold a token
        return value.slug if value.host == "github.com" else value.url
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if key == "prj_test_env":
        return ["=".join(pair) for pair in value]
    if key == "prj_services":
        return list(config_values.items(text))
    return list(value) if isinstance(value, tuple) else value


def in_force(layers: Sequence[Setting]) -> Values:
    return {key: value for key, value in {each.key: each.value for each in layers}.items() if value not in ("", {})}


def config_with(layers: Sequence[Setting], values: Mapping[str, Any]) -> tuple[Config, list[str]]:
    return build_config([*layers, *(Setting(_SOURCE, key, value) for key, value in values.items())])


def edited_files(root: Path, layers: Sequence[Setting], values: Mapping[str, Any]) -> dict[str, str]:
    """The new text of each changed file. A key goes where it takes effect: the user's file overrides the team's."""
    personal = {*BMAD_USER_KEYS, *(each.key for each in layers if each.file == USER_FILE)}
    edited = {}
    for name in (TEAM_FILE, USER_FILE):
        ours = {key: value for key, value in values.items() if (key in personal) == (name == USER_FILE)}
        old = read_text(root, name) if (root / name).is_file() else ""
        parse_toml(name, old)
        try:
            new = with_settings(old, ours)
        except ValueError as error:
            raise Misconfigured(f"{name} cannot take a [modules.prj] table ({error}). Correct that file.") from None
        if new != old:
            edited[name] = new
    return edited


def save(root: Path, edited: Mapping[str, str]) -> None:
    for name, text in edited.items():
        path = (root / name).resolve()  # so that a symlink into someone's dotfiles stays a symlink
        mode = path.stat().st_mode if path.exists() else None
        write_atomic(path, text)
        if mode is not None:
            path.chmod(mode)
    if USER_FILE in edited and not (ignore := (root / USER_FILE).with_name(".gitignore")).exists():
        write_atomic(ignore, "*.user.toml\n")


def repo_of_clone(root: Path) -> str:
    """The repository that the project root is a clone of, or "". Prefers `upstream`, where a fork's PRs go."""
    if not (root / ".git").exists() or not shutil.which("git"):
        return ""
    for remote in ("upstream", "origin"):
        argv = ["git", "-C", str(root), "config", "--get", f"remote.{remote}.url"]
        url = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True).stdout.strip()
        if ":" in url:  # a relative path would read as owner/name
            with suppress(BadArgs):
                return str(typed("prj_repo", url))
    return ""
