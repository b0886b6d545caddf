"""The recipes for testing a Python project, likeliest first."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from dataclasses import replace

from ....formats.source import Source
from ....formats.tables import table
from ....model.recipes import AS_OF_THE_BASE, REGISTRY_ONLY, Recipe, Runner, Tool
from ...install import CiJob
from ...paths import is_test_material
from ...tasks import exports
from ..tasks import TASKS, TOX_ENV_NAME, sessions
from ..tests import commands
from .indexes import WITH_UV
from .installers import NO_INSTALL, default_groups, needs_of, scoped
from .locks import LOCK_FILES
from .requirements import extras_of, groups_of, is_dynamic, is_installable, setup_argument

_FOR_TESTS = re.compile(r"(?:unit-?)?test(?:s|ing)?(?:-(?:core|base|common|extras?|utils))?|pytest")
_FOR_DEVELOPERS = re.compile(r"dev(?:el|elop|elopment)?|ci")
_REQUIREMENTS_FILE = re.compile(r"(?:(?:tests?|testing|ci|requirements|reqs)/)?[\w.-]*\.(?:txt|in|pip)")
# Where a PR would put the first dependency of a project that has none.
_USUAL_NEEDS = (
    *(f"{kind} {name}" for kind in ("group", "extra") for name in ("test", "tests", "dev")),
    *(f"file requirements{suffix}.txt" for suffix in ("", "-test", "-dev")),
)
_COMPILED = (".c", ".cc", ".cpp", ".pyx", ".rs")
# GitHub's runners have the libraries that these drivers are compiled against, so no workflow mentions them.
_LIBRARIES = {r"\bmysqlclient\b": "mariadb-connector-c", r"\bpsycopg2(?![\w-])": "libpq"}
# Plug-ins that these pytest settings require, though the project may not declare them.
_PLUGINS = {
    r"addopts[^\n]*(?:\n[ \t].*){0,30}?--cov": "pytest-cov",
    r"addopts[^\n]*(?:\n[ \t].*){0,30}?(?:[ \"']-n ?(?:auto|\d|\")|--numprocesses)": "pytest-xdist",
    r"^asyncio_mode|--asyncio-mode": "pytest-asyncio",
    r"pytest[^\n]*\](?:\n[^\[\n].*){0,30}?\ntimeout *=": "pytest-timeout",
    r"^DJANGO_SETTINGS_MODULE": "pytest-django",
}


def find_recipes(source: Source, ci: CiJob) -> Iterator[Recipe]:
    package = source.under(ci.folder)
    lines = [" ".join(call.words) for call in ci.calls]
    has_sessions = not ci.file or any(
        re.search(TASKS.opaque_runners, command) for command in (*lines, *(each for _, each in ci.commands))
    )
    declared = sessions(source, sys.version_info.minor) if not ci.folder else {}
    usual = commands.of_sessions(source, declared.values())
    by_layout = commands.inside(ci.folder, commands.by_layout(package))
    in_tox = {call.variables.get(TOX_ENV_NAME, "") for call in ci.calls}
    tox_name = in_tox.pop() if len(in_tox) == 1 else ""
    steps = [] if has_sessions and usual and not tox_name else commands.as_in_ci(source, ci.calls)
    by_script = commands.inside(ci.folder, commands.as_declared(package, ()))
    if not (runner := commands.joined(steps) or usual or by_script or by_layout):
        return
    named = _needs_named_for(source, ci.folder, _FOR_TESTS) + [
        f"package {line}" for line in setup_argument(source, "tests_require")
    ]
    for_developers = [*_needs_named_for(source, ci.folder, _FOR_DEVELOPERS), *default_groups(source, ci.folder)]
    for_developers += [f"file {path}" for path in source.present("requirements.txt", "Pipfile")]
    from_ci = [need for call in ci.installs for need in needs_of(call, source)]
    guessed = [*named, *(f"tox {tox_name}" if tool == "tox" and tox_name else tool for tool in declared)]
    if not (named or any(each.lines or each.extras or each.groups for each in declared.values())):
        guessed += for_developers
    elif not is_installable(source):
        guessed += [f"file {path}" for path in source.present("requirements.txt")]
    in_a_session = bool(has_sessions and declared and ci.file)  # a session ignores what CI has installed
    first = guessed if in_a_session or not from_ci else from_ci
    if not (first or _declares_a_package(source) or source.folder) and runner == by_layout:
        yield Recipe("python", runner.kind, runner.command, _USUAL_NEEDS, needs_no_environment=True)
        return

    lock = [f"lock {path}" for path in source.present(*LOCK_FILES)[:1]]
    settings = "\n".join(map(source.text, source.present("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini")))
    plugins = [
        f"package {name}"
        for pattern, name in _PLUGINS.items()
        if runner.kind == "pytest" and re.search(pattern, settings, re.M)
    ]
    files = [
        *source.present("pyproject.toml", "setup.py", "setup.cfg"),
        *(session.file for session in declared.values()),
    ]
    is_compiled = is_installable(source) and any(
        path.endswith(_COMPILED) and not is_test_material(path) for path in source.files
    )
    in_sessions = {
        name: value
        for each in declared.values()
        for name, value in each.variables.items()
        if value and "{" not in value
    }
    variables = tuple(exports(in_sessions)) if not steps else ()
    variables += tuple(commands.variables_of(ci.calls) if steps else ())
    in_use = sessions(source, sys.version_info.minor, tox_name) if declared and tox_name else declared
    common_needs = [f"package ./{ci.folder}"] if ci.folder else []
    if any(re.match("uv pip (?!.*unsafe-)", " ".join(call.words)) for call in ci.installs):
        common_needs.append(WITH_UV)

    def recipe(*needs: str, runner: Runner = runner, is_fallback: bool = False) -> Recipe:
        read = [need.partition(" ")[2] for need in needs if need.startswith(("lock ", "file "))]
        origin = tuple(dict.fromkeys([*files, *read]))
        wanted = tuple(dict.fromkeys([*common_needs, *needs, *plugins]))
        lists = (source.text(path) for path in origin if not path.endswith("tox.ini"))
        listed = "\n".join([*wanted, *lists, *(line for each in in_use.values() for line in each.lines)])
        return Recipe(
            "python",
            runner.kind,
            runner.command,
            wanted,
            origin,
            steps=tuple(each.command for each in steps) if len(steps) > 1 and runner == commands.joined(steps) else (),
            variables=variables,
            tools=tuple(Tool(name) for pattern, name in _LIBRARIES.items() if re.search(pattern, listed)),
            prepare=ci.inside_tests if steps else (),
            follows_ci=bool(ci.file) and runner == (commands.joined(steps) or (has_sessions and usual)),
            is_fallback=is_fallback,
            skips_the_build=NO_INSTALL in needs,
            is_essential=is_compiled,
        )

    yield recipe(*lock, *first)
    yield recipe(*lock, *first, runner=by_layout or runner, is_fallback=True)
    if not lock:
        yield replace(recipe(*first, AS_OF_THE_BASE), is_only_for_failures=True)
    has_extras = is_dynamic(source) or extras_of(package.toml("pyproject.toml"))
    if has_extras:
        yield recipe(*lock, *first, *from_ci, *guessed, *for_developers, f"extra {scoped(ci.folder, '*')}")
    yield recipe(*lock, *first, *from_ci, *guessed, *for_developers, is_fallback=bool(has_extras))
    yield recipe(*lock, *first, REGISTRY_ONLY, is_fallback=True)
    if not is_compiled:
        yield recipe(*lock, *first, NO_INSTALL, is_fallback=True)
    for each in dict.fromkeys(
        filter(None, [runner, by_layout, commands.inside(ci.folder, Runner("pytest", commands.PYTEST))])
    ):
        yield recipe(*(named or for_developers), runner=each, is_fallback=True)
    yield recipe(is_fallback=True)


def _declares_a_package(source: Source) -> bool:
    project = source.toml("pyproject.toml")
    wants = table(project, "project").keys() & {"dependencies", "dynamic", "scripts", "entry-points"}
    has_any = any(table(project, "project")[key] for key in wants)
    return has_any or "build-system" in project or "setup.py" in source.files or bool(table(project, "tool", "poetry"))


def _needs_named_for(source: Source, folder: str, purpose: re.Pattern[str]) -> list[str]:
    project = source.under(folder).toml("pyproject.toml")
    extras = list(extras_of(project))
    if is_dynamic(source):  # a wrong guess is harmless: an unknown extra adds nothing
        text = "\n".join(map(source.text, ("setup.py", "setup.cfg", "pyproject.toml")))
        extras += re.findall(r"""(?:["']|^[ \t]*)([a-z-]+)(?:["'] *[:\]]| *=)""", text, re.M)
    files = [path for path in source.files if "req" in path and _REQUIREMENTS_FILE.fullmatch(path)]
    files = [path for path in files if not (path.endswith(".in") and f"{path[:-3]}.txt" in files)]

    def subject(path: str) -> str:
        return "-".join(word for word in re.split(r"[/_.-]", path)[:-1] if not word.startswith("req"))

    return [
        *(f"group {name}" for name in groups_of(source.toml("pyproject.toml")) if purpose.fullmatch(name)),
        *(f"group {scoped(folder, name)}" for name in groups_of(project) if folder and purpose.fullmatch(name)),
        *(f"extra {scoped(folder, name)}" for name in dict.fromkeys(extras) if purpose.fullmatch(name)),
        *(f"file {path}" for path in sorted(files) if purpose.fullmatch(subject(path))),
    ]
