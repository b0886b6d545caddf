"""Tries the job in cron's bare environment, where most schedules fail unnoticed."""

from __future__ import annotations

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

from prj_core import clock
from prj_core.config import Config
from prj_core.errors import Misconfigured
from prj_core.github.replies import Refused, parse_reply, raise_for
from prj_core.github.transport import QUIET_GH
from prj_core.text import one_line

from .job import BARE_PATH, ScheduledJob
from .levels import OK, WARN, Diagnosis

_AGENT_SECRETS = {
    "claude": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"),
    "codex": ("CODEX_API_KEY", "OPENAI_API_KEY"),
}
_SECONDS = 60


def rehearse(job: ScheduledJob, config: Config) -> Diagnosis:
    env = _environment_under_cron(job)
    # Skip this under uv, where it would fetch packages, and when a cached pack has not been copied yet.
    if job.python == (sys.executable,) and job.script.is_file():
        started = _run([*job.python, str(job.script), "--help"], env)
        if started.returncode:
            return (
                WARN,
                f"The heartbeat would not start under cron: {one_line(started.stderr.removeprefix('prj: '), 500)}",
            )
    token = "GH_TOKEN" if config.repo.host == "github.com" else "GH_ENTERPRISE_TOKEN"
    missing = [] if _is_logged_in(config, env) else [token]
    if missing := missing + [name for name in _secrets_needed(config) if not env.get(name)]:
        return WARN, (
            f"A schedule has neither this shell's variables nor its keyring, and would lack {', '.join(missing)}. "
            f"Put NAME=value lines in {job.secrets_file}, readable by you alone."
        )
    if job.secrets_file.is_file() and job.secrets_file.stat().st_mode & 0o077:
        return WARN, f"Other users can read {job.secrets_file}. Run chmod 600 on it."
    return OK, "gh is logged in from cron's bare environment too"


def _environment_under_cron(job: ScheduledJob) -> dict[str, str]:
    dump = shlex.join([sys.executable, "-I", "-S", "-c", "import json, os; print(json.dumps(dict(os.environ)))"])
    bare = {"HOME": str(Path.home()), "PATH": os.pathsep.join(BARE_PATH)}
    done = _run(["/bin/sh", "-c", f"{job.shell_prefix} {dump}"], bare)
    if done.returncode or done.stderr:  # not shown, since the shell may quote a secret
        raise Misconfigured(f"The shell cannot read {job.secrets_file}. Write one NAME='value' on each line.")
    return dict(json.loads(done.stdout.splitlines()[-1]))


def _secrets_needed(config: Config) -> list[str]:
    references = (config.smtp_creds_ref, config.agent_key_ref)
    names = [reference.removeprefix("env:").strip() for reference in references if reference.startswith("env:")]
    if any(reference.startswith("op://") for reference in references):
        names.append("OP_SERVICE_ACCOUNT_TOKEN")
    if not config.agent_key_ref:
        names += [name for name in _AGENT_SECRETS.get(config.agent, ()) if os.environ.get(name)]
    return names


def _is_logged_in(config: Config, env: dict[str, str]) -> bool:
    """Whether gh is logged in under `env`. Requests `user`, since a public repository can be read without a login."""
    done = _run(["gh", "api", "-i", "--hostname", config.repo.host, "-X", "GET", "user"], env)
    try:
        raise_for(parse_reply(done.returncode, done.stdout, done.stderr), "a request under cron", clock.now())
    except Refused:
        return True  # an app's token, which may not read `user`
    except Misconfigured:
        return False
    return True


def _run(argv: list[str], env: dict[str, str]) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            argv, env=env | QUIET_GH, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=_SECONDS
        )
    except (subprocess.TimeoutExpired, FileNotFoundError):
        raise Misconfigured(f"{argv[0]} does not answer in cron's environment. Check PATH, and any keyring.") from None
