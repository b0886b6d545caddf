"""From a runner's name for a test to a file and line."""

from __future__ import annotations

import os
import re

from ..git.changes import Change
from ..git.mirror import Mirror
from ..languages import paths
from ..languages.registry import LANGUAGES, file_named_by
from ..model.results import SETUP, STEP, WHOLE_SUITE, folder_named_by, without_number
from .weakened_suite import defined_test

_CODES = [language.tests.code for language in LANGUAGES]


def locate_test(mirror: Mirror, change: Change, name: str) -> tuple[str | None, int | None]:
    """Where the test is defined; when that cannot be found, the PR's first change."""
    first_change = (change.files[0].path, change.files[0].first_line) if change.files else (None, None)
    if name in (WHOLE_SUITE, SETUP) or name.startswith(STEP):
        return first_change
    folder, name = folder_named_by(name), without_number(name)
    plain = name.partition("[")[0]

    def exists(path: str) -> bool:
        return bool(mirror.resolve([f"{change.merge.tree}:{path}"]))

    document = name.partition("::")[0]  # a doctest's id starts with its document
    if paths.is_documentation(document) and exists(document):
        return document, 1
    file = file_named_by(name, exists)
    if file == plain:
        return file, 1
    function = next(filter(None, (code.function_of(name) for code in _CODES)), re.split(r"::|[. ]", plain)[-1])
    title = name.rpartition(" > ")[2]
    patterns = [opening.format(function=function, title=title) for code in _CODES for opening in code.openings]
    words = [word for pattern in patterns for word in ("-e", pattern)]
    matches = []
    for tree in (change.merge.tree, change.base):
        options = ("-n", "-z", "-I", "-F", "--no-color", "--no-column", "-o")
        found = mirror.run("grep", *options, *words, tree, "--", *filter(None, [file or folder]), allow=(0, 1, 128))
        rows = [row.split("\0") for row in os.fsdecode(found.stdout).split("\n")]
        matches += [(row[0].removeprefix(f"{tree}:"), int(row[1])) for row in rows if len(row) > 2 and row[1].isdigit()]
    if matches:
        return max(matches, key=lambda match: _likeness(name, match[0]))
    return (file, 1) if file else first_change


def defined_tests(mirror: Mirror, revision: str) -> dict[str, list[str]]:
    """The short names of the tests that each file defines."""
    options = ("-z", "-I", "-E", "--no-color", "--no-line-number", "--no-column")
    found = mirror.run(
        "grep", *options, "|".join(code.search for code in _CODES if code.search), revision, allow=(0, 1)
    )
    names: dict[str, list[str]] = {}
    for row in os.fsdecode(found.stdout).split("\n"):
        location, _, line = row.partition("\0")
        if name := defined_test(line):
            names.setdefault(location.removeprefix(f"{revision}:"), []).append(name)
    return names


def _likeness(name: str, path: str) -> tuple[bool, int]:
    """Ranks the files that define a test of this name. The runner's name for it usually includes its module."""
    return paths.is_test(path), len(set(re.findall(r"\w+", name)) & set(re.findall(r"\w+", path)))
