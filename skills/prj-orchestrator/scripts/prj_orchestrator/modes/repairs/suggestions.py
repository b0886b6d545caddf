"""A reviewer's suggestion block, as an edit to a file. No I/O."""

from __future__ import annotations

import shlex
import zlib
from collections.abc import Sequence

from prj_core.comment_text import parse_comment
from prj_core.diffs import FileDiff
from prj_core.pulls import Comment
from prj_core.suites.weakening import find_weakenings
from prj_core.text import one_line

Lines = tuple[str, ...]
_HAS_LINE = "import sys, zlib; sys.exit({} not in map(zlib.crc32, open(sys.argv[1], 'rb')))"
_BOM = b"\xef\xbb\xbf"


def offered(comment: Comment) -> list[Lines]:
    blocks = parse_comment(comment.body).blocks if comment.path and comment.side == "RIGHT" else ()
    return list(dict.fromkeys(block.lines for block in blocks if block.language == "suggestion"))


def split_lines(content: bytes) -> list[bytes]:
    """As git counts them: only at a line feed."""
    *whole, last = content.split(b"\n")
    return [line + b"\n" for line in whole] + ([last] if last else [])


def apply(content: bytes, comment: Comment, lines: Lines) -> bytes | None:
    """None when the comment's lines are no longer there."""
    first, last = comment.start_line or comment.line or 0, comment.line or 0
    return replace_lines(content, first, last, [line.encode(errors="replace") for line in lines])


def replace_lines(content: bytes, first: int, last: int, new: Sequence[bytes]) -> bytes | None:
    """Every other byte stays, and so do the line endings, a BOM and the lack of a final newline."""
    bom = _BOM if content.startswith(_BOM) else b""
    old = split_lines(content.removeprefix(bom))
    if not 1 <= first <= last <= len(old):
        return None
    sample = old[first - 1] if old[first - 1].endswith(b"\n") else old[0]
    ending = b"\r\n" if sample.endswith(b"\r\n") else b"\n"
    middle = ending.join(new) + (ending if new and old[last - 1].endswith(b"\n") else b"")
    return b"".join([bom, *old[: first - 1], middle, *old[last:]])


def has_been_taken(then: bytes, now: bytes, lines: Lines) -> bool:
    wanted = "\n".join(("", *lines, "")).encode(errors="replace")
    before, after = (b"\n" + content.replace(b"\r\n", b"\n") + b"\n" for content in (then, now))
    return bool(wanted.strip()) and after.count(wanted) > before.count(wanted)


def difference_check(path: str, before: bytes, after: bytes) -> str:
    """A command that fails on `before` and passes on `after`. It may name the old code, never the comment's."""
    old, new, file = split_lines(before), split_lines(after), shlex.quote(f"./{path}")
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
