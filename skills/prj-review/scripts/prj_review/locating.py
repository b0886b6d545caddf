"""From a runner's name for a test to a file and line."""

from __future__ import annotations

import os
import re

from prj_core.changes import Change
from prj_core.mirror import Mirror


def locate_test(mirror: Mirror, change: Change, name: str) -> tuple[str | None, int | None]:
    """Where the test is defined; when that cannot be found, the PR's first change."""
    plain = name.partition("[")[0]
    title = plain.rpartition(" > ")[2] if " > " in plain or " " in plain else re.split(r"::|\.", plain)[-1]
    file = plain.partition("::")[0] if re.match(r"[^:\s]+\.py(::|$)", plain) else None
    if file == plain:
        return file, 1
    patterns = [f"{keyword} {title}(" for keyword in ("def", "fn", "func")] + [
        f"({quote}{title}{quote}" for quote in "'\""
    ]
    words = [word for pattern in patterns for word in ("-e", pattern)]
    for tree in (change.merge.tree, change.base):
        found = mirror.run(
            "grep", "-n", "-z", "-I", "-F", "--no-color", *words, tree, "--", *filter(None, [file]), allow=(0, 1, 128)
        )
        if len(parts := os.fsdecode(found.stdout).split("\0")) > 2 and parts[1].isdigit():
            return parts[0].removeprefix(f"{tree}:"), int(parts[1])
    if file:
        return file, 1
    return (change.files[0].path, change.files[0].first_line) if change.files else (None, None)
