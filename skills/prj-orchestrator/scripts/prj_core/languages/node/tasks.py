"""What a package manager runs for a package's script."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import dropwhile
from typing import ClassVar

from ...formats.shell import plain
from ..places import folders_around
from ..tasks import ProgramCall, Script, TaskList, Tasks, option_values, task_lines
from . import LANGUAGE
from .scripts import BUN_TEST, INSTALLS_AND_TESTS, run_all, scripts_of
from .workspaces import members

_IN_A_FOLDER = ("--prefix", "--dir", "--cwd", "-C")
_OF_A_PACKAGE = ("--workspace", "-w", "--filter", "-F", "workspace")
_NOT_FOR_THE_SCRIPT = ("--", "--if-present", "--workspaces", "-ws", "--silent", "-s")


class NodeTasks(Tasks):
    wrappers = r"cross-env|npx|bunx|(?:npm|pnpm|yarn) (?:exec|dlx)"
    value_options = "--package|-p"
    folder_options = _IN_A_FOLDER
    hooks: ClassVar = {f"biome-{name}": f"biome {name}" for name in ("check", "ci", "lint", "format")}

    def by_hand(self) -> Iterator[TaskList]:
        yield TaskList(1, "package.json", "npm run", scripts_of(self.source))

    def expand(self, call: ProgramCall) -> Iterable[Script] | None:
        program = plain(call.words[0])
        if program in ("npm-run-all", "run-s", "run-p"):
            names = run_all(" ".join(call.words), scripts_of(self.source, call.folder.removesuffix("."))) or ()
            return [(f"npm run {shlex.quote(name)}", call) for name in names]
        if INSTALLS_AND_TESTS.match(" ".join(call.words)):
            return [("npm install", call), ("npm test", call)]
        is_an_install = re.match(LANGUAGE.install.commands, " ".join(call.words))
        is_builtin = is_an_install or " ".join(call.words[:2]) == BUN_TEST
        return self._script(call) if program in LANGUAGE.runners and not is_builtin else None

    def _members(self, folder: str) -> list[str]:
        """The folders of the workspace that this folder is in."""
        for root in folders_around(folder):
            if root not in self._workspaces:
                self._workspaces[root] = [
                    posixpath.normpath(f"./{root}/{each}") for each in members(self.source.under(root))
                ]
            if self._workspaces[root]:
                return self._workspaces[root]
        return []

    @cached_property
    def _workspaces(self) -> dict[str, list[str]]:
        return {}

    def _packages(self, folder: str) -> dict[str, str]:
        """Maps each workspace member's name, and its path from this folder, to its own folder."""
        names = ((self.source.json(f"{each}/package.json").get("name"), each) for each in self._members(folder))
        return {str(key): each for name, each in names for key in (name, posixpath.relpath(each, folder or "."))}

    def _script(self, call: ProgramCall) -> Iterator[Script]:
        manager, *given = call.words
        options = list(map(plain, given))
        named = option_values(options, *_OF_A_PACKAGE)
        packages = self._packages(call.folder) if named else {}
        named = [each for each in named if each.removeprefix("./") in packages]
        folders = [packages[each.removeprefix("./")] for each in named] or [
            posixpath.normpath(posixpath.join(call.folder, each)) for each in option_values(options, *_IN_A_FOLDER)
        ]
        if len(folders) == 1:
            call, values = replace(call, folder=folders[0]), named or option_values(options, *_IN_A_FOLDER)
            given = [
                word
                for word in given
                if plain(word) not in values and word.partition("=")[0] not in (*_IN_A_FOLDER, *_OF_A_PACKAGE)
            ]
        rest = list(dropwhile(lambda word: word in ("run", "run-script", "-s", "--silent", "-r", "--recursive"), given))
        is_for_each = bool({"-r", "--recursive", "--workspaces", "-ws"} & set(given))
        extra = [word for word in rest[1:] if word not in _NOT_FOR_THE_SCRIPT]
        name = plain("".join(rest[:1]))
        name = "test" if name == "t" else name
        for folder in self._members(call.folder) if is_for_each else [call.folder]:
            scripts, folder_call = (
                scripts_of(self.source, "" if folder == "." else folder),
                replace(call, folder=folder),
            )
            if name in scripts:
                before, after = scripts.get(f"pre{name}", ""), scripts.get(f"post{name}", "")
                yield from task_lines([before, " ".join([scripts[name], *extra]), after], folder_call)
            elif manager != "npm" and not is_for_each:
                yield " ".join(rest), folder_call


TASKS = NodeTasks
