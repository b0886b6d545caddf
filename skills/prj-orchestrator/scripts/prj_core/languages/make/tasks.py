"""The commands behind a `make` target or a `just` recipe."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from ...formats.shell import plain
from ...formats.source import Source
from ..tasks import ProgramCall, Script, TaskList, Tasks, option_values, task_lines
from . import just
from .tests import MAKEFILES


class MakeTasks(Tasks):
    def by_hand(self) -> Iterator[TaskList]:
        yield TaskList(2, "Makefile", "make", _rules_of(self.source, "."))

    def expand(self, call: ProgramCall) -> Iterable[Script] | None:
        program, *arguments = map(plain, call.words)
        if program == "just":
            return just.expand(self.source, call)
        if program != "make":
            return None
        folders = option_values(arguments, "-C")
        call = replace(call, folder=posixpath.normpath(posixpath.join(call.folder, *folders)))
        rules = _rules_of(self.source, call.folder)
        targets = [word for word in arguments if not re.match(r"-|\w+=|\d+$", word) and word not in folders]
        return task_lines((line for target in targets or islice(rules, 1) for line in rules.get(target, ())), call)


def _rules_of(source: Source, folder: str) -> dict[str, list[str]]:
    """Returns each target's lines, with simple variables expanded. Prerequisites come first, as `make` calls."""
    found = source.present(*(posixpath.normpath(f"{folder}/{name}") for name in MAKEFILES))
    text = source.text(found[0]).replace("\\\n", " ") if found else ""
    variables = {"MAKE": "make"} | dict(re.findall(r"^(\w+) *[:?]?= *([^#\n]{0,500})", text, re.M))
    for _ in range(2):
        text = re.sub(
            r"(?<!\$)\$[({](\w+)[)}]", lambda match: variables.get(match[1], match[0]).strip(), text[:200_000]
        )
    rules: dict[str, list[str]] = {}
    for names, needs, lines in re.findall(r"^(\w[\w /-]*):(?!=)([^#\n]*).*((?:\n+\t.*)*)", text, re.M):
        commands = [line.strip().replace("$$", "$") for line in lines.split("\n") if line.strip()]
        prerequisites = needs.replace("|", " ").split() if re.match(r"[\w\s./|-]*\w\s*$", needs) else []
        for name in names.split():
            rules.setdefault(name, []).extend([*(f"make {each}" for each in prerequisites), *commands])
    return rules


TASKS = MakeTasks
