"""Classifying a PR. Only a pattern that the maintainer has configured can say definite-no."""

from __future__ import annotations

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from prj_core.git.diffs import FileDiff
from prj_core.languages.registry import LANGUAGES
from prj_core.model.pulls import PullRequest

_FREE_FORM = {".css", ".json", ".txt", *(suffix for each in LANGUAGES for suffix in each.free_form_suffixes)}
_TEST_DATA = re.compile(r"test|fixture|snapshot|golden", re.I)  # often compared byte for byte
_DIRECTIVE = re.compile(r'// ?(?:go:|\+build)|import "C"')  # in Go, a blank line beside one changes the build
# A string that spans lines keeps its whitespace, in any language.
_MULTILINE_STRING = re.compile(r'`|"""|\b[Rr]#*"|@"|\\\r?$', re.M)
_BLANKS = " \t\r"  # a no-break space is a character, and removing one may be the fix


def definite_no(
    patterns: Sequence[str], pull: PullRequest, files: Sequence[FileDiff], has_multiline_string: bool
) -> str:
    """Returns why the PR is a definite no, or ""."""
    touched = [path for file in files for path in (file.path, file.old_path)]
    for pattern in patterns:
        kind, _, argument = pattern.partition(":")
        if kind == "empty-diff" and not files:
            return "It changes nothing."
        if kind == "whitespace-only" and is_whitespace_only(files) and not has_multiline_string:
            return "It changes only whitespace, in files where that has no meaning."
        if kind == "title" and re.search(argument, pull.title, re.IGNORECASE):
            return "Its title matches a pattern that the maintainers set aside."
        if kind == "author" and pull.author.is_login(argument.lower().removeprefix("@").removesuffix("[bot]")):
            return "It comes from an account whose PRs the maintainers set aside."
        if kind == "label" and argument.lower() in map(str.lower, pull.labels):
            return f"It has the label {argument}."
        if kind == "only-paths" and files and all(fnmatchcase(path, argument) for path in touched):
            return f"It changes only {argument}, where the maintainers take no PRs."
    return ""


def is_whitespace_only(files: Sequence[FileDiff]) -> bool:
    return bool(files) and all(map(_only_reindents, files))


def may_hold_multiline_string(source: str) -> bool:
    return bool(_MULTILINE_STRING.search(source)) or any(line.count('"') % 2 for line in source.split("\n"))


def _only_reindents(file: FileDiff) -> bool:
    """Whether only blank lines and space at the ends of lines change. Space inside a line may be in a string."""
    is_free_form = PurePosixPath(file.path).suffix.lower() in _FREE_FORM and not _TEST_DATA.search(file.path)
    if file.status != "modified" or file.binary or file.mode_changed or not is_free_form:
        return False
    if any(_DIRECTIVE.search(line) for hunk in file.hunks for line in hunk.lines):
        return False

    def words(hunk_lines: list[str], sign: str) -> list[str]:
        return [text for line in hunk_lines if line[0] in (" ", sign) and (text := line[1:].strip(_BLANKS))]

    return all(words(hunk.lines, "-") == words(hunk.lines, "+") for hunk in file.hunks)
