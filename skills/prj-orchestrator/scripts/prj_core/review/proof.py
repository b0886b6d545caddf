"""How well the tests cover a change: a test fails without it, the tests only run it, or they miss some of it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from ..languages import paths
from ..languages.behaviour import Coverage, Gap, Reach, Traces
from ..languages.registry import file_named_by, selects_by_file, with_earlier_tests
from ..model.artifacts import Finding, Severity, finding
from ..model.edits import Edit
from ..model.results import FAILED, WHOLE_SUITE, SuiteResult, short_name, without_case
from ..model.reviews import ProofLevel, StoredReview
from ..policy.blame import Fate
from ..policy.comparison import compare
from ..testing.coverage import coverage_of, reach_of
from ..testing.locations import locate_test
from ..testing.pull_tests import PullTests
from ..testing.reruns import Examination
from ..testing.weakened_suite import defined_test
from ..text import code, some_of
from .local_tests import Ran

LACKS_PROOF, VACUOUS_TEST = "lacks-proof", "vacuous-test"  # categories of findings
# The levels that satisfy each value of prj_ready_requires.
_ENOUGH = {
    "tests": tuple(ProofLevel),
    "exercised": (ProofLevel.PROVEN, ProofLevel.EXERCISED),
    "proven": (ProofLevel.PROVEN,),
}
_MOST_SELECTED = 200


@dataclass(frozen=True)
class Proof:
    level: ProofLevel = ProofLevel.UNKNOWN
    note: str = ""  # a sentence; empty when no code changed
    is_needed: bool = False  # a test fails without the change, even if some changed lines are never run
    has_idle_test: bool = False  # a new test, or a new case of one, also passes without the change


NOT_RUN_HERE = Proof(note="Whether a test runs the changed lines is not known.")


def find_proof(tests: PullTests, ran: Sequence[Ran], *, may_run_edited: bool) -> tuple[Proof, list[Finding]]:
    """Returns the proof, and a finding if no new test needs the change. Edited tests need an extra run."""
    tried = [_try_without_the_change(*each, may_run_edited=may_run_edited) for each in ran]
    needing, passing_anyway = ([name for each in tried for name in each[side]] for side in (0, 1))
    proof = judge(needing, _coverage(tests, ran)) if tests.edits.code else Proof()
    # Beside a test that proves the PR, one that passes either way is a control. So is a new case of an old test.
    old = {without_case(name) for each in ran for name in each.runs.base[-1].tests}
    # An old test that now fails shows a change as well, and an edit to comments has nothing to show.
    has_nothing_to_show = needing or not may_run_edited or (tests.edits.code and not proof.note)
    vacuous = [] if has_nothing_to_show else [name for name in passing_anyway if name not in old]
    return replace(proof, has_idle_test=bool(passing_anyway)), [_vacuous(tests, name) for name in vacuous[:1]]


def _coverage(tests: PullTests, ran: Sequence[Ran]) -> Coverage:
    """Returns the change's coverage. A file counts only if its own runner ran, since others may never load it."""
    views = [each.tests for each in ran]
    seen = tuple(edit for edit in tests.edits.code if tests.view_of(edit.path) in views)
    coverage = coverage_of(tests.edits._replace(code=seen), traces_of(ran))
    is_in_doubt = any(  # it may have been a failing test that ran the lines
        runs.tests[Fate.ALREADY_FAILING] and reach_of(edit, runs.head) is not Reach.PASSING
        for view, runs in ran
        for edit in seen
        if tests.view_of(edit.path) is view
    )
    return coverage._replace(is_complete=False) if is_in_doubt or seen != tests.edits.code else coverage


def traces_of(ran: Sequence[Ran]) -> Traces:
    return {
        f"{index}-{name}": text
        for index, each in enumerate(ran)
        for name, text in (each.runs.head[0].traces or {}).items()
    }


def _try_without_the_change(
    tests: PullTests, runs: Examination, *, may_run_edited: bool
) -> tuple[list[str], list[str]]:
    """Returns the tests that need the change, and the new ones that pass without it."""
    gained = compare(runs.base[-1], runs.fullest).gained
    fixed = [name for name in runs.base[0].failed if name in runs.fullest.passed and name in runs.base[-1].failed]
    edited = _in_edited_files(tests, runs.fullest) if may_run_edited and tests.edits.code else []
    candidates = list(dict.fromkeys([*gained, *fixed, *edited]))
    without = _without_the_change(tests, candidates)
    ran = [
        name for name in candidates if without and (name in without.tests or without.unloadable or not without.passed)
    ]
    needing = [name for name in ran if without and without.failed and without.tests.get(name, FAILED) == FAILED]
    return needing, [without_case(name) for name in gained if without and name in without.passed]


def judge(needing: Sequence[str], coverage: Coverage) -> Proof:
    """Returns the level of proof. `needing` are the tests that pass with the PR, and not on the base."""
    shown = f"{_describe_test(needing[0])} fails without this change" if needing else ""
    if coverage.gaps and coverage.is_complete and not (coverage.has_run or needing):
        return Proof(ProofLevel.UNEXERCISED, "No test runs the changed lines.")
    if coverage.gaps:
        missed = f"No test runs the changed lines {some_of(list(dict.fromkeys(map(_describe_gap, coverage.gaps))))}"
        return Proof(ProofLevel.UNEXERCISED, f"{missed}, though {shown}." if shown else f"{missed}.", bool(shown))
    if shown:
        return Proof(ProofLevel.PROVEN, f"Proven: {shown}.", is_needed=True)
    if not coverage.is_complete:
        return NOT_RUN_HERE
    if coverage.has_run:
        return Proof(
            ProofLevel.EXERCISED,
            "Exercised: tests run the changed lines, and none was seen to fail without the change.",
        )
    return Proof()


def stored_proof(review: StoredReview) -> Proof:
    """Reads the proof from a stored review. One written by an earlier release has none."""
    return Proof(review.proof, review.proof_note) if review.proof else NOT_RUN_HERE if review.tests_status else Proof()


def lack_of_proof(required: str, proof: Proof, found: Sequence[Finding]) -> list[Finding]:
    """Returns a blocker if the proof is weaker than `prj_ready_requires`, unless a test already fails."""
    if not proof.note or proof.level in _ENOUGH[required] or any(each.category == "test-failure" for each in found):
        return []
    wanted = "a test that fails without the change" if required == "proven" else "tests that run the changed lines"
    return [finding(LACKS_PROOF, Severity.BLOCKER, None, None, f"This project asks for {wanted}. {proof.note}")]


def _describe_test(name: str) -> str:
    return "the suite" if name == WHOLE_SUITE else code(short_name(name), 120)


def _describe_gap(gap: Gap) -> str:
    return f"in {code(gap.name)} ({gap.file}:{gap.line})" if gap.name else f"at {gap.file}:{gap.line}"


def _in_edited_files(tests: PullTests, head: SuiteResult) -> list[str]:
    """Returns the passing tests in edited files, those with added lines first, since only some may be run."""
    if head.passed == [WHOLE_SUITE]:  # a runner that names no test can only be run whole
        return [WHOLE_SUITE] if any(edit.added for edit in tests.edits.tests) else []
    edits = [edit for edit in tests.edits.tests if edit.added and edit.old]
    if not edits:
        return []
    is_in_an_edit = cache(lambda short: any(short in edit.new for edit in edits))
    touched = {name for edit in edits for name in _tests_that_gain_lines(edit)}
    files, edited = set(tests.base_source.files), {edit.path for edit in edits}

    def is_edited(name: str) -> bool:
        """Goes by the file if the id has one, since a file does not spell the names of the tests that it inherits."""
        return file in edited if (file := file_named_by(name)) in files else is_in_an_edit(short_name(name))

    found = [name for name in head.passed if name != WHOLE_SUITE and is_edited(name)]
    return sorted(found, key=lambda name: short_name(name) not in touched)


def _tests_that_gain_lines(edit: Edit) -> Iterator[str]:
    current = ""
    for number, line in enumerate(edit.new.split("\n"), 1):
        current = defined_test(line) or current
        if number in edit.added:
            yield current


def _without_the_change(tests: PullTests, names: Sequence[str]) -> SuiteResult | None:
    """Runs these tests on the base, with only the PR's test files applied."""
    change = tests.change
    changes_code = any(
        not paths.is_test_material(file.path) and not paths.is_documentation(file.path) for file in change.files
    )
    if not (names and changes_code and (runner := tests.runner)):
        return None
    merged = tests.merged_source
    files = {file.path: merged.content(file.path) for file in tests.files if paths.is_test_material(file.path)}
    files |= dict(_with_later_tests(tests.edits.code))
    # Some runners go by file, as they run nothing at all when one of the named tests cannot be collected.
    wanted = dict.fromkeys(name.partition("::")[0] if selects_by_file(tests.runner) else name for name in names)
    selection = [] if WHOLE_SUITE in names else sorted(list(wanted)[:_MOST_SELECTED])
    if not files:
        return tests.base(1, selection) if set(names) & set(tests.base(0).failed) else None
    without = tests.mixed(change.base, files, selection)
    # Selected tests may fail whatever the code: one file may depend on another, or an old runner may not select.
    is_in_doubt = without.failed == [WHOLE_SUITE] or (without.failed and runner.recipe and runner.recipe.for_files)
    if is_in_doubt and without.command != runner.command and not set(names) & set(tests.head(1, selection).passed):
        return tests.mixed(change.base, files)
    return without


def _with_later_tests(edits: Sequence[Edit]) -> Iterator[tuple[str, bytes]]:
    """For source files with inline tests, yields the old code with the new tests, by reversing the edit."""
    for edit in edits:
        backwards = Edit(edit.old_path, edit.path, edit.new, edit.old, edit.removed, edit.added)
        if (text := with_earlier_tests(backwards)) and text.split() != edit.new.split():
            yield edit.old_path, text.encode()


def _vacuous(tests: PullTests, name: str) -> Finding:
    claim = (
        f"The new test {code(name)} also passes without this PR's change, so it does not show that the change works."
    )
    return finding(VACUOUS_TEST, Severity.MINOR, *locate_test(tests.change.mirror, tests.change, name), claim)
