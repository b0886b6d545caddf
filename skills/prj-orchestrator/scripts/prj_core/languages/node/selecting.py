"""Turns a suite's steps into a command that runs only the test files which are appended to it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise

from ...formats.shell import plain, split_folder
from ...formats.source import Source
from .scripts import RUNNERS, reached, scripts_of, spelled_out

_WORD = r"""(?:[^\s;&|<>()`'"]|'[^']*'|"[^"`]*")+"""
_WRAPPERS = rf"(?:(?:npx|pnpm|yarn|cross-env|\w+=\S+) )*(?:(?:c8|nyc)(?: {_WORD})*? )?"
# A jest option that takes a list would swallow the appended files, so only known-safe options match.
_TAKES_FILES = re.compile(
    rf"{_WRAPPERS}(?:jest(?: --(?:coverage|ci|verbose|runInBand|[\w.-]+=\S+|config [\w./-]+))*"
    rf"|(?:vitest|_?mocha|tap|node(?: {_WORD})*? --test)(?: {_WORD})*)"
)
_TAKES_A_PATH = re.compile(
    r"-r|--[\w-]*(?:ignore|exclude|include|require|import|config|file|dir|root|spec|grep|filter|pattern|project|Projects)|-[fgt]"
)


def for_files(source: Source, steps: Sequence[str], checks: Sequence[str]) -> str:
    """Returns a command that builds, then tests the files appended to it. Empty if the runner cannot be given files."""
    folders = {split_folder(step)[0] for step in steps}
    scripts = scripts_of(source, min(folders))
    lines = [split_folder(step)[1] for step in steps]
    test, *others = [line for step, line in zip(steps, lines, strict=True) if step not in checks]
    if others or len(folders) > 1 or len(reached(test, scripts)) > 1:  # nested scripts do not get the arguments
        return ""
    call = spelled_out(test, scripts).split("\n")[-1].strip()
    if not _TAKES_FILES.fullmatch(pathless := _without_paths(call, source.under(min(folders)))):
        return ""
    if pathless != call and source.present(".yarnrc.yml"):  # only yarn can find what it has installed
        return ""
    builds = [
        line for line in lines[: lines.index(test)] if re.search(r"build|compile|\btsc\b", spelled_out(line, scripts))
    ]
    separator = " --" if test.startswith("npm ") and " -- " not in test else ""
    start = pathless if pathless != call else test + separator
    return "; ".join([*builds, start])  # as in a whole run, a step that fails does not stop the tests


def _without_paths(call: str, source: Source) -> str:
    """Drops test globs and folders from a runner's call. Otherwise they would still run beside an appended file."""

    def is_many_tests(before: str, word: str) -> bool:
        path = plain(word).removeprefix("./")
        is_many = "*" in path or (path not in source.files and source.holds(path))
        return is_many and not re.match(r"-|\w+=", path) and not _TAKES_A_PATH.fullmatch(before)

    if not (runner := RUNNERS.search(call)):
        return call
    given = [runner[0], *call[runner.end() :].split()]
    kept = (word for before, word in pairwise(given) if not is_many_tests(before, word))
    return " ".join([call[: runner.end()], *kept])
