"""`make test`, for a project that no other ecosystem knows."""

from __future__ import annotations

import re

from .protocol import Ecosystem, Runner
from .source import Source

MAKEFILES = ("GNUmakefile", "Makefile", "makefile")
_RULE = re.compile(r"^(test|check)[ \t]*:(?!=).*(?:\n\t.*)*", re.M)


class Make(Ecosystem):
    name = "make"
    kinds = ("make",)

    def runner(self, source: Source) -> Runner | None:
        targets = {target for name in source.present(*MAKEFILES) for target in _RULE.findall(source.text(name))}
        return Runner("make", f"make {'test' if 'test' in targets else 'check'}") if targets else None

    def pinned_files(self, base: Source, source: Source) -> dict[str, str]:
        original = next(filter(None, map(base.text, MAKEFILES)), "")
        used = next(
            (name for name in MAKEFILES if source.content(name) is not None), "Makefile"
        )  # make takes the first
        return {used: original} if original and _test_rules(original) != _test_rules(source.text(used)) else {}


def _test_rules(makefile: str) -> list[str]:
    return [match[0] for match in _RULE.finditer(makefile)]
