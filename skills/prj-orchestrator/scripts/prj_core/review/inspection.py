"""Findings that the diff alone shows. No I/O."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..git.diffs import FileDiff
from ..model.artifacts import Finding, Severity
from ..model.artifacts import finding as finding
from ..records import digest
from ..testing.weakening import find_weakenings
from .secrets_and_markers import MARKER, find_guesses
from .unfinished import UNFINISHED, unfinished_files

_WEAKENINGS = {
    "deleted-test": "The test {detail} is deleted.",
    "skipped-test": "A test is newly skipped, or singled out: {detail}",
    "test-config": "It changes how the tests run, so their result deserves a second look.",
    "ci-config": "It changes CI configuration.",
}


def inspect_diff(files: Sequence[FileDiff]) -> Iterator[Finding]:
    for file in files:
        for guess in find_guesses(file):
            severity = Severity.BLOCKER if guess.is_very_likely else Severity.MAJOR
            # The id hashes the text, so that a dismissal does not carry over to other text in the same place.
            finding_id = f"{guess.category}-{digest(file.path, guess.line, guess.text)[:10]}"
            yield Finding(finding_id, severity, file.path, guess.line, guess.claim, guess.category)
    for file, claim in unfinished_files(files):
        yield finding(UNFINISHED, Severity.MAJOR, file.path, 1, claim)
    for weak in find_weakenings(files):
        claim = "A test's skip is changed: {detail}" if weak.replaces_a_skip else _WEAKENINGS[weak.kind]
        yield finding(weak.kind, Severity.MAJOR, weak.file, weak.line, claim.format(detail=weak.detail))


def conflict_finding(path: str, merged_text: str, base_ref: str) -> Finding:
    line = next((number for number, text in enumerate(merged_text.split("\n"), 1) if MARKER.match(text)), 1)
    return finding("conflict", Severity.BLOCKER, path, line, f"It conflicts with {base_ref}.")
