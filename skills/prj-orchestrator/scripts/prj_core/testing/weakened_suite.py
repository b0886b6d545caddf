"""Ways in which a diff makes the tests prove less: deleting them, skipping them, or changing how they run."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..git.diffs import FileDiff
from ..languages import paths
from ..languages.registry import LANGUAGES, code_of, in_any_language

_DEFINITION = in_any_language(lambda language: language.tests.code.definition)
_SKIP = in_any_language(lambda language: language.tests.code.skip)
_SAYS_NOTHING = re.compile(r"\s*(?:$|#(?!\[)|//|import |from \S+ import |use |[(){}\[\],; ]+$)")
ONE_ASSERTION = re.compile(r"\s*(?:self\.)?(?:assert |assert[\w.]*!?\(|expect\()[^;]*;?\s*$")
_SINGLES_OUT = in_any_language(lambda language: language.tests.code.singles_out)
_MIXED_CONFIG = {name for language in LANGUAGES for name in language.tests.shared_files}
_ABOUT_TESTS = in_any_language(lambda language: language.tests.settings_line)


@dataclass(frozen=True)
class Weakening:
    kind: str  # deleted-test, skipped-test, test-config or ci-config
    file: str
    line: int
    detail: str = ""
    replaces_a_skip: bool = False


def find_weakenings(files: Sequence[FileDiff]) -> Iterator[Weakening]:
    still_defined = {name for file in files for _, line in file.added if (name := defined_test(line))}
    was_defined = {name for file in files for _, line in file.removed if (name := defined_test(line))}
    for file in files:
        if paths.is_ci_config(file.path) or paths.is_ci_config(file.old_path):
            yield Weakening("ci-config", file.path, file.first_line)
        elif _configures_tests(file):
            yield Weakening("test-config", file.path, file.first_line)
        mark = code_of(file.path).mark
        if not (paths.is_test(file.old_path) or mark):
            continue
        for number, line in file.removed if any(mark in text for _, text in file.removed) else ():
            if (name := defined_test(line)) and name not in still_defined:
                yield Weakening("deleted-test", file.old_path, number, name)
        moved = {line.strip() for _, line in file.removed}
        in_new_tests = _lines_of_new_tests(file, was_defined)
        replacing = _lines_in_place_of_skips(file)
        for number, line in file.added:
            is_skip = _SKIP.search(line) and number not in in_new_tests  # skipping a new test loses nothing
            if (is_skip or _SINGLES_OUT.search(line)) and line.strip() not in moved:
                yield Weakening("skipped-test", file.path, number, line.strip()[:200], number in replacing)


def defined_test(line: str) -> str | None:
    """The name of the test that this line defines, if it defines one."""
    match = _DEFINITION.match(line.lstrip())
    return next(filter(None, match.groups())) if match else None


def only_adds_tests(file: FileDiff) -> bool:
    """Whether the diff only adds tests and assertions, so that whatever failed before would still fail."""
    if paths.is_test_config(file.path) or not paths.is_test_material(file.path):
        return False
    in_new_tests = _lines_of_new_tests(file, set())
    changed = [
        *file.removed,
        *(each for each in file.added if not (each[0] in in_new_tests or ONE_ASSERTION.match(each[1]))),
    ]
    is_plain_edit = file.status == "modified" and not file.binary and paths.is_source(file.path)
    return file.status == "added" or (is_plain_edit and all(_SAYS_NOTHING.match(line) for _, line in changed))


def _lines_in_place_of_skips(file: FileDiff) -> set[int]:
    found = set[int]()
    for hunk in file.hunks:
        gone, came = ([number for number, line in hunk.numbered(sign) if _SKIP.search(line)] for sign in "-+")
        found.update(came if len(came) <= len(gone) else ())
    return found


def _lines_of_new_tests(file: FileDiff, was_defined: set[str]) -> set[int]:
    """Returns the added line numbers that belong to new tests, including their decorators."""
    added, lines = dict(file.added), set[int]()
    new = [number for number, line in added.items() if (name := defined_test(line)) and name not in was_defined]
    if file.status == "added" and len(new) == len(list(filter(defined_test, added.values()))):
        return set(added)
    for number in new:
        first = last = number
        while added.get(first - 1, "").strip() and first - 1 not in lines and not defined_test(added[first - 1]):
            first -= 1
        while last + 1 in added and _is_within(added[last + 1], added[number]):
            last += 1
        lines.update(range(first, last + 1))
    return lines


def _is_within(line: str, definition: str) -> bool:
    return not line.strip() or len(line) - len(line.lstrip()) > len(definition) - len(definition.lstrip())


def _configures_tests(file: FileDiff) -> bool:
    if paths.is_test_config(file.path) or paths.is_test_config(file.old_path):
        return True
    if file.path.rpartition("/")[2] not in _MIXED_CONFIG:
        return False
    for hunk in file.hunks:
        in_test_section = False
        for line in hunk.lines:
            if re.match(r".(\[|[\w-]+:)", line):
                in_test_section = bool(_ABOUT_TESTS.search(line))
            if line[0] != " " and line[1:].strip() and (in_test_section or _ABOUT_TESTS.search(line)):
                return True
    return False
