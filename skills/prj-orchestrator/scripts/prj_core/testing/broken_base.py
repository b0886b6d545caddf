"""Breaks the base on purpose, once per recipe. A suite counts as evidence only once it has been seen to fail."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence

from ..formats.source import Source
from ..languages import paths
from ..languages.failing_code import failing_on_load, failing_when_called
from ..languages.places import is_under
from ..languages.registry import language_of_source
from ..languages.suite_list import Suite, can_see
from ..model.results import WHOLE_SUITE, SuiteResult
from .pull_tests import PullTests
from .tallies import is_a_test_failure

_MOST_FILES = 2000


def notice_broken_source(tests: PullTests, ours: Sequence[Suite], by_suite: Mapping[str, Collection[str]]) -> list[str]:
    """Breaks the source, and returns the names of the suites that notice. `by_suite` gives each suite's tests."""
    base, before, listed = tests.base_source, tests.base(0), tests.suite_map.listed

    def break_source() -> dict[str, bytes]:
        recipe = tests.runner and tests.runner.recipe
        lists = recipe.origin if recipe else ()  # breaking these files would only break the install
        seen = [path for path in base.files if path not in lists and any(can_see(each, path, listed) for each in ours)]
        # The suites' own files go first, since at most _MOST_FILES are broken.
        seen.sort(key=lambda path: not any(is_under(path, suite.folder) for suite in ours))
        own = [path for path in seen if paths.is_product_code(path) and _is_of(path, ours)]
        if own and before.passed != [WHOLE_SUITE]:  # the package may be an extension, and `own` only its tools
            own += [path for path in seen if paths.is_product_code(path) and _is_an_extension(path) and path not in own]
        others = [path for path in seen if paths.is_source(path)] or list(filter(_may_be_a_program, seen))
        chosen = own or [path for path in others if not re.search(r"test|check|spec", path)] or others
        # A script that reports no test names may catch its own failures. Only code that fails when called reveals that.
        on_call = _when_called(chosen, base) if before.passed == [WHOLE_SUITE] else {}
        return on_call or _on_load(chosen, base)

    def read(after: SuiteResult) -> list[str]:
        if before.passed == [WHOLE_SUITE]:
            return list(by_suite) if _turned_red(tests, after) else []
        stopped = set(before.passed) - set(after.passed)
        noticing = [name for name, own in by_suite.items() if not stopped.isdisjoint(own)]
        # If the source is only a build's input, the tests pass against the last good build, and only the build fails.
        return noticing or (list(by_suite) if set(after.failed) - set(before.failed) else [])

    return tests.once_for_the_recipe(["source", *by_suite], break_source, read)


def runs_unnamed_suite(tests: PullTests, suite: Suite) -> bool:
    """Whether our command runs this suite without naming its tests: if so, it fails when those tests are broken."""
    files, base = defining_tests(tests, suite) or suite.tests, tests.base_source
    noticed = tests.once_for_the_recipe(
        ["tests", suite.name],
        lambda: _on_load(files, base),
        lambda after: [suite.name] if _turned_red(tests, after) else [],
    )
    return bool(noticed)


def defining_tests(tests: PullTests, suite: Suite) -> list[str]:
    """Returns the suite's files that hold tests, without its helpers and scripts."""
    defined = tests.suites.defined_tests(tests.change.base)
    return [path for path in suite.tests if path in defined]


def _turned_red(tests: PullTests, after: SuiteResult) -> bool:
    assert tests.runner
    recipe = tests.runner.recipe
    steps = [
        step
        for step in (*(recipe.steps if recipe else ()), tests.runner.command)
        if not (recipe and step in recipe.checks)
    ]
    return any(is_a_test_failure(name, steps) for name in after.failed if name not in tests.base(0).failed)


def _is_of(path: str, suites: Sequence[Suite]) -> bool:
    return any(suite.language is None or suite.language.owns(path) for suite in suites)


def _is_an_extension(path: str) -> bool:
    return bool((language := language_of_source(path)) and language.extends_others)


def _may_be_a_program(path: str) -> bool:
    return not (paths.is_documentation(path) or path.startswith(".") or path.lower().endswith("makefile"))


def _on_load(files: Sequence[str], base: Source) -> dict[str, bytes]:
    return {
        path: failing_on_load(path, content)
        for path in files[:_MOST_FILES]
        if (content := base.content(path)) is not None
    }


def _when_called(files: Sequence[str], base: Source) -> dict[str, bytes]:
    return {path: text.encode() for path in files[:_MOST_FILES] if (text := failing_when_called(path, base.text(path)))}
