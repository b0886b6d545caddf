"""Which suite each test of a run belongs to, and how much of each suite passes. No I/O."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..languages import paths
from ..languages.places import is_under
from ..languages.registry import code_of, file_named_by
from ..languages.suite_list import Suite
from ..languages.suite_map import nearest_suite
from ..model.results import (
    EXPECTED_FAILURE,
    FAILED,
    PASSED,
    SKIPPED,
    STEP,
    WHOLE_SUITE,
    SuiteResult,
    folder_named_by,
    short_name,
    without_case,
)
from ..text import code


class Tally(NamedTuple):
    passed: int
    total: int
    shortfall: str  # the commonest reason that a test does not pass


class Attribution:
    """Maps tests to files and suites. `main` gets any unknown tests. `defined` has the test names in each file."""

    def __init__(self, suites: Sequence[Suite], main: Suite, defined: Mapping[str, Sequence[str]]) -> None:
        self._main, self._defined = main, defined
        self._suites = [suite for suite in suites if not suite.own_job]
        self._by_file = {path: suite for suite in self._suites for path in suite.tests}
        self._by_module = defaultdict[str, list[str]](list)
        for path in sorted(self._by_file, key=lambda path: path.count("/")):
            for module in code_of(path).module_names(path):
                self._by_module[module].append(path)
        self._files: dict[str, str] = {}  # a review asks several times about each of many thousands of tests
        self._is_the_only_suite = all(suite is main for suite in self._suites)
        self._by_name = defaultdict[str, list[Suite]](list)
        for suite in (main, *self._suites):
            for name in {name for path in suite.tests for name in defined.get(path, ())}:
                self._by_name[name].append(suite)

    def file_of(self, test: str) -> str:
        """Returns the test's file, or "" if its name does not show that."""
        if test not in self._files:
            self._files[test] = self._find_file(test)
        return self._files[test]

    def _find_file(self, test: str) -> str:
        if path := file_named_by(test):
            return path
        first = re.split(r"::| > ", without_case(test), maxsplit=1)[0]
        parts = first.rpartition("(")[2].rstrip(")").split(".")  # unittest says `setUpClass (module.Class)`
        modules = (".".join(parts[:end]) for end in range(len(parts), 0, -1))
        found = (path for module in modules for path in self._by_module.get(module, ()))
        return next((path for path in found if is_under(path, folder_named_by(test))), "")

    def files_with(self, tests: Sequence[str]) -> set[str]:
        """The files that hold these tests. Empty if one of the tests cannot be found."""
        files = set[str]()
        for test in tests:
            name, path = short_name(test), self.file_of(test)
            if not (found := [path] if path else [each for each, names in self._defined.items() if name in names]):
                return set()
            files.update(found)
        return files

    def files_without(self, tests: Sequence[str]) -> list[str]:
        """The other test files, or none if one of the tests cannot be found."""
        kept = self.files_with(tests)
        listed = (path for path in self._by_file if path in self._defined and paths.is_test(path))
        return [path for path in listed if kept and path not in kept]

    def suite_of(self, test: str) -> Suite:
        if self._is_the_only_suite:
            return self._main
        if path := self.file_of(test):
            return self._by_file.get(path) or nearest_suite(self._suites, path) or self._main
        if holders := [each for each in self._suites if each.folder and is_under(test, each.folder)]:  # a folder's id
            return holders[-1]
        folder, language = folder_named_by(test), self._main.language
        defining = (each for each in self._by_name.get(short_name(test), ()) if is_under(each.folder, folder))
        around = nearest_suite(self._suites, folder, language) if folder and language else None
        return next(defining, None) or around or self._main

    def split(self, run: SuiteResult) -> dict[str, dict[str, str]]:
        """Returns each suite's test statuses, by suite name. A failed step, such as a linter, is left out."""
        found: dict[str, dict[str, str]] = {}
        for test, status in run.tests.items():
            if not (test.startswith("(") and status == FAILED):
                found.setdefault(self.suite_of(test).name, {})[test] = status
        return found

    def tally(self, suite: Suite, tests: Mapping[str, str], run: SuiteResult) -> Tally:
        """Counts the suite's passing and total tests. A file that was not loaded or run counts as all of its tests.

        A test that is expected to fail is not counted, since it could not turn CI red either.
        """
        reasons, files = Counter[str](), {test: self.file_of(test) for test in tests}
        for test, status in tests.items():
            is_whole_file = test in run.unloadable or test == files[test]
            weight = max(1, len(self._defined.get(files[test], ()))) if is_whole_file else 1
            verb = "not loaded" if test in run.unloadable else "skipped" if status == SKIPPED else "failed"
            cause = f": {code(run.messages[test], 120)}" if test in run.messages else ""
            reasons[verb + cause] += 0 if status == PASSED or run.messages.get(test) == EXPECTED_FAILURE else weight
        for path in (left := self._never_reached(suite, files)):
            reasons[f"not run by the command, as in {code(left[0])}"] += len(self._defined[path])
        passed = Counter(tests.values())[PASSED]
        return Tally(
            passed, passed + reasons.total(), "".join(f"{count} {why}" for why, count in reasons.most_common(1))
        )

    def unreached(self, suite: Suite, run: SuiteResult) -> int:
        """Counts the suite's tests in files that the run says nothing of."""
        files = {test: self.file_of(test) for test in self.split(run).get(suite.name, ())}
        return sum(len(self._defined[path]) for path in self._never_reached(suite, files))

    def _never_reached(self, suite: Suite, files: Mapping[str, str]) -> list[str]:
        holding = [path for path in suite.tests if self._defined.get(path)]
        if named := set(files.values()) - {""}:
            return [path for path in holding if path not in named and paths.is_test_file(path)]
        names = set(map(short_name, files))
        left = [path for path in holding if paths.is_test(path) and names.isdisjoint(self._defined[path])]
        return left if len(left) < len(holding) else []  # if all are left, the names just do not match


def is_a_test_failure(name: str, test_steps: Sequence[str]) -> bool:
    """Whether a test failed, as opposed to the install, a build or a linter."""
    if name.startswith(STEP):
        return any(step.startswith(name.removeprefix(STEP).rstrip(".…")) for step in test_steps)
    return name == WHOLE_SUITE or not name.startswith("(")
