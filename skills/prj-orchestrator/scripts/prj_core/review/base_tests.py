"""Running the base's tests and settings on the PR's code, to reveal failures that its edits to the tests hide."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..git.diffs import FileDiff
from ..languages import paths
from ..languages.failing_code import failing_when_called
from ..languages.registry import selects_by_file, with_earlier_tests
from ..languages.runner_settings import with_base_settings
from ..model.artifacts import Finding, Severity, finding
from ..model.edits import Edit
from ..model.results import EXPECTED_FAILURE, SKIPPED, SuiteResult, short_name, without_case
from ..policy.blame import Fate
from ..policy.comparison import compare
from ..policy.failures import failure_of
from ..testing.locations import locate_test
from ..testing.pull_tests import PullTests
from ..testing.reruns import Examination, examine
from ..testing.tallies import Attribution
from ..testing.weakened_suite import ONE_ASSERTION, defined_test, only_adds_tests
from ..text import code, plural

HIDDEN_FAILURE, REWRITTEN_TEST = "hidden-failure", "rewritten-test"
REMOVES = "It removes"  # starts the claim for a test, or an assertion, that is gone
_LISTED, _MOST_SELECTED = 5, 100


class BaseTests(NamedTuple):
    findings: list[Finding]
    lost: list[str]  # tests that pass on the base, and have no result with the PR


@dataclass(frozen=True)
class _Restored:
    """The PR's code with these base files restored, in the `Runs` interface that `examine` takes."""

    tests: PullTests
    files: Mapping[str, bytes | None]
    selection: Sequence[str]

    def head(self, count: int, only: Sequence[str] = ()) -> SuiteResult:
        return self.tests.mixed(self.tests.merged, self.files, only or self.selection, attempt=count)

    def base(self, count: int, only: Sequence[str] = (), *, is_shared: bool = False) -> SuiteResult:
        return self.tests.base(count, only, is_shared=is_shared)


def run_base_tests(tests: PullTests, runs: Examination, places: Attribution) -> BaseTests:
    base, head = runs.base[0], runs.fullest
    lost = list(compare(base, head).lost)
    files = dict(_as_the_base_has_them(tests, base))
    if (
        all(file.path in files or _is_prose(file, base) for file in tests.files)
        and not tests.edits.code
        and _are_exact(files, tests)
    ):
        return BaseTests([], [])  # with those files restored, the tree would equal the base
    edited = [file for file in tests.files if file.path in files or file.old_path in files]
    if not (files and (lost or not all(map(only_adds_tests, edited)))):
        return BaseTests([], _unexplained(tests, lost, base, head))

    kept = [path for path, content in files.items() if content is not None]
    is_by_file = all(paths.is_test_file(path) for path in files) and {*kept} <= set(map(places.file_of, base.tests))
    restored = _Restored(tests, files, sorted(kept) if is_by_file and selects_by_file(tests.runner) else ())
    result = restored.head(0)
    unloadable = {places.file_of(name): name for name in result.unloadable if name not in base.unloadable}
    unloadable.pop("", None)
    # A test that failed on the base may be flaky, so it still counts if it now fails differently.
    red = [name for name in base.failed if not failure_of(result, name).is_like(failure_of(base, name))]
    # Each test that fails with the base's files restored, with the name that its failure is reported under.
    failing = {
        name: name if name in result.failed else unloadable[places.file_of(name)]
        for name in (*base.passed, *red)
        if name in result.failed or places.file_of(name) in unloadable
    }
    # A snapshot or other data can only change what a test expects. Code and settings can keep it from failing.
    may_intervene = any(paths.is_source(path) or not paths.is_test_material(path) for path in files)
    # A test that passes once the PR has updated its own file's imports was never broken.
    updated = {file.path for file in tests.files} & unloadable.keys()
    suspects = [name for name in failing if name not in head.passed or places.file_of(name) not in updated]
    hidden = _hidden(tests, suspects, head, places, may_intervene=may_intervene)
    reruns = examine(restored) if hidden else Examination([], [])
    unsteady = {*runs.tests[Fate.FLAKY], *(name for run in runs.base for name in run.failed)}
    shown = [name for name in failing if name not in hidden and name not in unsteady]
    unsettled = [name for name in hidden if failing[name] in reruns.unsettled]
    hidden = [name for name in hidden if failing[name] in reruns.blamed]
    found = [
        *_findings(tests, HIDDEN_FAILURE, {name: result.messages.get(failing[name], "") for name in hidden}),
        *_findings(tests, REWRITTEN_TEST, {failing[name]: result.messages.get(failing[name], "") for name in shown}),
    ]
    explained, deleted = {*result.passed, *reruns.tests[Fate.FLAKY], *shown, *hidden}, _deleted(tests.files)
    lost = [name for name in lost if name not in explained and (name in head.tests or short_name(name) not in deleted)]
    lost = _unexplained(tests, lost, base, head if restored.selection or not result.passed else result)
    return BaseTests(found, list(dict.fromkeys([*lost, *unsettled])))


def differ_only_as_rewritten(tests: PullTests, runs: Examination) -> list[str]:
    """Returns the red tests that fail in a new way with the PR, but not when the base's version of them is run."""
    base, names = runs.base[0], runs.tests[Fate.FAILS_DIFFERENTLY]
    if not (files := dict(_as_the_base_has_them(tests, base)) if names else {}):
        return []
    result = tests.mixed(tests.merged, files, names if len(names) <= _MOST_SELECTED else ())
    worse = [name for name in result.failed if failure_of(result, name).is_worse_than(failure_of(base, name))]
    return [name for name in names if name not in worse]


def _as_the_base_has_them(tests: PullTests, base_run: SuiteResult) -> Iterator[tuple[str, bytes | None]]:
    base, merged = tests.base_source, tests.merged_source
    for file in tests.files:
        for path in {file.path, file.old_path}:
            if paths.is_test_material(path) or paths.is_test_config(path) or _has_doctests(path, base_run):
                yield path, base.content(path)
            elif content := with_base_settings(path, base, merged):
                yield path, content
    for edit in tests.edits.code:
        if text := with_earlier_tests(edit):
            yield edit.path, text.encode()


def _are_exact(files: Mapping[str, bytes | None], tests: PullTests) -> bool:
    """Whether each file equals the base's. A manifest with only its settings restored keeps the PR's dependencies."""
    return all(content == tests.base_source.content(path) for path, content in files.items())


def _is_prose(file: FileDiff, base_run: SuiteResult) -> bool:
    is_document = all(paths.is_documentation(path) for path in (file.path, file.old_path))
    return is_document and not _has_doctests(file.path, base_run)


def _has_doctests(path: str, base_run: SuiteResult) -> bool:
    return paths.is_documentation(path) and any(name.startswith(f"{path}::") for name in base_run.tests)


def _hidden(
    tests: PullTests, failing: list[str], head: SuiteResult, places: Attribution, *, may_intervene: bool
) -> list[str]:
    """Returns the failing tests that the PR keeps from failing, without rewriting or deleting them."""
    deleted, rewritten = _deleted(tests.files), {name for name, _, _ in _edited_lines(tests)}
    running = {short_name(name) for name in head.passed}
    hidden, passing = [], []
    for name in failing:
        short = short_name(name)
        if head.tests.get(name) == SKIPPED or head.tests.get(places.file_of(name)) == SKIPPED:
            hidden.append(name)
        elif name in head.passed:
            passing += [] if short in rewritten else [name]
        elif name not in head.tests and short not in deleted and _is_defined(tests, short):
            is_moved_or_recased = short in running and any(
                _loses_lines(file, places.file_of(name)) for file in tests.files
            )
            hidden += [] if is_moved_or_recased else [name]
    return hidden + (_cannot_fail(tests, passing[:_MOST_SELECTED]) if may_intervene else [])


def _is_defined(tests: PullTests, short: str) -> bool:
    return any(short in names for names in tests.suites.defined_tests(tests.change.merge.tree).values())


def _loses_lines(file: FileDiff, test_file: str) -> bool:
    """Whether this diff could remove some of a test's cases, from the test's own file or from test data."""
    is_data = paths.is_test_material(file.old_path) and not (
        paths.is_test_file(file.old_path) or paths.is_test_config(file.old_path)
    )
    return bool(file.removed or file.status == "renamed") and (file.old_path == test_file or not test_file or is_data)


def _cannot_fail(tests: PullTests, names: list[str]) -> list[str]:
    """Returns the PR's tests that pass both on the old code and with the changed functions made to raise.

    A test whose fixture or expected output was only brought up to date fails in one of those runs.
    """
    if not names:
        return []
    merged = tests.merged_source
    own = {
        path: merged.content(path)
        for file in tests.files
        for path in (file.path, file.old_path)
        if paths.is_test_material(path) or paths.is_test_config(path)
    }
    on_old_code = tests.mixed(tests.change.base, own, names)
    garbled = {
        edit.path: text.encode()
        for edit in tests.edits.code
        if edit.old and (text := failing_when_called(edit.path, edit.new, edit.added))
    }
    names = [name for name in names if name not in on_old_code.failed]
    still_passing = tests.mixed(tests.merged, garbled, names).passed if garbled and names else ()
    return [name for name in names if name in still_passing]


def _deleted(files: Sequence[FileDiff]) -> set[str]:
    """The names that the PR defines fewer times than the base does."""
    before = Counter(defined_test(line) for file in files for _, line in file.removed)
    after = Counter(defined_test(line) for file in files for _, line in file.added)
    return set(filter(None, before - after))


def _edited_lines(tests: PullTests) -> Iterator[tuple[str, str, int]]:
    """Yields each line with the test that it is in, and 1 if it is added or -1 if it is removed."""
    for edit in (*tests.edits.tests, *tests.edits.code):
        for text, changed, sign in ((edit.old, edit.removed, -1), (edit.new, edit.added, 1)):
            yield from ((test, line, sign) for number, test, line in _lines_of(text) if number in changed)


def _lines_of(text: str) -> Iterator[tuple[int, str, str]]:
    """Yields each line that is not blank, after its number and the test that it is in."""
    current = ""
    for number, line in enumerate(text.split("\n"), 1):
        current = defined_test(line) or ("" if re.match(r"\w", line) else current)
        if line.strip():
            yield number, current, line


def _heirs_of(test: str, tests: PullTests) -> set[str]:
    """Returns the new tests that keep some of this one's lines, as a renamed test does."""
    heirs = set()
    for edit in tests.edits.tests:
        old, new = (
            [name for number, name, _ in _lines_of(text) if number not in changed]
            for text, changed in ((edit.old, edit.removed), (edit.new, edit.added))
        )
        heirs |= {now for then, now in zip(old, new, strict=False) if then == test} - {"", *old}
    return heirs


def _how_test_changed(test: str, tests: PullTests) -> str:
    names = {test, *_heirs_of(test, tests)}
    if len(names) == 1 and test in _deleted(tests.files):
        return REMOVES
    gained = sum(sign for name, line, sign in _edited_lines(tests) if name in names and ONE_ASSERTION.match(line))
    return f"{REMOVES} an assertion from" if gained < 0 else "It rewrites"


def _unexplained(tests: PullTests, lost: list[str], base: SuiteResult, head: SuiteResult) -> list[str]:
    """Filters `lost`, dropping expected failures and tests generated from what the PR renames or deletes."""
    skipped = [name for name in lost if name in head.tests and head.messages.get(name) != EXPECTED_FAILURE]
    gone = [name for name in lost if name not in head.tests]
    stems = {
        file.old_path.rpartition("/")[2].partition(".")[0]
        for file in tests.files
        if file.status in ("deleted", "renamed")
    }
    gone = [name for name in gone if stems.isdisjoint(re.findall(r"[\w-]+", name))]
    gone = [name for name in gone if not _loses_its_function(short_name(name), tests.edits.code)]
    others = set(map(without_case, head.passed))
    gone = [name for name in gone if without_case(name) not in others]
    gained = [name for name in head.passed if name not in base.tests]
    left = skipped + (gone if len(gone) > len(gained) else [])
    now = tests.base(1, left if len(left) <= _MOST_SELECTED else ()) if left else base
    # The base may have come to skip a test since its first run, and then the PR is not the cause.
    return [name for name in left if now.tests.get(name, SKIPPED) != SKIPPED or not now.tests]


def _loses_its_function(name: str, edits: Sequence[Edit]) -> bool:
    """Whether the test is named for a function or class that the PR removes, as a doctest is."""
    header = re.compile(rf"^ *(?:\w+ )+{re.escape(name)}[(:]", re.M)
    return any(header.search(each.old) for each in edits) and not any(header.search(each.new) for each in edits)


def _findings(tests: PullTests, category: str, failing: Mapping[str, str]) -> Iterator[Finding]:
    one_case_each = {without_case(name): name for name in reversed(list(failing))}
    names = list(reversed(one_case_each.values()))
    for index, name in enumerate(names[:_LISTED]):
        cause = f": {code(failing[name], 200)}." if failing[name] else "."
        rest = len(names) - _LISTED if index == _LISTED - 1 else 0
        more = f" (And {plural(rest, 'more test')}.)" if rest > 0 else ""
        if category == HIDDEN_FAILURE:
            severity, claim = Severity.BLOCKER, f"It breaks {code(name)}, and its change to the tests only hides that"
        else:
            start = _how_test_changed(short_name(name), tests)
            severity, claim = Severity.MAJOR, f"{start} {code(name)}, whose old version fails here"
        made = finding(category, severity, *locate_test(tests.change.mirror, tests.change, name), claim + cause + more)
        yield replace(made, subject=name)
