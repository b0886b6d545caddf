"""Finds other places where the PR has the lines that a fix replaces, and applies the same fix there."""

from __future__ import annotations

from dataclasses import replace

from ...git.diffs import Hunk
from ...languages import paths
from ...review.case import Case
from ...text.source import SourceText
from .. import suggestions
from ..proof import prove_fix
from .commits import Fix, combine

_SHORTEST_PATTERN = 16  # characters; shorter code such as `return None` recurs with unrelated meanings
_MOST_FILES = 300


def widen(case: Case, fix: Fix) -> tuple[Fix, tuple[str, ...]]:
    """Returns the wider fix and its added sites, or `(fix, ())` if there are no more sites or the wider fix fails."""
    head, mirror = case.change.head, case.mirror
    own = [file for file in mirror.diff(head, fix.tree, context=0) if not paths.is_test(file.path)]
    patterns = [
        hunk for file in own for hunk in file.hunks if len("".join(_side(hunk, "-")).strip()) >= _SHORTEST_PATTERN
    ]
    extensions = {file.path.rpartition(".")[2] for file in own}
    tree, sites, checks = fix.tree, [], [fix.command]
    for file in case.change.files[:_MOST_FILES] if patterns else ():
        if paths.is_test(file.path) or paths.is_ci_config(file.path) or file.path.rpartition(".")[2] not in extensions:
            continue
        added = {number for number, _ in file.added}
        fixed_lines = {n for each in own if each.path == file.path for n, _ in each.removed}
        before = after = mirror.read_file(head, file.path) or b""
        found = sorted(
            ((index + 1, hunk) for hunk in patterns for index in SourceText.of(before).find(_side(hunk, "-"))),
            key=lambda site: -site[0],
        )
        for first, hunk in found:
            span = set(range(first, first + hunk.old_count))
            if span & added and not span & fixed_lines:
                fixed_lines |= span
                after = _spliced(after, first - 1, max(span), _side(hunk, "+"))
                sites.append(f"{file.path}:{first}")
        if after != before:
            if (merged := combine(case.change, tree, mirror.with_files(head, {file.path: after}))) is None:
                return fix, ()
            narrow, wide = (mirror.read_file(each, file.path) or b"" for each in (tree, merged))
            checks.append(suggestions.difference_check(file.path, narrow, wide))
            tree = merged
    command = " && ".join(checks)
    tests, pull = case.tests_with(trusted=fix.trusted), case.pull
    if not sites or prove_fix(tests, head, tree, pull=pull, own_tests=fix.own_tests, commands=[command]).objection:
        return fix, ()
    return replace(fix, tree=tree, command=command), tuple(sorted(sites))


def _spliced(content: bytes, start: int, end: int, lines: list[str]) -> bytes:
    try:
        return SourceText.of(content).splice(start, end, lines).to_bytes()
    except UnicodeEncodeError:
        return content


def _side(hunk: Hunk, sign: str) -> list[str]:
    return [line.removesuffix("\r") for _, line in hunk.numbered(sign)]
