"""Which environment a revision runs in: its base's, or a separate one if it changes the dependencies."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from ..config import Config
from ..files import write_atomic
from ..git.layers import Damaged, Layer
from ..git.worktrees import Layout, empty_worktree
from ..languages.language import Language
from ..languages.registry import ECOSYSTEMS, language_run_by
from ..model.recipes import Plan, Prefix, Recipe, Runner, Unavailable
from ..records import digest
from ..runlog import RunLog
from ..sandbox.fetch_proxy import host_of
from ..sandbox.sandbox import Sandbox
from ..text import one_line
from ..workspace import Workspace
from .build_logs import CANNOT_BUILD
from .builder import Builder, Order, installed_part
from .fetch import registry_hosts
from .plans import for_the_recipe, with_assets
from .registries import BaseUse
from .revisions import Revisions
from .store import BuildFailed, Environment, EnvironmentStore, Fault
from .toolchains import Toolchains

if TYPE_CHECKING:
    from ..languages.checks import Checker, Needs

_FORMAT = 2  # part of every key, so that environments which were built under earlier rules are not used


@dataclass(frozen=True)
class Built:
    order: Order
    environment: Environment
    first: Built | None = None  # the stage before the project's code was asked for its dependencies

    @property
    def plan(self) -> Plan:
        return self.order.plan


class Environments:
    """Any method that builds may raise BuildFailed."""

    def __init__(
        self, config: Config, workspace: Workspace, revisions: Revisions, sandbox: Sandbox, log: RunLog
    ) -> None:
        self.builder = Builder(config, workspace, revisions, sandbox, log)
        self.toolchains = Toolchains(config, workspace, sandbox, log)
        self._store = EnvironmentStore(workspace)
        self._config = config
        self._workspace = workspace
        self._revisions = revisions
        self._sandbox = sandbox
        self._toolchain = cache(self._probe)
        self._prefixes = lru_cache(maxsize=8)(self._provide)
        self._plan = lru_cache(maxsize=8)(self._make_plan)
        self._revealed = lru_cache(maxsize=8)(self._reveal)
        self._base_trouble = lru_cache(maxsize=8)(self._try_base_install)

    def of_base(self, recipe: Recipe, base: str) -> Built:
        first = self._first_stage(recipe, base)
        if not first.plan.reveal:
            return first
        if not (note := self._store.note_file(first.order.key, "revealed")).exists():
            write_atomic(note, self._revealed(recipe, base, base, True), durable=False)
        plan = self._plan(recipe, base, base, note.read_text())
        return replace(self._stage(recipe, base, plan, first.environment), first=first)

    def of_revision(self, recipe: Recipe, base: str, revision: str, vouched: Sequence[str] = ()) -> Built:
        """Returns the revision's environment, building it if needed.

        It is trusted if a `vouched` revision has the same dependencies, as may happen for a claim's test or a fix.
        """
        with _without_blame():
            base_built = self.of_base(recipe, base)
        first = self._plan(recipe, base, revision, None)
        if first.key == (base_built.first or base_built).plan.key:
            return base_built if base_built.first else replace(base_built, order=replace(base_built.order, plan=first))
        is_trusted = any(self._dependencies(recipe, base, each) == first.key for each in vouched)
        revealed = self._revealed(recipe, base, revision, is_trusted) if first.reveal else None
        return self._separate_environment(
            self._plan(recipe, base, revision, revealed), base_built, is_trusted=is_trusted
        )

    def of_tools(
        self, checker: Checker, needs: Needs, recipe: Recipe | None, base: str, instead_of: Needs | None = None
    ) -> Environment:
        """Returns an environment with a check's own packages, separate from the project's. Also raises Unavailable.

        `instead_of` is what the base asks for. If given, `needs` are a stranger's, and are fetched as untrusted.
        """
        language = ECOSYSTEMS[checker.ecosystem]
        prefixes = self._prefixes(language, recipe, base, base)
        plan = checker.tools(needs, self._revisions.source(base), self._toolchain(language, prefixes))
        plan = replace(plan, prefixes=prefixes)
        order = Order(self._key("check", plan.fetch, prefixes), language, plan, seed=self._manager(language, plan))
        if instead_of is not None and (needs, needs.constraints) != (instead_of, instead_of.constraints):
            base_tools = self.of_tools(checker, instead_of, recipe, base) if instead_of.packages else None
            used = BaseUse(
                frozenset(base_tools.packages if base_tools else ()), frozenset(base_tools.hosts if base_tools else ())
            )
            key = self._key("check", order.key, base_tools and base_tools.key, self._config.public_mirrors)
            order = replace(order, key=key, is_trusted=False, base_use=used)
        return replace(self._get(order).environment, prefixes=prefixes)

    def prefixes(self, runner: Runner, revision: str) -> tuple[Prefix, ...]:
        """Returns the toolchains that the revision runs with."""
        return self._prefixes(language_run_by(runner), runner.recipe, runner.base or revision, revision)

    def is_needed(self, runner: Runner, recipe: Recipe, revision: str) -> bool:
        """Whether the revision needs an environment.

        Even a recipe that needs none gets one if the dependencies change, or the toolchain is not the machine's default.
        """
        toolchain, base_toolchain = (self.prefixes(runner, each)[:1] for each in (revision, runner.base))
        is_unusual = toolchain != base_toolchain or (not runner.note and any(each.activate for each in toolchain))
        return (
            not recipe.needs_no_environment or is_unusual or self._changes_dependencies(recipe, runner.base, revision)
        )

    def attributed(self, failure: BuildFailed, runner: Runner, revision: str) -> BuildFailed:
        """Blames the revision for a failed install only if the base's own code still installs now."""
        if failure.fault is not Fault.BROKEN or not runner.recipe or revision == runner.base:
            return failure
        if trouble := self._base_trouble(runner.recipe, runner.base, revision):
            return BuildFailed(Fault.EXTERNAL, f"{failure}. The base fails here too ({trouble})", failure.output)
        return failure

    def _changes_dependencies(self, recipe: Recipe, base: str, revision: str) -> bool:
        pattern = ECOSYSTEMS[recipe.ecosystem].install.dependency_files
        if any(re.search(pattern, path) for path in self._revisions.changed(base, revision)):
            with suppress(BuildFailed):
                return self._plan(recipe, base, revision, None).key != self._plan(recipe, base, base, None).key
        return False

    def layout(self, built: Built, base: str, revision: str, *, is_trusted: bool) -> tuple[Layout, bool]:
        """Returns the worktree's contents, and whether the revision's code must still be installed there."""
        environment, revisions, folder = built.environment, self._revisions, built.plan.folder
        if environment.commit not in ("", base) and not revisions.mirror.resolve([f"{environment.commit}^{{tree}}"]):
            raise Damaged(environment.commit)
        changed = revisions.changed(environment.commit or base, revision)
        is_current = (
            environment.is_warm
            and not (built.plan.generates and changed)
            and environment.tags == digest(revisions.history(base).tags)
            and not built.order.language.install.needs_install(
                revisions.source(environment.commit).under(folder),
                revisions.source(revision).under(folder),
                [posixpath.relpath(path, folder or ".") for path in changed],
            )
        )
        layer = environment.layer if is_current else installed_part(environment.layer, built.plan)
        return revisions.layout(revision, base, layer, changed, is_trusted=is_trusted), not is_current

    @contextmanager
    def checking(self, environment: Environment | None) -> Iterator[None]:
        """Evicts the environment if the block finds its files damaged."""
        try:
            yield
        except Damaged:
            if environment:
                self._store.evict(environment.key)
            raise

    def _dependencies(self, recipe: Recipe, base: str, revision: str) -> str | None:
        with suppress(BuildFailed):
            return self._plan(recipe, base, revision, None).key
        return None

    def _try_base_install(self, recipe: Recipe, base: str, _asked_for: str) -> str:
        """Returns why the base fails to install, or "". `_asked_for` is only a cache key, so each revision retries."""
        try:
            built = self.of_base(recipe, base)
            plan = built.plan
            if command := " && ".join(filter(None, [built.first.plan.reveal if built.first else "", plan.install])):
                self._run_offline(built, base, base, plan, command)
        except BuildFailed as failure:
            return str(failure)
        return ""

    def _first_stage(self, recipe: Recipe, base: str) -> Built:
        plan = self._plan(recipe, base, base, None)
        assets = self.of_base(recipe.for_assets, base).environment if recipe.for_assets else None
        return self._stage(recipe, base, plan, self._manager(ECOSYSTEMS[recipe.ecosystem], plan, assets))

    def _manager(self, language: Language, plan: Plan, seed: Environment | None = None) -> Environment | None:
        if not plan.tool:
            return seed
        key = self._key("base", plan.tool.key, seed.key) if seed else self._key("tool", plan.tool.key)
        return self._get(Order(key, language, replace(plan.tool, prefixes=plan.prefixes), seed=seed)).environment

    def _stage(self, recipe: Recipe, base: str, plan: Plan, seed: Environment | None) -> Built:
        key = self._key("base", plan.key, plan.fetch, plan.build, plan.warm, plan.tool and plan.tool.key)
        return self._get(Order(key, ECOSYSTEMS[recipe.ecosystem], plan, base, seed, is_trusted=not recipe.is_proposed))

    def _separate_environment(self, plan: Plan, base_built: Built, *, is_trusted: bool) -> Built:
        """Builds a revision's environment from a copy of the base's, so that unchanged packages keep their versions."""
        if plan.key == base_built.plan.key:
            return replace(base_built, order=replace(base_built.order, plan=plan))
        if plan.runs_changed and not is_trusted:
            changed = one_line(plan.runs_changed[0], 200)
            raise BuildFailed(
                Fault.NEEDS_TRUST, f"it changes {changed}, which its installer would run with the network"
            )
        language = base_built.order.language
        known = {
            *registry_hosts(language.install.packages.access(os.environ, Path.home())),
            *base_built.environment.hosts,
        }
        for source in () if is_trusted else sorted(plan.sources - base_built.plan.sources):
            if not (re.fullmatch(r"https?://[\w.:-]+", source) and host_of(source) in known):
                raise BuildFailed(
                    Fault.NEEDS_TRUST,
                    f"it takes a dependency from {one_line(source, 200)}, which the base does not use",
                )
        key = self._key("change", base_built.environment.layer.id, plan.key, is_trusted, self._config.public_mirrors)
        used = BaseUse(
            base_built.plan.names.union(base_built.environment.packages), frozenset(base_built.environment.hosts)
        )
        order = Order(
            key,
            language,
            plan,
            base_built.order.base,
            base_built.environment,
            is_for_base=False,
            is_trusted=is_trusted,
            base_use=None if is_trusted else used,
            toolchain=self._toolchain(language, plan.prefixes),
        )
        return self._get(order, compare_with=base_built)

    def _get(self, order: Order, compare_with: Built | None = None) -> Built:
        def build(store: Path) -> Environment:
            try:
                return self.builder.build(order, store)
            except BuildFailed as failure:
                if not compare_with or failure.fault is not Fault.BROKEN:
                    raise
            # Blame the PR only if the base builds on a retry, and the PR then fails a second time.
            with _without_blame():
                trouble = self.builder.try_again(compare_with.order)
            if trouble and not compare_with.environment.trouble:
                raise BuildFailed(Fault.EXTERNAL, f"on the base too, {trouble}")
            return self.builder.build(order, store)

        plan = order.plan
        if not (plan.fetch or plan.build or plan.warm or order.seed):
            return Built(order, Environment(order.key, Layer("", "")))
        with self.checking(order.seed):
            return Built(order, self._store.get(order.key, build, 4 * self.builder.timeout))

    def _reveal(self, recipe: Recipe, base: str, revision: str, is_trusted: bool) -> str:
        plan = self._plan(recipe, base, revision, None)
        built = self._first_stage(recipe, base)
        if revision != base:
            built = self._separate_environment(plan, built, is_trusted=is_trusted)
        return self._run_offline(built, base, revision, plan, plan.reveal, is_trusted=is_trusted)

    def _run_offline(
        self, built: Built, base: str, revision: str, plan: Plan, command: str, *, is_trusted: bool = False
    ) -> str:
        """Runs the command in a worktree that no fetch will see, and returns its output."""
        layout = self._revisions.layout(
            revision, base, installed_part(built.environment.layer, plan), is_trusted=is_trusted
        )
        with self.checking(built.environment), self._revisions.open(layout) as opened:
            worktree = opened._replace(prefixes=plan.prefixes, is_trusted=is_trusted or revision == base)
            done = self.builder.install(worktree, plan, command, trusted=revision == base)
        if not done.ok:
            raise self.builder.failure(Fault.BROKEN, CANNOT_BUILD, done)
        return done.output

    def _make_plan(self, recipe: Recipe, base: str, revision: str, revealed: str | None) -> Plan:
        language, base_source = ECOSYSTEMS[recipe.ecosystem], self._revisions.source(base).under(recipe.folder)
        source = base_source if revision == base else self._revisions.source(revision).under(recipe.folder)
        prefixes = self._prefixes(language, recipe, base, revision)
        try:
            plan = language.install.plan(recipe, source, base_source, self._toolchain(language, prefixes), revealed)
        except Unavailable as lack:
            raise BuildFailed(Fault.EXTERNAL, str(lack)) from None
        key = digest(plan.key, [(each.program, each.version) for each in prefixes])
        plan = for_the_recipe(replace(plan, key=key, prefixes=prefixes), recipe)
        if not recipe.for_assets:
            return plan
        assets = self._plan(recipe.for_assets, base, base, None)
        if self._plan(recipe.for_assets, base, revision, None).key != assets.key:
            raise BuildFailed(
                Fault.EXTERNAL, "it changes the packages that build the assets, and we have only the base's"
            )
        return with_assets(plan, assets)

    def _provide(self, language: Language, recipe: Recipe | None, base: str, revision: str) -> tuple[Prefix, ...]:
        source, base_source = (
            self._revisions.source(each).under(recipe.folder if recipe else "") for each in (revision, base)
        )
        prefixes = self.toolchains.of_revision(language, recipe.tools if recipe else None, source, base_source)
        if not (recipe and (assets := recipe.for_assets)):
            return prefixes
        others = self._prefixes(ECOSYSTEMS[assets.ecosystem], assets, base, base)
        return tuple({each.name: each for each in (*prefixes, *others[:1])}.values())

    def _probe(self, language: Language, prefixes: tuple[Prefix, ...]) -> str:
        with empty_worktree(self._workspace) as worktree:
            script = f"{{ {language.install.probe}\n}} 2>/dev/null"
            return self._sandbox.run(worktree._replace(prefixes=prefixes), script, names_paths=True).output

    def _key(self, kind: str, *parts: object) -> str:
        """Returns a store key. It includes the repository's name, which is part of the paths inside an environment."""
        return f"{kind}-{digest(_FORMAT, self._config.sandbox, self._sandbox.kind, self._config.repo.name, *parts)}"


@contextmanager
def _without_blame() -> Iterator[None]:
    try:
        yield
    except BuildFailed as failure:
        failure.fault = Fault.OUTAGE if failure.fault is Fault.OUTAGE else Fault.EXTERNAL
        raise
