"""Building one environment: fetch with the network, then build without it."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from ..config import Config
from ..git.layers import Layer, take_layer
from ..git.worktrees import empty_worktree
from ..languages.language import Language
from ..languages.packages import Packages, PublicRegistries
from ..model.recipes import Plan
from ..records import digest
from ..runlog import RunLog
from ..sandbox.caps import why_stopped
from ..sandbox.prefix import LANDMARK
from ..sandbox.process import Completed
from ..sandbox.sandbox import Sandbox
from ..sandbox.worktree import Worktree
from ..text import cut, one_line
from ..workspace import Workspace
from . import build_logs
from .fetch import can_refuse_hosts, fetch, registry_hosts, run_online
from .registries import BaseUse, MayBePrivate, Registries, Route
from .revisions import Revisions
from .store import BuildFailed, Environment, Fault

_OUT_OF_TIME = "it did not finish in time; see prj_build_timeout_seconds"
_SEES_CACHE = f'[ -e "$PRJ_CACHE/{LANDMARK}" ] || {{ echo "error: the command in prj_sandbox does not mount {{cache}}"; exit 1; }}'


@dataclass(frozen=True)
class Order:
    """An environment to build. Its tree is the base's plus `plan.files`, so it holds none of a PR's code."""

    key: str
    language: Language
    plan: Plan
    base: str = ""  # empty for a tool
    seed: Environment | None = None  # the environment that it starts as a copy of
    is_for_base: bool = True
    is_trusted: bool = True
    base_use: BaseUse | None = None  # for a stranger's PR: the only private packages that it may use
    toolchain: str = ""

    @property
    def packages(self) -> Packages:
        return self.language.install.packages


def installed_part(layer: Layer, plan: Plan) -> Layer:
    """Drops the base's build output from the tree, since each revision must build its own."""
    return layer.only(re.compile(rf"cache/|code/(?:{plan.keeps})").match)


class Builder:
    def __init__(
        self, config: Config, workspace: Workspace, revisions: Revisions, sandbox: Sandbox, log: RunLog
    ) -> None:
        self.timeout = config.build_timeout_seconds
        self._config = config
        self._workspace = workspace
        self._revisions = revisions
        self._sandbox = sandbox
        self._log = log

    def build(self, order: Order, store: Path) -> Environment:
        """Builds the environment.

        If a stranger's fetch may include a private package, it is discarded unrun and redone from public registries.
        """
        try:
            return self._build(order, store)
        except MayBePrivate as doubt:
            return self._build(order, store, doubt)

    def _build(self, order: Order, store: Path, doubt: MayBePrivate | None = None) -> Environment:
        plan, seed, started = order.plan, order.seed, time.monotonic()
        with self._worktree(order) as (worktree, tracked):
            hosts = self._fetch_publicly(order, worktree, doubt) if doubt else self._fetch(order, worktree)
            packages = order.packages.installed(worktree.folder)
            _refuse_too_new(order, worktree)
            trouble = self._run_install_scripts(order, worktree)
            is_warm = order.is_for_base and bool(plan.warm) and self._warm(worktree, plan)
            store.mkdir(parents=True)
            layer = take_layer(worktree.folder, store, tracked, relocatable=self._sandbox.kind != "bubblewrap")
        self._log.write(
            "environment", key=order.key, seconds=round(time.monotonic() - started, 2), files=len(layer.sizes)
        )
        commit = order.base if order.is_for_base or not seed else seed.commit
        tags = digest(self._revisions.history(commit).tags) if is_warm else ""
        reached = tuple(sorted({*hosts, *(seed.hosts if seed else ())}))
        return Environment(order.key, layer, commit, tags, is_warm, reached, trouble, tuple(sorted(packages)))

    def try_again(self, order: Order) -> str:
        """Does a throwaway build, and returns any install script trouble. Raises BuildFailed if the fetch fails."""
        with self._worktree(order) as (worktree, _):
            self._fetch(order, worktree)
            return self._run_install_scripts(order, worktree)

    def install(self, worktree: Worktree, plan: Plan, command: str, *, trusted: bool) -> Completed:
        """Runs the command offline. Trusted code that turns out to need the network is run again with it."""
        script = f"{plan.activate}\n{command}"
        with self._log.progress("building"):
            done = self._sandbox.run(worktree, script, timeout=self.timeout)
            if trusted and not done.ok and build_logs.wants_network(done.output):
                return run_online(self._sandbox, worktree, script, self.timeout)
        return done

    def failure(self, fault: Fault, what: str, done: Completed) -> BuildFailed:
        """Logs a failure and builds its error. Hitting our limits, or an old toolchain, is not the revision's fault."""
        too_old = build_logs.too_old_toolchain(done.output)
        fault = Fault.EXTERNAL if fault is Fault.BROKEN and (done.stopped or too_old) else fault
        cause = too_old or build_logs.cause_of(done.output)
        if done.stopped:
            cause = _OUT_OF_TIME if done.stopped == "timeout" else why_stopped(done.stopped, self._config)
        log = build_logs.keep_log(self._workspace, digest(what, done.output), done.output)
        self._log.write("environment-failed", fault=fault, reason=f"{what}: {cause}", log=str(log))
        return BuildFailed(fault, f"{what}: {cause}", cut(done.output, 40_000))

    @contextmanager
    def _worktree(self, order: Order) -> Iterator[tuple[Worktree, dict[str, str]]]:
        revisions, tracked = self._revisions, {}
        if order.base:
            base_source = revisions.source(order.base)
            files = {
                path: content for path, content in order.plan.files.items() if content != base_source.content(path)
            }
            tree = revisions.mirror.with_files(order.base, files) if files else order.base
            layer = installed_part(order.seed.layer, order.plan) if order.seed else None
            layout = revisions.layout(tree, order.base, layer, changed=() if order.is_for_base else None)
            opened, tracked = revisions.open(layout), layout.tracked
        else:
            opened = empty_worktree(self._workspace)
        with opened as worktree:
            worktree.cache.mkdir(exist_ok=True)
            if order.seed and not order.base:
                order.seed.layer.copy(order.seed.layer.sizes, worktree.folder)
            (worktree.cache / LANDMARK).touch()
            yield worktree._replace(prefixes=order.plan.prefixes, is_trusted=order.base_use is None), tracked

    def _fetch(self, order: Order, worktree: Worktree) -> frozenset[str]:
        """Returns the hosts that were reached. Raises MayBePrivate too."""
        plan = order.plan
        if not plan.fetch:
            return frozenset()
        if order.is_trusted:
            return self._run_fetch(
                order, worktree, plan.fetch, Route(order.packages.access(os.environ, Path.home()), None)
            )
        registries = self._registries(order, worktree)
        if order.base_use:
            registries.refuse_new(plan.names)
        reached = self._run_fetch(order, worktree, plan.careful_fetch or plan.fetch, registries.whole_route)
        if order.base_use:
            registries.refuse_new(order.packages.installed(worktree.folder))
        return reached

    def _fetch_publicly(self, order: Order, worktree: Worktree, doubt: MayBePrivate) -> frozenset[str]:
        """Fetches from public registries only. Raises MayBePrivate if that fails or leaves out a doubted package."""
        plan, registries = order.plan, self._registries(order, worktree)
        has_gate = can_refuse_hosts(self._sandbox, registries.whole_route.access)
        if not (route := registries.public_route(can_refuse_hosts=has_gate)):
            raise doubt
        try:
            reached = self._run_fetch(order, worktree, plan.public_fetch or plan.careful_fetch or plan.fetch, route)
        except BuildFailed as failure:
            raise failure if failure.fault is Fault.OUTAGE else doubt from None
        if lacking := doubt.names - order.packages.installed(worktree.folder):
            raise MayBePrivate(lacking)
        return reached

    def _registries(self, order: Order, worktree: Worktree) -> Registries:
        question = order.packages.default_registries
        answer = self._sandbox.run(worktree, f"cd /; {{ {question}\n}} 2>/dev/null").output if question else ""
        public = PublicRegistries(tuple(re.findall(r"https://[\w.:-]+", answer)), self._config.public_mirrors)
        used = order.base_use or BaseUse(frozenset(), frozenset(order.seed.hosts if order.seed else ()))
        return Registries(order.packages, order.plan, used, public)

    def _run_fetch(self, order: Order, worktree: Worktree, script: str, route: Route) -> frozenset[str]:
        if "PRJ_AS_OF" in script:
            seconds = int(self._revisions.mirror.git("rev-list", "-1", "--timestamp", order.base).split()[0])
            script = f"PRJ_AS_OF={datetime.fromtimestamp(seconds + 86_400, UTC):%Y-%m-%dT%H:%M:%SZ}\n{script}"
        access, hosts, registries = route.access, route.hosts, registry_hosts(route.access)
        if self._sandbox.kind == "prefix" and not (seen := self._sandbox.run(worktree, _SEES_CACHE)).ok:
            raise self.failure(Fault.BROKEN, "nothing can be built", seen)
        with self._log.progress(f"fetching {'the dependencies' if order.base else order.plan.key}"):
            fetched = fetch(self._sandbox, worktree, script, access, hosts=hosts, timeout=self.timeout)
        done = fetched.done
        if done.ok:
            return fetched.reached
        if fetched.refused:
            raise BuildFailed(
                Fault.NEEDS_TRUST, f"its dependencies come from {min(fetched.refused)}, which the base does not use"
            )
        if hosts is not None and re.search(rf"{order.packages.no_binary}|transport '\w+' not allowed", done.output):
            raise self.failure(Fault.NEEDS_TRUST, "fetching its dependencies would run code that it chose", done)
        # A host that is not a registry may just be unreachable from this machine, and another recipe may not need it.
        is_elsewhere = bool(fetched.unreachable and fetched.reached) and fetched.unreachable.isdisjoint(
            {*registries, *fetched.reached}
        )
        is_outage = not is_elsewhere and (bool(fetched.unreachable) or build_logs.is_outage(done.output))
        fault = Fault.OUTAGE if is_outage else Fault.EXTERNAL if is_elsewhere else Fault.BROKEN
        raise self.failure(fault, "the dependencies cannot be fetched", done)

    def _warm(self, worktree: Worktree, plan: Plan) -> bool:
        """Builds the base ahead of time. A failure is tolerated, unless it filled the folder that would be kept."""
        if (done := self.install(worktree, plan, plan.warm, trusted=True)).stopped == "disk":
            raise self.failure(Fault.EXTERNAL, build_logs.CANNOT_BUILD, done)
        return done.ok

    def _run_install_scripts(self, order: Order, worktree: Worktree) -> str:
        """Runs the dependencies' install scripts. Returns a failure that the base has too, and raises on any other.

        The base and its PRs go on despite such a failure, since their tests may not need those scripts.
        """
        if not order.plan.build:
            return ""
        done = self.install(worktree, order.plan, order.plan.build, trusted=False)
        if done.ok:
            return ""
        needs_network = build_logs.wants_network(done.output)
        if needs_network and order.is_trusted:
            with self._log.progress("running install scripts that download"):
                done = run_online(self._sandbox, worktree, f"{order.plan.activate}\n{order.plan.build}", self.timeout)
            if done.ok:
                return "an install script needs the network, so a stranger's change to its package goes without it"
        fault = Fault.BROKEN if not needs_network else Fault.EXTERNAL if order.is_trusted else Fault.NEEDS_TRUST
        failure = self.failure(fault, "a dependency's install script fails", done)
        if done.stopped != "disk" and (order.is_for_base or (order.seed and order.seed.trouble)):
            return str(failure)
        raise failure


def _refuse_too_new(order: Order, worktree: Worktree) -> None:
    """Refuses packages that need a newer toolchain, unless the base has them too."""
    if order.is_for_base or not order.seed:
        return
    packages = order.packages
    if found := packages.too_new(worktree.folder, order.toolchain):
        store = order.seed.layer.store
        if new := found.keys() - (packages.too_new(Path(store), order.toolchain) if store else {}):
            raise BuildFailed(Fault.EXTERNAL, f"its dependency {one_line(found[min(new)], 300)}")
