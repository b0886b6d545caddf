"""Lists the recipes for a `Place`, likeliest first. They come from the config or the base, never from a PR."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from ..formats.shell import in_folder, words
from ..formats.source import Source
from ..model.recipes import Assets, Recipe, Runner, Tool
from .ci_recipes import JobSteps, follow, is_set_up
from .ci_tests import test_jobs_of
from .install import CiJob
from .language import Language
from .locales import locales_of
from .places import ROOT, Place, install_folder
from .registry import ANY_PROJECT, ECOSYSTEMS, owner_of
from .tasks import exports, option_values
from .toolchains import tools_of_job


def configured_runner(command: str, base: str) -> Runner:
    return owner_of(kind := _kind_of(command)).tests.as_configured(Runner(kind, command, base))


def plain_runner(source: Source, base: str) -> Runner | None:
    """Returns the runner to use when we build no environment."""
    runners = (language.tests.runner(source) for language in _likeliest_first(source))
    return next((replace(runner, base=base) for runner in runners if runner), None)


def recipes(source: Source, configured: Runner | None = None, place: Place = ROOT) -> list[Recipe]:
    """Returns the distinct recipes for `place`, likeliest first.

    At the root, they are for the language of the operator's configured runner, or else for the main language.
    """
    named = [each for each in ECOSYSTEMS.values() if configured and re.search(each.test_commands, configured.command)]
    found: list[Recipe] = []
    for language in [place.language, ANY_PROJECT] if place.language else (*named, *_likeliest_first(source)):
        if language is ANY_PROJECT and configured:
            break
        found = list(_recipes(source, place._replace(language=language), language, configured))
        if found or (not configured and language.tests.runner(source)):
            break
    distinct: dict[Recipe, Recipe] = {}
    for recipe in found:
        distinct.setdefault(
            replace(recipe, is_fallback=False, is_only_for_failures=False, origin=(), left_out=()), recipe
        )
    return list(distinct.values())


def _recipes(source: Source, place: Place, language: Language, configured: Runner | None) -> Iterator[Recipe]:
    """Yields the recipes based on CI first, then fallbacks based on the manifests."""
    root = install_folder(source, language, place.folder)
    project = source.under(root)
    ci_run = follow(source, [place.job] if place.job else [each.job for each in test_jobs_of(source)], place, root)
    ci = ci_run.ci if ci_run else CiJob(place.folder.removeprefix(root).lstrip("/"))
    found = [_with_root_relative_paths(recipe, root) for recipe in language.install.recipes(project, ci)]
    if configured:
        found = [
            replace(
                each,
                kind=configured.kind,
                command=configured.command,
                steps=(),
                checks=(),
                for_files="",
                follows_ci=False,
            )
            for each in found
        ]
    if not (ci_run and found):
        yield from () if place.job else found
        return
    tools = tools_of_job(ci_run.job, ci_run.leg, source)
    first, *others = (_with_ci_setup(recipe, ci_run, tools) for recipe in found)
    if assets := _assets(source, ci_run, language, root):
        builders = "|".join(ECOSYSTEMS[assets.ecosystem].toolchain.programs)
        if re.search(rf"\b(?:{builders})\b", " ".join(first.prepare)):
            first, *others = (replace(each, assets=assets) for each in (first, *others))
        else:  # the project's own build may call them
            others.insert(0, replace(first, assets=assets, needs_no_environment=False, is_fallback=True))
    variants = (
        [first] if configured else _test_command_variants(first, ci_run, language, is_a_job=place.job is not None)
    )
    for variant in variants[:1] if place.job else variants:
        yield from _step_orderings(variant, ci_run)
    if not place.job:
        # tox and the like hide most CI variables, so also try without them. This reuses the environment.
        without_ci_variables = tuple(each for each in first.variables if each not in exports(ci_run.variables))
        yield replace(_step_orderings(first, ci_run)[0], variables=without_ci_variables, is_fallback=True)
        yield from (_step_orderings(recipe, ci_run)[0] for recipe in others)
        if (older := _with_older_toolchain(first.tools, language)) != first.tools:
            yield replace(_step_orderings(first, ci_run)[0], tools=older, is_fallback=False, is_only_for_failures=True)
        yield replace(found[0], prepare=(), tools=first.tools, services=first.services, is_fallback=True)


def _with_older_toolchain(tools: tuple[Tool, ...], language: Language) -> tuple[Tool, ...]:
    """Returns `tools` with the language's toolchain limited to the older half of the versions that CI tests.

    Pinned packages often fail to build on the newest version.
    """

    def older(tool: Tool) -> Tool:
        series = list(dict.fromkeys(each.split()[0] for each in tool.versions))
        return replace(tool, versions=tuple(series[len(series) // 2 :])) if len(series) > 1 else tool

    return tuple(older(each) if each.name == language.toolchain.package else each for each in tools)


def _assets(source: Source, ci_run: JobSteps, main_language: Language, root: str) -> Assets | None:
    """Returns the packages that the CI job installs for a second language, such as npm's in a Python project."""
    for language in (each for each in ECOSYSTEMS.values() if each is not main_language):
        calls = (call for call in ci_run.other_installs if re.match(language.install.commands, " ".join(call.words)))
        named = [
            posixpath.join(call.folder, *option_values(call.words, *language.tasks.folder_options)) for call in calls
        ]
        folders = [posixpath.normpath(each).removesuffix(".") for each in named]
        if not folders and is_set_up(language, ci_run.leg):
            folders = [root]
        for folder in (install_folder(source, language, each) for each in folders):
            if assets := language.install.for_assets(source.under(folder), ci_run.ci):
                return replace(assets, folder=folder)
    return None


def _test_command_variants(first: Recipe, ci_run: JobSteps, language: Language, *, is_a_job: bool) -> list[Recipe]:
    """Returns `first`, a variant that runs CI's test steps as written, or both, best first.

    The language's command is usually better, since it can select tests. CI's steps may cover tests that it misses.
    """
    prepare, calls = (*ci_run.before_install, *ci_run.after_install), ci_run.ci.calls
    lines = [in_folder(posixpath.join(first.folder, call.folder), " ".join(call.words)) for call in calls]
    if is_a_job and any(re.search(language.widening_option, line) for line in lines):
        return [_with_test_steps(first, tuple(dict.fromkeys(lines)))]  # a task runner repeats them for each version
    as_written = _with_test_steps(replace(first, prepare=prepare), ci_run.tests)
    if not ci_run.tests:
        return [first]
    if first.is_fallback:
        return [replace(as_written, is_fallback=False), first]
    if first.follows_ci:
        needs_network = any(re.search(language.tasks.opaque_runners, line) for line in ci_run.tests)
        return [first] if needs_network else [first, replace(as_written, is_fallback=True)]
    is_a_known_runner = any(re.search(language.test_commands, line) for line in lines)
    return [first, replace(as_written, is_fallback=True)] if is_a_known_runner and not is_a_job else [as_written, first]


def _with_root_relative_paths(recipe: Recipe, root: str) -> Recipe:
    return replace(
        recipe,
        folder=root,
        command=in_folder(root, recipe.command),
        steps=tuple(in_folder(root, step) for step in recipe.steps),
        checks=tuple(in_folder(root, step) for step in recipe.checks),
        origin=tuple(posixpath.join(root, path) for path in recipe.origin),
    )


def _with_ci_setup(recipe: Recipe, ci_run: JobSteps, tools: tuple[Tool, ...]) -> Recipe:
    prepare = (*ci_run.before_install, *ci_run.after_install)
    return replace(
        recipe,
        origin=(ci_run.job.label, *recipe.origin),
        variables=tuple(dict.fromkeys([*recipe.variables, *exports(ci_run.variables)])),
        prepare=(*prepare, *recipe.prepare),
        tools=(*recipe.tools, *tools),
        services=ci_run.services,
        locales=locales_of(ci_run.leg),
        left_out=(*ci_run.left_out, *recipe.left_out),
        needs_no_environment=recipe.needs_no_environment and not (prepare or ci_run.variables or ci_run.services),
    )


def _step_orderings(recipe: Recipe, ci_run: JobSteps) -> list[Recipe]:
    """Returns two variants: with CI's pre-install steps run after our install, and with them run before it.

    Running them before costs an install on every run, so that is the fallback unless the tests need the build.
    """
    early = ci_run.before_install
    run_before_install = replace(recipe, generate=early, prepare=recipe.prepare[len(early) :])
    first, second = (run_before_install, recipe) if recipe.is_essential else (recipe, run_before_install)
    return [first, replace(second, is_fallback=True)]


def _with_test_steps(recipe: Recipe, steps: tuple[str, ...]) -> Recipe:
    command = " && ".join(steps)
    kind = _kind_of(command)
    # A runner that selects tests must be called directly, and these steps may be any script.
    kind = "custom" if kind in owner_of(kind).tests.by_file else kind
    return replace(
        recipe,
        kind=kind,
        command=command,
        steps=steps if len(steps) > 1 else (),
        checks=(),
        for_files="",
        follows_ci=True,
    )


def _kind_of(command: str) -> str:
    """Returns the kind of the first runner that the command names. `make pytest` and `just test` are both "make"."""
    names = [word.rpartition("/")[2] for word in words(command)]
    kind = next((name for name in names if name in owner_of(name).runners), "custom")
    return "make" if kind in ANY_PROJECT.runners else kind


def _likeliest_first(source: Source) -> list[Language]:
    return sorted(ECOSYSTEMS.values(), key=lambda language: not source.present(*language.markers))
