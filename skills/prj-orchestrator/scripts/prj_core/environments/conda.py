"""Tools from conda-forge, each in its own folder. A tool is installed once under a lock, and evicted when unused."""

from __future__ import annotations

import fcntl
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

from .. import locks
from ..config import Config, limits
from ..files import read_json, remove_tree, write_atomic
from ..formats.source import Source
from ..formats.tables import strings, table
from ..languages.language import Toolchain
from ..languages.packages import read_setting_file
from ..languages.registry import ECOSYSTEMS
from ..pack import PAYLOADS
from ..records import digest
from ..runlog import RunLog
from ..text import one_line
from ..workspace import Workspace
from . import build_logs
from .fetch import certificates
from .store import BuildFailed, EnvironmentStore, Fault

VARIABLES = ("CONDARC", "CONDA_CHANNEL_ALIAS")
_RATTLER = "py-rattler==0.30.0"
_VERBOSE_INSTALL = ("install", "-vv")  # pip otherwise reports an outage as a missing package
_FORGE = "conda-forge"
_SIZE = "size"  # written last, and touched at each use
_DAY = 86_400


class Conda:
    """Any method that downloads may raise BuildFailed."""

    def __init__(self, config: Config, workspace: Workspace, log: RunLog) -> None:
        self._config = config
        self._workspace = workspace
        self._log = log
        self._store = EnvironmentStore(workspace)
        self._state_folder = workspace.toolchains / ".conda"

    def versions(self, package: str) -> list[str]:
        """Returns the package's stable releases. The list is cached for a day, or longer if it cannot be refreshed."""
        note = self._state_folder / f"{package}-{digest(self._channel)}.json"
        with self._lock(package), suppress(*([BuildFailed] if note.exists() else [])):
            if not note.exists() or time.time() - note.stat().st_mtime > _DAY:
                with self._attempt(note.stem, f"looking for {package} on conda-forge"):
                    write_atomic(note, self._rattler(specs=[package]), durable=False)
        return [each for each in read_json(note) or () if re.fullmatch(r"[\d.]+", each)]

    def installed(self, toolchain: Toolchain, version: str, seen_as: Callable[[Path], Path]) -> Path:
        """Returns the tool's folder, which is kept while this object lives. `seen_as` maps it to its sandbox path."""
        name = f"{toolchain.package}-{version}"
        # Packages have their own path written into them.
        key = f"{name}-{digest(str(seen_as(self._workspace.toolchains / name)), *toolchain.conda_extras)[:8]}"
        folder = self._workspace.toolchains / key
        weakref.finalize(self, os.close, _flock(self._workspace, key, fcntl.LOCK_SH))
        with self._lock(key):
            if not (folder / _SIZE).exists():
                remove_tree(folder)
                with self._attempt(key, f"installing {toolchain.package} {version} from conda-forge"):
                    self._rattler(
                        specs=[f"{toolchain.package} =={version}", *toolchain.conda_extras],
                        alone=toolchain.package if toolchain.conda_alone else "",
                        folder=str(folder / name),
                        seen_as=str(seen_as(folder / name)),
                        downloads=str(folder / "downloads"),
                    )
                for spare in (folder / "downloads", folder / name / "conda-meta"):  # the second has the mirror's login
                    remove_tree(spare)
                size = sum(path.lstat().st_size for path in folder.rglob("*"))
                write_atomic(folder / _SIZE, str(size))
                self._log.write("toolchain", name=toolchain.package, version=version, bytes=size)
                trim(self._workspace)
            (folder / _SIZE).touch()
        return folder / name

    @property
    def _channel(self) -> str:
        return self._config.conda_channel or mirror(os.environ, Path.home()) or _FORGE

    def _lock(self, name: str) -> AbstractContextManager[None]:
        path = self._workspace.locks / f"toolchain-{name}.lock"
        return locks.hold(path, wait_seconds=4 * self._config.build_timeout_seconds, what="the same toolchain")

    @contextmanager
    def _attempt(self, key: str, doing: str) -> Iterator[None]:
        with self._store.remembering_failure(key), self._log.progress(doing):
            try:
                yield
            except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
                is_timeout = isinstance(error, subprocess.TimeoutExpired)
                silence = "it did not finish in time" if is_timeout else "it crashed, and printed nothing"
                output = re.sub(r"(?<=//)[^/\s]*@|(?<=/t/)[^/\s]+", "", str(error.stderr or silence))
                is_outage = is_timeout or any(map(build_logs.is_outage, (output, str(error.stdout))))
                cause = f"{doing} fails: {one_line(build_logs.cause_of(output), 300)}"
                fault, log = (
                    Fault.OUTAGE if is_outage else Fault.EXTERNAL,
                    build_logs.keep_log(self._workspace, key, output),
                )
                self._log.write("environment-failed", fault=fault, reason=cause, log=str(log))
                remedy = 'Name a mirror in prj_conda_channel, or set it to "off" to use what this machine has'
                raise BuildFailed(fault, f"{cause}. {remedy}", output) from None

    def _rattler(self, **job: object) -> str:
        library = self._state_folder / _RATTLER.replace("==", "-")
        with self._lock("rattler"):
            if not library.exists():
                self._install_rattler(library)
        job |= {"library": str(library), "channel": self._channel, "index": str(self._state_folder / "index")}
        return self._run([sys.executable, "-I", str(PAYLOADS / "conda_install.py")], {}, json.dumps(job))

    def _install_rattler(self, library: Path) -> None:
        remove_tree(partial := library.with_name("partial"))
        if find_spec("pip"):
            pip = [sys.executable, "-m", "pip", *_VERBOSE_INSTALL]
        elif uv := os.environ.get("UV") or shutil.which("uv"):
            pip = [uv, "pip", "install", "--python", sys.executable]
        else:
            self._run([sys.executable, "-m", "venv", str(partial / "pip")], {})
            pip = [str(partial / "pip/bin/pip"), *_VERBOSE_INSTALL]
        settings = ECOSYSTEMS["python"].install.packages.access(os.environ, Path.home()).variables
        self._run([*pip, "--no-deps", "--only-binary", ":all:", "--target", str(partial / "files"), _RATTLER], settings)
        (partial / "files").rename(library)
        remove_tree(partial)

    def _run(self, argv: Sequence[str], variables: Mapping[str, str], stdin: str = "") -> str:
        with tempfile.TemporaryDirectory() as folder:  # in the project root, its own uv.toml or pip.py would be read
            env = {**os.environ, **variables}
            if bundle := certificates(variables):
                write_atomic(path := Path(folder, "certificates.pem"), bundle, durable=False)
                env["SSL_CERT_FILE"] = str(path)
            timeout = self._config.build_timeout_seconds
            return subprocess.run(
                argv, input=stdin, cwd=folder, env=env, capture_output=True, text=True, timeout=timeout, check=True
            ).stdout


def mirror(environ: Mapping[str, str], home: Path) -> str:
    """Returns conda-forge's address in the operator's settings for conda or mamba, if they have one."""
    if alias := environ.get("CONDA_CHANNEL_ALIAS"):
        return f"{alias.rstrip('/')}/{_FORGE}"
    files = (
        environ.get("CONDARC", ""),
        home / ".mambarc",
        home / ".condarc",
        home / ".config/conda/.condarc",
        "/etc/conda/.condarc",
    )
    source = Source.of_texts((), lambda path: read_setting_file(Path(path)))
    for settings in (source.yaml(str(path)) for path in files):
        parents = strings(table(settings, "custom_channels").get(_FORGE) or settings.get("channel_alias"))
        for url in (
            *strings(table(settings, "mirrored_channels").get(_FORGE)),
            *(f"{each.rstrip('/')}/{_FORGE}" for each in parents),
        ):
            return url
    return ""


def trim(workspace: Workspace) -> None:
    """Evicts toolchains that are stale, half installed or over the size limit, unless a run is using them."""
    used = []
    for folder in workspace.toolchains.glob("[!.]*"):
        try:
            used.append(((folder / _SIZE).stat().st_mtime, int((folder / _SIZE).read_text()), folder))
        except (OSError, ValueError):
            used.append((0, 0, folder))
    total = 0
    for last_use, size, folder in sorted(used, reverse=True):
        total += size
        if time.time() - last_use > limits.TOOLCHAIN_DAYS * _DAY or total > limits.TOOLCHAIN_BYTES:
            with suppress(BlockingIOError), os.fdopen(_flock(workspace, folder.name, fcntl.LOCK_EX | fcntl.LOCK_NB)):
                (folder / _SIZE).unlink(missing_ok=True)
                remove_tree(folder)


def _flock(workspace: Workspace, key: str, how: int) -> int:
    """Locks a toolchain, and returns a descriptor that unlocks it when closed. `locks` has no shared locks."""
    workspace.locks.mkdir(parents=True, exist_ok=True)
    with open(workspace.locks / f"toolchain-{key}.use", "a") as file:
        fcntl.flock(file, how)
        return os.dup(file.fileno())
