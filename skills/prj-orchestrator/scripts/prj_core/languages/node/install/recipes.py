"""The recipes for testing a JavaScript project, likeliest first."""

from __future__ import annotations

import json
import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from ....formats.shell import in_folder, split_folder
from ....formats.source import Source
from ....model.recipes import AS_OF_THE_BASE, REGISTRY_ONLY, Assets, Recipe
from ...install import CiJob
from ...paths import is_example
from .. import LANGUAGE
from ..scripts import (
    INSTALLS_AND_TESTS,
    RUNNERS,
    Scripts,
    called,
    command_without_script,
    has_tests,
    reached,
    run_script,
    scripts_of,
    spelled_out,
    steps_of,
)
from ..selecting import for_files
from ..workspaces import WORKSPACE_FILE, members
from . import managers, manifests

_TEST_SCRIPT = re.compile(r"(?:(?:ci|run)[:-])?(?:tests?|unit|spec|jest|mocha|vitest|coverage)(?:[:_-][\w:-]+)?")
_NOT_THE_SUITE = re.compile(r"watch|dev|debug|update|snap|ui|e2e|browser|bench|perf|deno|bun")
_CHECKS = re.compile(r"lint|prettier|standard|biome|\b(?:tsc|xo|tsd|build)\b")
_IN_OTHER_PACKAGES = re.compile(
    r"^(?=.*(?:\b(?:turbo|lerna|nx|workspaces?|cd) | (?:-[wrFC]|--(?:ws|work|rec|filter|prefix|cwd)))).*[ :]test", re.M
)
_BUILD_SCRIPTS = ("build", "compile")


def find_recipes(source: Source, ci: CiJob) -> Iterator[Recipe]:
    if "package.json" not in source.files:
        return
    name, release = managers.wanted(source, ci.actions)
    scripts, folders = scripts_of(source, ci.folder), [] if ci.folder else members(source)
    suites = [
        (in_folder(ci.folder, command), [in_folder(ci.folder, step) for step in steps])
        for command, steps in _suites(source.under(ci.folder), name, scripts, folders)
    ]
    in_ci = list(_ci_suite(source, name, ci))
    if not (suites := [*in_ci, *suites]):
        return
    command, steps = suites[0]
    build = next((each for each in _BUILD_SCRIPTS if each in scripts_of(source)), "")
    if build in reached("\n".join([*steps, f"{name} run prepare"]), scripts):
        build = ""
    elif not build and any("build" in scripts_of(source, folder) for folder in members(source)):
        build = "workspaces"
    builds_first = bool(build and not ci.prepares and _is_built_and_committed(source))
    has_dependencies = any(manifests.dependencies(manifests.declared(source)))
    is_plain = not (has_dependencies or members(source) or build or len(steps) > 1 or "prepare" in scripts)
    if is_plain and has_tests(scripts) and not source.folder and name != "bun":
        yield Recipe(
            "node",
            name,
            command,
            (f"manager {name} {release}".strip(),),
            follows_ci=bool(in_ci),
            needs_no_environment=True,
        )
        return
    origin = source.present("package.json", WORKSPACE_FILE, *managers.LOCK_FILES)

    def recipe(
        suite: tuple[str, list[str]], *needs: str, builds: bool = builds_first, is_fallback: bool = True
    ) -> Recipe:
        needs = (*(needs or [f"manager {name} {release}".strip()]), *([f"script {build}"] if builds else []))
        steps = () if suite[1] == [suite[0]] else tuple(suite[1])
        if managers.dialect(name, release) == "berry":  # only yarn can find what it has installed
            steps = tuple(
                in_folder(folder, step if step.startswith("yarn ") else f"yarn exec {shlex.quote(step)}")
                for folder, step in map(split_folder, steps)
            )
        checks = tuple(step for step in steps if _is_a_check(spelled_out(step, scripts)))
        checks = () if checks == steps else checks
        return Recipe(
            "node",
            name,
            suite[0],
            needs,
            origin,
            steps,
            checks,
            for_files=for_files(source, steps or (suite[0],), checks),
            follows_ci=suite in in_ci,
            is_fallback=is_fallback,
            is_essential=builds,
        )

    yield recipe(suites[0], is_fallback=False)
    if build:
        yield recipe(suites[0], builds=not builds_first, is_fallback=builds_first)
    if elsewhere := manifests.from_elsewhere(source):
        left_out = tuple(f"the package {package}" for package, _ in sorted(elsewhere))
        yield replace(recipe(suites[0], f"manager {name} {release}".strip(), REGISTRY_ONLY), left_out=left_out)
    if name == "npm" and not source.present(*managers.LOCK_FILES):
        yield replace(recipe(suites[0], "manager npm", AS_OF_THE_BASE, is_fallback=False), is_only_for_failures=True)
    if name == "pnpm":  # the newest releases want a newer node than many machines have
        yield recipe(suites[0], "manager pnpm 10")
    if name == "npm":
        yield recipe(suites[0], "manager npm", managers.LOOSE)
    if source.present(*managers.LOCK_FILES) and managers.dialect(name, release) != "berry":  # a pin may be gone
        older = "10" if name == "pnpm" else release
        yield recipe(suites[0], f"manager {name} {older}".strip(), managers.UNLOCKED)
    yield replace(recipe(suites[0]), variables=("PRJ_REPORTING=off",))  # an old runner may refuse the hook's options
    yield from map(recipe, suites[1:3])


def for_assets(source: Source, ci: CiJob) -> Assets | None:
    name, release = managers.wanted(source, ci.actions)
    return Assets("node", (f"manager {name} {release}".strip(),)) if "package.json" in source.files else None


def _ci_suite(source: Source, manager: str, ci: CiJob) -> Iterator[tuple[str, list[str]]]:
    """Yields at most one suite: CI's test commands joined together, with each script split into its steps."""
    commands, steps = [], []
    for folder, written in ci.commands:
        scripts, command = scripts_of(source, folder), "npm test" if INSTALLS_AND_TESTS.match(written) else written
        names = called(command.removesuffix(" --if-present"), scripts)
        if not (names or re.match(rf"(?:{'|'.join(LANGUAGE.runners)}|npx|node) [^$\n]*$", command)):
            return  # not a command that we know, so runners.py runs CI's steps as written
        command_steps = [step for name in names for step in steps_of(manager, name, scripts)] if names else [command]
        if command_steps:
            commands.append(in_folder(folder, run_script(manager, names[0]) if len(names) == 1 else command))
        steps += [in_folder(folder, step) for step in command_steps]
    if steps:
        yield " && ".join(dict.fromkeys(commands)), list(dict.fromkeys(steps))


def _suites(source: Source, manager: str, scripts: Scripts, folders: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Yields test commands, each with its steps. A `test` script that only lints ranks below real tests."""
    names = [name for name in scripts if _TEST_SCRIPT.fullmatch(name) and not _NOT_THE_SUITE.search(name)]
    names.sort(key=lambda name: (name != "test", not re.search(r"unit|node", name), len(name)))
    found = [
        (run_script(manager, name), steps_of(manager, name, scripts))
        for name in names
        if name != "test" or has_tests(scripts)
    ]
    found = [(command, steps) for command, steps in found if steps]
    with_a_runner = [each for each in found if RUNNERS.search(spelled_out("\n".join(each[1]), scripts))]
    tested = (folder for folder in folders if has_tests(scripts_of(source, folder)) and not is_example(f"{folder}/"))
    in_members = [in_folder(folder, run_script(manager, "test")) for folder in tested]
    test_script = found[:1] if has_tests(scripts) else []
    is_only_checks = bool(test_script) and all(_is_a_check(spelled_out(step, scripts)) for step in test_script[0][1])
    each_member = [(f"{run_script(manager, 'test')}, in each package", in_members)] if in_members else []
    ordered = (
        [*with_a_runner, *each_member, *test_script] if is_only_checks else [*test_script, *with_a_runner, *each_member]
    )
    if not ordered and (direct := command_without_script(source)):
        yield direct, [direct]
    yield from {command: (command, steps) for command, steps in ordered}.values()


def _is_a_check(text: str) -> bool:
    return bool(_CHECKS.search(text)) and not (RUNNERS.search(text) or _IN_OTHER_PACKAGES.search(text))


def _is_built_and_committed(source: Source) -> bool:
    """Whether the entry point is committed build output. Tests would miss a source change unless it is rebuilt."""
    manifest = source.json("package.json")
    entries = re.findall(
        r'"(?:\./)?((?:dist|lib|build)/[^"]+)"', json.dumps([manifest.get(key) for key in ("main", "exports")])
    )
    return source.holds("src") and any(posixpath.normpath(entry) in source.files for entry in entries)
