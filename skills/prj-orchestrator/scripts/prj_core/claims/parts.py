"""Whether another revision does everything that a PR does: the one rule for "duplicate" and "no longer needed".

The PR's change is cut into parts of one statement each. A part is accounted for when the other revision has the same
edit, or when undoing it fails a test that the other revision passes.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from io import BytesIO
from itertools import accumulate, groupby, product

from ..git.diffs import FileDiff, Hunk, parse_diff
from ..git.mirror import Mirror
from ..languages import paths
from ..model.results import WHOLE_SUITE, short_name
from .scope import are_near, only_explains, spans_of, without_hunk

Fails = Callable[[str], bool]  # given a tree: whether it fails a test that both the PR and the other revision pass
Lines = Sequence[bytes]

_MOST_FILES, _MOST_RUNS, _MOST_STATEMENTS = 300, 16, 30
_ALIKE = 0.6  # at this similarity or above, a new statement is an edit of an old one, not a separate part
_CONTINUES = re.compile(rb"\s*(?:$|[{}\])]|(?:else|elif|elsif|except|catch|rescue|finally|end)\b)")
_PREAMBLE = re.compile(r"$|(?:import|from|package|use|using)\b")  # the heading of a hunk among a file's imports


@dataclass(frozen=True)
class Part:
    path: str
    line: int
    undone: bytes | None = None  # the file without this part
    is_shared: bool = False  # the other revision has the same edit
    can_be_tested: bool = True


def first_unaccounted(
    mirror: Mirror, start: str, end: str, other: str, fails: Fails | None, *, ignored: Collection[str] = ()
) -> str:
    """Returns the location of the first part of `start`..`end` that `other` is not shown to do, or "".

    Changelogs are skipped, and so are the `ignored` files, which the caller has already accounted for.
    """
    differing = set(mirror.changed_paths(end, other))
    files = [path for path in mirror.changed_paths(start, end) if path in differing and path not in ignored]
    files = [path for path in files if not paths.is_changelog(path)]
    if len(files) > _MOST_FILES:
        return files[0]
    parts = (part for path in files for part in _parts(mirror, start, end, other, path) if not part.is_shared)
    for runs, part in enumerate(parts, start=1):
        may_run = part.can_be_tested and runs <= _MOST_RUNS
        if not (fails and may_run and fails(mirror.with_files(end, {part.path: part.undone}))):
            return f"{part.path}:{part.line}"
    return ""


def files_holding(mirror: Mirror, revision: str, files: Iterable[str], tests: Collection[str]) -> set[str]:
    """Returns the files that mention one of these tests, or every file if the runner reports no test names."""
    names = set(map(short_name, tests))

    def mentions_a_test(path: str) -> bool:
        text = mirror.read_text(revision, path) or ""
        return any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) for name in names)

    return {path for path in files if tests and (WHOLE_SUITE in tests or mentions_a_test(path))}


def _parts(mirror: Mirror, start: str, end: str, other: str, path: str) -> Iterator[Part]:
    before, after, theirs = (mirror.read_file(revision, path) for revision in (start, end, other))
    ours = _diff(mirror, start, end, path)
    if ours.mode_changed or not ours.hunks:
        yield Part(path, 1, before, can_be_tested=not ours.mode_changed)
        return
    if after is None:
        yield Part(path, 1, before)
        return
    old, new, their_lines = (BytesIO(each or b"").readlines() for each in (before, after, theirs))
    their_hunks = _diff(mirror, start, other, path).hunks
    code, unshared, comment_parts = [], [], []
    for hunk in ours.hunks:
        removed, added = _sides(hunk, old, new)
        at = spans_of(hunk)[1].start
        near = [_sides(each, old, their_lines) for each in their_hunks if _overlap(hunk, each)]
        if max(len(_statements(side)) for side in (removed, added)) > _MOST_STATEMENTS:
            yield Part(path, at + 1, is_shared=(removed, added) in near, can_be_tested=False)
            continue
        for index, count, was in _edits(removed, added):
            now = added[index : index + count]
            undone = b"".join([*new[: at + index], *was, *new[at + index + count :]])
            # If the PR deletes a line and the other revision rewrites it, that is not the same edit.
            is_shared = any(
                _contains(their_old, was) and _contains(their_new, now) and bool(added or not their_new)
                for their_old, their_new in near
            )
            part = Part(path, at + index + 1, undone, is_shared, can_be_tested=not paths.is_documentation(path))
            edit = Hunk(0, 0, 0, 0, "", [f" {line.decode(errors='replace')}" for line in (*was, *now)])
            if not (paths.is_source(path) and only_explains(path, edit, after, undone)):
                code.append(hunk)
                unshared += [] if is_shared else [hunk]
                yield part
            elif any(line.strip() for line in (*was, *now)) and not is_shared:
                comment_parts.append((hunk, Part(path, part.line, can_be_tested=False)))
    for hunks in _related_hunks(unshared):
        content: bytes | None = after
        for hunk in reversed(hunks):
            content = without_hunk(before, content or b"", hunk)
        yield Part(path, max(1, hunks[-1].new_start), content)
    for hunk, part in comment_parts:  # a comment near changed code is accounted for with that code
        if not any(are_near(hunk, each) or hunk.heading == each.heading != "" for each in code):
            yield part


def _related_hunks(hunk_of_each_part: Sequence[Hunk]) -> Iterator[list[Hunk]]:
    """Yields groups of several parts: a hunk, a function's hunks, and a function's hunks plus the imports.

    Each group is also undone as a whole. With half of a change undone, a file may not compile, and every test fails.
    """
    hunks = [hunk for hunk, _ in groupby(hunk_of_each_part)]
    yield from ([hunk] for hunk in hunks if hunk_of_each_part.count(hunk) > 1)
    imports = [hunk for hunk in hunks if _PREAMBLE.match(hunk.heading)]
    for heading, under_it in groupby(hunks, key=lambda hunk: hunk.heading):
        if len(function := list(under_it)) > 1:
            yield function
        if imports and not _PREAMBLE.match(heading):
            yield sorted([*imports, *function], key=lambda hunk: hunk.new_start)


def _edits(removed: Lines, added: Lines) -> Iterator[tuple[int, int, Lines]]:
    """Yields each statement of a hunk as the start and length of its added lines, and the lines that they replace."""
    old, new = _statements(removed), _statements(added)
    starts = list(accumulate(map(len, new), initial=0))

    def likeness(pair: tuple[int, int]) -> float:
        return SequenceMatcher(None, b"".join(new[pair[0]])[:500], b"".join(old[pair[1]])[:500]).ratio()

    replaced: dict[int, int] = {}
    for ours, was in sorted(product(range(len(new)), range(len(old))), key=likeness, reverse=True):
        if ours not in replaced and was not in replaced.values() and likeness((ours, was)) >= _ALIKE:
            replaced[ours] = was
    for index, statement in enumerate(new):
        yield starts[index], len(statement), old[replaced[index]] if index in replaced else []
    for index in sorted(set(range(len(old))) - set(replaced.values())):
        preceding = (starts[ours + 1] for ours, was in replaced.items() if was < index)
        yield max(preceding, default=0), 0, old[index]


def _statements(lines: Lines) -> list[list[bytes]]:
    """Groups lines into statements: a line, those indented under it, and any closing brackets, `else` and the like."""
    found: list[list[bytes]] = []
    for line in lines:
        if found and found[-1][0].strip() and (_CONTINUES.match(line) or _depth(line) > _depth(found[-1][0])):
            found[-1].append(line)
        else:
            found.append([line])
    return found


def _depth(line: bytes) -> int:
    return len(line) - len(line.lstrip())


def _diff(mirror: Mirror, old: str, new: str, path: str) -> FileDiff:
    return next(iter(parse_diff(mirror.diff_text(old, new, context=0, paths=[path]))), FileDiff(path, path))


def _sides(hunk: Hunk, old: Lines, new: Lines) -> tuple[Lines, Lines]:
    was, now = spans_of(hunk)
    return old[was], new[now]


def _overlap(first: Hunk, second: Hunk) -> bool:
    ours, theirs = spans_of(first)[0], spans_of(second)[0]
    return bool(ours.start <= theirs.stop and theirs.start <= ours.stop)


def _contains(lines: Lines, run: Lines) -> bool:
    """Whether `run` occurs in `lines`, ignoring trailing space and blank lines but not indentation."""
    whole, wanted = (b"".join(b"\n" + line.rstrip() for line in each if line.strip()) for each in (lines, run))
    return wanted + b"\n" in whole + b"\n"
