"""Running only the tests that reach a PR's change. If the map cannot tell which those are, nothing is run."""

from __future__ import annotations

from dataclasses import replace

from ..git.diffs import FileDiff
from ..languages import paths
from ..languages.capture import Watch
from ..languages.language import Language
from ..languages.mapping import readers
from ..languages.registry import language_of_source, language_run_by
from ..model.edits import Touch
from ..model.results import SuiteResult
from ..policy.comparison import compare
from .coverage import watch_for
from .edits import MOST_FILES, edit_of
from .mapping import command_for_parts, facts_of
from .pull_tests import PullTests, Selected
from .weakened_suite import only_adds_tests


def run_selected(tests: PullTests) -> Selected | None:
    """Runs the tests that reach the change, or returns None. A pass counts only once a batch with the PR passes too."""
    runner = tests.runner_if_allowed if tests.change.is_testable else None
    if not runner or runner.parts or not (mapper := (language := language_run_by(runner)).map):
        return None
    base = tests.base(0)
    if base.seconds < tests.suites.config.batch_seconds or base.stopped or not base.passed:
        return None
    touches = [touch for file in tests.files[:MOST_FILES] if (touch := _touch(file, tests, language))]
    if not touches or len(touches) < len(tests.files) or tests.pinned_files:
        return None
    if not ((reach := tests.suites.reach_map(runner)) and (chosen := reach.select(touches))):
        return None
    parts = {part for index in chosen for part in reach.slices[index].parts} | {each.part for each in touches}
    if not (command := command_for_parts(runner, mapper, tests.base_source, sorted(parts - {""}))):
        return None
    watch = watch_for(tests.edits) or Watch("")
    run = tests.run_selection(command, watch._replace(before=f"{watch.before}\n{mapper.noting_state()}"))
    result = _with_base_results(run, base, {name for index in chosen for name in reach.slices[index].tests})
    found = compare(base, result)
    if run.stopped or run.not_tested or any(name.startswith("(") for name in found.broken):
        return None
    changed = [file.path for file in tests.files]
    if not found.broken and (found.lost or reach.leaves_new_state(chosen, facts_of(run), changed)):
        return None
    return Selected(tests.merged, runner, command, result, len(run.tests), len(run.passed))


def _touch(file: FileDiff, tests: PullTests, language: Language) -> Touch | None:
    """Returns what this file's change can affect, or None if the PR needs the whole suite.

    That includes a PR that removes anything from the tests, since in a batch it could hide another PR's failure.
    """
    path, mapper = file.path, language.map
    if not mapper or file.status not in ("added", "modified") or file.mode_changed:
        return None
    if paths.is_documentation(path):
        facts = {f"loads {path}", f"part {path}", *readers(path, is_new=file.status == "added")}
        return Touch(facts) if mapper.sees_reads else None
    is_a_test = paths.is_test_file(path) and (not file.removed or only_adds_tests(file))
    is_code = language_of_source(path) is language and (is_a_test or paths.is_product_code(path))
    if not is_code or not file.hunks or paths.may_declare_dependencies(path) or paths.is_test_config(path):
        return None
    return mapper.touch(edit_of(file, tests.base_source, tests.merged_source), tests.base_source)


def _with_base_results(run: SuiteResult, base: SuiteResult, selected: set[str]) -> SuiteResult:
    """Completes a selected run with the base's results for the tests that it left out."""
    left_out = base.tests.keys() - selected - run.tests.keys()
    by_test = {
        name: {test: value for test, value in getattr(base, name).items() if test in left_out} | getattr(run, name)
        for name in ("tests", "messages", "subtests", "places")
    }
    unloadable = (*(name for name in base.unloadable if name in left_out), *run.unloadable)
    return replace(run, command=base.command, unloadable=unloadable, **by_test)
