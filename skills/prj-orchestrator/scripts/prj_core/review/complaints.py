"""Which of a tool's complaints a PR caused. No I/O."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from ..git.diffs import FileDiff
from ..languages.checks import Complaint


def new_complaints(
    base: Sequence[Complaint],
    head: Sequence[Complaint],
    files: Sequence[FileDiff],
    *,
    spans_files: bool = False,
    changes_settings: bool = False,
    everywhere: bool = False,
) -> list[Complaint]:
    """Returns the head's complaints that the PR caused. They are matched by file, rule and message, as lines move.

    `everywhere` is for a PR that changes the check itself, and so is responsible for every new complaint.
    """
    renamed = {file.old_path: file.path for file in files}
    added = {file.path: {number for number, _ in file.added} for file in files}
    new_files = {file.path for file in files if file.status == "added"}

    def is_on_its_lines(each: Complaint) -> bool:
        return each.file in new_files or each.line in added.get(each.file, ())

    known = Counter((renamed.get(each.file, each.file), *kind_of(each)) for each in base)
    unmatched = []
    for each in sorted(head, key=is_on_its_lines):  # match old lines first, so that new lines get the new complaints
        if known[key := (each.file, *kind_of(each))]:
            known[key] -= 1
        else:
            unmatched.append(each)
    gone = Counter(key[1:] for key in known.elements() if key[2])
    # New settings can expose old faults, and so can fixing an error at which the tool used to stop.
    is_unsure = changes_settings or (spans_files and bool(gone))
    found = []
    for each in unmatched:
        if gone[kind_of(each)]:  # the code has moved to another file
            gone[kind_of(each)] -= 1
        elif everywhere or (is_on_its_lines(each) if is_unsure else (spans_files or each.file in added)):
            found.append(each)
    return sorted((each for each in found if not each.is_about_setup), key=lambda each: (each.file, each.line))


def kind_of(complaint: Complaint) -> tuple[str, str]:
    """Returns the rule and the message, with numbers masked since a message may cite a line or a length."""
    return complaint.rule, re.sub(r"\b\d+\b", "0", complaint.message)
