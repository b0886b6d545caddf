"""What a PR touches and says, boiled down to what can be compared. No I/O."""

from __future__ import annotations

import heapq
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from zlib import crc32

from prj_core import paths
from prj_core.diffs import FileDiff
from prj_core.pulls import PullRequest
from prj_core.records import digest

Terms = dict[str, str]  # by kind, joined by spaces, which loads far faster than lists

MOST_FILES = 300
_MOST_TERMS = 150
_MOST_LINES = 5000
_MOST_NAMES = 20
_LINE_CHARS, _BODY_CHARS = 400, 4000
_WORD = re.compile(r"\w+")
_WORD_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_TOKEN = re.compile(r"\w+|[^\w\s]")
_ISSUE = re.compile(r"(?:(?<![\w/&])#|/issues/|/pull/|\b(?i:gh)-)(\d{1,9})\b", re.ASCII)


class Touched(NamedTuple):
    """One row of a raw diff."""

    path: str
    modes: str
    old_blob: str
    new_blob: str


@dataclass(frozen=True)
class Footprint:
    """Of a PR's diff. The default is that of a PR which cannot be read."""

    head: str
    base: str = ""  # the base branch's tip when this was taken; empty when it could not be
    fork_point: str = ""
    commits: Sequence[str] = ()
    files: Sequence[str] = ()
    functions: Sequence[str] = ()  # `path<TAB>heading`, outside tests
    patch: str = ""  # the same for the same edits, whatever tests and changelog entries come with them
    size: int = 0  # lines changed outside tests, changelogs and lock files
    brings_test: bool = False
    terms: Terms = field(default_factory=dict)

    @property
    def substance(self) -> list[str]:
        return substance(self.files)


@dataclass(frozen=True)
class Description:
    """Of a PR's page, which can change without a push."""

    reading: str = ""  # the entry's fingerprint when this was taken
    branch: str = ""  # empty in a fork, where no other PR can target it
    closes: Sequence[int] = ()
    terms: Terms = field(default_factory=dict)


def is_bookkeeping(path: str) -> bool:
    """Files that unrelated PRs all touch."""
    return paths.is_changelog(path) or paths.is_lock_file(path)


def substance(files: Iterable[str]) -> list[str]:
    """The files that say what a PR is for: not its changelog or its tests, unless it has nothing else."""
    everything = list(files)
    unlogged = [path for path in everything if not paths.is_changelog(path)]
    return [path for path in unlogged if not paths.is_test(path)] or unlogged or everything


def take_footprint(origin: Footprint, touched: Sequence[Touched], diffs: Sequence[FileDiff]) -> Footprint:
    """`origin` names the commits. A PR too large to read has no `diffs`, and is known by its files alone."""
    by_path = {diff.path: diff for diff in diffs if diff.hunks}
    essential = set(substance(row.path for row in touched))
    edits = [
        (row.path, row.modes, _edit(by_path[row.path]) if row.path in by_path else row.new_blob)
        for row in touched
        if row.path in essential
    ]
    telling = [diff for diff in by_path.values() if not is_bookkeeping(diff.path)] or list(by_path.values())
    code = [diff for diff in telling if diff.path in essential]
    functions = {f"{diff.path}\t{hunk.heading.strip()}" for diff in code for hunk in diff.hunks if hunk.heading}
    files = sorted((row.path for row in touched), key=lambda path: (path not in essential, path))[:MOST_FILES]
    unlogged = [path for path in files if not is_bookkeeping(path)]
    places = [*unlogged, *functions]
    names = _words(" ".join([*unlogged[:_MOST_NAMES], *sorted(functions)[:_MOST_NAMES]]))
    lines_changed = sum(len(hunk.lines) for diff in code for hunk in diff.hunks)
    return Footprint(
        origin.head,
        origin.base,
        origin.fork_point,
        origin.commits,
        files,
        sorted(functions)[:_MOST_TERMS],
        patch=digest(edits) if edits else "",
        size=lines_changed if diffs else _MOST_LINES * len(touched),
        brings_test=any(paths.is_test(diff.path) and diff.added for diff in by_path.values()),
        terms={"places": _sample(map(_hashed, places))} | _diff_terms(telling, names),
    )


def describe(pull: PullRequest, reading: str) -> Description:
    body = _without_comments(pull.body[: 5 * _BODY_CHARS])[:_BODY_CHARS]
    issues = {*map(str, pull.linked_issues), *_ISSUE.findall(f"{pull.title}\n{body}")}
    terms = {
        "title": _sample(_words(pull.title)),
        "text": _sample(_words(f"{pull.title}\n{body}")),
        "issues": _sample(issues),
    }
    return Description(reading, "" if pull.is_fork else pull.head_ref, list(pull.linked_issues), terms)


def _edit(diff: FileDiff) -> list[str]:
    """Indentation can carry meaning, so only trailing space is ignored."""
    return [line.rstrip() for hunk in diff.hunks for line in hunk.lines]


def _diff_terms(diffs: Sequence[FileDiff], names: set[str]) -> Terms:
    """`names` are the words in its paths and headings, which still meet after a file has moved."""
    lines: set[str] = set()
    rewritten: set[str] = set()  # two fixes for one bug often take out the same line, whatever they put in its place
    words = set(names)
    edits: set[str] = set()
    room = _MOST_LINES
    for path, hunk in ((diff.path, hunk) for diff in diffs for hunk in diff.hunks):
        sides: dict[str, set[str]] = {"+": set(), "-": set()}
        for line in hunk.lines[:room]:
            sign, content = line[0], line[1:_LINE_CHARS]
            if sign in sides and (tokens := _TOKEN.findall(content)):
                lines.add(_hashed(sign + " ".join(tokens)))
                if sign == "-" and not paths.is_test(path):
                    rewritten.add(_hashed(" ".join([path, *tokens])))
                words |= _words(content)
                # Pairs of tokens show an edit that only moves a word, or changes an operator.
                sides[sign].update(tokens, map(" ".join, zip(["", *tokens], [*tokens, ""], strict=True)))
        edits |= {_hashed(f"+{token}") for token in sides["+"] - sides["-"]}
        edits |= {_hashed(f"-{token}") for token in sides["-"] - sides["+"]}
        if (room := room - len(hunk.lines)) <= 0:
            break
    return {"lines": _sample(lines), "rewritten": _sample(rewritten), "words": _sample(words), "edits": _sample(edits)}


def _words(text: str) -> set[str]:
    """Whole identifiers and their parts, so that parseHeader meets parse_header."""
    whole = [word for word in _WORD.findall(text) if len(word) <= 60]
    return {word.lower() for word in (*whole, *_WORD_PART.findall(" ".join(whole))) if len(word) > 1}


def _without_comments(body: str) -> str:
    """A PR template's instructions are in HTML comments."""
    first, *rest = body.split("<!--")
    return " ".join([first, *(part.partition("-->")[2] for part in rest)])


def _checksum(text: str) -> int:
    return crc32(text.encode(errors="replace"))


def _hashed(text: str) -> str:
    return f"{_checksum(text):x}"


def _sample(terms: Iterable[str]) -> str:
    """Chosen by hash, so that two large PRs keep the same part of what they share."""
    return " ".join(sorted(heapq.nsmallest(_MOST_TERMS, sorted(set(terms)), key=_checksum)))
