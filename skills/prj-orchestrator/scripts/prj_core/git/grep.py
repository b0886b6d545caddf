"""Finding words in a revision, without reading its files one by one."""

from __future__ import annotations

import os
from collections.abc import Collection

from .mirror import Mirror

_MOST_WORDS = 300


def files_mentioning(mirror: Mirror, revision: str, words: Collection[str]) -> list[str]:
    """Returns the text files that contain any of `words` as a whole word, sorted by path."""
    wanted = sorted(word for word in words if word and word.isprintable() and len(word) < 200)[:_MOST_WORDS]
    if not wanted:
        return []
    listing = "\n".join(wanted).encode()
    found = mirror.run("grep", "-lwFIz", "--no-color", "-f", "-", revision, stdin=listing, allow=(0, 1, 128))
    return [row.partition(":")[2] for row in os.fsdecode(found.stdout).split("\0")[:-1]]
