"""Whether every hunk of a fix is needed: each is reverted in turn, and a test must then fail."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from io import BytesIO

from ..git.diffs import FileDiff, Hunk
from ..git.mirror import Mirror
from ..languages.registry import code_of
from ..text import plural, some_of
from .checklist import Item, ItemResult

_NEAR = 8  # lines between a comment and the change that it explains


def check_scope(
    mirror: Mirror, start: str, fixed: str, files: Sequence[FileDiff], fails: Callable[[str], bool]
) -> ItemResult:
    """Passes if reverting any one hunk makes a test fail. `fails` says whether a test fails on a tree."""
    hunks = [(file, hunk) for file in files for hunk in file.hunks]
    if len(hunks) == 1:
        return ItemResult(Item.SCOPE, True, "It is one hunk, and the test fails without it.")
    needed: list[tuple[FileDiff, Hunk]] = []
    unneeded: list[tuple[FileDiff, Hunk]] = []
    comment_hunks: list[tuple[FileDiff, Hunk]] = []
    for file, hunk in hunks:
        content = mirror.read_file(fixed, file.path) or b""
        reverted = without_hunk(mirror.read_file(start, file.path), content, hunk)
        if only_explains(file.path, hunk, content, reverted):
            comment_hunks.append((file, hunk))
        else:
            (needed if fails(mirror.with_files(fixed, {file.path: reverted})) else unneeded).append((file, hunk))
    unneeded += [
        (file, hunk)
        for file, hunk in comment_hunks
        if not any(file is other and are_near(hunk, each) for other, each in needed)
    ]
    if unneeded:
        places = some_of([f"{file.path}:{max(1, hunk.new_start)}" for file, hunk in unneeded])
        return ItemResult(Item.SCOPE, False, f"The change at {places} is not needed: the tests pass without it.")
    except_comments = f", apart from {plural(len(comment_hunks), 'comment')} beside them" if comment_hunks else ""
    return ItemResult(
        Item.SCOPE, True, f"Each of its hunks was reverted in turn, and a test failed each time{except_comments}."
    )


def without_hunk(before: bytes | None, after: bytes, hunk: Hunk) -> bytes | None:
    """Reverts one zero-context hunk."""
    if before is None:
        return None
    old, new = BytesIO(before).readlines(), BytesIO(after).readlines()
    was, now = spans_of(hunk)
    new[now] = old[was]
    return b"".join(new)


def spans_of(hunk: Hunk) -> tuple[slice, slice]:
    """The old and new lines of a zero-context hunk. Git numbers an empty side by the line before it."""
    old_at = hunk.old_start - 1 if hunk.old_count else hunk.old_start
    new_at = hunk.new_start - 1 if hunk.new_count else hunk.new_start
    return slice(old_at, old_at + hunk.old_count), slice(new_at, new_at + hunk.new_count)


def only_explains(path: str, hunk: Hunk, with_it: bytes, without_it: bytes | None) -> bool:
    """Whether the hunk changes nothing but comments, docstrings and blank lines."""
    if not (meaning := code_of(path).meaning):
        return all(re.match(r"\s*(?://|$)", line[1:]) for line in hunk.lines)
    after, before = (meaning(each.decode("utf-8-sig", "backslashreplace")) for each in (with_it, without_it or b""))
    return after is not None and after == before


def are_near(first: Hunk, second: Hunk) -> bool:
    gaps = (first.new_start - second.new_start - second.new_count, second.new_start - first.new_start - first.new_count)
    return max(gaps) <= _NEAR
