"""What is shown of a claim, to people and to models: test output that is the same on every run, and the code around it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..git.changes import Change
from ..git.mirror import Mirror
from ..languages import paths
from ..text import cut
from ..text.source import SourceText
from . import Claim

_VARYING = (
    (re.compile(r" in \d{1,9}\.\d{1,9} ?s(?: \([\d:]{1,12}\))?"), ""),
    (re.compile(r" \([\d.]{1,12} ?m?s\)|\t[\d.]{1,12}s$", re.M), ""),
    (re.compile(r"^[ #]{0,40}(?:duration_ms|Time:|Start at|Duration|Using --randomly-seed).*\n", re.M), ""),
    (re.compile(r"^ {0,40}(?:at )?[\w .<>]{0,80}\(?node:[\w/]{1,80}:\d.*\n", re.M), ""),  # node's own frames
    (re.compile(r"\b0x[0-9a-f]{6,16}\b"), "0x…"),
    (re.compile(r"(?<=/tmp/tmp)\w{8}|(?<= id=')\d{6,20}"), "…"),
)
_FILE_AND_LINE = re.compile(r'(?<![\w./-])([\w./-]{1,200}\.\w{1,4})(?:", line |:)(\d{1,7})')
_CONTEXT_LINES = 60
_MOST_FILES = 12


@dataclass(frozen=True)
class Excerpt:
    path: str
    text: str
    first_line: int = 1
    is_whole: bool = True


def stable_output(output: str, limit: int = 6000) -> str:
    """Strips timings and addresses, which would otherwise defeat the answer cache and cause needless comment edits."""
    for pattern, replacement in _VARYING:
        output = pattern.sub(replacement, output)
    return cut(re.sub(r"([=_-])\1{9,}", r"\1\1\1", output).strip(), limit)


def excerpts(change: Change, claim: Claim, budget: int, first: Sequence[str] = ()) -> list[Excerpt]:
    """Returns the head's code, most relevant first: whole files if they fit, or else the lines around the changes."""
    focus: dict[str, list[int]] = {path: [] for path in first}
    if claim.report.file:
        focus.setdefault(claim.report.file, []).append(claim.report.line or 1)
    for path, line in _FILE_AND_LINE.findall(claim.test.failure)[:40]:
        if not paths.is_test(path):
            focus.setdefault(path, []).append(int(line))
    not_shown = (paths.is_test, paths.is_lock_file, paths.is_documentation)
    for file in change.files:
        if not (file.binary or any(matches(file.path) for matches in not_shown)):
            focus.setdefault(file.path, []).extend(hunk.new_start for hunk in file.hunks)
    return excerpts_at(change.mirror, change.head, focus, budget)


def excerpts_at(mirror: Mirror, revision: str, focus: Mapping[str, Sequence[int]], budget: int) -> list[Excerpt]:
    """Returns excerpts of at most `budget` characters in all. `focus` has the lines of interest in each file."""
    found: list[Excerpt] = []
    for path in [path for path in focus if paths.is_inside_tree(path)][:_MOST_FILES]:
        if (content := mirror.read_file(revision, path)) is None:
            continue
        source = SourceText.of(content)
        fits = len(content) <= budget // 3
        for excerpt in [Excerpt(path, source.text)] if fits else _windows(path, source.lines, focus[path] or [1]):
            if len(excerpt.text) <= budget:
                found.append(excerpt)
                budget -= len(excerpt.text)
    return found


def _windows(path: str, lines: Sequence[str], centres: Sequence[int]) -> list[Excerpt]:
    spans: list[list[int]] = []
    for centre in sorted({1, *centres}):  # line 1 too, to show the imports
        if spans and centre - _CONTEXT_LINES <= spans[-1][1]:
            spans[-1][1] = centre + _CONTEXT_LINES
        else:
            spans.append([max(0, centre - _CONTEXT_LINES), centre + _CONTEXT_LINES])
    return [Excerpt(path, "\n".join(lines[start:end]), start + 1, False) for start, end in spans if lines[start:end]]
