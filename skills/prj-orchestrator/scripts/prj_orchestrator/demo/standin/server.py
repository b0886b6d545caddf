"""Serves the API on a Unix socket, and sets up a home folder whose gh and git reach only the stand-in."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingUnixStreamServer

from .api import Api, ApiCall


@contextmanager
def serve(api: Api, home: Path, *, gh: str | None) -> Iterator[dict[str, str]]:
    """Yields the full environment for a process that uses this GitHub. With no `gh`, a small script replaces it."""

    class Handler(BaseHTTPRequestHandler):
        def _answer(self) -> None:
            content = self._read_body()
            path = self.path.removeprefix("/api/v3").removeprefix("/api").lstrip("/")
            if (answer := api.answer(ApiCall(self.command, path, json.loads(content or b"{}")))) is None:
                return
            is_text = isinstance(answer.body, str)
            body = (answer.body if is_text else json.dumps(answer.body)).encode()
            with suppress(OSError):  # the client may have been killed
                self.send_response(answer.code)
                kind = "text/plain" if is_text else "application/json; charset=utf-8"
                for name, value in (answer.headers | {"Content-Type": kind, "Content-Length": str(len(body))}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

        def _read_body(self) -> bytes:
            if self.headers.get("Transfer-Encoding") != "chunked":
                return self.rfile.read(int(self.headers.get("Content-Length", 0)))
            chunks = []
            while size := int(self.rfile.readline(), 16):
                chunks.append(self.rfile.read(size + 2)[:-2])
            self.rfile.readline()
            return b"".join(chunks)

        do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = _answer

        def log_message(self, format: str, *args: object) -> None:
            pass

    # A socket's path is limited to about 100 bytes, so it gets its own short folder.
    with (
        tempfile.TemporaryDirectory(prefix="prj-", dir="/tmp") as short,
        ThreadingUnixStreamServer(f"{short}/api", Handler) as server,
    ):
        server.daemon_threads = True
        server.socket.listen(128)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield _set_up_home(api, home, f"{short}/api", gh)
        finally:
            server.shutdown()


def _set_up_home(api: Api, home: Path, socket: str, gh: str | None) -> dict[str, str]:
    world, tools = api.world, home / "tools"
    for folder in (home / ".config/gh", tools):
        folder.mkdir(parents=True, exist_ok=True)
    (home / ".config/gh/config.yml").write_text(f'version: "1"\nhttp_unix_socket: {socket}\n')
    (home / ".gitconfig").write_text(f'[url "{world.folder}/"]\n\tinsteadOf = https://{world.repo.host}/\n')
    if gh:
        (tools / "gh").symlink_to(gh)
    else:
        words = [sys.executable, "-I", "-S", str(Path(__file__).with_name("gh_script.py")), socket]
        (tools / "gh").write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
        (tools / "gh").chmod(0o755)
    for name in ("git", "bwrap", "node", "npm", "go", "cargo", "make"):
        if where := shutil.which(name):
            (tools / name).symlink_to(where)
    return {
        "HOME": str(home),
        "PATH": os.pathsep.join([str(tools), "/usr/bin", "/bin"]),
        "GH_TOKEN": "stand-in-token-not-a-secret",
        "GH_ENTERPRISE_TOKEN": "stand-in-token-not-a-secret",
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_ALLOW_PROTOCOL": "file",
        "LANG": "C.UTF-8",
    }
