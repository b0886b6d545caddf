"""The command that a scheduler starts, with everything that a scheduler's bare environment lacks."""

from __future__ import annotations

import os
import pwd
import re
import shlex
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from prj_core import pack
from prj_core.config import Config, resolve_words
from prj_core.environments import conda
from prj_core.errors import BadArgs, Misconfigured
from prj_core.languages.registry import ECOSYSTEMS
from prj_core.languages.toolchains import TOOLCHAINS
from prj_core.records import digest
from prj_core.sandbox.toolchains import find_toolchains
from prj_core.workspace import Workspace

BARE_PATH = ("/usr/bin", "/bin")
# Variables that tell tools where their files are. Secrets are never copied: they go in the secrets file.
_CARRIED = (
    *("GH_CONFIG_DIR", "XDG_CONFIG_HOME", "VIRTUAL_ENV", "PYENV_ROOT", "RUSTUP_HOME", "UV_CACHE_DIR", "TZ"),
    *("CLAUDE_CONFIG_DIR", "CODEX_HOME", "SSL_CERT_FILE", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"),
    *("HTTP_PROXY", "http_proxy", "REQUESTS_CA_BUNDLE", "ASDF_DATA_DIR", "MISE_DATA_DIR", *conda.VARIABLES),
    *(home.variable for each in TOOLCHAINS for home in each.stores),
    *(name for ecosystem in ECOSYSTEMS.values() for name in ecosystem.install.packages.settings),
)
# Claude Code's plugin cache and uv's: an update or a clean-up removes the folder.
_CACHE = re.compile(r"/plugins/cache/|/(environments|archive|builds)-v\d+/")


class ScheduledJob(NamedTuple):
    name: str
    python: tuple[str, ...]
    script: Path
    flags: tuple[str, ...]
    env: dict[str, str]
    secrets_file: Path  # NAME=value lines, read if the file is there

    @property
    def argv(self) -> tuple[str, ...]:
        return (*self.python, str(self.script), *self.flags)

    @property
    def shell_prefix(self) -> str:
        secrets = shlex.quote(str(self.secrets_file))
        variables = " ".join(f"{name}={shlex.quote(value)}" for name, value in self.env.items())
        return f"set -a; [ ! -r {secrets} ] || . {secrets}; {variables}"


def job_name(root: Path) -> str:
    """A name that is stable for one project root, and differs between roots."""
    return f"pr-jangler-{digest(str(root))[:8]}"


def is_in_a_cache(path: Path | str) -> bool:
    return bool(_CACHE.search(f"{path}/"))


def lasting_copy(workspace: Workspace) -> Path:
    """Where a pack that lives in a cache is copied for the scheduler."""
    return workspace.tree / "pack"


def plan_job(config: Config, workspace: Workspace, every_minutes: int) -> ScheduledJob:
    """Returns the job: a drain that starts no action once the next run is due. Overlapping runs share the work."""
    if (folder := pack.find_skill(pack.ORCHESTRATOR, workspace.root)) is None:
        raise Misconfigured(pack.how_to_install(pack.ORCHESTRATOR))
    if is_in_a_cache(folder):
        folder = lasting_copy(workspace) / pack.ORCHESTRATOR
    uv = os.environ.get("UV") or shutil.which("uv")
    python = (uv, "run", "--quiet", "--script") if uv and is_in_a_cache(sys.prefix) else (sys.executable,)
    flags = ("--project-root", str(workspace.root), "--drain", "--max-minutes", str(every_minutes))
    job = ScheduledJob(
        job_name(workspace.root),
        python,
        folder / "scripts/run.py",
        flags,
        _environment(config, workspace.root),
        Path.home() / ".config/pr-jangler/env",
    )
    if odd := next((word for word in (*job.argv, *job.env.values()) if re.search(r"[\n\r\\]", word)), None):
        raise BadArgs(f"A schedule cannot hold {odd!r}, with its line break or backslash. Rename that folder.")
    return job


def _environment(config: Config, root: Path) -> dict[str, str]:
    lines = (config.test_runner, config.setup_command, config.agent_command, config.sandbox)
    programs = ["gh", "bwrap", "sandbox-exec", "op", "asdf", config.agent]
    programs += [resolve_words(line, root)[0] for line in lines if line]
    needed = set(find_toolchains(root, programs, ()).path)
    on_path = os.environ.get("PATH", "").split(os.pathsep)
    folders = [folder for folder in on_path if folder in needed or folder.endswith(("/shims", "volta/bin"))]
    env = {"PATH": os.pathsep.join(dict.fromkeys(each for each in (*folders, *BARE_PATH) if not is_in_a_cache(each)))}
    if str(Path.home()) != _account_home():
        env["HOME"] = str(Path.home())
    carried = {name: os.environ.get(name, "") for name in _CARRIED}
    return env | {
        name: value for name, value in carried.items() if value and "@" not in value and not is_in_a_cache(value)
    }


def _account_home() -> str:
    with suppress(KeyError):  # a container's user may have no account
        return pwd.getpwuid(os.getuid()).pw_dir
    return ""
