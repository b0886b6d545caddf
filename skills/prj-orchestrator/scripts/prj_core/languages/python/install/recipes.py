"""The ways in which a Python project might be tested, likeliest first."""

from __future__ import annotations

import re
import shlex
import sys
from collections.abc import Iterator
from dataclasses import replace

from ....formats.shell import words
from ....formats.source import Source
from ....formats.tables import table
from ....model.recipes import AS_OF_THE_BASE, Recipe, Runner
from ...workflows import test_jobs
from .. import LANGUAGE
from ..tasks import sessions
from ..tasks.session import Session, installed_by
from ..tests import commands
from .locks import LOCK_FILES
from .requirements import extras_of, groups_of, is_dynamic, is_installable, is_plain, name_of, setup_argument

NO_INSTALL, NAMES_ONLY = "no-install", "registry-only"
_FOR_TESTS = re.compile(r"(?:unit-?)?test(?:s|ing)?(?:-(?:core|base|common|extras?|utils))?|pytest")
_FOR_DEVELOPERS = re.compile(r"dev(?:el|elop|elopment)?|ci")
_REQUIREMENTS_FILE = re.compile(r"(?:(?:tests?|testing|ci|requirements|reqs)/)?[\w.-]*\.(?:txt|in|pip)")
_INSTALLS = re.compile(
    r"\b(?:pip3? install|uv sync|poetry (?:install|sync)|pdm (?:install|sync))\b(.*)|\buv run((?: -\S+(?: [\w,-]+(?= -| [\w-]+))?)*)"
)
_NOT_NEEDED = re.compile(
    r"pip|uv|tox.*|nox.*|poetry.*|pdm|hatch|pipx|pipenv|codecov|coveralls|pre-commit|twine|virtualenv"
)
# Where a PR would put the first dependency of a project that has none.
_USUAL_NEEDS = (
    *(f"{kind} {name}" for kind in ("group", "extra") for name in ("test", "tests", "dev")),
    *(f"file requirements{suffix}.txt" for suffix in ("", "-test", "-dev")),
)
_COMPILED = (".c", ".cc", ".cpp", ".pyx", ".rs")
# Plug-ins that these pytest settings require, though the project may not declare them.
_PLUGINS = {
    r"addopts[^\n]*(?:\n[ \t].*){0,30}?--cov": "pytest-cov",
    r"addopts[^\n]*(?:\n[ \t].*){0,30}?(?:[ \"']-n ?(?:auto|\d|\")|--numprocesses)": "pytest-xdist",
    r"^asyncio_mode|--asyncio-mode": "pytest-asyncio",
    r"pytest[^\n]*\](?:\n[^\[\n].*){0,30}?\ntimeout *=": "pytest-timeout",
    r"^DJANGO_SETTINGS_MODULE": "pytest-django",
}


def find_recipes(source: Source) -> Iterator[Recipe]:
    declared = sessions(source, sys.version_info.minor)
    ci = _ci_session(source)
    own_lines = [line for session in declared.values() for line in session.commands]
    runners = [
        commands.as_declared(source, own_lines) if own_lines else None,
        commands.as_declared(source, ci.commands),
    ]
    if not (runner := next(filter(None, [*runners, commands.by_layout(source)]), None)):
        return
    named = _named(source, _FOR_TESTS) + [f"package {line}" for line in setup_argument(source, "tests_require")]
    for_developers = _named(source, _FOR_DEVELOPERS) + [
        f"file {path}" for path in source.present("requirements.txt", "Pipfile")
    ]
    from_ci = _needs_of(ci, source)
    first = [*named, *declared, *from_ci]
    if not (named or any(each.lines or each.extras or each.groups for each in declared.values())):
        first += for_developers
    elif not is_installable(source):
        first += [f"file {path}" for path in source.present("requirements.txt")]
    if not (first or _declares_a_package(source)) and runner == commands.by_layout(source):
        yield Recipe("python", runner.kind, runner.command, _USUAL_NEEDS, is_idle=True)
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
    is_compiled = is_installable(source) and any(path.endswith(_COMPILED) for path in source.files)
    variables = tuple(_variables(declared))

    def recipe(*needs: str, runner: Runner = runner, is_fallback: bool = False) -> Recipe:
        read = [need.partition(" ")[2] for need in needs if need.startswith(("lock ", "file "))]
        origin = tuple(dict.fromkeys([*files, *read, *([ci.file] if from_ci else [])]))
        wanted = tuple(dict.fromkeys([*needs, *plugins]))
        return Recipe(
            "python",
            runner.kind,
            runner.command,
            wanted,
            origin,
            variables=variables,
            is_fallback=is_fallback,
            is_essential=is_compiled,
        )

    yield recipe(*lock, *first)
    if not lock:
        yield replace(recipe(*first, AS_OF_THE_BASE), mends_failures=True)
    has_extras = is_dynamic(source) or extras_of(source.toml("pyproject.toml"))
    if has_extras:
        yield recipe(*lock, *first, *for_developers, "extra *")
    yield recipe(*lock, *first, *for_developers, is_fallback=bool(has_extras))
    yield recipe(*lock, *first, NAMES_ONLY, is_fallback=True)  # its git hosts may be out of reach
    for runner in dict.fromkeys(filter(None, [runner, commands.by_layout(source), Runner("pytest", commands.PYTEST)])):  # noqa: B020
        yield recipe(*(named or for_developers), runner=runner, is_fallback=True)
    yield recipe(is_fallback=True)
    if not is_compiled:
        yield recipe(*(named or for_developers), NO_INSTALL, is_fallback=True)


def _declares_a_package(source: Source) -> bool:
    project = source.toml("pyproject.toml")
    wants = table(project, "project").keys() & {"dependencies", "dynamic", "scripts", "entry-points"}
    has_any = any(table(project, "project")[key] for key in wants)
    return has_any or "build-system" in project or "setup.py" in source.files or bool(table(project, "tool", "poetry"))


def _named(source: Source, purpose: re.Pattern[str]) -> list[str]:
    project = source.toml("pyproject.toml")
    extras = list(extras_of(project))
    if is_dynamic(source):  # a wrong guess is harmless: an unknown extra adds nothing
        text = "\n".join(map(source.text, ("setup.py", "setup.cfg", "pyproject.toml")))
        extras += re.findall(r"""(?:["']|^[ \t]*)([a-z-]+)(?:["'] *[:\]]| *=)""", text, re.M)
    files = [path for path in source.files if "req" in path and _REQUIREMENTS_FILE.fullmatch(path)]
    files = [path for path in files if not (path.endswith(".in") and f"{path[:-3]}.txt" in files)]

    def subject(path: str) -> str:
        return "-".join(word for word in re.split(r"[/_.-]", path)[:-1] if not word.startswith("req"))

    return [
        *(f"group {name}" for name in groups_of(project) if purpose.fullmatch(name)),
        *(f"extra {name}" for name in dict.fromkeys(extras) if purpose.fullmatch(name)),
        *(f"file {path}" for path in sorted(files) if purpose.fullmatch(subject(path))),
    ]


def _ci_session(source: Source) -> Session:
    """Reads the CI job that looks most like the main tests. Others may install old releases or another framework."""
    jobs = test_jobs(source, rf"^(?!.*\binstall\b)(?:.*{LANGUAGE.test_commands}|make (?:test|cov|ci)|\S*scripts/test)")
    jobs.sort(
        key=lambda job: (
            not re.search(r"test|ci|main|build", job.file.rpartition("/")[2]),
            not re.fullmatch(r"(unit.?)?tests?|build|ci", job.name),
        )
    )
    if not jobs:
        return Session("")
    session = Session(jobs[0].file, commands=list(jobs[0].commands))
    for command in session.commands:
        if match := _INSTALLS.search(command):
            found = Session("")
            installed_by(words(match[1] or match[2] or ""), found)
            session.extras += found.extras
            session.groups += found.groups
            session.lines += found.lines if "pip" in match[0][:4] else []
    return session


def _needs_of(session: Session, source: Source) -> list[str]:
    project = source.toml("pyproject.toml")
    needs = [
        f"extra {name}" for name in (*session.extras, *session.groups) if name == "*" or name in extras_of(project)
    ]
    needs += [f"group {name}" for name in session.groups if name in groups_of(project)]
    for line in session.lines:
        if extras := re.fullmatch(r"[^\[]*[./$][^\[]*\[([\w ,-]+)\]", line):
            needs += [f"extra {name.strip()}" for name in extras[1].split(",")]
        elif (
            line.startswith(("-r", "--requirement"))
            and (path := re.sub(r"^\S*-r(?:equirement)? *(?:\./)?", "", line)) in source.files
        ):
            needs.append(f"file {path}")
        elif "$" in line and re.match(r"[\w.-]+[=~<>]=", line):
            needs.append(f"package {name_of(line)}")
        elif is_plain(line) and not _NOT_NEEDED.fullmatch(name_of(line)) and not line.endswith((".whl", ".gz", ".txt")):
            needs.append(f"package {line}")
    return needs


def _variables(declared: dict[str, Session]) -> Iterator[str]:
    for session in declared.values():
        for name, value in session.variables.items():
            if (
                re.fullmatch(r"(?!COVERAGE|PIP_|UV_|PATH$|HOME$|PYTEST_ADDOPTS)[A-Z]\w*", name)
                and value
                and "{" not in value
            ):
                yield f"{name}={shlex.quote(value)}"
