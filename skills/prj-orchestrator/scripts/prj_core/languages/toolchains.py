"""Compares the toolchain that a project asks for with the machine's."""

from __future__ import annotations

import re

from ..formats.source import Source

Version = tuple[int, ...]


def version_in(text: str, parts: int = 2) -> Version:
    """Returns the first version in the text, cut to `parts` numbers. Empty if there is none."""
    match = re.search(r"\d{1,9}(?:\.\d{1,9})*", text)
    return tuple(map(int, match[0].split(".")[:parts])) if match else ()


def shortfall(asker: str, tool: str, wanted: Version, ours: Version) -> str:
    """Returns the problem and its remedy, or an empty string if ours is new enough."""
    if not ours or wanted <= ours:
        return ""
    asked, had = (".".join(map(str, version[: len(wanted)])) for version in (wanted, ours))
    return f"{asker} asks for {tool} {asked}, and this is {had}. Put a newer one first on PATH"


def pinned(source: Source, names: str, *files: str) -> dict[str, str]:
    """Maps each version file to its version. `names` matches the tool's name in asdf's and mise's files."""
    found = {file: re.sub(r"#.*", "", source.text(file)).strip() for file in source.present(*files)}
    for file in source.present(".tool-versions", "mise.toml", ".mise.toml"):
        if match := re.search(rf"""^(?:{names})[ \t=\["']+([\w.-]+)""", source.text(file), re.M):
            found[file] = match[1]
    return found


def all_of(*shortfalls: str) -> str:
    return ". ".join(filter(None, shortfalls))
