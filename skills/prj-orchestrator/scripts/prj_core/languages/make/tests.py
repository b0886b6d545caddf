"""A Makefile's `test` or `check` rule."""

from __future__ import annotations

import re

from ...formats.shell import words
from ...formats.source import Source
from ...model.recipes import Runner
from ..shell_scripts import changed_test_scripts
from ..tests import Tests
from . import just

MAKEFILES = ("GNUmakefile", "Makefile", "makefile")  # make uses the first that exists
_RULE = r"^(?:{})[ \t]*:(?!=).*(?:\n\t.*)*"


def _runner(source: Source) -> Runner | None:
    text = "\n".join(map(source.text, source.present(*MAKEFILES)))
    return next((Runner("make", f"make {target}") for target in ("test", "check") if _rules(text, [target])), None)


def _pinned_files(base: Source, source: Source, command: str) -> dict[str, str]:
    if words(command)[:1] == ["just"]:
        return just.pinned_files(base, source, words(command)[1:])
    original = next(filter(None, map(base.text, MAKEFILES)), "")
    used = next((name for name in MAKEFILES if source.content(name) is not None), "Makefile")
    targets = ["test", "check", *words(command)[1:]]
    rules = _rules(original, targets)
    pinned = {used: original} if original and rules != _rules(source.text(used), targets) else {}
    return pinned | changed_test_scripts("\n".join(rules), base, source)


def _rules(makefile: str, targets: list[str]) -> list[str]:
    """These targets' rules, and the variables that stand for a whole command in them."""
    rules = re.findall(_RULE.format("|".join(map(re.escape, targets))), makefile, re.M)
    programs = re.findall(r"\t[@+-]*\$[({](\w+)", "".join(rules))
    return rules + [line for name in programs for line in re.findall(rf"^{name} *[:?+]?=.*", makefile, re.M)]


TESTS = Tests(
    _runner, pinned_files=_pinned_files, shared_files=(*MAKEFILES, *just.NAMES), settings_line=r"^.?(?:test|check)\s*:"
)
