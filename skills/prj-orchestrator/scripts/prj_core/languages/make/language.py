"""`make test`, for a project that no other ecosystem knows."""

from __future__ import annotations

import posixpath
import re

from ...formats.source import Source
from ...model.recipes import Runner
from ..protocol import Ecosystem
from ..shell_scripts import changed_test_scripts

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
        )  # make uses the first that exists
        rules = _test_rules(original)
        pinned = {used: original} if original and rules != _test_rules(source.text(used)) else {}
        return pinned | changed_test_scripts("\n".join(rules), base, source)


def rules_of(source: Source, folder: str) -> dict[str, list[str]]:
    """Returns each target's lines, with simple variables expanded. Prerequisites come first, as `make` calls."""
    found = source.present(*(posixpath.normpath(f"{folder}/{name}") for name in MAKEFILES))
    text = source.text(found[0]).replace("\\\n", " ") if found else ""
    variables = {"MAKE": "make"} | dict(re.findall(r"^(\w+) *[:?]?= *([^#\n]{0,500})", text, re.M))
    for _ in range(2):
        text = re.sub(
            r"(?<!\$)\$[({](\w+)[)}]", lambda match: variables.get(match[1], match[0]).strip(), text[:200_000]
        )
    rules: dict[str, list[str]] = {}
    for names, needs, lines in re.findall(r"^(\w[\w /-]*):(?!=)([^#\n]*).*((?:\n+\t.*)*)", text, re.M):
        own = [line.strip().replace("$$", "$") for line in lines.split("\n") if line.strip()]
        for name in names.split():
            rules.setdefault(name, []).extend(
                [*([f"make {needs}"] if re.match(r"[\w\s./|-]*\w\s*$", needs) else []), *own]
            )
    return rules


def _test_rules(makefile: str) -> list[str]:
    return [match[0] for match in _RULE.finditer(makefile)]
