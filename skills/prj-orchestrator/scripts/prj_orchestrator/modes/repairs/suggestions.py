"""A reviewer's suggestion block, as an edit to a file. No I/O."""

from __future__ import annotations

import shlex
import zlib
from collections.abc import Sequence
from io import BytesIO

from prj_core.claims.comments import parse_comment
from prj_core.evidence.weakening import find_weakenings
from prj_core.git.diffs import FileDiff
from prj_core.github.pulls import Comment
from prj_core.text import one_line
from prj_core.text.source import SourceText

Lines = tuple[str, ...]
_HAS_LINE = "import sys, zlib; sys.exit({} not in map(zlib.crc32, open(sys.argv[1], 'rb')))"


def offered(comment: Comment) -> list[Lines]:
    blocks = parse_comment(comment.body).blocks if comment.path and comment.side == "RIGHT" else ()
    return list(dict.fromkeys(block.lines for block in blocks if block.language == "suggestion"))


def apply(content: bytes, comment: Comment, lines: Lines) -> bytes | None:
    """None when the comment's lines are no longer there."""
    first, last = comment.start_line or comment.line or 0, comment.line or 0
    return replace_lines(content, first, last, lines)


def replace_lines(content: bytes, first: int, last: int, new: Sequence[str]) -> bytes | None:
    source = SourceText.of(content)
    try:
        return source.splice(first - 1, last, new).to_bytes() if 1 <= first <= last <= len(source.lines) else None
    except UnicodeEncodeError:
        return None


def has_been_taken(then: bytes, now: bytes, lines: Lines) -> bool:
    return len(SourceText.of(now).find(lines)) > len(SourceText.of(then).find(lines))


def difference_check(path: str, before: bytes, after: bytes) -> str:
    """A command that fails on `before` and passes on `after`. It may name the old code, never the comment's."""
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


def why_off_limits(files: Sequence[FileDiff]) -> str:
    weakening = next(find_weakenings(files), None)
    return f"The change is left to a person ({weakening.kind} in {one_line(weakening.file, 200)})." if weakening else ""
