"""One run of one command on one revision: its environment, its worktree, its own build, and then the tests."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from ..config import Config
from ..environments import build_logs
from ..environments.builds import Built, Environments
from ..environments.revisions import Revisions
from ..environments.services import Services
from ..environments.store import BuildFailed, Environment, EnvironmentStore, Fault
from ..errors import NotAllowed, TestsDeferred
from ..files import remove_tree
from ..formats.shell import split_folder
from ..git.layers import Layer, take_layer
from ..git.worktrees import Layout
from ..languages.behaviour import ToolCall
from ..languages.capture import capturing
from ..languages.locales import locales_in
from ..languages.services import as_configured
from ..model.recipes import CHECK_CACHE, CHECK_TOOLS, Plan
from ..model.results import FAILED, SETUP, WHOLE_SUITE, SuiteResult
from ..records import digest
from ..sandbox.process import Completed
from ..sandbox.sandbox import Sandbox
from ..sandbox.worktree import Worktree
from ..text import cut, printable
from ..workspace import Workspace
from .reports import join_steps, named_from_the_root, read_run
from .requests import MAPPING, SELECTED, RunRequest

NOT_BUILT = "not built"  # why a tool's run was stopped
# Stops pnpm (10, and later) from fetching the project's pinned release. Only a setup command has the network for that.
_INSTALLED_PNPM = {"npm_config_manage_package_manager_versions": "false", "pnpm_config_pm_on_fail": "ignore"}


class Execution:
    def __init__(
        self, config: Config, workspace: Workspace, revisions: Revisions, environments: Environments, sandbox: Sandbox
    ) -> None:
        self._config = config
        self._revisions = revisions
        self._environments = environments
        self._sandbox = sandbox
        self._store = EnvironmentStore(workspace)
        self._services = Services(config, workspace, sandbox, environments)
        self._test_env = "".join(f"\nexport {name}={shlex.quote(value)}" for name, value in config.test_env)

    def run(self, request: RunRequest) -> SuiteResult:
        """Raises Deferred in an outage, and Damaged after evicting an environment that must be built again."""
        command = request.line
        try:
            with self._installed(request) as (bare, plan, layout), self._with_services(bare, plan, request) as worktree:
                result = self._test(worktree, plan, request)
        except BuildFailed as failure:
            return failed_run(command, self._environments.attributed(failure, request.runner, request.revision))
        why = build_logs.too_old_toolchain(result.output) or build_logs.not_fetched(result.output)
        if why and not (request.is_base or result.passed):
            return failed_run(command, BuildFailed(Fault.EXTERNAL, why, result.output))
        return replace(result, missing=layout.contents.gaps)

    def run_tool(self, request: RunRequest, call: ToolCall, tools: Environment | None) -> Completed:
        """Runs a tool, after the project's own build steps if it needs them. Raises as `run` does."""
        try:
            with (
                self._installed(request, tools, builds=call.needs_project) as (bare, plan, _),
                self._with_services(bare, plan, request)
                if call.needs_project and (plan.prepare or not call.is_a_check)
                else nullcontext(bare) as worktree,
            ):
                for step in plan.prepare if call.needs_project else ():
                    self._services.run(worktree, f"{plan.activate}{self._test_env}\n{step}", is_last=False)
                # A container may mount only the code's folder. The random name keeps a PR from supplying the files.
                folder = worktree.code / f".prj-{os.urandom(8).hex()}"
                for name, text in call.files.items():
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    (folder / name).write_text(text, encoding="utf-8", errors="replace")
                line = f'{plan.activate}{self._test_env}\nexport PRJ_FILES="$PWD/{folder.name}"\n{call.command}'
                with self._with_cache(bare, request, call.cache, tools) if call.cache else nullcontext():
                    return self._services.run(bare if call.is_a_check else worktree, line, timeout=request.timeout)
        except BuildFailed as failure:
            return Completed(1, failed_run(call.command, failure).output, 0, NOT_BUILT)

    @contextmanager
    def _with_cache(
        self, worktree: Worktree, request: RunRequest, name: str, tools: Environment | None
    ) -> Iterator[None]:
        """Restores a tool's cache for the run. Only the base's cache is saved, so one PR cannot affect another."""
        key = f"cache-{digest(name, tools and tools.layer.id, request.runner.recipe)}"

        def keep(store: Path) -> Environment:
            store.mkdir(parents=True)
            return Environment(
                key, take_layer(worktree.folder, store, (), relocatable=False, tops=[f"cache/{CHECK_CACHE}"])
            )

        if kept := self._store.load(key):
            with self._environments.checking(kept):
                _add_folder(worktree, kept.layer, CHECK_CACHE)
        yield
        if request.is_base and (worktree.cache / CHECK_CACHE).is_dir():
            self._store.get(key, keep, self._config.build_timeout_seconds)

    @contextmanager
    def _installed(
        self, request: RunRequest, tools: Environment | None = None, *, builds: bool = True
    ) -> Iterator[tuple[Worktree, Plan, Layout]]:
        revision, runner = request.revision, request.runner
        prefixes = (*(tools.prefixes if tools else ()), *self._environments.prefixes(runner, revision))
        built, is_trusted = self._environment(request), request.is_base or revision in request.origin.vouched
        with self._environments.checking(built.environment if built else None), self._environments.checking(tools):
            if built:
                layout, needs_install = self._environments.layout(built, runner.base, revision, is_trusted=is_trusted)
            else:
                layout, needs_install = self._revisions.layout(revision, runner.base, is_trusted=is_trusted), False
            layout = replace(layout, head=request.head)
            self._check_submodules(layout, runner.base)
            with self._revisions.open(layout) as opened:
                worktree = opened._replace(
                    is_trusted=request.origin.is_trusted, prefixes=tuple(dict.fromkeys(prefixes))
                )
                plan = built.plan if built else Plan("")
                if tools:
                    _add_folder(worktree, tools.layer, CHECK_TOOLS)
                self._install(worktree, plan if needs_install and builds else Plan(""), trusted=is_trusted)
                yield worktree, plan, layout

    def _with_services(self, worktree: Worktree, plan: Plan, request: RunRequest) -> AbstractContextManager[Worktree]:
        services = as_configured(recipe.services if (recipe := request.runner.recipe) else (), self._config)
        named = locales_in(f"{plan.activate} {self._test_env} {plan.prepare} {request.runner.command}")
        return self._services.added(worktree, services, (*named, *(recipe.locales if recipe else ())))

    def _environment(self, request: RunRequest) -> Built | None:
        revision, runner = request.revision, request.runner
        if not ((recipe := runner.recipe) and self._environments.is_needed(runner, recipe, revision)):
            return None
        if runner.note:
            raise BuildFailed(Fault.EXTERNAL, f"it changes the dependencies, and here {runner.note}")
        try:
            return self._environments.of_revision(recipe, runner.base, revision, request.origin.vouched)
        except NotAllowed:
            raise BuildFailed(
                Fault.NEEDS_TRUST, "it changes the dependencies, and there is no sandbox to build them in"
            ) from None

    def _check_submodules(self, layout: Layout, base: str) -> None:
        """Raises if the PR changes its submodules, and one cannot be fetched. Otherwise a missing one is only reported."""
        if layout.contents.missing and base:
            changed = self._revisions.changed(base, layout.revision)
            for path, why in layout.contents.missing.items():
                if path in changed or ".gitmodules" in changed:
                    fault = Fault.NEEDS_TRUST if path in layout.contents.elsewhere else Fault.EXTERNAL
                    raise BuildFailed(fault, f"its submodule {path} cannot be fetched ({why})")

    def _install(self, worktree: Worktree, plan: Plan, *, trusted: bool) -> None:
        builder = self._environments.builder
        if (setup := self._config.setup_command) and not (done := self._sandbox.run(worktree, setup, network=True)).ok:
            fault = Fault.OUTAGE if build_logs.is_outage(done.output) else Fault.BROKEN
            raise builder.failure(fault, "prj_setup_command fails", done)
        if plan.install and not (done := builder.install(worktree, plan, plan.install, trusted=trusted)).ok:
            is_offline = not trusted and build_logs.wants_network(done.output)
            raise builder.failure(Fault.NEEDS_TRUST if is_offline else Fault.BROKEN, build_logs.CANNOT_BUILD, done)

    def _test(self, worktree: Worktree, plan: Plan, request: RunRequest) -> SuiteResult:
        command, runner, watch = request.line, request.runner, request.watch
        recipe = runner.recipe if command == runner.command else None
        # Selected tests stand in for the suite's test steps only, so its linters and builds still run.
        beside = runner.recipe.checks if runner.recipe and request.scope == SELECTED else ()
        checks = (*plan.prepare, *(recipe.checks if recipe else beside))
        env = {} if plan.activate or self._config.setup_command else _INSTALLED_PNPM
        env = {**env, "PRJ_EMPTIED_TESTS": "1"} if request.has_emptied_tests else env
        steps: list[SuiteResult] = []
        pending = [*plan.prepare, *beside, *((recipe and recipe.steps) or [command])]
        while pending:
            step = pending.pop(0)
            line, afterwards = capturing(
                step,
                os.urandom(4).hex(),
                may_be_anything=runner.kind in ("custom", "make"),
                watch=None if step in checks and request.scope != MAPPING else watch,
            )
            line = f"{plan.activate}{self._test_env}\n{line}"
            done = self._services.run(
                worktree, line, is_last=not pending, env=env, afterwards=afterwards, timeout=request.timeout
            )
            if done.stopped in ("timeout", "memory"):  # collect the partial report, which names the test at fault
                done = replace(done, attachment=self._sandbox.run(worktree, ":", afterwards=afterwards).attachment)
            steps.append(_read_check(step, done) if step in checks else read_run(step, done))
            if folder := split_folder(step)[0]:
                steps[-1] = named_from_the_root(steps[-1], folder, self._revisions.source(request.revision).files)
            if steps[-1].stopped:
                break
        result = join_steps(command, steps)
        return result if watch else replace(result, traces=None)


def _add_folder(worktree: Worktree, layer: Layer, name: str) -> None:
    """Copies one folder of the layer's cache. Removes any link that an install script left in its place."""
    own = layer.only(lambda path: path.startswith(f"cache/{name}/"))
    if (folder := worktree.cache / name).is_symlink() or folder.is_file():
        folder.unlink()
    remove_tree(folder)
    own.copy(own.sizes, worktree.folder)


def _read_check(step: str, done: Completed) -> SuiteResult:
    """Reads a check step by its exit code and reports only: linters and bundlers print ticks and crosses too."""
    result = read_run(step, replace(done, output=""))
    cause = {} if done.stopped or WHOLE_SUITE not in result.failed else {WHOLE_SUITE: build_logs.cause_of(done.output)}
    tests = {} if result.passed == [WHOLE_SUITE] else result.tests
    return replace(
        result,
        tests=tests,
        messages=result.messages | cause,
        output="" if done.ok else printable(cut(done.output, 10_000)),
    )


def failed_run(command: str, failure: BuildFailed) -> SuiteResult:
    if failure.fault is Fault.OUTAGE:
        raise TestsDeferred(f"The registry cannot be reached, so {failure}")
    return SuiteResult(
        command,
        exit_code=1,
        tests={SETUP: FAILED},
        messages={SETUP: str(failure)},
        output=printable(failure.output),
        not_tested="" if failure.fault is Fault.BROKEN else str(failure),
        needs_trust=failure.fault is Fault.NEEDS_TRUST,
    )
