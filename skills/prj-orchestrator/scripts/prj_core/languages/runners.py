"""Lists the recipes for a place, likeliest first. Everything comes from config or the base, never from a PR."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from ..formats.shell import in_folder, words
from ..formats.source import Source
from ..model.recipes import Assets, Recipe, Runner, Tool
from .ci_recipes import Followed, follow, is_set_up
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
    """At the root, returns those of the main language, or of the one whose runner the operator configured."""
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
        distinct.setdefault(replace(recipe, is_fallback=False, mends_failures=False, origin=(), left_out=()), recipe)
    return list(distinct.values())


def _recipes(source: Source, place: Place, language: Language, configured: Runner | None) -> Iterator[Recipe]:
    """CI's way comes first. The ways that the manifests suggest follow, for whatever CI leaves unsaid or we cannot do."""
    root = install_folder(source, language, place.folder)
    own = source.under(root)
    followed = follow(source, [place.job] if place.job else [each.job for each in test_jobs_of(source)], place, root)
    ci = followed.ci if followed else CiJob(place.folder.removeprefix(root).lstrip("/"))
    found = [_from_the_root(recipe, root) for recipe in language.install.recipes(own, ci)]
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
    if not (followed and found):
        yield from () if place.job else found
        return
    tools = tools_of_job(followed.job, followed.leg, source)
    first, *others = (_as_in_ci(recipe, followed, tools) for recipe in found)
    if assets := _assets(source, followed, language, root):
        builders = "|".join(ECOSYSTEMS[assets.ecosystem].toolchain.programs)
        if re.search(rf"\b(?:{builders})\b", " ".join(first.prepare)):
            first, *others = (replace(each, assets=assets) for each in (first, *others))
        else:  # the project's own build may call them
            others.insert(0, replace(first, assets=assets, is_idle=False, is_fallback=True))
    ways = [first] if configured else _ways_to_test(first, followed, language, is_a_job=place.job is not None)
    for way in ways[:1] if place.job else ways:
        yield from _orders_of_steps(way, followed)
    if not place.job:
        # A task runner such as tox hides most of the job's variables from the tests. Trying that takes no new build.
        own_variables = tuple(each for each in first.variables if each not in exports(followed.variables))
        yield replace(_orders_of_steps(first, followed)[0], variables=own_variables, is_fallback=True)
        yield from (_orders_of_steps(recipe, followed)[0] for recipe in others)
        if (older := _on_an_older_leg(first.tools, language)) != first.tools:
            yield replace(_orders_of_steps(first, followed)[0], tools=older, is_fallback=False, mends_failures=True)
        yield replace(found[0], prepare=(), tools=first.tools, services=first.services, is_fallback=True)


def _on_an_older_leg(tools: tuple[Tool, ...], language: Language) -> tuple[Tool, ...]:
    """Pinned packages often no longer build on the newest version that CI tests. The middle one is a safer bet."""

    def older(tool: Tool) -> Tool:
        series = list(dict.fromkeys(each.split()[0] for each in tool.versions))
        return replace(tool, versions=tuple(series[len(series) // 2 :])) if len(series) > 1 else tool

    return tuple(older(each) if each.name == language.toolchain.package else each for each in tools)


def _assets(source: Source, followed: Followed, own: Language, root: str) -> Assets | None:
    """Returns another language's packages, if the job installs some."""
    for language in (each for each in ECOSYSTEMS.values() if each is not own):
        calls = (call for call in followed.other_installs if re.match(language.install.commands, " ".join(call.words)))
        named = [
            posixpath.join(call.folder, *option_values(call.words, *language.tasks.folder_options)) for call in calls
        ]
        folders = [posixpath.normpath(each).removesuffix(".") for each in named] or [root] * is_set_up(
            language, followed.leg
        )
        for folder in (install_folder(source, language, each) for each in folders):
            if assets := language.install.for_assets(source.under(folder), followed.ci):
                return replace(assets, folder=folder)
    return None


def _ways_to_test(first: Recipe, followed: Followed, language: Language, *, is_a_job: bool) -> list[Recipe]:
    """A language's own command is best, since it can select tests. CI's steps as written keep what it may have missed."""
    prepare, calls = (*followed.before_install, *followed.after_install), followed.ci.calls
    lines = [in_folder(posixpath.join(first.folder, call.folder), " ".join(call.words)) for call in calls]
    if is_a_job and any(re.search(language.widening_option, line) for line in lines):
        return [_running(first, tuple(dict.fromkeys(lines)))]  # a task runner repeats them for each version
    as_written = _running(replace(first, prepare=prepare), followed.tests)
    if not followed.tests:
        return [first]
    if first.is_fallback:
        return [replace(as_written, is_fallback=False), first]
    if first.follows_ci:
        needs_network = any(re.search(language.tasks.opaque_runners, line) for line in followed.tests)
        return [first] if needs_network else [first, replace(as_written, is_fallback=True)]
    is_a_known_runner = any(re.search(language.test_commands, line) for line in lines)
    return [first, replace(as_written, is_fallback=True)] if is_a_known_runner and not is_a_job else [as_written, first]


def _from_the_root(recipe: Recipe, root: str) -> Recipe:
    return replace(
        recipe,
        folder=root,
        command=in_folder(root, recipe.command),
        steps=tuple(in_folder(root, step) for step in recipe.steps),
        checks=tuple(in_folder(root, step) for step in recipe.checks),
        origin=tuple(posixpath.join(root, path) for path in recipe.origin),
    )


def _as_in_ci(recipe: Recipe, followed: Followed, tools: tuple[Tool, ...]) -> Recipe:
    prepare = (*followed.before_install, *followed.after_install)
    return replace(
        recipe,
        origin=(followed.job.label, *recipe.origin),
        variables=tuple(dict.fromkeys([*recipe.variables, *exports(followed.variables)])),
        prepare=(*prepare, *recipe.prepare),
        tools=(*recipe.tools, *tools),
        services=followed.services,
        locales=locales_of(followed.leg),
        left_out=(*followed.left_out, *recipe.left_out),
        is_idle=recipe.is_idle and not (prepare or followed.variables or followed.services),
    )


def _orders_of_steps(recipe: Recipe, followed: Followed) -> list[Recipe]:
    """Steps that CI runs before it installs the project cost an install for each run, and only a build may need them."""
    early = followed.before_install
    generating = replace(recipe, generate=early, prepare=recipe.prepare[len(early) :])
    first, second = (generating, recipe) if recipe.is_essential else (recipe, generating)
    return [first, replace(second, is_fallback=True)]


def _running(recipe: Recipe, steps: tuple[str, ...]) -> Recipe:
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
    """The first runner named wins: `make pytest` is of kind make. So is `just test`, since it too may run anything."""
    names = [word.rpartition("/")[2] for word in words(command)]
    kind = next((name for name in names if name in owner_of(name).runners), "custom")
    return "make" if kind in ANY_PROJECT.runners else kind


def _likeliest_first(source: Source) -> list[Language]:
    return sorted(ECOSYSTEMS.values(), key=lambda language: not source.present(*language.markers))
