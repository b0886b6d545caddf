"""Running other people's code: under bubblewrap, macOS's sandbox-exec, or a command prefix."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from ..config import ROOT_TOKEN, Config, resolve_path, resolve_words
from ..errors import DiskFull, Misconfigured
from ..files import free_megabytes
from ..git.worktrees import Worktree
from ..text import one_line
from ..workspace import Workspace
from .process import Completed, run_bounded
from .toolchains import Toolchains, find_toolchains

_INSIDE = Worktree(Path("/prj"))
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")
# Not all of /etc: it holds package managers' tokens and, for root, password hashes.
_ETC = (
    *("ld.so.*", "alternatives", "passwd", "group", "nsswitch.conf", "hosts", "resolv.conf", "localtime", "os-release"),
    *("ssl/certs", "ssl/openssl.cnf", "ssl/cert.pem", "pki/tls/certs", "pki/ca-trust", "python3*", "java*"),
    *("mime.types", "protocols", "services", "fonts"),
)
_CA_VARIABLES = ("SSL_CERT_FILE", "PIP_CERT", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE")
_CRAMPED_MB = 512
_MAX_FILE_BLOCKS = 8 << 20  # 4 GB, in the 512-byte blocks of `ulimit -f`


class Sandbox:
    def __init__(self, config: Config, workspace: Workspace) -> None:
        self._config = config
        self._workspace = workspace

    @cached_property
    def kind(self) -> str:
        """bubblewrap, macos, prefix or none."""
        wanted = self._config.sandbox
        if wanted == "auto":
            if sys.platform == "darwin" and shutil.which("sandbox-exec"):
                return "macos"
            return "none" if self._bubblewrap_problem else "bubblewrap"
        if wanted == "bubblewrap" and self._bubblewrap_problem:
            raise Misconfigured(
                f"prj_sandbox is bubblewrap, but {self._bubblewrap_problem}. Install it, or change prj_sandbox."
            )
        program = "sandbox-exec" if wanted == "macos" else resolve_words(wanted, self._workspace.root)[0]
        if wanted not in ("bubblewrap", "none") and not shutil.which(program):
            raise Misconfigured(
                f"prj_sandbox needs {program}, which is not on PATH. Use auto, bubblewrap, macos, none or a command prefix."
            )
        return wanted if wanted in ("bubblewrap", "macos", "none") else "prefix"

    @property
    def description(self) -> str:
        names = {"bubblewrap": "in a bubblewrap sandbox", "macos": "in a macOS sandbox", "none": "without a sandbox"}
        return names.get(self.kind, "under the operator's command prefix")

    @property
    def why_none(self) -> str:
        return "prj_sandbox is none" if self._config.sandbox == "none" else self._bubblewrap_problem

    def may_run(self, *, trusted: bool) -> bool:
        return trusted or self.kind != "none"

    def run(
        self, worktree: Worktree, command: str, *, env: Mapping[str, str] | None = None, network: bool = False
    ) -> Completed:
        """Runs a shell command line in the worktree. Callers check `may_run` first."""
        paths = _INSIDE if self.kind == "bubblewrap" else worktree
        argv = [
            *self._wrapper(worktree, network),
            "/bin/sh",
            "-c",
            self._script(worktree, paths, command, env or {}, network),
        ]
        host_env = {"PATH": os.environ.get("PATH", os.defpath)}
        if self.kind == "prefix":  # what docker, podman and ssh need to start; the script drops it again
            names = ("HOME", "DOCKER_HOST", "XDG_RUNTIME_DIR", "SSH_AUTH_SOCK")
            host_env |= {name: os.environ[name] for name in names if name in os.environ}
        was_cramped = free_megabytes(worktree.folder) < _CRAMPED_MB
        done = run_bounded(argv, cwd=worktree.code, env=host_env, timeout=self._config.test_timeout_seconds)
        if was_cramped and not done.ok and ("No space left" in done.output or free_megabytes(worktree.folder) < 1):
            raise DiskFull  # our fault, not the PR's
        # No path of this machine may reach a comment.
        output = done.output.replace(f"{paths.code}/", "")
        for folder, name in ((paths.code, "."), (paths.home, "~"), (paths.tmp, "/tmp")):
            output = output.replace(str(folder), name)
        for folder, name in ((self._workspace.root, ROOT_TOKEN), (Path.home(), "~")):
            if folder.name:  # either may be as short as /app or /root, and so part of another path
                output = re.sub(rf"(?<![\w.-]){re.escape(str(folder))}(?![\w-])", name, output)
        return Completed(done.exit_code, output, done.seconds, done.stopped)

    def _script(self, worktree: Worktree, paths: Worktree, command: str, env: Mapping[str, str], network: bool) -> str:
        """Carries its own environment and uses $PWD, so that it means the same inside a container."""
        variables = {"HOME": str(paths.home), "TMPDIR": "/tmp" if paths is _INSIDE else str(paths.tmp)}
        variables |= {
            "CI": "true",
            "LANG": "C.UTF-8",
            "NO_COLOR": "1",
            "COLUMNS": "100",
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        variables |= self._toolchains.env | dict(env)
        if network:
            variables |= {name: os.environ[name] for name in _CA_VARIABLES if name in os.environ}
        # What a setup command installed comes first, then the worktree's own code, ahead of any installed copy.
        installed = "$PWD/.venv/bin:$PWD/node_modules/.bin:" if self._config.setup_command else ""
        sources = "$PWD/src:$PWD" if (worktree.code / "src").is_dir() else "$PWD"
        path = shlex.quote(":".join(self._toolchains.path)) + (':"$PATH"' if self.kind == "prefix" else "")
        lines = [
            "unset DOCKER_HOST XDG_RUNTIME_DIR SSH_AUTH_SOCK",
            "export " + " ".join(f"{name}={shlex.quote(value)}" for name, value in variables.items()),
            f'export PATH="{installed}"{path} PYTHONPATH="{sources}"',
            '[ -d "$HOME" ] || export HOME=/tmp TMPDIR=/tmp',
            f"ulimit -d {self._config.test_memory_mb * 1024} 2>/dev/null; ulimit -f {_MAX_FILE_BLOCKS}; ulimit -c 0",
            f"eval {shlex.quote(self._with_root(command))}",
        ]
        return "\n".join(lines)

    def _with_root(self, command: str) -> str:
        if ROOT_TOKEN not in command:
            return command
        root = str(self._workspace.root)
        result, quote = "", ""
        for index, part in enumerate(command.split(ROOT_TOKEN)):
            result += (f"{quote}{shlex.quote(root)}{quote}" if index else "") + part
            for character in part:
                if character in "'\"" and quote in ("", character):
                    quote = "" if quote else character
        return result

    def _wrapper(self, worktree: Worktree, network: bool) -> list[str]:
        if self.kind == "bubblewrap":
            return self._bubblewrap(worktree, network)
        if self.kind == "macos":
            return [
                "sandbox-exec",
                "-p",
                macos_profile(worktree, self._toolchains.readable, self._private, network=network),
            ]
        if self.kind == "prefix":
            words = resolve_words(self._config.sandbox, self._workspace.root)
            net = "bridge" if network else "none"
            return [word.replace("{worktree}", str(worktree.code)).replace("{network}", net) for word in words]
        return []

    def _bubblewrap(self, worktree: Worktree, network: bool) -> list[str]:
        argv = [*_bubblewrap_base(), *(["--share-net"] if network else []), "--bind", str(worktree.tmp), "/tmp"]
        readable = [*self._shown, *(Path(os.environ[name]) for name in _CA_VARIABLES if network and name in os.environ)]
        # A private folder inside a shown one is masked, and toolchains inside that are shown again: so, by depth.
        masked = [
            path
            for path in self._private
            if any(path.is_relative_to(shown) for shown in (*readable, *map(Path, _SYSTEM)))
        ]
        mounts = [(path, ["--ro-bind-try", str(path), str(path)]) for path in readable]
        mounts += [(path, ["--tmpfs", str(path)]) for path in masked]
        argv += [word for _, words in sorted(mounts, key=lambda mount: len(mount[0].parts)) for word in words]
        for outside, inside in ((worktree.code, _INSIDE.code), (worktree.home, _INSIDE.home)):
            argv += ["--bind", str(outside), str(inside)]
        return [*argv, "--chdir", str(_INSIDE.code)]

    @cached_property
    def _private(self) -> list[Path]:
        root, home = self._workspace.root, Path.home()
        gh_config = Path(os.environ.get("GH_CONFIG_DIR", home / ".config/gh"))
        candidates = (home, gh_config, root / "_bmad", root / ".git", self._workspace.tree)
        return [path for path in candidates if path.is_dir() and path != Path("/")]

    @cached_property
    def _shown(self) -> list[Path]:
        shown: list[Path] = []
        for path in self._toolchains.readable:  # sorted, so a folder comes before what it holds
            holders = [holder for holder in (*map(Path, _SYSTEM), *shown) if path.is_relative_to(holder)]
            hidden = any(
                path.is_relative_to(private) and private.is_relative_to(holders[-1])
                for private in self._private
                if holders
            )
            if not holders or hidden:
                shown.append(path)
        return [*shown, *(path for pattern in _ETC for path in Path("/etc").glob(pattern))]

    @cached_property
    def _toolchains(self) -> Toolchains:
        config, root = self._config, self._workspace.root
        programs = [resolve_words(line, root)[0] for line in (config.test_runner, config.setup_command) if line]
        extra = [resolve_path(path, root) for path in config.sandbox_paths]
        if missing := [path for path in extra if not path.exists()]:
            raise Misconfigured(f"prj_sandbox_paths names {missing[0]}, which does not exist. Correct or remove it.")
        return find_toolchains(root, programs, extra)

    @cached_property
    def _bubblewrap_problem(self) -> str:
        if not shutil.which("bwrap"):
            return "bwrap is not on PATH"
        done = subprocess.run(
            [*_bubblewrap_base(), "/bin/sh", "-c", ":"], stdin=subprocess.DEVNULL, capture_output=True
        )
        return f"bwrap cannot start ({one_line(done.stderr.decode(errors='replace'))})" if done.returncode else ""


def _bubblewrap_base() -> list[str]:
    argv = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    for path in _SYSTEM:
        argv += ["--symlink", os.readlink(path), path] if os.path.islink(path) else ["--ro-bind-try", path, path]
    # Run by root, the code would otherwise be allowed to write the kernel's settings.
    return [*argv, "--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev"]


def macos_profile(worktree: Worktree, readable: tuple[Path, ...], private: list[Path], *, network: bool) -> str:
    """In a profile the last matching rule wins."""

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
    writable = subpaths(worktree.code, worktree.home, worktree.tmp)
    loopback = '(allow network-bind network-inbound (local ip "localhost:*"))\n(allow network-outbound (remote ip "localhost:*"))'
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
        f'(allow file-read* (literal "/") {subpaths(*system, "/Applications/Xcode.app")})',
        f"(allow file-read* {subpaths(*readable)})",
        *(f"(deny file-read-data {subpaths(path)})" for path in private if path != Path.home()),
        f'(allow file-read* file-read-data file-write* (literal "/dev/null") {writable})',
        loopback,
        *([online] if network else []),
    ]
    return "\n".join(rules)
