"""The terms by which PRs are compared, from a diff and from a PR's page. No I/O."""

from __future__ import annotations

import heapq
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING
from zlib import crc32

from prj_core.git.diffs import FileDiff
from prj_core.text.comments import parse_comment

if TYPE_CHECKING:
    from prj_core.model.pulls import PullRequest

Terms = dict[str, list[str]]  # by kind

MOST_LINES = 5000
_MOST_TERMS = 200
_MOST_NAMES = 20
_STEM_CHARS = 5
_LINE_CHARS, _BODY_CHARS = 400, 4000
_WORD = re.compile(r"\w+")
_WORD_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_TOKEN = re.compile(r"\w+|[^\w\s]")
_ISSUE = re.compile(r"(?:(?<![\w/&])#|/issues/|/pull/|\b(?i:gh)-)(\d{1,9})\b", re.ASCII)


def of_diff(files: Sequence[str], diffs: Sequence[FileDiff], essential: Collection[str]) -> Terms:
    """Extracts a diff's terms. `diffs` must have context lines. Only `essential` files give terms about location."""
    found: defaultdict[str, set[str]] = defaultdict(set)
    found["files"] = set(map(hashed, files))
    found["vocabulary"] = _words(files[:_MOST_NAMES])  # so that names still match after a file has moved
    topic = _words(sorted(essential)[:_MOST_NAMES])
    for path, heading, (added, removed, context) in _hunks(diffs):
        new, old = _words(added), _words(removed)
        topic |= new ^ old
        found["vocabulary"] |= new | old
        found["edits"] |= _edits(added, removed)
        if path in essential:
            found["vocabulary"] |= _words([heading])
            found["words"] |= new | old
            found["surroundings"] |= new | old | _words([heading, *context])
            # Two fixes for one bug often take out the same line, whatever they put in its place.
            lines = filter(None, map(_TOKEN.findall, removed))
            found["rewritten"].update(hashed(" ".join([path, *tokens])) for tokens in lines)
    return {kind: _sample(terms) for kind, terms in (found | {"topic": _stems(topic)}).items()}


def of_page(pull: PullRequest) -> Terms:
    text = f"{pull.title}\n{parse_comment(pull.body[: 5 * _BODY_CHARS]).text[:_BODY_CHARS]}"
    title, words = _words([pull.title]), _sample(_words([text]))
    return {
        "title": _sample(title),
        "topic": _sample(_stems(title)),
        "text": words,
        "vocabulary": words,
        "issues": _sample({*map(str, pull.linked_issues), *_ISSUE.findall(text)}),
        "author": [hashed(pull.author.login.lower())] if pull.author.login else [],
    }


def combined(first: Terms, second: Terms) -> Terms:
    """Merges the terms of kinds that both have, so that one PR's title can match another's code."""
    return first | second | {kind: _sample([*first[kind], *second[kind]]) for kind in first.keys() & second.keys()}


def hashed(text: str) -> str:
    return f"{_checksum(text):x}"


def _hunks(diffs: Sequence[FileDiff]) -> Iterator[tuple[str, str, list[list[str]]]]:
    """Path, heading, and the lines that are added, removed and kept."""
    room = MOST_LINES
    for diff in diffs:
        for hunk in diff.hunks:
            lines = hunk.lines[:room]
            yield (
                diff.path,
                hunk.heading,
                [[line[1:_LINE_CHARS] for line in lines if line[0] == sign] for sign in "+- "],
            )
            if (room := room - len(lines)) <= 0:
                return


def _edits(added: Sequence[str], removed: Sequence[str]) -> set[str]:
    new, old = _tokens(added), _tokens(removed)
    return {*(hashed(f"+{token}") for token in new - old), *(hashed(f"-{token}") for token in old - new)}


def _tokens(lines: Sequence[str]) -> set[str]:
    """The tokens, and pairs of adjacent tokens, which reveal an edit that only moves a word or changes an operator."""
    found: set[str] = set()
    for tokens in filter(None, map(_TOKEN.findall, lines)):
        found.update(tokens, map(" ".join, zip(["", *tokens], [*tokens, ""], strict=True)))
    return found


def _words(lines: Iterable[str]) -> set[str]:
    return {part for word in set(_WORD.findall(" ".join(lines))) if len(word) <= 60 for part in _parts(word)}


@lru_cache(maxsize=20_000)
def _parts(word: str) -> tuple[str, ...]:
    """A whole identifier and its parts, so that parseHeader matches parse_header."""
    return tuple(part.lower() for part in (word, *_WORD_PART.findall(word)) if len(part) > 1)


def _stems(words: Iterable[str]) -> set[str]:
    return {word[:_STEM_CHARS] for word in words}


def _checksum(text: str) -> int:
    return crc32(text.encode(errors="replace"))


def _sample(terms: Iterable[str]) -> list[str]:
    """Keeps at most `_MOST_TERMS`, chosen by hash, so that two large PRs keep the same subset of their shared terms."""
    unique = sorted(set(terms))
    return unique if len(unique) <= _MOST_TERMS else sorted(heapq.nsmallest(_MOST_TERMS, unique, key=_checksum))
