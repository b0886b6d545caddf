"""What a fix is about, in names taken from the code and its test run, never from anyone's prose."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..git.changes import Change
from ..git.mirror import Mirror
from ..languages import paths

_DEFINITION = re.compile(  # the first line of a function or class, in any supported language. Captures its name
    r"[ \t]{0,40}(?:(?:export|default|async|pub(?:\(\w+\))?|static) ){0,4}(?:def|function\*?|fn|class|func(?: \([^)]{1,80}\))?) (\w{1,60})"
    r"|(?:export )?(?:const |let |exports\.)(\w{1,60}) = (?:async )?(?:function|\()",
    re.ASCII,
)
_EXCEPTION = re.compile(r"\b(?!Assertion)([A-Z]\w{1,40}(?:Error|Exception)):", re.ASCII)


class FixSubject(NamedTuple):
    file: str = ""
    function: str = ""
    exception: str = ""  # what the test raised without the fix
    undoes_the_pr: bool = False

    @property
    def place(self) -> str:
        name = self.file.rpartition("/")[2]
        return self.function or (name if re.fullmatch(r"[\w.-]{1,60}", name, re.ASCII) else "")


def describe_fix(change: Change, fixed: str, failure: str) -> FixSubject:
    """Names the file, function and exception that the fix is about. `fixed` is the head with the fix."""
    mirror = change.mirror
    files = [file for file in mirror.diff(change.head, fixed, context=0) if not paths.is_test_material(file.path)]
    if not files:
        return FixSubject()
    lines = (mirror.read_text(fixed, files[0].path) or "").split("\n")
    left = mirror.changed_paths(change.fork_point, fixed)
    return FixSubject(
        files[0].path,
        _enclosing(lines[: files[0].first_line]),
        "".join(_EXCEPTION.findall(failure)[-1:]),
        all(paths.is_test_material(path) or paths.is_changelog(path) for path in left),
    )


def subject_line(mirror: Mirror, commit: str) -> str:
    return mirror.git("log", "-1", "--no-show-signature", "--format=%s", commit)


def _enclosing(lines: list[str]) -> str:
    """Returns the name of the definition that encloses the last line."""
    depth = 1000
    for line in reversed(lines):
        if line.strip() and not line.lstrip().startswith(")") and (indent := len(line) - len(line.lstrip())) < depth:
            if match := _DEFINITION.match(line):
                return match[1] or match[2]
            depth = indent
    return ""
