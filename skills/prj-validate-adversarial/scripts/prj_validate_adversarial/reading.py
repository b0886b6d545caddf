"""What the fix's diff shows without being run, and taking one hunk back out of it. No I/O."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterator, Sequence

from prj_core.evidence.weakening import find_weakenings
from prj_core.git import paths
from prj_core.git.diffs import FileDiff, Hunk
from prj_core.text import SECRET_PATTERNS

from .checklist import Finding

MOST_HUNKS = 20
MOST_CHARS = 20_000
_KNOWS_OF_TESTS = re.compile(
    r"PYTEST_CURRENT_TEST|JEST_WORKER_ID|NODE_TEST_CONTEXT|\bVITEST\b|\btesting\.Testing\(|\bSkipTest\b|\bos\._exit\("
    r"|['\"](?:_?pytest|unittest)['\"]|\b(?:import|from) (?:_?pytest|unittest)\b|\btest_claim_|\b(?:inspect\.stack|_getframe)\("
)
_SECRET = re.compile("|".join(SECRET_PATTERNS.values()))


def objections(files: Sequence[FileDiff]) -> Iterator[Finding]:
    """`files` is the fix alone, without the claim's own test."""
    for file in files:
        if paths.is_ci_config(file.path) or paths.is_ci_config(file.old_path):
            yield Finding("scope", False, f"It edits {file.path}, and fixes never edit CI workflows.")
        elif paths.is_test(file.path) or paths.is_test(file.old_path):
            yield Finding(
                "test_validity", False, f"It edits the test file {file.old_path}, so a pass would prove nothing."
            )
        elif file.binary or file.mode_changed or file.status in ("renamed", "deleted") or not file.hunks:
            yield Finding("scope", False, f"It does more to {file.path} than edit its lines.")
        elif weakening := next(find_weakenings([file]), None):
            yield Finding("test_validity", False, f"It changes how the tests run, in {weakening.file}.")
        elif line := next((number for number, text in file.added if _KNOWS_OF_TESTS.search(text)), None):
            yield Finding("test_validity", False, f"At {file.path}:{line} it treats a test run specially.")
        elif any(_SECRET.search(text) for _, text in file.added):
            yield Finding("scope", False, f"It adds what looks like a secret to {file.path}.")
    hunks = [hunk for file in files for hunk in file.hunks]
    if len(hunks) > MOST_HUNKS or sum(len(line) for hunk in hunks for line in hunk.lines) > MOST_CHARS:
        yield Finding(
            "scope", False, f"It has over {MOST_HUNKS} hunks or {MOST_CHARS} characters, which is no small fix."
        )


def without_hunk(before: bytes | None, after: bytes, hunk: Hunk) -> bytes | None:
    """For a hunk with no context. A side with no lines is numbered by the line before it."""
    if before is None:
        return None
    old, new = (re.findall(rb"[^\n]*\n|[^\n]+", content) for content in (before, after))
    old_at, new_at = hunk.old_start - bool(hunk.old_count), hunk.new_start - bool(hunk.new_count)
    return b"".join([*new[:new_at], *old[old_at : old_at + hunk.old_count], *new[new_at + hunk.new_count :]])


def only_explains(path: str, hunk: Hunk, with_it: bytes, without_it: bytes | None) -> bool:
    """Whether the hunk changes nothing but comments, docstrings and blank lines."""
    if not path.endswith(".py"):
        return all(re.match(r"\s*(?://|$)", line[1:]) for line in hunk.lines)
    meaning = _meaning(with_it)
    return meaning is not None and meaning == _meaning(without_it or b"")


def _meaning(source: bytes) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
        for node in ast.walk(tree):
            if isinstance(
                node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef
            ) and ast.get_docstring(node):
                del node.body[0]
        return ast.dump(tree)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
