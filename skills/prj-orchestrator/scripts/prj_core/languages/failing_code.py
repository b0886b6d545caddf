"""Source that is broken on purpose, to see whether a test notices."""

from __future__ import annotations

from collections.abc import Collection
from zlib import crc32

from .language import NONSENSE
from .registry import code_of, language_of_source


def failing_on_load(path: str, content: bytes) -> bytes:
    if not ((language := language_of_source(path)) and language.fails_on_load):
        # At both ends: a script may exit before its last line, and PHP takes what comes before `<?php` as text.
        return b"\n".join([NONSENSE.encode(), content, NONSENSE.encode(), b""])
    return content + f"\n{language.fails_on_load.format(id=crc32(path.encode()))}\n".encode()


def failing_when_called(path: str, text: str, lines: Collection[int] = ()) -> str | None:
    """Makes the functions that hold these lines raise, or all of them if none does. None if there is no function."""
    return code_of(path).failing_when_called(path, text, lines)
