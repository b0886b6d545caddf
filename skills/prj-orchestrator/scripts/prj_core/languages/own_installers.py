"""Installs a project by running its package manager on the base during the fetch, and keeping the home folder.

Such a manager runs its manifests as code, so a PR that changes a manifest is fetched only if the PR is trusted.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..formats.shell import in_folder
from ..formats.source import Source
from ..model.recipes import Access, Plan, Recipe, Tool, Unavailable
from ..records import digest
from .install import CiJob, Installer
from .packages import Packages, read_setting_file, with_logins

RUN = "run "  # the prefix of a need that is a shell line for the fetch. A model may not propose such a need
_AT_HOME = 'export HOME="$PRJ_CACHE/home"; export PATH="$HOME/bin:$HOME/.local/bin:$PATH"'
# The operator's settings are copied into the kept home folder, and removed once the installer has run.
_FETCH = """settings=$HOME; {at_home}; mkdir -p "$HOME/bin"; cp -R "$settings/." "$HOME"
export GITHUB_WORKSPACE="$(cd {root} && pwd)" RUNNER_TEMP="$TMPDIR" GITHUB_ENV=/dev/null GITHUB_PATH=/dev/null
({lines}
) || exit
cd "$settings" && find . -type f | while IFS= read -r file; do rm -f "$HOME/$file"; done"""


@dataclass(frozen=True)
class Manager:
    """One package manager. Its lines start in the project's folder."""

    program: str
    manifests: tuple[str, ...]  # a project that has one of these uses it
    files: str  # matches the paths that decide what it fetches
    command: Callable[[Source], str]  # runs all the tests; empty if there is no telling how
    steps: Callable[[Source, CiJob], Iterable[str]]  # the fetch's lines. None may run a test
    fetch: str = "{steps}"  # a script that wraps `steps`
    narrows: str = "(?!)"  # matches a command that runs only some of the tests
    activate: str = ""
    warm: str = ""
    install: str = ""
    keeps: str = ".*"  # must not match anything that the steps build from the project's own code
    wrapper: str = ""  # a script of the project's that downloads the program
    tools: Callable[[Source], tuple[Tool, ...]] = lambda source: ()  # the tools needed besides the language's toolchain


def own_installer(ecosystem: str, *managers: Manager, probe: str, commands: str, packages: Packages) -> Installer:
    return Installer(
        partial(_recipes, ecosystem, managers),
        partial(_plan, managers),
        probe="\n".join([probe, *(f"command -v {each.program}" for each in managers)]),
        dependency_files="|".join(rf"(?:^|/)(?:{each.files})$" for each in managers),
        commands=commands,
        packages=packages,
    )


def as_written(ci: CiJob) -> str:
    return " && ".join(in_folder(folder, command) for folder, command in ci.commands)


def plan_of(manager: Manager, recipe: Recipe, source: Source, base: Source, toolchain: str) -> Plan:
    if not (steps := [f"({need.removeprefix(RUN)})" for need in recipe.needs if need.startswith(RUN)]):
        return Plan("")
    origin = (path.removeprefix(f"{recipe.folder}/") for path in recipe.origin)
    paths = sorted({*origin, *_dependency_files(manager, source), *_dependency_files(manager, base)})
    files = {path: source.content(path) for path in paths if path in source.files or path in base.files}
    variables = [f"export {each}" for each in recipe.variables]
    lines = "\n".join([*variables, manager.fetch.replace("{steps}", " &&\n".join(steps))])
    return Plan(
        digest(toolchain, {path: content.hex() for path, content in files.items() if content is not None}),
        files,
        fetch=_FETCH.format(at_home=_AT_HOME, root=posixpath.relpath(".", recipe.folder or "."), lines=lines),
        runs_changed=tuple(path for path, content in files.items() if content != base.content(path)),
        warm=manager.warm,
        install=manager.install,
        activate=f"{_AT_HOME}\n{manager.activate}",
        keeps=manager.keeps,
    )


def operators_access(files: Mapping[str, Path], variables: Mapping[str, str], secret: str) -> Access:
    """`files` maps a path in the fetch's home folder to the operator's file. `secret` captures a password in them."""
    texts = {name: text for name, path in files.items() if (text := read_setting_file(path))}
    text = "\n".join([*texts.values(), *(f"{name}: {value}" for name, value in variables.items())])
    urls = re.findall(r"(?:https?://[^\s/\"'<>@]+@|file:///)[^\s\"'<>]+", text)  # those with a login or a folder
    return with_logins(Access(variables, texts, (), tuple(urls), tuple(re.findall(secret, text))), {}, Path("/"))


def _dependency_files(manager: Manager, source: Source) -> list[str]:
    return list(filter(re.compile(rf"(?:.*/)?(?:{manager.files})").fullmatch, source.files))


def _recipes(ecosystem: str, managers: Iterable[Manager], source: Source, ci: CiJob) -> Iterator[Recipe]:
    """Yields a recipe per manager in use. It ranks below CI's test steps as written, unless CI runs only some tests."""
    lines = "\n".join(" ".join(call.words) for call in ci.calls)
    for manager in sorted(managers, key=lambda each: each.program not in lines):
        if (origin := source.present(*manager.manifests)) and (command := manager.command(source) or as_written(ci)):
            needs = (manager.program, *(RUN + step for step in dict.fromkeys(manager.steps(source, ci))))
            is_fallback = bool(ci.commands) and not re.search(manager.narrows, lines)
            yield Recipe(
                ecosystem, "custom", command, needs, origin, tools=manager.tools(source), is_fallback=is_fallback
            )


def _plan(
    managers: Iterable[Manager], recipe: Recipe, source: Source, base: Source, toolchain: str, revealed: str | None
) -> Plan:
    if not (manager := next((each for each in managers if each.program in recipe.needs), None)):
        return Plan("")
    if f"/{manager.program}\n" not in toolchain and manager.wrapper not in base.files:
        raise Unavailable(f"{manager.program} is not on PATH. Install it")
    return plan_of(manager, recipe, source, base, toolchain)
