"""A reviewer's suggestion block, as an edit to a file."""

from __future__ import annotations

import shlex
import zlib
from io import BytesIO

from ..git.mirror import Mirror
from ..model.pulls import Comment
from ..text.comments import parse_comment
from ..text.source import SourceText
from .edits import Draft, UnusableEdit, replace_lines

Lines = tuple[str, ...]
_HAS_LINE = "import sys, zlib; sys.exit({} not in map(zlib.crc32, open(sys.argv[1], 'rb')))"


def offered(comment: Comment) -> list[Lines]:
    blocks = parse_comment(comment.body).blocks if comment.path and comment.side == "RIGHT" else ()
    return list(dict.fromkeys(block.lines for block in blocks if block.language == "suggestion"))


def apply_suggestion(mirror: Mirror, comment: Comment, lines: Lines, draft: Draft) -> None:
    if not comment.path or comment.side != "RIGHT" or not (comment.line or comment.original_line):
        raise UnusableEdit("it is not attached to lines of the PR")
    if comment.line and not comment.outdated:
        if comment.line > len(draft.existing(comment.path).lines):
            raise UnusableEdit(f"{comment.path} has no line {comment.line}")
        draft.splice(comment.path, (comment.start_line or comment.line) - 1, comment.line, lines)
        return
    # Outdated: its line numbers are of an earlier commit, so the lines are looked for by their text.
    then = mirror.read_file(comment.commit, comment.path) if comment.commit else None
    if then is None or not comment.original_line:
        raise UnusableEdit("it is outdated, and the commit that it was written on is gone")
    old = SourceText.of(then).lines[(comment.original_start_line or comment.original_line) - 1 : comment.original_line]
    try:
        replace_lines(draft, comment.path, old, lines)
    except UnusableEdit as problem:
        raise UnusableEdit(f"it is outdated, and {problem}") from None


def has_been_taken(then: bytes, now: bytes, lines: Lines) -> bool:
    """Whether the suggested lines occur more often in the file `now` than they did `then`."""
    return len(SourceText.of(now).find(lines)) > len(SourceText.of(then).find(lines))


def difference_check(path: str, before: bytes, after: bytes) -> str:
    """Returns a command that fails on `before` and passes on `after`. It never quotes the suggested code."""
    old, new, file = BytesIO(before).readlines(), BytesIO(after).readlines(), shlex.quote(f"./{path}")
    start = next((index for index, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), len(new))
    for line in (line.strip() for line in old[start : start + 50]):
        had, has = (sum(line in each for each in lines) for lines in (old, new))
        if has < had and line.isascii() and line.decode().isprintable() and len(line) < 200:
            pattern = shlex.quote(line.decode())
            return f'test "$(grep -cF -- {pattern} {file})" = {has}'
    known = set(old)
    if added := next((line for line in new if line not in known), None):
        return f"python3 -c {shlex.quote(_HAS_LINE.format(zlib.crc32(added)))} {file}"
    is_after = f"import sys, zlib; sys.exit(zlib.crc32(open(sys.argv[1], 'rb').read()) != {zlib.crc32(after)})"
    return f"python3 -c {shlex.quote(is_after)} {file}"
