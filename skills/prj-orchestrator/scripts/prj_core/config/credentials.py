"""Reading a secret from where a config reference points: `op://…`, `env:NAME` or `file:PATH`."""

from __future__ import annotations

import os
import shutil
import subprocess
from pathlib import Path

from ..errors import PrjError
from ..text import one_line
from . import resolve_path

_OP_SECONDS = 30


def read_secret(key: str, reference: str, root: Path) -> str:
    """Returns the secret. Errors name `key` but not `reference`, which may be a password pasted in by mistake."""
    scheme, _, target = reference.partition(":")
    if scheme == "op" and target.startswith("//"):
        secret = _from_1password(key, reference)
    elif scheme == "env":
        if not (secret := os.environ.get(target.strip(), "")):
            raise PrjError(f"{key} names the variable {target}, which is not set. Set it in cron's environment too.")
    elif scheme == "file":
        try:
            secret = resolve_path(target.strip(), root).read_text(encoding="utf-8-sig")
        except (OSError, UnicodeError) as error:
            raise PrjError(
                f"{key} names {target}, which cannot be read ({type(error).__name__}). Check the path."
            ) from None
    else:
        raise PrjError(f"{key} must begin with op://, env: or file:. Keep the secret itself out of the config.")
    if not (secret := secret.strip("\r\n")):
        raise PrjError(f"{key} points at an empty secret. Store the secret there.")
    return secret


def _from_1password(key: str, reference: str) -> str:
    if not shutil.which("op"):
        raise PrjError(f"{key} needs the 1Password CLI, and op is not on PATH. Install it, or use env: or file:.")
    try:
        argv = ["op", "read", "--no-newline", reference]
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=_OP_SECONDS)
    except subprocess.TimeoutExpired:
        raise PrjError(f"op did not answer for {key}. Under cron, set OP_SERVICE_ACCOUNT_TOKEN.") from None
    if done.returncode:
        raise PrjError(
            f"op could not read {key} ({one_line(done.stderr, 200)}). Sign in, or set OP_SERVICE_ACCOUNT_TOKEN."
        )
    return done.stdout
