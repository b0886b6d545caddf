"""Fallback for unsupported build tools: replays the project's CI steps. Only the install steps get the network."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from ...formats.source import Source
from ...model.recipes import Plan, Recipe
from ..install import CiJob, Installer
from ..own_installers import RUN, Manager, as_written, plan_of

_DOWNLOADS = r"(?:curl|wget|git clone)\b.*\bhttps://(?!localhost|127\.)"
_INSTALLS = r"(?:cpanm?|cpm|carton|shards|luarocks)\b|(?!sudo|apt|brew|git )\S+ (?:pub )?(?:restore|fetch|update|get|get-deps|deps\.get|local\.\w+)\b"
_MANIFESTS = (
    r"[^/]*\.(?:lock|rockspec|cabal|opam|nimble|[cf]sproj|sbt|zon)|cpanfile(?:\.snapshot)?|(?:Makefile|Build)\.PL|mix\.exs"
    r"|(?:pubspec|stack|shard)\.ya?ml|Package\.(?:swift|resolved)|project\.clj|deps\.edn|rebar\.config|Directory\.\w+\.props"
)
_SHELL_MANAGER = Manager(
    "sh", (), _MANIFESTS, lambda source: "", lambda source, ci: (), fetch='cd "$GITHUB_WORKSPACE"\n{steps}'
)


def _recipes(source: Source, ci: CiJob) -> Iterator[Recipe]:
    if not ci.commands:
        return
    tests_only = Recipe("make", "custom", as_written(ci), is_fallback=True)
    if ci.installing:
        steps = [step for step in ci.before_tests if step in ci.installing or step.startswith("mkdir ")]
        named_files = _files_named(" ".join(steps), source)
        named_files += _files_named(
            " ".join(map(source.text, named_files)), source
        )  # a script may read a list of versions
        makefiles = source.present("Makefile") if re.search(r"\bmake ", " ".join(steps)) else ()
        manifests = [path for path in source.files if re.fullmatch(_MANIFESTS, path)]
        # A step may also install the project itself, so the steps that work offline are repeated for each revision.
        offline_installs = tuple(step for step in ci.installing if not re.search(_DOWNLOADS, step))
        origin = tuple(dict.fromkeys([*named_files, *makefiles, *manifests]))
        yield replace(tests_only, needs=tuple(RUN + step for step in steps), origin=origin, prepare=offline_installs)
    yield tests_only


def _files_named(text: str, source: Source) -> tuple[str, ...]:
    return source.present(*sorted({word.removeprefix("./") for word in re.findall(r"[\w./-]+", text)}))


def _plan(recipe: Recipe, source: Source, base: Source, toolchain: str, revealed: str | None) -> Plan:
    return plan_of(_SHELL_MANAGER, recipe, source, base, toolchain)


INSTALLER = Installer(_recipes, _plan, commands=f"{_DOWNLOADS}|{_INSTALLS}")
