"""What tox, nox, Hatch, PDM and Poe run for a task of a given name."""

from __future__ import annotations

import ast
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import ClassVar

from ....formats.shell import plain
from ....formats.source import Source, ini
from ....formats.tables import items, strings, table
from ...tasks import ProgramCall, Script, TaskList, Tasks, option_values, task_lines
from .sessions import Session, expand, from_toml, ini_environment, installed_by


class PythonTasks(Tasks):
    wrappers = r"uvx|(?:uv|uv tool|poetry|pipenv|pipx|rye) run|(?:\S*/)?python[\d.]*(?: -[IuB])* -I?m"
    opaque_runners = r"\b(?:tox|nox|hatch)\b"  # `tox -e lint` runs no tests
    actions: ClassVar = {
        "astral-sh/ruff-action": ("ruff@{version} {args} {src}", {"version": "", "args": "check", "src": "."}),
        "chartboost/ruff-action": ("ruff@{version} {args} {src}", {"version": "", "args": "check", "src": "."}),
        "psf/black": ("black@{version} {options} {src}", {"version": "", "options": "--check", "src": "."}),
        "isort/isort-action": ("isort {configuration} {sort-paths}", {"configuration": "--check", "sort-paths": "."}),
    }
    hooks: ClassVar = {
        "ruff": "ruff check",
        "ruff-check": "ruff check",
        "ruff-format": "ruff format",
        "black-jupyter": "black",
    }
    hook_arguments: ClassVar = {"mypy": ["--ignore-missing-imports", "--scripts-are-modules"]}

    def by_hand(self) -> Iterator[TaskList]:
        yield TaskList(3, "its tox settings", "tox -e", self._tox[0])
        yield TaskList(4, "noxfile.py", "nox -s", self._nox)

    def expand(self, call: ProgramCall) -> Iterable[Script] | None:
        program, *arguments = map(plain, call.words)
        if program in ("tox", "nox") and call.folder == ".":
            return self._sessions(call, program, arguments)
        if program not in ("hatch", "pdm", "poe"):
            return None
        is_run = arguments[:1] == ["run"]
        rest = call.words[2:] if is_run else call.words[1:]
        lines = _scripts(self.source, program).get("".join(rest[:1]))
        return task_lines(lines or ([" ".join(rest)] if is_run else []), call)

    def installed_by(self, script: str) -> list[str]:
        session = Session("")
        for arguments in re.findall(r"\b(?:pip[3x]?|uv tool) install ([^&;|\n]*)", script.replace("\\\n", " ")):
            installed_by([plain(word) for word in arguments.split()], session)
        return session.lines

    def _sessions(self, call: ProgramCall, program: str, arguments: list[str]) -> Iterator[Script]:
        known, usual = self._tox if program == "tox" else (self._nox, [])
        options = ("-e",) if program == "tox" else ("-e", "-s", "--session", "--sessions")
        from_variables = [
            value for name, value in call.variables.items() if name in ("TOXENV", "TOX_ENV", "NOXSESSION")
        ]
        given = option_values(arguments, *options) or from_variables
        is_narrowed = bool({"-m", "-f", "--notest", "-l", "list"} & set(arguments))
        for name in [] if is_narrowed else ",".join(given).split(",") if given else usual:
            if session := known.get(name):
                yield from task_lines(session.commands, replace(call, installs=tuple(session.lines)))

    @cached_property
    def _tox(self) -> tuple[dict[str, Session], list[str]]:
        return _tox_environments(self.source)

    @cached_property
    def _nox(self) -> dict[str, Session]:
        return _nox_sessions(self.source)


def _tox_environments(source: Source) -> tuple[dict[str, Session], list[str]]:
    """Returns the environments by name, and the names that a bare `tox` is sure to run."""
    settings = source.toml("tox.toml") or table(source.toml("pyproject.toml"), "tool", "tox")
    for text in (source.text("tox.ini"), source.text("setup.cfg"), str(settings.get("legacy_tox_ini", ""))):
        sections = ini(text) if "[testenv" in text else {}
        if sections:
            core = sections.get("tox") or sections.get("tox:tox", {})
            listed = expand(core.get("envlist") or core.get("env_list", ""))[:200]
            named = [name for each in sections if each.startswith("testenv:") for name in expand(each[8:])][:200]
            found = {name: ini_environment(sections, name) for name in (*listed, *named)}
            chosen = sections.get("gh-actions") or sections.get("gh")  # tox-gh picks environments per Python
            picked = set(re.findall(r"[\w.]+", " ".join(chosen.values()))) if chosen else None
            return found, [name for name in listed if picked is None or picked & set(name.split("-"))]
    listed = strings(settings.get("env_list"))
    return {
        name: from_toml("", table(settings, "env_run_base") | table(settings, "env", name))
        for name in (*listed, *table(settings, "env"))
    }, [] if "gh" in settings else listed


def _nox_sessions(source: Source) -> dict[str, Session]:
    found: dict[str, Session] = {}
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        for function in ast.parse(source.text("noxfile.py")).body:
            if isinstance(function, ast.FunctionDef) and function.decorator_list:
                named = re.search(r"name='([^']+)'", ast.unparse(function.decorator_list[0]))
                found[named[1] if named else function.name] = _nox_session(function)
    return found


def _scripts(source: Source, program: str) -> dict[str, list[str]]:
    """Maps each task to its lines. Hatch's are named `environment:script`, except in the default environment."""
    tool = table(source.toml("pyproject.toml"), "tool")
    if program == "hatch":
        environments = table(source.toml("hatch.toml"), "envs") or table(tool, "hatch", "envs")
        declared = {
            f"{name}:{script}".removeprefix("default:"): lines
            for name in environments
            for script, lines in table(environments, name, "scripts").items()
        }
    else:
        declared = table(tool, program, "tasks" if program == "poe" else "scripts")
    found = {}
    for name, given in declared.items():
        inner = [table(given)[key] for key in ("cmd", "shell", "composite", "sequence") if key in table(given)]
        lines = strings(inner[0] if inner else given) if not items(table(given).get("cmd")) else []
        prefix = "".join(name.rpartition(":")[:2])
        found[name] = [
            f"{program} run {prefix}{line}"
            if prefix + line in declared.keys() - {name}
            else re.sub(r"\{args:?([^{}]*)\}", r"\1", line)
            for line in lines
        ]
    return found


def _nox_session(function: ast.FunctionDef) -> Session:
    session = Session("noxfile.py")
    for call in ast.walk(function):
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute):
            given = [each for each in call.args if not ast.unparse(each).endswith(".posargs")]
            arguments = [str(each.value) if isinstance(each, ast.Constant) else "$UNKNOWN" for each in given]
            if call.func.attr == "install":
                installed_by(arguments, session)
            elif call.func.attr == "run":
                is_excused = any(each.arg == "success_codes" for each in call.keywords)
                session.commands.append("- " * is_excused + shlex.join(arguments))
    return session


TASKS = PythonTasks
