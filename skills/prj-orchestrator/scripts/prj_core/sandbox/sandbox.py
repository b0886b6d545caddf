"""Running other people's code, through whichever back end this machine has."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ..config import ROOT_TOKEN, Config, limits, resolve_path, resolve_words
from ..errors import Misconfigured, NotAllowed
from ..text import one_line
from ..workspace import Workspace
from . import bubblewrap, macos, prefix
from .caps import Caps, capped, most_tasks
from .process import Completed, run_bounded
from .process_tree import MARK_VARIABLE
from .toolchains import Toolchains, find_toolchains
from .worktree import Worktree

CA_VARIABLES = ("SSL_CERT_FILE", "PIP_CERT", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE")


class Sandbox:
    """Runs code in isolation, or refuses to. The one exception is trusted code, where prj_sandbox is `none`."""

    def __init__(self, config: Config, workspace: Workspace) -> None:
        self._config = config
        self._workspace = workspace
        self._inside = bubblewrap.inside(config.repo.name)

    @cached_property
    def kind(self) -> str:
        """bubblewrap, macos, prefix or none."""
        wanted = self._config.sandbox
        if wanted == "auto":
            return "none" if self._why_unusable else self._native
        if wanted in ("bubblewrap", "macos") and self._why_unusable:
            raise Misconfigured(
                f"prj_sandbox is {wanted}, but {self._why_unusable}. Install it, or change prj_sandbox."
            )
        if wanted in ("bubblewrap", "macos", "none"):
            return wanted
        if not shutil.which(program := self._prefix[0]):
            raise Misconfigured(
                f"prj_sandbox needs {program}, which is not on PATH. Use auto, bubblewrap, macos, none or a command prefix."
            )
        return "prefix"

    @property
    def description(self) -> str:
        names = {"bubblewrap": "in a bubblewrap sandbox", "macos": "in a macOS sandbox", "none": "without a sandbox"}
        return names.get(self.kind, "under the operator's command prefix")

    @property
    def problem(self) -> str:
        """A message for the operator when `auto` finds no sandbox, so that no code can run. Otherwise empty."""
        if self.kind != "none" or self._config.sandbox == "none":
            return ""
        remedy = "Set up bubblewrap (`prj doctor` prints the commands)"
        if self._native == "macos":
            remedy = "Start PR Jangler outside any other sandbox"
        return (
            f"There is no sandbox: {self._why_unusable}. No code is run, so only finished CI can vouch for a PR. "
            f'{remedy}, or set prj_sandbox to a command prefix. prj_sandbox = "none" runs trusted people\'s code unconfined.'
        )

    def may_run(self, *, trusted: bool) -> bool:
        return self.kind != "none" or (trusted and self._config.sandbox == "none")

    @property
    def has_cache(self) -> bool:
        """Whether commands can see a worktree's cache folder."""
        return self.kind != "prefix" or prefix.CACHE_TOKEN in self._config.sandbox

    @property
    def has_own_loopback(self) -> bool:
        """Whether each run without the network has ports of its own."""
        return self.kind == "bubblewrap" or (self.kind == "prefix" and prefix.NETWORK_TOKEN in self._config.sandbox)

    @property
    def has_project_venv(self) -> bool:
        """Whether the project root has a venv. The one that we run from is ignored: it may hold only our packages."""
        return self.kind != "prefix" and any(not venv.samefile(sys.prefix) for venv in self._toolchains.venvs)

    @property
    def runs_from_project_venv(self) -> bool:
        return any(venv.samefile(sys.prefix) for venv in self._toolchains.venvs)

    def place_of_tool(self, folder: Path) -> Path:
        """Where commands find a downloaded tool. Many tools break on a path with a space, as the project root may have."""
        return bubblewrap.INSIDE.folder / "tools" / folder.name if self.kind == "bubblewrap" else folder

    def run(
        self,
        worktree: Worktree,
        command: str,
        *,
        env: Mapping[str, str] | None = None,
        network: bool = False,
        readable: Sequence[Path] = (),
        afterwards: str = "",
        timeout: float = 0,
        names_paths: bool = False,
    ) -> Completed:
        """Runs a shell command line in the worktree, within the caps. Raises NotAllowed, DiskFull and DiskRanLow.

        The output of the shell line `afterwards` is returned separately, as `attachment`. This is how reports come
        back: only output is sure to reach us from a container, and we avoid opening files that the code controls.
        This machine's paths are taken out of the output, unless `names_paths` is set.
        """
        if not self.may_run(trusted=worktree.is_trusted):
            raise NotAllowed(self.problem)
        paths = self._inside if self.kind == "bubblewrap" else worktree
        certificates = {name: os.environ[name] for name in CA_VARIABLES if network and name in os.environ}
        mark = "" if self.kind == "bubblewrap" else os.urandom(8).hex()
        script = self._script(worktree, paths, certificates | dict(env or {}) | ({MARK_VARIABLE: mark} if mark else {}))
        marker, side_file = f"[{os.urandom(8).hex()}]", worktree.folder / "attachment"
        line = f"eval {shlex.quote(self._with_root_expanded(command))}"
        if afterwards:
            line = f"exec 3>&2 2>&1; ({line}) 3>&-; status=$?\n{{ echo '{marker}'; {afterwards}\n}} >&3 2>/dev/null; exit $status"
        shown = [*readable, *map(Path, certificates.values())]
        host_env = {"PATH": os.environ.get("PATH", os.defpath)}
        if self.kind == "prefix":
            host_env |= prefix.host_environment()
            if prefix.CACHE_TOKEN in self._config.sandbox:
                worktree.cache.mkdir(exist_ok=True)
        with capped(self._config, worktree, mark) as caps:
            wrappers = [*caps.wrapper, *self._wrapper(worktree, shown, network=network)]
            done = run_bounded(
                [*wrappers, "/bin/sh", "-c", f"{script}\n{self._kernel_limits(caps)}\n{line}"],
                cwd=worktree.code,
                env=host_env,
                timeout=timeout or self._config.test_timeout_seconds,
                stderr_file=side_file if afterwards else None,
                watcher=caps,
            )
            done = caps.judge(done)
        if afterwards:
            done = _with_attachment(done, side_file, marker)
        if names_paths:
            return done
        return replace(
            done, output=self._without_paths(done.output, paths), attachment=self._without_paths(done.attachment, paths)
        )

    def _without_paths(self, text: str, paths: Worktree) -> str:
        """Replaces this machine's paths with placeholders, so that none reaches a comment."""
        text = text.replace(f"{paths.code}/", "")
        for folder, name in ((paths.code, "."), (paths.home, "~"), (paths.tmp, "/tmp"), (paths.cache, "{cache}")):
            text = text.replace(str(folder), name)
        own_tools = (each for each in self._toolchains.readable if not each.is_relative_to("/usr") and each.parent.name)
        tools = [(each, f"{{tools}}/{each.name}") for each in own_tools]
        for folder, name in ((self._workspace.root, ROOT_TOKEN), (Path.home(), "~"), *tools):
            # It may be as short as /app or /root, and so part of another path.
            if folder.name and str(folder) in text:
                text = re.sub(rf"(?<![\w.-]){re.escape(str(folder))}(?![\w-])", name, text)
        return text

    def _script(self, worktree: Worktree, paths: Worktree, env: Mapping[str, str]) -> str:
        """The shell preamble. It sets its own variables and uses $PWD, so that it also works inside a container."""
        tmp = "/tmp" if self.kind == "bubblewrap" else str(paths.tmp)
        variables = {"HOME": str(paths.home), "TMPDIR": tmp, "CI": "true", "LANG": "C.UTF-8"}
        variables |= self._toolchains.env | dict(env)
        # PATH starts with what a setup command installed. PYTHONPATH puts the worktree ahead of any installed copy.
        installed = "$PWD/.venv/bin:$PWD/node_modules/.bin:" if self._config.setup_command else ""
        sources = "$PWD/src:$PWD" if (worktree.code / "src").is_dir() else "$PWD"
        path = shlex.quote(":".join(self._toolchains.path)) + (':"$PATH"' if self.kind == "prefix" else "")
        lines = [
            f"unset {' '.join(prefix.HOST_VARIABLES)}",
            "export " + " ".join(f"{name}={shlex.quote(value)}" for name, value in variables.items()),
            f'export PATH="{installed}"{path} PYTHONPATH="{sources}"',
            *(each.activate for each in worktree.prefixes),
            '[ -w "$HOME" ] || export HOME=/tmp TMPDIR=/tmp',
            f"PRJ_CACHE={shlex.quote(str(paths.cache))}",
            *([prefix.find_cache(self._prefix)] if self.kind == "prefix" and self.has_cache else []),
            *([] if self.has_cache else ["PRJ_CACHE=$TMPDIR"]),  # a tool must still have somewhere to write
        ]
        return "\n".join(lines)

    def _kernel_limits(self, caps: Caps) -> str:
        """Returns a shell line of ulimits, for usage that polling is too slow to catch or cannot see."""
        lines = ["ulimit -c 0", f"ulimit -f {caps.largest_file // 512}"]  # in blocks
        if self.kind == "bubblewrap":  # elsewhere, the user's other threads would count. Dash calls this limit -p.
            lines.append(f"ulimit -u {most_tasks(self._config)} || ulimit -p {most_tasks(self._config)}")
        if self.kind == "prefix":  # we cannot see into a container. A file may reach twice the cap, so that we notice.
            lines += [f"ulimit -d {self._config.test_memory_mb << 10}", f"ulimit -f {self._config.test_disk_mb * 4096}"]
        return f"{{ {'; '.join(lines)}; }} 2>/dev/null"

    def _with_root_expanded(self, command: str) -> str:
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

    def _wrapper(self, worktree: Worktree, readable: Sequence[Path], *, network: bool) -> list[str]:
        if self.kind == "bubblewrap":
            return bubblewrap.wrapper(
                worktree, self._inside.code, [*self._shown, *readable], self._private, network=network
            )
        if self.kind == "macos":
            tools = (Path(path) for each in worktree.prefixes for path, _ in each.mounts)
            shown = (*self._toolchains.readable, *readable, *tools)
            return ["sandbox-exec", "-p", macos.macos_profile(worktree, shown, self._private, network=network)]
        return prefix.wrapper(self._prefix, worktree, network=network) if self.kind == "prefix" else []

    @cached_property
    def _prefix(self) -> list[str]:
        return resolve_words(self._config.sandbox, self._workspace.root)

    @cached_property
    def _private(self) -> list[Path]:
        root, home = self._workspace.root, Path.home()
        gh_config = Path(os.environ.get("GH_CONFIG_DIR", home / ".config/gh"))
        candidates = [home, gh_config, root / "_bmad", root / ".git", self._workspace.tree]
        if self.kind == "bubblewrap":  # it shows all of /usr, where these may be
            is_shared = any(root.is_relative_to(resolve_path(path, root)) for path in self._config.sandbox_paths)
            candidates += [*bubblewrap.SETTINGS_FOLDERS, *([] if is_shared else [root])]
        return [path for path in dict.fromkeys(candidates) if path.is_dir() and path != Path("/")]

    @cached_property
    def _shown(self) -> list[Path]:
        return bubblewrap.mount_points(self._toolchains.readable, self._private)

    @cached_property
    def _toolchains(self) -> Toolchains:
        config, root = self._config, self._workspace.root
        programs = [resolve_words(line, root)[0] for line in (config.test_runner, config.setup_command) if line]
        extra = [resolve_path(path, root) for path in config.sandbox_paths]
        if missing := [path for path in extra if not path.exists()]:
            raise Misconfigured(f"prj_sandbox_paths names {missing[0]}, which does not exist. Correct or remove it.")
        return find_toolchains(root, programs, extra)

    @property
    def _native(self) -> str:
        """The back end that is asked for by name, or else this system's own."""
        if self._config.sandbox in ("bubblewrap", "macos"):
            return self._config.sandbox
        return "macos" if sys.platform == "darwin" else "bubblewrap"

    @cached_property
    def _why_unusable(self) -> str:
        return why_unusable(macos.TRIAL if self._native == "macos" else bubblewrap.base_command())


def why_unusable(wrapper: Sequence[str]) -> str:
    """Empty if this sandbox command can run a program here."""
    if not shutil.which(wrapper[0]):
        return f"{wrapper[0]} is not on PATH"
    done = subprocess.run([*wrapper, "/bin/sh", "-c", ":"], stdin=subprocess.DEVNULL, capture_output=True)
    return f"{wrapper[0]} cannot start ({one_line(done.stderr.decode(errors='replace'))})" if done.returncode else ""


def _with_attachment(done: Completed, side_file: Path, marker: str) -> Completed:
    """Splits off the attachment at `marker`. A prefix may add its own errors to stderr, or merge the two streams."""
    with open(side_file, "rb") as file:
        side = file.read(limits.REPORT_BYTES + 1)
    output, _, attachment = (done.output + side.decode(errors="replace")).partition(marker)
    if len(side) > limits.REPORT_BYTES:
        return replace(done, stopped=done.stopped or "output")
    return replace(done, output=output, attachment=attachment)
