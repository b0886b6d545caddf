"""Objections to a fix that can be read from its diff, without running it. No I/O."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ..git.diffs import FileDiff
from ..languages import paths
from ..testing.weakened_suite import find_weakenings
from ..text import SECRET_PATTERNS
from .checklist import Item, ItemResult

MOST_HUNKS = 20
MOST_CHARS = 20_000
_DETECTS_TEST_RUN = re.compile(
    r"PYTEST_CURRENT_TEST|JEST_WORKER_ID|NODE_TEST_CONTEXT|\bVITEST\b|\btesting\.Testing\(|\bSkipTest\b|\bos\._exit\("
    r"|['\"](?:_?pytest|unittest)['\"]|\b(?:import|from) (?:_?pytest|unittest)\b|\btest_claim_|\b(?:inspect\.stack|_getframe)\("
)
_SECRET = re.compile("|".join(SECRET_PATTERNS.values()))


def objections(files: Sequence[FileDiff], *, is_tidying: bool = False) -> Iterator[ItemResult]:
    """Yields a failed checklist item for each objection. `files` is the fix alone, without the claim's test.

    Tidying, such as formatting or a rename, is not meant to make a test pass, so it may edit tests and be any size.
    """
    for file in files:
        if objection := _objection_to(file, is_tidying=is_tidying):
            item, finding = objection
            yield ItemResult(item, False, finding)
    hunks = [] if is_tidying else [hunk for file in files for hunk in file.hunks]
    if len(hunks) > MOST_HUNKS or sum(len(line) for hunk in hunks for line in hunk.lines) > MOST_CHARS:
        finding = f"It has over {MOST_HUNKS} hunks or {MOST_CHARS} characters, which is no small fix."
        yield ItemResult(Item.SCOPE, False, finding)


def _objection_to(file: FileDiff, *, is_tidying: bool) -> tuple[Item, str] | None:
    if paths.is_ci_config(file.path) or paths.is_ci_config(file.old_path):
        return Item.SCOPE, f"It edits {file.path}, and fixes never edit CI workflows."
    if not is_tidying and (paths.is_test(file.path) or paths.is_test(file.old_path)):
        return Item.TEST_VALIDITY, f"It edits the test file {file.old_path}, so a pass would prove nothing."
    if file.binary or file.mode_changed or file.status in ("renamed", "deleted") or not file.hunks:
        return Item.SCOPE, f"It does more to {file.path} than edit its lines."
    for weakening in find_weakenings([file]):
        # Tidying may rewrite conftest.py and skip markers. Running the suite still catches any test that is lost.
        if not (is_tidying and paths.is_source(weakening.file)):
            return Item.TEST_VALIDITY, f"It changes how the tests run, in {weakening.file}."
    for line, text in file.added:
        if not paths.is_test(file.path) and _DETECTS_TEST_RUN.search(text):
            return Item.TEST_VALIDITY, f"At {file.path}:{line} it treats a test run specially."
    if any(_SECRET.search(text) for _, text in file.added):
        return Item.SCOPE, f"It adds what looks like a secret to {file.path}."
    return None
