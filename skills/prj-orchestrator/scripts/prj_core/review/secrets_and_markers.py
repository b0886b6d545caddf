"""Secrets and conflict markers in a diff. Patterns only guess, so each match says how sure it is. No I/O."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from ..formats.markdown import fenced_lines
from ..git.diffs import FileDiff
from ..languages import paths
from ..languages.registry import language_of_source
from ..model.artifacts import Finding, Severity
from ..records import digest
from ..text import SECRET_PATTERNS

MARKER = re.compile(r"(<{7}|>{7})( |\r?$)")
_SECRETS = {name: re.compile(pattern) for name, pattern in SECRET_PATTERNS.items()}
_ANY_SECRET = re.compile("|".join(SECRET_PATTERNS.values()))
_PLACEHOLDER = re.compile(
    r"(.)\1{11}|[xX]{6}|(?i:example|placeholder|redacted|changeme|replace[-_]?(?:me|this|with)|insert[-_]"
    r"|[-_](?:your|fake|dummy|sample|here)[-_]|your[-_]?(?:api|token|key|secret)|[-_]here$)"
)
_KEY_MATERIAL = re.compile(r"[A-Za-z0-9+/]{40}")
# The redaction pattern takes any text after the prefix. A real token has numbers, then a random part.
_SLACK_SHAPE = re.compile(r"xox.-(?:\d+-)+(?=\d*[A-Za-z])[A-Za-z0-9]{16}")
# An access key's id is not secret: every signed link has one. It is usable only with its secret beside it.
_IDENTIFIER = "AWS access key"
_ITS_SECRET = re.compile(  # an AWS secret key: exactly 40 base64 characters, in mixed case
    r"""(?<![^\s=:,"'`>])(?=[\w/+]{0,39}[A-Z])(?=[\w/+]{0,39}[a-z])[A-Za-z0-9/+]{40}(?![\w/+=%.-])"""
)
_NEARBY_LINES = 10
_OFTEN_PUBLIC = "Google API key"  # Firebase and Maps keys are shipped to browsers by design


def find_secrets_and_markers(files: Sequence[FileDiff]) -> Iterator[Finding]:
    for file in files:
        yield from _leftover_marker(file)
        yield from _secrets(file)


def _guess(category: str, file: FileDiff, line: int, text: str, claim: str, *, is_very_likely: bool) -> Finding:
    """Makes the finding. Its id hashes the text, so that a dismissal does not apply to other text on that line."""
    severity = Severity.BLOCKER if is_very_likely else Severity.MAJOR
    return Finding(f"{category}-{digest(file.path, line, text)[:10]}", severity, file.path, line, claim, category)


def _leftover_marker(file: FileDiff) -> Iterator[Finding]:
    """Reports a conflict marker. One in test data, a long string or a docs example may be meant, so does not block."""
    if not any(MARKER.match(line) for _, line in file.added):
        return
    is_test, is_prose = paths.is_test_material(file.path), paths.is_documentation(file.path)
    language = language_of_source(file.path)
    quote = language.long_quote if language else ""
    is_fixture = is_test and not quote
    is_quoted, markers, examples = False, [], set[int]()
    with suppress(ValueError):
        examples = fenced_lines("\n".join(line for _, line in file.added)) if is_prose else examples
    for index, (number, line) in enumerate(file.added):
        is_quoted = index in examples if is_prose else is_quoted ^ bool(quote and line.count(quote) % 2)
        if MARKER.match(line):
            markers.append((is_fixture or is_quoted, number, line))
    may_be_meant, number, line = min(markers)
    claim = "This looks like a conflict marker." if may_be_meant else "A conflict marker was left in."
    yield _guess("conflict-marker", file, number, line, claim, is_very_likely=not may_be_meant)


def _secrets(file: FileDiff) -> Iterator[Finding]:
    added = file.added
    for index, (number, line) in enumerate(added):
        for match in _ANY_SECRET.finditer(line):
            kind = next(name for name, pattern in _SECRETS.items() if pattern.match(line, match.start()))
            is_key = kind == "private key"
            text = (
                "\n".join([line[match.start() :], *(t for _, t in added[index + 1 : index + 5])])
                if is_key
                else match[0]
            )
            if kind == _IDENTIFIER and not _has_secret(
                added[max(0, index - _NEARBY_LINES) : index + _NEARBY_LINES + 1]
            ):
                continue
            if _could_work(kind, text):
                claim = f"This looks like a secret ({kind}). If it is real, revoke it: it stays in the history."
                is_made_up = paths.is_test_material(file.path) or (is_key and paths.is_example(file.path))
                yield _guess(
                    "secret", file, number, text, claim, is_very_likely=not is_made_up and kind != _OFTEN_PUBLIC
                )
                break


def _has_secret(lines: Sequence[tuple[int, str]]) -> bool:
    return any(not _PLACEHOLDER.search(found) for _, line in lines for found in _ITS_SECRET.findall(line[:5000]))


def _could_work(kind: str, text: str) -> bool:
    if kind == "private key":  # code that parses keys has only the header
        return bool(_KEY_MATERIAL.search(text))
    return not _PLACEHOLDER.search(text) and (kind != "Slack token" or bool(_SLACK_SHAPE.match(text)))
