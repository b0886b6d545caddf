"""The project's own shell scripts that a test command calls."""

from __future__ import annotations

import re

from ..formats.source import Source
from . import paths

_WORD = re.compile(r"[\w./-]{1,255}")
_SHEBANG = re.compile(r"#!.{0,40}\b(?:ba|da|z)?sh\b")
# A build script is part of the code under test, so a PR's change to it must count.
_FOR_TESTS = re.compile(r"test|spec|check|unit|(?:^|/)\.?ci\b", re.I)
_MOST = 20


def changed_test_scripts(command: str, base: Source, source: Source) -> dict[str, str]:
    """Maps each test script that the command reaches, and that `source` changes, to the base's text."""
    called: dict[str, str] = {}
    pending = [command]
    while pending and len(called) < _MOST:
        for path in {word.removeprefix("./") for word in _WORD.findall(pending.pop())} - called.keys():
            if _is_test_script(path, base):
                called[path] = base.text(path)
                pending.append(called[path])
    return {path: text for path, text in called.items() if source.text(path) != text}


def _is_test_script(path: str, base: Source) -> bool:
    if path not in base.files or not _FOR_TESTS.search(path):
        return False
    is_shell = path.endswith((".sh", ".bash")) or (
        "." not in path.rpartition("/")[2] and _SHEBANG.match(base.text(path))
    )
    # A script among the tests is itself a test, which a PR may change along with the code.
    return bool(is_shell) and not is_one_test(path)


def is_one_test(path: str) -> bool:
    return paths.is_test(path) and not re.match(r"run|all\b", path.rpartition("/")[2])
