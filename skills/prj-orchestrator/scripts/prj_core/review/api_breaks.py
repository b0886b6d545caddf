"""Public names that a PR removes, and the callers that still use them. This is static, and runs no tests."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..git.diffs import FileDiff
from ..git.grep import files_mentioning
from ..languages import paths
from ..languages.api import Break, Sides
from ..languages.registry import LANGUAGES
from ..model.artifacts import Finding, Severity, finding
from ..testing.pull_tests import PullTests
from ..text import plural
from .aims import Aims

API_BREAK = "api-break"
_MOST_SHOWN = 10
_UNSAID = Aims("", "")


def find_api_breaks(tests: PullTests, aims: Aims = _UNSAID) -> list[Finding]:
    changed = list(dict.fromkeys(path for file in tests.files for path in (file.old_path, file.path)))
    known = filter(None, (language.api for language in LANGUAGES if any(map(language.owns, changed))))
    readers = [reader for reader in known if any(path.endswith(reader.suffixes) for path in changed)]
    if not readers:
        return []
    mirror, merged = tests.change.mirror, tests.merged
    sides = Sides(
        tests.base_source, tests.merged_source, changed, lambda words: files_mentioning(mirror, merged, words)
    )
    return as_findings([each for reader in readers for each in reader.find_breaks(sides)], tests.files, aims)


def as_findings(breaks: Sequence[Break], files: Sequence[FileDiff], aims: Aims = _UNSAID) -> list[Finding]:
    """Returns findings, the most harmful first. Callers in tests come last, since the suite shows them anyway."""

    def is_minor(each: Break) -> bool:
        """A break that the PR announces is minor. It is still listed, since it affects the next version number."""
        return each.may_be_internal or aims.announces_removal(each.lost) or aims.announces_signature(each.function)

    ranked = sorted(
        _once_for_each_name(breaks),
        key=lambda each: (is_minor(each), paths.is_test_material(each.file), *each[:3]),
    )
    by_old_path = {file.old_path: file for file in files}
    found = []
    for count, each in enumerate(ranked[:_MOST_SHOWN], 1):
        diff = by_old_path.get(each.file) if each.is_on_base else None
        path, line = (diff.path, _line_on_head(diff, each.line)) if diff else (each.file, each.line)
        rest = len(ranked) - count if count == _MOST_SHOWN else 0
        sentence = f"{each.sentence.removesuffix('.')} (and {rest} more, not listed)." if rest else each.sentence
        found.append(finding(API_BREAK, Severity.MINOR if is_minor(each) else Severity.MAJOR, path, line, sentence))
    return found


def _once_for_each_name(breaks: Sequence[Break]) -> Iterator[Break]:
    """Reports the same break to a member of several classes in one file only once."""
    alike: dict[object, list[Break]] = {}
    for each in breaks:
        key = (each.file, each.may_be_internal, each.sentence.replace(each.owner, "", 1)) if each.owner else each
        alike.setdefault(key, []).append(each)
    for first, *rest in alike.values():
        also = f", and likewise in {plural(len(rest), 'other place')}."
        yield first._replace(sentence=first.sentence.removesuffix(".") + also) if set(rest) - {first} else first


def _line_on_head(file: FileDiff, line: int) -> int:
    """Maps a line of the base to its number on the head, or to the nearest line if it was removed."""
    shift = 0
    for hunk in file.hunks:
        if line < hunk.old_start:
            break
        old, new = hunk.old_start, hunk.new_start
        for text in hunk.lines:
            if old == line and text[0] != "+":
                return max(1, min(new, hunk.new_start + hunk.new_count - 1))
            old += 0 if text[0] == "+" else 1
            new += 0 if text[0] == "-" else 1
        shift = new - old
    return max(1, line + shift)
