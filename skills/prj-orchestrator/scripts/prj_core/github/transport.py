"""Carrying one request to GitHub and its reply back."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from collections.abc import Callable
from typing import Any

from ..errors import Misconfigured
from .replies import Outage, Reply, parse_reply

# Takes a method, a path and a JSON body or None. Raises Outage when no reply came.
Transport = Callable[[str, str, Any], Reply]

_TIMEOUT_SECONDS = 90
QUIET_GH = {
    "GH_PROMPT_DISABLED": "1",
    "GH_NO_UPDATE_NOTIFIER": "1",
    "GH_TELEMETRY": "0",
    "NO_COLOR": "1",
    "GH_PAGER": "",
}
_NOISY = ("GH_DEBUG", "DEBUG", "GH_FORCE_TTY", "CLICOLOR_FORCE")
# From 2.97, gh prints a body with colours in it only with this flag. Older releases refuse the flag.
_ALLOW_ESCAPES = "--allow-escape-sequences"


class GhTransport:
    """Sends requests through `gh`, which knows the login, the host and the proxy."""

    def __init__(self, host: str) -> None:
        self._host = host
        self._program = shutil.which("gh")
        self._env = {name: value for name, value in os.environ.items() if name not in _NOISY} | QUIET_GH

    def __call__(self, method: str, path: str, body: Any) -> Reply:
        if self._program is None:
            raise Misconfigured("gh is not on PATH. Install the GitHub CLI, or add its folder to cron's PATH.")
        argv = [self._program, "api", "-i", "--hostname", self._host, "-X", method, path]
        done = self._run(argv, body)
        if method == "GET" and _ALLOW_ESCAPES.encode() in done.stderr:
            done = self._run([*argv, _ALLOW_ESCAPES], body)
        return parse_reply(done.returncode, done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace"))

    def _run(self, argv: list[str], body: Any) -> subprocess.CompletedProcess[bytes]:
        try:
            return subprocess.run(
                argv + ([] if body is None else ["--input", "-"]),
                input=b"" if body is None else json.dumps(body).encode(),
                capture_output=True,
                env=self._env,
                timeout=_TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise Outage(f"GitHub did not answer within {_TIMEOUT_SECONDS} seconds. It will be tried again.") from None
