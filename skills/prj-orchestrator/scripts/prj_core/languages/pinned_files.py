"""The files that decide what a test command runs. A PR's tests are run with the base's version of these."""

from __future__ import annotations

import posixpath
import re

from ..formats.shell import split_folder
from ..formats.source import Source
from . import paths
from .calls import Calls, script_of
from .ci_tests import TestCalls
from .registry import in_any_language, owner_of
from .shell_scripts import changed_test_scripts, is_one_test
from .tasks import ProgramCall

_RUNS_TESTS = in_any_language(lambda language: language.test_commands)


def pinned_files(command: str, base: Source, source: Source, folder: str = ".") -> dict[str, str]:
    """Returns the base's version of each changed file that leads from the command to a test runner.

    Build scripts are not restored. They are part of the code under test, so a PR's change to them must count.
    """
    start, rest = split_folder(command)
    start = posixpath.normpath(posixpath.join(folder, start))
    pinned = _with_root_relative_paths(start, changed_test_scripts(rest, base.under(start), source.under(start)))
    tests, tasks = TestCalls(base), set[tuple[str, str]]()
    for last in Calls(base).of(command, ProgramCall(folder=folder)):
        is_a_test = bool(tests.as_test(last)) or _starts_a_runner(script_of(last.via[-1], base), base)
        for call, inner in zip(last.via, [*last.via[1:], last], strict=True):
            if (is_a_test or tests.as_test(call)) and owner_of(call.words[0]).tests.shared_files:
                # A task runner may go to another folder for its task, as it does in a workspace.
                tasks |= {(each, " ".join(call.words)) for each in (call.folder, inner.folder)}
            path = script_of(call, base)
            is_a_script = call is not last.via[-1] or _starts_a_runner(path, base)
            if is_a_test and is_a_script and path and base.text(path) != source.text(path):
                pinned |= {} if is_one_test(path) else {path: base.text(path)}
    for where, line in sorted(tasks):
        task_files = owner_of(line.partition(" ")[0]).tests.pinned_files(base.under(where), source.under(where), line)
        pinned |= _with_root_relative_paths(where, task_files)
    return pinned


def _with_root_relative_paths(folder: str, files: dict[str, str]) -> dict[str, str]:
    return {posixpath.normpath(f"{folder}/{path}"): text for path, text in files.items()}


def _starts_a_runner(path: str, base: Source) -> bool:
    """Whether a helper script mentions a test runner. Tests and product code may mention one too, and do not count."""
    is_a_tool = not paths.is_test_material(path) and re.search(r"(?:^|/)(?:scripts?|tools|\.?ci|\.github)/", path)
    return bool(is_a_tool and _RUNS_TESTS.search(re.sub(r"""["',\[\]]""", "", base.text(path))))
