"""The ways in which a JavaScript project might be tested, likeliest first."""

from __future__ import annotations

import json
import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from ....formats.source import Source
from ....model.recipes import AS_OF_THE_BASE, Recipe
from ...workflows import test_jobs
from .. import LANGUAGE
from ..scripts import RUNNERS, Scripts, has_tests, reached, run_script, scripts_of, spelled_out, steps_of
from ..workspaces import WORKSPACE_FILE, members
from . import managers, manifests

_TEST_SCRIPT = re.compile(r"(?:(?:ci|run)[:-])?(?:tests?|unit|spec|jest|mocha|vitest|coverage)(?:[:_-][\w:-]+)?")
_NOT_THE_SUITE = re.compile(r"watch|dev|debug|update|snap|ui|e2e|browser|bench|perf|deno|bun")
_CHECKS = re.compile(r"lint|prettier|standard|biome|\b(?:tsc|xo|tsd|build)\b")
_IN_OTHER_PACKAGES = re.compile(
    r"^(?=.*(?:\b(?:turbo|lerna|nx|workspaces?|cd) | (?:-[wrFC]|--(?:ws|work|rec|filter|prefix|cwd)))).*[ :]test", re.M
)
_BUILD_SCRIPTS = ("build", "compile")


def find_recipes(source: Source) -> Iterator[Recipe]:
    if "package.json" not in source.files:
        return
    name, release = managers.wanted(source)
    scripts, folders = scripts_of(source), members(source)
    if not (suites := list(_suites(source, name, scripts, folders))):
        return
    command, steps = suites[0]
    build = next((each for each in _BUILD_SCRIPTS if each in scripts), "")
    if build in reached("\n".join([*steps, f"{name} run prepare"]), scripts):
        build = ""
    elif not build and any("build" in scripts_of(source, folder) for folder in folders):
        build = "workspaces"
    ci = [
        job
        for job in test_jobs(source, LANGUAGE.test_commands)
        if any(re.search(rf"\b{'build' if build == 'workspaces' else build}\b", each) for each in job.commands)
    ]
    builds_first = bool(build and (ci or _is_built_and_committed(source)))
    has_dependencies = any(manifests.dependencies(manifests.declared(source)))
    if not (has_dependencies or folders or build or len(steps) > 1 or "prepare" in scripts or not has_tests(scripts)):
        yield Recipe("node", name, command, (f"manager {name} {release}".strip(),), is_idle=True)
        return
    origin = (
        *source.present("package.json", WORKSPACE_FILE, *managers.LOCK_FILES),
        *(job.file for job in ci[:1] if build),
    )

    def recipe(
        suite: tuple[str, list[str]], *needs: str, builds: bool = builds_first, is_fallback: bool = True
    ) -> Recipe:
        needs = (*(needs or [f"manager {name} {release}".strip()]), *([f"script {build}"] if builds else []))
        steps = () if suite[1] == [suite[0]] else tuple(suite[1])
        if managers.dialect(name, release) == "berry":  # only yarn can find what it has installed
            steps = tuple(step if re.match(r"yarn |cd ", step) else f"yarn exec {shlex.quote(step)}" for step in steps)
        checks = tuple(step for step in steps if _is_a_check(spelled_out(step, scripts)))
        checks = () if checks == steps else checks
        return Recipe(
            "node", name, suite[0], needs, origin, steps, checks, is_fallback=is_fallback, is_essential=builds
        )

    yield recipe(suites[0], is_fallback=False)
    if build:
        yield recipe(suites[0], builds=not builds_first, is_fallback=builds_first)
    if name == "npm" and not source.present(*managers.LOCK_FILES):
        yield replace(recipe(suites[0], "manager npm", AS_OF_THE_BASE, is_fallback=False), mends_failures=True)
    if name == "pnpm":  # the newest releases want a newer node than many machines have
        yield recipe(suites[0], "manager pnpm 10")
    if name == "npm":
        yield recipe(suites[0], "manager npm", managers.LOOSE)
    if source.present(*managers.LOCK_FILES) and managers.dialect(name, release) != "berry":  # a pin may be gone
        older = "10" if name == "pnpm" else release
        yield recipe(suites[0], f"manager {name} {older}".strip(), managers.UNLOCKED)
    yield replace(recipe(suites[0]), variables=("PRJ_REPORTING=off",))  # an old runner may refuse the hook's options
    yield from map(recipe, suites[1:3])


def _suites(source: Source, manager: str, scripts: Scripts, folders: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Yields test commands, each with its steps. A `test` script that only lints comes after ones that run tests."""
    names = [name for name in scripts if _TEST_SCRIPT.fullmatch(name) and not _NOT_THE_SUITE.search(name)]
    names.sort(key=lambda name: (name != "test", not re.search(r"unit|node", name), len(name)))
    found = [
        (run_script(manager, name), steps_of(manager, name, scripts))
        for name in names
        if name != "test" or has_tests(scripts)
    ]
    found = [(command, steps) for command, steps in found if steps]
    running = [each for each in found if RUNNERS.search(spelled_out("\n".join(each[1]), scripts))]
    in_members = [
        f"cd {shlex.quote(folder)} && {run_script(manager, 'test')}"
        for folder in folders
        if has_tests(scripts_of(source, folder))
    ]
    own = found[:1] if has_tests(scripts) else []
    is_only_checks = bool(own) and all(_is_a_check(spelled_out(step, scripts)) for step in own[0][1])
    each_member = [(f"{run_script(manager, 'test')}, in each package", in_members)] if in_members else []
    ordered = [*running, *each_member, *own] if is_only_checks else [*own, *running, *each_member]
    yield from {command: (command, steps) for command, steps in ordered}.values()


def _is_a_check(text: str) -> bool:
    return bool(_CHECKS.search(text)) and not (RUNNERS.search(text) or _IN_OTHER_PACKAGES.search(text))


def _is_built_and_committed(source: Source) -> bool:
    """Whether the entry point is a committed build, whose tests would miss a source change unless it is rebuilt."""
    manifest = source.json("package.json")
    entries = re.findall(
        r'"(?:\./)?((?:dist|lib|build)/[^"]+)"', json.dumps([manifest.get(key) for key in ("main", "exports")])
    )
    return source.holds("src") and any(posixpath.normpath(entry) in source.files for entry in entries)
