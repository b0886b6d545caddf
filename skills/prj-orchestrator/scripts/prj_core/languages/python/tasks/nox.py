"""The sessions of noxfile.py, read from its syntax tree."""

from __future__ import annotations

import ast
import re
import shlex
from dataclasses import replace

from ....formats.source import Source
from ..syntax import parse
from .session import Session, installed_by

_FILE = "noxfile.py"


def by_name(source: Source) -> dict[str, Session]:
    found = {}
    for function in (each for each in _functions(source) if each.decorator_list):
        keywords = getattr(function.decorator_list[0], "keywords", ())
        names = (each.value.value for each in keywords if each.arg == "name" and isinstance(each.value, ast.Constant))
        found[str(next(names, function.name))] = _session(function, keeps_posargs=False)
    return found


def for_tests(source: Source) -> Session:
    """Reads the function with the shortest name that suggests tests."""
    functions = [each for each in _functions(source) if re.match(r"test|unit|pytest", each.name)]
    if not functions:
        return Session(_FILE)
    session = _session(min(functions, key=lambda each: len(each.name)), keeps_posargs=True)
    return replace(session, lines=[line for line in session.lines if "$" not in line])


def _functions(source: Source) -> list[ast.FunctionDef]:
    tree = parse(source.text(_FILE))
    return [node for node in tree.body if isinstance(node, ast.FunctionDef)] if tree else []


def _session(function: ast.FunctionDef, *, keeps_posargs: bool) -> Session:
    session = Session(_FILE)
    for call in ast.walk(function):
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute):
            given = [each for each in call.args if keeps_posargs or not _is_posargs(each)]
            arguments = [str(each.value) if isinstance(each, ast.Constant) else "$UNKNOWN" for each in given]
            if call.func.attr == "install":
                installed_by(arguments, session)
            elif arguments[:2] == ["uv", "sync"]:
                installed_by(arguments[2:], session)
            elif call.func.attr == "run":
                is_excused = any(each.arg == "success_codes" for each in call.keywords)
                session.commands.append(("- " if is_excused else "") + shlex.join(arguments))
    return session


def _is_posargs(node: ast.expr) -> bool:
    return getattr(node.value if isinstance(node, ast.Starred) else node, "attr", "") == "posargs"
