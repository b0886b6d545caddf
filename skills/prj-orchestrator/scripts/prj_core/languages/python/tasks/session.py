"""What one task installs and runs."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from ....formats.shell import split_options

# Other options are assumed to take a value. That errs safely: a value read as a name could fetch a stranger's package.
_SWITCH = (
    r"-[qvUInems]+|--(?:no|ignore|disable|require|all)-(?!binary|group$|extra$|.*-package$).*"
    r"|--(?:upgrade|editable|user|system(?:-certs)?|pre|quiet|verbose|force|(?:force-)?reinstall|refresh|(?:only-)?dev"
    r"|compile(?:-bytecode)?|break-system-packages|prefer-binary|use-pep517|isolated|strict|exact|frozen|locked|active"
    r"|native-tls|offline|managed-python|module|(?:gui-)?script)"
)
TAKES_A_VALUE = re.compile(rf"(?!(?:{_SWITCH})$)(?:-[a-zA-Z]+|--[^=]+)")
WITH = ("--with", "-w")  # adds a package to a `uv run`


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
        if option := re.fullmatch(r"(--extras?|-E)|--(?:group|with|only-group)|-d?G(.*)", word):
            names = re.findall(r"[^, ]+", option[2] or (spread.pop(0) if spread else ""))
            session.extras += ["*"] if ":all" in names else []  # PDM's name for every extra
            (session.extras if option[1] else session.groups).extend(name for name in names if name != ":all")
        elif word == "--all-extras":
            session.extras.append("*")
        elif (file := re.fullmatch(r"-[qvU]*([rc])|--(r)equirements?|--(c)onstraints?", word)) and spread:
            session.lines.append(f"-{file[file.lastindex or 0]} {spread.pop(0)}")
        elif word.startswith("-r") or not word.startswith("-"):
            session.lines.append(word)
        elif spread and TAKES_A_VALUE.fullmatch(word) and not spread[0].startswith("-"):
            del spread[0]
