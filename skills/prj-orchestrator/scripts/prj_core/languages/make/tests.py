"""A Makefile's `test` or `check` rule."""

from __future__ import annotations

import re

from ...formats.source import Source
from ...model.recipes import Runner
from ..shell_scripts import changed_test_scripts
from ..tests import Tests

MAKEFILES = ("GNUmakefile", "Makefile", "makefile")  # make uses the first that exists
_RULE = re.compile(r"^(test|check)[ \t]*:(?!=).*(?:\n\t.*)*", re.M)


def _runner(source: Source) -> Runner | None:
    targets = {target for name in source.present(*MAKEFILES) for target in _RULE.findall(source.text(name))}
    return Runner("make", f"make {'test' if 'test' in targets else 'check'}") if targets else None


def _pinned_files(base: Source, source: Source, command: str) -> dict[str, str]:
    original = next(filter(None, map(base.text, MAKEFILES)), "")
    used = next((name for name in MAKEFILES if source.content(name) is not None), "Makefile")
    rules = _test_rules(original)
    pinned = {used: original} if original and rules != _test_rules(source.text(used)) else {}
    return pinned | changed_test_scripts("\n".join(rules), base, source)


def _test_rules(makefile: str) -> list[str]:
    return [match[0] for match in _RULE.finditer(makefile)]


TESTS = Tests(_runner, pinned_files=_pinned_files, shared_files=MAKEFILES, settings_line=r"^.?(?:test|check)\s*:")
