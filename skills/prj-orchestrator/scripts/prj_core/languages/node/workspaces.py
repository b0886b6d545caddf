"""The packages of a workspace."""

from __future__ import annotations

import posixpath
import re
from fnmatch import fnmatchcase

from ...formats.source import Source
from ...formats.tables import strings, table

WORKSPACE_FILE = "pnpm-workspace.yaml"


def members(source: Source) -> list[str]:
    """The folders of a workspace's packages."""
    declared = source.json("package.json").get("workspaces")
    patterns = strings(table(declared).get("packages", declared))
    patterns += strings(source.yaml(WORKSPACE_FILE).get("packages"))
    patterns = [posixpath.normpath(each.replace("!./", "!")) for pattern in patterns for each in _alternatives(pattern)]

    def matches(folder: str, pattern: str) -> bool:
        return fnmatchcase(folder, pattern.replace("**/*", "**")) and (
            "**" in pattern or folder.count("/") == pattern.count("/")
        )

    folders = [posixpath.dirname(path) for path in source.named("package.json")] if patterns else []
    return [
        folder
        for folder in folders
        if folder
        and "node_modules" not in folder
        and any(matches(folder, pattern) for pattern in patterns)
        and not any(matches(folder, pattern[1:]) for pattern in patterns if pattern.startswith("!"))
    ]


def _alternatives(pattern: str) -> list[str]:
    """Expands the first pair of braces in a glob."""
    found = re.fullmatch(r"([^{]*)\{([^{}]*)\}(.*)", pattern)
    return [f"{found[1]}{each}{found[3]}" for each in found[2].split(",")] if found else [pattern]
