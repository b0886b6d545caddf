"""Giving a run its servers. Their data is made once, copied for each run, and kept from one step to the next."""

from __future__ import annotations

import json
import os
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path

from ..config import Config
from ..errors import Misconfigured, TestsDeferred
from ..files import remove_tree
from ..git.layers import take_layer
from ..git.worktrees import empty_worktree
from ..languages.language import Home, Toolchain
from ..model.recipes import Prefix, Service, Tool
from ..model.services import EXTENSIONS, KINDS
from ..pack import PAYLOADS
from ..records import digest
from ..sandbox.loopback import reserved
from ..sandbox.prefix import LANDMARK
from ..sandbox.process import Completed
from ..sandbox.sandbox import Sandbox
from ..sandbox.worktree import Worktree
from ..text import one_line
from ..workspace import Workspace
from . import build_logs
from .builds import Environments
from .missing_services import ServiceFailed
from .store import BuildFailed, Environment, EnvironmentStore, Fault

_FOLDER = "prj-services"  # in $PRJ_CACHE
_SETTINGS = "servers.json"
_PROGRAM = PAYLOADS / "servers.py"
_STORES = (
    Home("", "/usr", ("lib/postgresql/*/bin", "pgsql-*/bin", "sbin")),
    *(Home("", brew, tuple(f"{name}*/bin" for name in KINDS)) for brew in ("/opt/homebrew/opt", "/usr/local/opt")),
)
_SUBSTITUTES = {"mariadb": ("mysql", "8.0"), "mysql": ("mariadb", ""), "valkey": ("redis", ""), "redis": ("valkey", "")}
_HAS_EXTENSION = ' && test -e "$("$(dirname "$(realpath "$program")")/pg_config" --sharedir)/extension/{}.control"'
_HAS_LOCALE = f'[ ! -d "$PRJ_CACHE/{_FOLDER}/locale" ] || export LOCPATH="$PRJ_CACHE/{_FOLDER}/locale"'
# LOCPATH hides the machine's own locales, so if one is missing, all are made.
_MAKE_LOCALES = f"""for name in $names; do locale -a | grep -qix "$name.utf-*8" || is_missing=1; done
[ -z "$is_missing" ] || {{ mkdir -p "$PRJ_CACHE/{_FOLDER}/locale" && cd "$PRJ_CACHE/{_FOLDER}/locale" && {{
for name in $names; do localedef -i "$name" -f UTF-8 "./$name.utf8" || rm -rf "$name.utf8"; done
[ -d en_US.utf8 ] || cp -RL /usr/lib/locale/C.[uU]*8 en_US.utf8; }}; }}; :"""


class Services:
    def __init__(self, config: Config, workspace: Workspace, sandbox: Sandbox, environments: Environments) -> None:
        self._workspace = workspace
        self._sandbox = sandbox
        self._environments = environments
        self._timeout = config.build_timeout_seconds
        self._are_configured = config.services is not None
        self._setting = config.sandbox
        self._store = EnvironmentStore(workspace)
        self._program = cache(self._find_program)

    @contextmanager
    def added(self, worktree: Worktree, services: Sequence[Service], locales: Sequence[str]) -> Iterator[Worktree]:
        """Gives the worktree a clean copy of each server's data. Raises ServiceFailed."""
        if services and not self._sandbox.has_cache:
            raise Misconfigured("prj_services keep their data in {cache}. Mount that in prj_sandbox's command.")
        if not (self._sandbox.has_cache and (services or locales)):
            yield worktree
            return
        ports = [] if self._sandbox.has_own_loopback else [each.listens_on for each in services]
        with reserved(ports, self._timeout):
            yield self._with_server_files(
                worktree, services, [*self._locale(services, locales), *map(self._data, services)]
            )

    def run(
        self,
        worktree: Worktree,
        line: str,
        *,
        is_last: bool = True,
        env: Mapping[str, str] | None = None,
        afterwards: str = "",
        timeout: float = 0,
    ) -> Completed:
        """Runs one step with the servers up.

        If a server does not start, raises ServiceFailed, or BuildFailed if that server does start without the project.
        """
        no_start, services = os.urandom(8).hex(), worktree.services
        if services:
            # Some clients log in as $USER when they are given no name.
            line = f'export PATH="$PRJ_CACHE/{_FOLDER}/bin:$PATH" USER="$(id -un)"\n{line}'
            # Stop the servers cleanly if their data is used again. Being killed could corrupt it or leave locks behind.
            stop = ":" if is_last and self._is_private else _call("stop")
            line = f"{_call('start')} || {{ echo {no_start}; exit 1; }}\n({line}\n)\nstatus=$?; {stop}; exit $status"
        done = self._sandbox.run(worktree, f"{_HAS_LOCALE}\n{line}", env=env, afterwards=afterwards, timeout=timeout)
        if no_start not in done.output:
            return done
        for each in services:
            with self._run_without_project(
                f"{_call('start')} && {_call('stop')}", [each], [*self._locale([each]), self._data(each)]
            ):
                pass
        cause = "a service did not start for it, though each starts alone"
        raise BuildFailed(Fault.EXTERNAL, cause, done.output.replace(no_start, ""))

    @property
    def _is_private(self) -> bool:
        return self._sandbox.kind == "bubblewrap"

    def _locale(self, services: Sequence[Service], wanted: Sequence[str] = ()) -> list[Environment]:
        """Returns the generated locales, if needed. They include en_US, which CI has and a small server may lack."""
        is_needed = wanted or any(each.kind == "postgres" for each in services)
        names = " ".join(sorted({"en_US", *wanted}))
        return [self._cached_files(f"names='{names}'\n{_MAKE_LOCALES}", [], [])] if is_needed else []

    def _data(self, service: Service) -> Environment:
        return self._cached_files(_call("make"), [service], self._locale([service]))

    def _cached_files(self, line: str, services: Sequence[Service], given: Sequence[Environment]) -> Environment:
        """Runs the line on top of `given`, and returns the files that it adds. The result is cached."""

        def make(store: Path) -> Environment:
            with self._run_without_project(line, services, given) as worktree:
                store.mkdir(parents=True)
                others = {f"cache/{LANDMARK}", *(f"cache/{_FOLDER}/{name}" for name in (_SETTINGS, _PROGRAM.name))}
                others |= {path for each in given for path in each.layer.sizes}
                return Environment(key, take_layer(worktree.folder, store, others, relocatable=False))

        programs = [(each.version, str(each.program)) for each in map(self._program, services)]
        key = f"service-{digest(line, services, programs, _PROGRAM.read_text(), self._sandbox.kind, self._setting)}"
        return self._store.get(key, make, self._timeout)

    @contextmanager
    def _run_without_project(
        self, line: str, services: Sequence[Service], files: Sequence[Environment]
    ) -> Iterator[Worktree]:
        """Runs the line with none of the project's code at hand, so that a failure is this machine's."""
        with empty_worktree(self._workspace) as empty:
            worktree = self._with_server_files(empty, services, files)
            if not (done := self._sandbox.run(worktree, f"{_HAS_LOCALE}\n{line}", timeout=self._timeout)).ok:
                log = build_logs.keep_log(self._workspace, digest(services, done.output), done.output)
                cause = done.stopped or one_line(" ".join(done.output.strip().splitlines()[-3:])[-400:], 400)
                raise ServiceFailed(f"{next(iter(services), 'localedef')} will not start: {cause}. Its log is {log}")
            yield worktree

    def _with_server_files(
        self, worktree: Worktree, services: Sequence[Service], files: Sequence[Environment]
    ) -> Worktree:
        folder = worktree.cache / _FOLDER
        for path in (worktree.cache, folder):  # an install script may have left links here
            if path.is_symlink() or path.is_file():
                path.unlink()
        remove_tree(folder)
        folder.mkdir(parents=True)
        with suppress(FileExistsError):  # made exclusively, so that no link is followed
            (worktree.cache / LANDMARK).touch(exist_ok=False)
        for each in files:
            with self._environments.checking(each):
                each.layer.copy(each.layer.sizes, worktree.folder)
        settings = [
            asdict(each)
            | {"family": each.family, "port": each.listens_on}
            | {"program": str(self._program(each).program), "private": self._is_private}
            for each in services
        ]
        (folder / _SETTINGS).write_text(json.dumps(settings))
        (folder / _PROGRAM.name).write_bytes(_PROGRAM.read_bytes())
        prefixes = (*worktree.prefixes, *map(self._program, services))
        return worktree._replace(prefixes=prefixes, services=tuple(services))

    def _find_program(self, service: Service) -> Prefix:
        failures = []
        others = [Service(*_SUBSTITUTES[service.kind])] if service.kind in _SUBSTITUTES else []
        for each in dict.fromkeys([service, replace(service, extensions=()), *others]):
            package, *extras = (*KINDS[each.kind].packages, *each.extensions)
            # These checks are appended to the version command, so a copy without the extensions is not found.
            checks = "".join(_HAS_EXTENSION.format(EXTENSIONS[name]) for name in each.extensions)
            toolchain = Toolchain(
                (KINDS[each.kind].program,),
                package=package,
                version_option=f"--version 2>&1{checks}",
                series=1 if each.kind == "postgres" else 2,
                stores=_STORES,
                conda_extras=tuple(extras),
            )
            tool = Tool(
                package, _versions_to_try(each.version), f"the service {' with '.join([each.kind, *each.extensions])}"
            )
            try:
                return _with_share_mounts(self._environments.toolchains.provide(tool, toolchain))
            except BuildFailed as failure:
                failures.append(failure)
        cause = f"The tests need {service}, which cannot be had: {str(failures[0]).rstrip('.')}"
        if any(each.fault is Fault.OUTAGE for each in failures):
            raise TestsDeferred(cause)
        raise ServiceFailed(cause, None if self._are_configured else service)


def _with_share_mounts(prefix: Prefix) -> Prefix:
    """Mounts only the server's files from `share`, since that folder may hold much else, as in ~/.local."""
    share = Path(prefix.program).resolve().parent.parent / "share"
    folders = (
        [share] if (share / "postgres.bki").exists() else [path for name in KINDS for path in share.glob(f"{name}*")]
    )
    return replace(prefix, mounts=(*prefix.mounts, *((str(path), str(path)) for path in folders)))


def _versions_to_try(version: str) -> tuple[str, ...]:
    """Returns the versions to try: this one, its major, the next three majors, the previous major, and then any."""
    major = version.partition(".")[0]
    others = [str(int(major) + step) for step in (0, 1, 2, 3, -1)] if major else []
    return tuple(dict.fromkeys([version, *others, ""]))


def _call(verb: str) -> str:
    """Returns a line that runs servers.py. It falls back to python3, since a container may not have our Python."""
    return f'"$(command -v {shlex.quote(sys.executable)} || echo python3)" -IS "$PRJ_CACHE/{_FOLDER}/{_PROGRAM.name}" {verb}'
