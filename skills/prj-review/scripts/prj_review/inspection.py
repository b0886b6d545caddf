"""Findings that the diff alone shows. No I/O."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from prj_core import paths
from prj_core.artifacts import Finding, Severity
from prj_core.diffs import FileDiff
from prj_core.records import digest
from prj_core.suites.weakening import find_weakenings
from prj_core.text import SECRET_PATTERNS

_SECRETS = {name: re.compile(pattern) for name, pattern in SECRET_PATTERNS.items()}
_ANY_SECRET = re.compile("|".join(SECRET_PATTERNS.values()))
_PLACEHOLDER = re.compile(r"EXAMPLE|(.)\1{11}")
_MARKER = re.compile(r"(<{7}|>{7})( |\r?$)")
_WEAKENINGS = {
    "deleted-test": "The test {detail} is deleted.",
    "skipped-test": "A test is newly skipped, or singled out: {detail}",
    "test-config": "It changes how the tests run, so their result deserves a second look.",
    "ci-config": "It changes CI configuration.",
}


def finding(
    category: str, severity: Severity, file: str | None, line: int | None, claim: str, detail: str = ""
) -> Finding:
    """The id is the same whenever the same thing is found again."""
    return Finding(f"{category}-{digest(file, line, claim)[:6]}", severity, file, line, claim, category, detail=detail)


def inspect_diff(files: Sequence[FileDiff]) -> Iterator[Finding]:
    for file in files:
        # In tests and docs, markers and keys are often there on purpose.
        severity = Severity.MAJOR if paths.is_test(file.path) else Severity.BLOCKER
        added = file.added
        if marker := next((number for number, line in added if _MARKER.match(line)), None):
            is_fixture = severity is Severity.MAJOR and not file.path.endswith((".py", ".js", ".ts", ".go", ".rs"))
            yield finding(
                "conflict-marker",
                Severity.MAJOR if is_fixture else Severity.BLOCKER,
                file.path,
                marker,
                "A conflict marker was left in.",
            )
        for number, line in added:
            if (match := _ANY_SECRET.search(line)) and not _PLACEHOLDER.search(match[0]):
                kind = next(name for name, pattern in _SECRETS.items() if pattern.search(line))
                yield finding(
                    "secret",
                    severity,
                    file.path,
                    number,
                    f"This looks like a secret ({kind}). If it is real, revoke it: it stays in the history.",
                )
    for weak in find_weakenings(files):
        yield finding(
            weak.kind, Severity.MAJOR, weak.file, weak.line, _WEAKENINGS[weak.kind].format(detail=weak.detail)
        )


def conflict_finding(path: str, merged_text: str, base_ref: str) -> Finding:
    line = next((number for number, text in enumerate(merged_text.split("\n"), 1) if _MARKER.match(text)), 1)
    return finding("conflict", Severity.BLOCKER, path, line, f"It conflicts with {base_ref}.")
