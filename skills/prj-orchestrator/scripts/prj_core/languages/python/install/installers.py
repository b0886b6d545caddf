"""What a call to pip, uv, Poetry, PDM or Pipenv would install, as the needs of a recipe.

The call itself is never run: a stranger's PR must be fetched by package name, and its base in the same way.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from ....formats.shell import plain, split_options
from ....formats.source import Source
from ....formats.tables import strings, table
from ...tasks import ProgramCall, option_values
from ..tasks.session import TAKES_A_VALUE, WITH, Session, installed_by
from .names import normal
from .requirements import groups_of, is_plain, name_of, own_packages

NO_INSTALL = "no-install"
COMMANDS = (
    r"(?:(?:\S*/)?python[\d.]* -I?m )?(?:pip[3x]?|venv|virtualenv|ensurepip|build|pip-sync|pip-compile)\b(?![.-])"
    r"|uv (?:pip|sync|venv|lock|add|python|tool install|build|cache|export|run)\b|\S*python\S* setup.py (?:develop|install)"
    r"|(?:poetry|pdm|pipenv|rye) (?:install|sync|lock|add|config|env|self|use|build)\b|hatch env\b|tox\b.* --notest"
)
_NOT_NEEDED = re.compile(
    r"pip|uv|tox.*|nox.*|poetry.*|pdm|hatch|pipx|pipenv|codecov|coveralls|pre-commit|twine|virtualenv"
)
_PROJECT_INSTALL = re.compile(r"uv (?:sync|run)|(?:poetry|pdm|rye) (?:install|sync)")


def scoped(folder: str, name: str) -> str:
    """Names a group or an extra of the package in a folder."""
    return name if folder in ("", ".") else f"{folder}:{name}"


def default_groups(source: Source, folder: str) -> list[str]:
    """The groups that `uv sync` installs by default."""
    project = source.under(folder).toml("pyproject.toml")
    names = strings(table(project, "tool", "uv").get("default-groups", "dev"))
    return [
        f"group {scoped(folder, name)}" for name in groups_of(project) if name in map(normal, names) or names == ["all"]
    ]


def needs_of(call: ProgramCall, source: Source) -> Iterator[str]:
    words = [plain(word) for word in call.words]
    line = " ".join(words)
    if _PROJECT_INSTALL.match(line):
        yield from _of_a_project(words, call.folder, source)
    elif re.match(r"pipenv (?:install|sync)", line):
        yield "file Pipfile"
    elif re.match(r"(?:uv )?pip3? (?:install|sync)|uv add", line):
        asked = Session("")
        installed_by(words[3 if words[1] == "pip" else 2 :], asked)
        yield from _extras_and_groups(asked, call.folder)
        yield from _of_lines(asked.lines, call.folder, source)


def _of_a_project(words: Sequence[str], start: str, source: Source) -> Iterator[str]:
    options = split_options(words[2:])
    if words[1] == "run":  # its own options end where the program starts
        pairs = zip(options, ["", *options], strict=False)
        own = takewhile(lambda pair: pair[0].startswith("-") or TAKES_A_VALUE.fullmatch(pair[1]), pairs)
        options = [word for word, _ in own]
        yield from (f"package {each}" for each in option_values(options, *WITH) if is_plain(each))
        if "--no-sync" in options:
            return
    start = posixpath.normpath(posixpath.join(start, *option_values(options, "--project", "--directory", "-C")))
    while start not in (".", "..") and not source.under(start).present("pyproject.toml"):
        start = posixpath.dirname(start) or "."
    members, asked = own_packages(source), Session("")
    installed_by([word for word in options if (word, words[0]) != ("--with", "uv")], asked)
    named = [members[name] for name in map(normal, option_values(options, "--package")) if name in members]
    for folder in members.values() if "--all-packages" in options else named or [start]:
        project = source.under(folder).toml("pyproject.toml")
        optional = [
            name for name, group in table(project, "tool", "poetry", "group").items() if table(group).get("optional")
        ]
        has_all = "--all-groups" in options or words[0] != "uv"
        if folder != ".":
            yield f"package ./{folder}"
        yield from _extras_and_groups(asked, folder)
        if has_all:
            without = [*optional, *",".join(option_values(options, "--without", "--no-group")).split(",")]
            yield from (f"group {scoped(folder, name)}" for name in groups_of(project) if name not in without)
        elif {"--no-dev", "--no-default-groups", "--only-group"}.isdisjoint(options):
            yield from default_groups(source, folder)
    if {"--no-root", "--no-install-project", "--no-self"} & set(options):
        yield NO_INSTALL


def _extras_and_groups(asked: Session, folder: str) -> Iterator[str]:
    yield from (f"extra {scoped(folder, name)}" for name in asked.extras)
    yield from (f"{kind} {scoped(folder, name)}" for name in asked.groups for kind in ("group", "extra"))


def _of_lines(lines: Sequence[str], folder: str, source: Source) -> Iterator[str]:
    for line in lines:
        path, _, extras = line.removeprefix("-e").rstrip("]").partition("[")
        target = posixpath.normpath(posixpath.join(folder, re.sub(r"^(?:-r|--requirement) *", "", path)))
        if line.startswith(("-r", "--requirement")):
            if source.content(target) is not None:
                yield f"file {target}"
        elif path.endswith((".whl", ".gz", ")")) or re.match(r"[$`]|dist/", path):  # the project's own build
            yield from (f"extra {scoped(folder, name.strip())}" for name in extras.split(",") if name)
        elif re.match(r"\.|[\w-]+/", path):
            yield f"package {posixpath.join('.', target).removesuffix('/.')}" + (f"[{extras}]" if extras else "")
        elif "$" in line and (name := re.match(r"[\w.-]+(?=[=~<>]=)", line)):
            yield f"package {name[0]}"
        elif is_plain(line) and not _NOT_NEEDED.fullmatch(name_of(line)) and not line.endswith(".txt"):
            yield f"package {line}"
