"""What tox, nox, Hatch, PDM and Poe run for a task of a given name."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import dropwhile
from typing import ClassVar

from ....formats.shell import plain
from ....formats.source import Source
from ...tasks import ProgramCall, Script, TaskList, Tasks, option_values, task_lines
from . import nox, tox
from .scripts import hatch_tests, scripts_of
from .session import TAKES_A_VALUE, WITH, Session, installed_by

TOX_ENV_NAME = "TOX_ENV_NAME"  # as tox sets it for an environment's commands


class PythonTasks(Tasks):
    wrappers = r"uvx|(?:uv|uv tool|poetry|pipenv|pipx|rye) run|(?:\S*/)?python[\d.]*(?: -[IuB])* -I?m"
    value_options = TAKES_A_VALUE.pattern
    package_options = (*WITH, "--from", "--spec")
    module_files = ("{}.py", "{}/__main__.py")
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
        # Hatch picks from its matrix with words such as `+py=3.12`.
        rest = list(dropwhile(lambda word: word.startswith("+"), call.words[2 if is_run else 1 :]))
        lines = scripts_of(self.source, program).get("".join(rest[:1]), [])
        if program == "pdm" and not (lines or is_run):
            return None  # one of PDM's own commands, such as `install`
        lines = [" ".join([*lines, *rest[1:]])] if len(lines) == 1 else lines  # one command is given the arguments
        return task_lines(lines or ([re.sub(r"^[\w.-]+:", "", " ".join(rest))] if is_run else []), call)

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
        names = ",".join(given).split(",") if given else tox.picked_by(call.variables, usual, self.source)
        for name in [] if is_narrowed else names:
            if session := known.get(name) or (program == "tox" and tox.by_factors(self.source, name)):
                variables = {
                    **session.variables,
                    **call.variables,
                    **({TOX_ENV_NAME: name} if program == "tox" else {}),
                }
                yield from task_lines(
                    session.commands, replace(call, installs=tuple(session.lines), variables=variables)
                )

    @cached_property
    def _tox(self) -> tuple[dict[str, Session], list[str]]:
        return tox.environments(self.source)

    @cached_property
    def _nox(self) -> dict[str, Session]:
        return nox.by_name(self.source)


def sessions(source: Source, minor: int, tox_name: str = "") -> dict[str, Session]:
    """What tox, nox and Hatch would install and run for the tests, on Python 3.`minor` or in tox's `tox_name`."""
    in_tox = tox.environments(source)[0].get(tox_name) or tox.by_factors(source, tox_name) if tox_name else None
    found = {"tox": in_tox or tox.for_tests(source, minor), "nox": nox.for_tests(source), "hatch": hatch_tests(source)}
    return {name: session for name, session in found.items() if session != Session(session.file)}


TASKS = PythonTasks
