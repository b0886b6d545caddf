"""Turns a recipe into shell lines that fetch with uv, and then install the project offline.

uv is given lists of names, never the project, so none of the project's code runs while there is a network.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from ....formats.source import Source, ini
from ....formats.tables import strings, table
from ....model.recipes import AS_OF_THE_BASE, CHECK_TOOLS, REGISTRY_ONLY, Plan, Recipe, Unavailable
from ....records import digest
from ...install import refuse_changed_lock
from ..tasks import sessions
from . import poetry
from .indexes import WITH_UV, Index, as_uv_project, index_strategy, tied_packages
from .installers import NO_INSTALL
from .locks import LOCK_FILES, pins
from .requirements import Requirements, is_dynamic, is_plain, name_of

PROBE = r"""command -v uv
"${PRJ_PYTHON:-python3}" -ISc 'import os, sys
print(os.path.dirname(os.path.realpath(getattr(sys, "_base_executable", sys.executable))) + "/python%d.%d" % sys.version_info[:2])' """
_NO_BUILDS = "--only-binary :all:"
_VENV = '"$PRJ_CACHE/venv"'
_UV_ON_PATH = 'export PATH="$PRJ_CACHE/uv/bin:$PATH" UV_PYTHON_DOWNLOADS=never UV_LINK_MODE=copy'
_BUILD_TOOLS = 'PYTHONPATH="$PRJ_CACHE/build"'
# A project's scripts may start its programs through `poetry run` and the like. Here the environment is active already.
_RUNNERS = """mkdir -p "$PRJ_CACHE/runners"; for tool in poetry pdm pipenv; do
  printf '%s\\n' '#!/bin/sh' '[ "$1" != run ] || { shift; exec "$@"; }' >"$PRJ_CACHE/runners/$tool"; chmod +x "$PRJ_CACHE/runners/$tool"
done"""
_METADATA = """\
import functools, importlib, os, sys, tempfile
backend, *paths = sys.argv[1:]
sys.path[:1] = paths
module, _, inner = backend.partition(":")
hooks = functools.reduce(getattr, filter(None, inner.split(".")), importlib.import_module(module))
folder = tempfile.mkdtemp()
with open(os.path.join(folder, hooks.prepare_metadata_for_build_wheel(folder), "METADATA"), encoding="utf-8") as file:
    print("\\n" + "".join(line for line in file.read().split("\\n\\n")[0].splitlines(True) if line.startswith(("Name:", "Requires-Dist:"))))
"""


def plan(recipe: Recipe, source: Source, base: Source, toolchain: str, revealed: str | None) -> Plan:
    python, minor = _python(toolchain)
    if not any(need.startswith("lock ") for need in recipe.needs):
        refuse_changed_lock(source, base, LOCK_FILES)
    needs_metadata = is_dynamic(source) and revealed is None
    metadata = "\n".join(re.findall(r"^(?:Name|Requires-Dist): .*", revealed or "", re.M))
    wanted = _gather(recipe, source, base, minor, metadata)
    on_base = {*_gather(recipe, base, base, minor, "").lines} if source is not base else set()
    if lost := set(map(name_of, on_base)).difference(map(name_of, wanted.lines)):
        _refuse_moved_lists(recipe, source, base, minor, lost)
    tools = wanted.for_building
    folders = [folder for folder in wanted.folders if folder != "." or NO_INSTALL not in recipe.needs]
    lines = [] if needs_metadata else ["pytest", *wanted.lines]  # reproductions are run with pytest
    if REGISTRY_ONLY in recipe.needs:  # only the base's URLs are replaced by names; a PR's URLs are still vetted
        addresses = {line for line in _gather(recipe, base, base, minor, metadata).lines if not is_plain(line)}
        lines = [
            name_of(line) if line in addresses else line for line in lines if line not in addresses or " @ " in line
        ]
    lists = {"tools": tools, "wanted": lines, "pins": [*wanted.constraints], "overrides": wanted.overrides}
    names = set(map(name_of, filter(is_plain, lines)))
    tied = {name: index for name, index in tied_packages(source.toml("pyproject.toml")).items() if name in names}
    indexes = [*wanted.options, *(index.url for index in tied.values())]
    sources = frozenset([*indexes, *(line for each in lists.values() for line in each if not is_plain(line))])
    # The base's URL requirements are already installed, and asking for their URLs again would rebuild them.
    careful = lists | {"wanted": [name_of(line) or "pytest" if line in on_base & sources else line for line in lines]}
    read = [source.text(path) for path in _metadata_files(source)] if needs_metadata else []

    strategy = index_strategy(source, wanted.options, uses_uv=WITH_UV in recipe.needs)
    # The operator's strategy overrides the project's.
    export_strategy = f'export UV_INDEX_STRATEGY="${{PRJ_INDEX_STRATEGY:-{strategy}}}"\n' if strategy else ""
    dated = '--exclude-newer "$PRJ_AS_OF"' if AS_OF_THE_BASE in recipe.needs and source is base else ""
    editable = shlex.join(word for folder in folders for word in ("-e", f"./{folder}"))
    install = f"{_BUILD_TOOLS} uv pip install --no-config --offline --no-cache --no-deps --no-build-isolation --no-sources --reinstall {editable}"
    activate = [
        f"{_UV_ON_PATH} VIRTUAL_ENV={_VENV} UV_PROJECT_ENVIRONMENT={_VENV} UV_NO_SYNC=1",
        'PATH="$VIRTUAL_ENV/bin:$PATH:$PRJ_CACHE/build/bin:$PRJ_CACHE/runners"',
        "unset PYTHONPATH" if "." in folders else 'export PYTHONPATH="$PWD/src:$PWD"',
    ]
    return Plan(
        digest(python, lists, [*wanted.options], read, strategy, *tied.items()),
        fetch=export_strategy + _fetch(python, lists, wanted.options, tied, dated),
        careful_fetch=export_strategy + _fetch(python, careful, wanted.options, tied, _NO_BUILDS),
        public_fetch=_fetch(python, careful, (), {}, _NO_BUILDS),
        names=frozenset(filter(None, map(name_of, filter(is_plain, [*tools, *lines])))),
        registries=tuple(re.findall(r"\w+://\S+", " ".join(indexes))),
        sources=sources,
        build=f'{_RUNNERS}\npython -m compileall -q -j 0 "$VIRTUAL_ENV/lib" "$PRJ_CACHE/build" >/dev/null || :',
        warm=install if folders and not needs_metadata else "",
        install=install if folders else "",
        activate="\n".join(activate),
        tool=_uv(toolchain),
        reveal=_reveal(source) if needs_metadata else "",
    )


def tools_plan(packages: Sequence[str], constraints: Sequence[str], toolchain: str) -> Plan:
    """Installs linters in their own environment, so that they cannot affect the tests."""
    python, venv = _python(toolchain)[0], f'"$PRJ_CACHE/{CHECK_TOOLS}"'
    fetch = f"""set -e; {_UV_ON_PATH}; cd "$HOME"
printf '%s\\n' {shlex.join(packages)} >wanted.txt
printf '%s\\n' {shlex.join(["", *constraints])} >pins.txt
uv venv --python {shlex.quote(python)} {venv}
uv pip install --python {venv} -r wanted.txt -c pins.txt"""
    names = frozenset(map(name_of, packages))
    return Plan(
        ", ".join(packages), fetch=fetch, careful_fetch=f"{fetch} {_NO_BUILDS}", names=names, tool=_uv(toolchain)
    )


def limits(source: Source) -> dict[str, str]:
    project = source.toml("pyproject.toml")
    in_setup = re.search(r"""python_requires *= *["']([^"']+)""", source.text("setup.py"))
    ranges = {
        "pyproject.toml": table(project, "project").get("requires-python")
        or table(project, "tool", "poetry", "dependencies").get("python"),
        "setup.cfg": ini(source.text("setup.cfg")).get("options", {}).get("python_requires"),
        "setup.py": in_setup and in_setup[1],
    }
    return next(({file: str(text)} for file, text in ranges.items() if text), {})


def _python(toolchain: str) -> tuple[str, int]:
    if not (found := re.search(r"^/.*/python3\.(\d+)$", toolchain, re.M)):
        raise Unavailable("Python 3 does not start in the sandbox. Name a version in prj_tools, such as python:3.13")
    return found[0], int(found[1])


def _gather(recipe: Recipe, source: Source, base: Source, minor: int, metadata: str) -> Requirements:
    wanted = Requirements(source, metadata)
    wanted.add_package(".")
    for kind, _, name in (need.partition(" ") for need in recipe.needs):
        folder, _, inner = name.rpartition(":")
        if kind == "group":
            wanted.add_group(inner, folder or ".")
        elif kind == "extra":
            wanted.add_package(folder or ".", [inner])
        elif (kind, name) == ("file", "Pipfile"):
            packages = table(source.toml(name), "packages") | table(source.toml(name), "dev-packages")
            wanted.add(poetry.main({"dependencies": packages}))
        elif kind == "file":
            wanted.add_file(name)
        elif kind == "package":
            wanted.add([name])
        elif kind in ("tox", "nox", "hatch") and (session := sessions(source, minor, name).get(kind)):
            wanted.add(line for line in session.lines if "{" not in line)
            wanted.add_package(".", session.extras)
            for group in session.groups:
                wanted.add_group(group)
    for lock in (need[5:] for need in recipe.needs if need.startswith("lock ")):
        # A PR that moves to another package manager brings its versions in that manager's lock.
        lock = next(iter(source.present(lock, *(each for each in LOCK_FILES if each not in base.files))), lock)
        # If a PR changes a requirement but not the lock, the requirement wins and the lock is ignored.
        is_behind = source is not base and source.content(lock) == base.content(lock)
        if not (is_behind and {*wanted.lines} - {*_gather(recipe, base, base, minor, metadata).lines}):
            asked = {name_of(need[8:]) for need in recipe.needs if need.startswith("package ") and "=" in need}
            wanted.constraints |= dict.fromkeys(pin for pin in pins(source, lock) if name_of(pin) not in asked)
    return wanted


def _refuse_moved_lists(recipe: Recipe, source: Source, base: Source, minor: int, lost: set[str]) -> None:
    """Raises Unavailable if the PR removes a whole dependency list from which the recipe installs `lost` packages.

    The PR has probably moved the list. Its tests would then fail only because we use the base's recipe.
    """

    def names(revision: Source, *needs: str) -> set[str]:
        return set(map(name_of, _gather(replace(recipe, needs=needs), revision, revision, minor, "").lines))

    required, required_on_base = names(source), names(base)  # what the project itself requires
    for need in recipe.needs:
        is_gone = need.removeprefix("file ") not in source.files and names(source, need) == required
        if is_gone and not lost.isdisjoint(names(base, need) - required_on_base):
            raise Unavailable(f"it removes a list of dependencies that the base's recipe installs ({need.strip()})")


def _fetch(
    python: str, lists: dict[str, list[str]], options: Iterable[str], tied: Mapping[str, Index], flags: str
) -> str:
    def listed(name: str) -> str:
        lines = [*(options if name in ("tools", "wanted") else ()), *lists[name]]
        return f"printf '%s\\n' {shlex.join(lines) or shlex.quote('')} >{name}.txt"

    install = f"uv pip install --python {_VENV} {flags}"
    steps = [
        _UV_ON_PATH,
        'cd "$HOME"',
        *map(listed, lists),
        # A PR reuses its base's venv, unless it asks for another Python.
        f'[ {_VENV}/bin/python -ef {shlex.quote(python)} ] || rm -rf {_VENV} "$PRJ_CACHE/build"',
        f"[ -d {_VENV} ] || uv venv --python {shlex.quote(python)} {_VENV}",
    ]
    if lists["tools"]:
        steps.append(f'{install} --target "$PRJ_CACHE/build" -r tools.txt')
    if tied:
        steps.append(f"mkdir -p tied; printf %s {shlex.quote(as_uv_project(tied))} >tied/pyproject.toml")
        install += " -r tied/pyproject.toml"
    if lists["wanted"]:  # last, since starting this Python afterwards would run the packages' .pth files
        steps.append(f"{install} --exact -r wanted.txt -c pins.txt --override overrides.txt")
    return "\n".join(["set -e", *steps])


def _uv(toolchain: str) -> Plan | None:
    """Installs uv, if the machine lacks it."""
    if re.search(r"/uv$", toolchain, re.M):
        return None
    fetch = f"""set -e; cd "$HOME"
for python in python3 {shlex.quote(_python(toolchain)[0])}; do
  "$python" -m pip -V >/dev/null 2>&1 || {{ "$python" -m venv --clear pip >/dev/null 2>&1 && python=pip/bin/python; }} || continue
  exec "$python" -m pip install --only-binary :all: --target "$PRJ_CACHE/uv" uv
done
echo "error: uv is not on PATH, and no Python here has pip to install it with"; exit 1"""
    return Plan("uv", fetch=fetch)


def _metadata_files(source: Source) -> list[str]:
    lists = (
        path for path in source.files if "req" in path and path.endswith((".txt", ".in")) and not path.startswith("doc")
    )
    return [*source.present("setup.py", "setup.cfg", "pyproject.toml"), *sorted(lists)[:50]]


def _reveal(source: Source) -> str:
    system = table(source.toml("pyproject.toml"), "build-system")
    backend = str(system.get("build-backend", "setuptools.build_meta:__legacy__"))
    return f"{_BUILD_TOOLS} python -c {shlex.quote(_METADATA)} {shlex.join([backend, *strings(system.get('backend-path'))])}"
