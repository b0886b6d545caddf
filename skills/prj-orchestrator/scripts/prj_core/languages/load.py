"""A language's `load` part: whether a file parses, and whether it can be imported."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ..formats.syntax import first_error


@dataclass(frozen=True)
class Loader:
    suffixes: tuple[str, ...]
    # Whether the text seems to have a syntax error. Not certain: our parsers may be older than the project's.
    looks_malformed: Callable[[str, str], bool] = lambda path, text: first_error(path, text) is not None
    interpreter: str = ""  # runs `program`; without an interpreter, `looks_malformed` cannot be confirmed
    program: str = ""  # in `payloads/`
    importable: tuple[str, ...] = ()  # the suffixes of the files that need no build before they are imported
    is_syntax_certain: bool = False  # the program's syntax errors count even where our own parser sees none
    scripts: str = "(?!)"  # matches the paths of files that are only run, and so may not survive an import
