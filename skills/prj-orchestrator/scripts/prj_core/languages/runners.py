"""Chooses a project's test command and recipes. Everything comes from config or the base, never from a PR."""

from __future__ import annotations

import re
import shlex
from dataclasses import replace

from ..formats.source import Source
from ..model.recipes import Recipe, Runner
from .language import Language
from .registry import ECOSYSTEMS, owner_of


def configured_runner(command: str, base: str) -> Runner:
    words = [word.rpartition("/")[2] for word in shlex.split(command)]
    # The first runner named wins: `make pytest` is of kind make.
    kind = next((word for word in words if word in owner_of(word).runners), "custom")
    return owner_of(kind).tests.as_configured(Runner(kind, command, base))


def plain_runner(source: Source, base: str) -> Runner | None:
    """Returns the runner to use when we build no environment."""
    runners = (language.tests.runner(source) for language in _likeliest_first(source))
    return next((replace(runner, base=base) for runner in runners if runner), None)


def recipes(source: Source, configured: Runner | None = None) -> list[Recipe]:
    """Returns the recipes of the project's main language, or of the one whose runner the operator configured."""
    named = [each for each in ECOSYSTEMS.values() if configured and re.search(each.test_commands, configured.command)]
    found: list[Recipe] = []
    for language in (*named, *_likeliest_first(source)):
        found = list(language.install.recipes(source))
        if found or (not configured and language.tests.runner(source)):
            break
    if configured:
        found = [replace(each, kind=configured.kind, command=configured.command, steps=(), checks=()) for each in found]
    distinct: dict[Recipe, Recipe] = {}
    for recipe in found:
        distinct.setdefault(replace(recipe, is_fallback=False, mends_failures=False, origin=()), recipe)
    return list(distinct.values())


def _likeliest_first(source: Source) -> list[Language]:
    return sorted(ECOSYSTEMS.values(), key=lambda language: not source.present(*language.markers))
