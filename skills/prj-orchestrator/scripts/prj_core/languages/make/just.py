"""Reads a justfile's recipes."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ...formats.expressions import UNKNOWN
from ...formats.shell import plain
from ...formats.source import Source
from ..places import folders_around
from ..tasks import ProgramCall, Script, task_lines

NAMES = ("justfile", "Justfile", ".justfile")
_TEXT = r"""(?:"([^"\n]*)"|'([^'\n]*)')"""
_VARIABLE = re.compile(rf"^(?:export )?([\w-]+) *:= *{_TEXT} *(?:#.*)?$", re.M)
_RECIPE = re.compile(r"""^@?(\w[\w-]*)((?:[^:"'\n]|"[^"\n]*"|'[^'\n]*')*):(?!=)([^#\n]*).*((?:\n+[ \t].*)*)""", re.M)
_PARAMETER = re.compile(rf"([*+]?)\$?([\w-]+)(?:={_TEXT})?")


def expand(source: Source, call: ProgramCall) -> Iterable[Script] | None:
    """Returns the lines that a `just` call runs. None if we cannot tell, as for a recipe in another language."""
    path, text = _read(source, call.folder.removesuffix("."))
    recipes = {name: rest for name, *rest in _RECIPE.findall(text)}
    name, *arguments = call.words[1:] or list(recipes)[:1] or [""]
    if plain(name) not in recipes:
        return None
    parameters, needs, body = recipes[plain(name)]
    if re.match(r"\s*#!(?!.*sh\b)", body):
        return None
    values = {key: double + single for key, double, single in _VARIABLE.findall(text)}
    given, others = _bind_arguments(parameters, arguments)
    body = re.sub(r"\{\{ *(.*?) *\}\}", lambda match: (values | given).get(match[1], UNKNOWN), body)
    body_lines = (
        [body] if body.lstrip().startswith("#!") else [line.strip() for line in body.split("\n") if line.strip()]
    )
    first, _, last = needs.partition("&&")
    lines = [
        *_dependency_calls(first),
        *body_lines,
        *_dependency_calls(last),
        *([" ".join(["just", *others])] if others else []),
    ]
    return task_lines(lines, replace(call, folder=posixpath.dirname(path) or "."))


def pinned_files(base: Source, source: Source, names: Sequence[str]) -> dict[str, str]:
    """Returns the base's justfile, if `source` changes one of these recipes or a variable. No `names` means all."""

    def meaning(text: str) -> list[tuple[str, ...]]:
        return [*_VARIABLE.findall(text), *(each for each in _RECIPE.findall(text) if each[0] in names or not names)]

    path, text = _read(base, "")
    return {path: base.text(path)} if path and meaning(text) != meaning(_read(source, "")[1]) else {}


def _read(source: Source, folder: str) -> tuple[str, str]:
    """The path and text of the folder's justfile, or else of the nearest one above."""
    found = source.present(*(posixpath.join(each, name) for each in folders_around(folder) for name in NAMES))
    return (found[0], source.text(found[0])[:200_000].replace("\\\n", " ")) if found else ("", "")


def _bind_arguments(parameters: str, arguments: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """Returns each parameter's value, and the words left over, which name further recipes."""
    values, rest = {}, list(arguments)
    for takes_all, name, double, single in _PARAMETER.findall(parameters):
        count = len(rest) if takes_all else 1
        values[name], rest = " ".join(map(plain, rest[:count])) or double + single, rest[count:]
    return values, rest


def _dependency_calls(needs: str) -> list[str]:
    """A dependency is a name, or a name and its arguments in brackets."""
    return [f"just {inner or shlex.quote(name)}" for inner, name in re.findall(r"\(([^()]*)\)|([\w-]+)", needs)]
