"""What is plainly unfinished in a PR. It says nothing of who or what wrote it. No I/O."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from ..git.diffs import FileDiff
from ..model.artifacts import Finding, Severity, finding

UNFINISHED = "unfinished"
# Template text such as "Your title here". It must be the whole title, or a whole part of `type(scope): subject`.
_PLACEHOLDER = (
    r"#? ?please enter (?:the|a) commit message.*|<!--(?:(?!-->).)*(?:-->|…)|\{\{ ?\w*title\w* ?\}\}"
    r"|[\[<(]?(?:(?:put|insert|enter|type|write|a|your|pr|pull request|short|brief|descriptive) ){0,5}"
    r"(?:title|summary|description|subject)(?: (?:goes )?here)?[\]>)]?\.?"
)
_TEMPLATE = re.compile(
    rf"(?:{_PLACEHOLDER})|(?:[\w()!-]{{1,40}}:|\[[\w -]{{1,40}}\]) (?=[<\[{{]|.* here)(?:{_PLACEHOLDER})"
    r"|(?:(?:type|<type>)(?:\(<?scope>?\))?|\w{1,10}\(<scope>\)): .*",
    re.I,
)
_SETS_LINE_ENDINGS = (".gitattributes", ".editorconfig")
_LEFTOVER = re.compile(r"\.(?:orig|rej|pyc|swp)$|(?:^|/)(?:\.DS_Store|Thumbs\.db)$")
_FEWEST_LINES = 10


def unfinished_title(title: str) -> str:
    return "Its title is still a template's text." if _TEMPLATE.fullmatch(title.strip()[:300]) else ""


def find_unfinished_files(files: Sequence[FileDiff]) -> Iterator[Finding]:
    are_endings_meant = _is_about_line_endings(files)
    for file in files:
        if file.status == "added" and _LEFTOVER.search(file.path) and "test" not in file.path.rpartition("/")[0]:
            yield finding(
                UNFINISHED, Severity.MAJOR, file.path, 1, "It adds a file that an editor or a tool left behind."
            )
        elif not are_endings_meant and (count := _lines_with_new_endings(file)):
            claim = f"It rewrites the line endings of {count} lines, which hides what really changes."
            yield finding(UNFINISHED, Severity.MAJOR, file.path, 1, claim)


def _is_about_line_endings(files: Sequence[FileDiff]) -> bool:
    """Whether the PR sets the project's line-ending rule, or does nothing but turn CRLF into LF."""
    rules = (
        line for file in files if file.path.endswith(_SETS_LINE_ENDINGS) for _, line in (*file.added, *file.removed)
    )
    return any(re.search(r"\b(?:text|eol|crlf|end_of_line)\b", line) for line in rules) or all(
        [line.removesuffix("\r") for _, line in file.removed] == [line for _, line in file.added] for file in files
    )


def _lines_with_new_endings(file: FileDiff) -> int:
    removed = Counter(line for _, line in file.removed)
    added = Counter(line for _, line in file.added)
    turned = Counter({line[:-1] if line.endswith("\r") else f"{line}\r": count for line, count in removed.items()})
    count = (turned & (added - removed)).total()
    return count if count >= max(_FEWEST_LINES, removed.total() // 2) else 0
