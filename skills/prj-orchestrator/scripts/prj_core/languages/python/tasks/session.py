"""What one task installs and runs."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from ....formats.shell import split_options

_TAKES_A_VALUE = (
    *("--python", "-p", "--no-binary", "--only-binary", "-i", "--index-url", "--extra-index-url", "-f", "--find-links"),
    *(
        "--resolution",
        "--upgrade-strategy",
        "--without",
        "--no-group",
        "--only",
        "-C",
        "--package",
        "--project",
        "--directory",
    ),
)


@dataclass
class Session:
    file: str
    lines: list[str] = field(default_factory=list)  # as in a requirements file
    extras: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    folder: str = ""  # where its commands start


def installed_by(arguments: list[str], session: Session) -> None:
    """Adds what the arguments of a `pip install` or `uv sync` ask for."""
    spread = split_options(arguments)
    while spread:
        word = spread.pop(0)
        if word in ("--group", "--with", "--only-group", "-G", "--extra", "--extras", "-E") and spread:
            (session.extras if "xtra" in word or word == "-E" else session.groups).extend(
                re.split(r"[, ]+", spread.pop(0))
            )
        elif word == "--all-extras":
            session.extras.append("*")
        elif word in ("-r", "-c", "-Ur", "--requirement", "--constraint") and spread:
            session.lines.append(f"{word.replace('U', '')} {spread.pop(0)}")
        elif word in _TAKES_A_VALUE:
            del spread[:1]
        elif word.startswith("-r") or not word.startswith("-"):
            session.lines.append(word)
