"""macOS: a profile for sandbox-exec."""

from __future__ import annotations

import json
import os
import re
import subprocess
from pathlib import Path

from ..model.services import KINDS
from .worktree import Worktree

# Even this profile is refused inside another sandbox.
TRIAL = ("sandbox-exec", "-p", "(version 1)(allow default)")
# Package managers' machine-wide settings, which may hold a registry's token.
_SETTINGS = (
    *(
        f"{prefix}/etc/{name}"
        for prefix in ("/private", "/usr/local", "/opt/homebrew")
        for name in ("npmrc", "pip.conf")
    ),
    "/Library/Application Support/pip",
)


def listening_ports() -> set[int]:
    listing = subprocess.run("/usr/sbin/netstat -an -p tcp", shell=True, capture_output=True, text=True).stdout
    return {int(port) for port in re.findall(r"\.(\d+) +\*\.\* +LISTEN", listing)}


def macos_profile(worktree: Worktree, readable: tuple[Path, ...], private: list[Path], *, network: bool) -> str:
    """Returns the sandbox-exec profile for a run. The last matching rule wins."""

    def subpaths(*paths: Path | str) -> str:
        return " ".join(f"(subpath {json.dumps(os.path.realpath(path), ensure_ascii=False)})" for path in paths)

    system = (
        "/usr",
        "/bin",
        "/sbin",
        "/System",
        "/Library",
        "/opt",
        "/dev",
        "/private/etc",
        "/private/var/db",
        "/private/var/select",
    )
    writable = subpaths(worktree.code, worktree.home, worktree.tmp, worktree.cache)
    loopback = '(allow network-bind network-inbound (local ip "localhost:*"))\n(allow network-outbound (remote ip "localhost:*"))'
    service_ports = {each.listens_on for each in worktree.services}
    # The loopback is the host's. A fetch runs no stranger's code, and may need a proxy or a mirror there.
    blocked_ports = set() if network else {*listening_ports(), *(kind.port for kind in KINDS.values())} - service_ports
    online = (
        '(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))\n'
        '(allow mach-lookup (global-name "com.apple.trustd.agent"))'
    )
    rules = [
        "(version 1)",
        "(deny default)",
        "(allow process-fork process-exec sysctl-read file-read-metadata ipc-posix-sem ipc-posix-shm)",
        "(allow signal (target same-sandbox))",
        '(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))',
        '(allow mach-lookup (global-name "com.apple.SystemConfiguration.configd"))',  # older uv crashes without it
        f'(allow file-read* (literal "/") {subpaths(*system, "/Applications/Xcode.app")})',
        f"(allow file-read* {subpaths(*readable)})",
        f"(deny file-read-data {subpaths(*_SETTINGS)})",
        *(f"(deny file-read-data {subpaths(path)})" for path in private if path != Path.home()),
        f'(allow file-read* file-read-data file-write* (literal "/dev/null") {writable})',
        loopback,
        *(f'(deny network-outbound (remote ip "localhost:{port}"))' for port in sorted(blocked_ports)),
        "(allow system-socket (socket-domain AF_UNIX))",
        f"(allow network-bind network-inbound network-outbound {writable})",  # Unix sockets in those folders
        *(["(allow ipc-sysv-shm ipc-sysv-sem)"] if service_ports else []),  # PostgreSQL locks its data with these
        *([online] if network else []),
    ]
    return "\n".join(rules)
