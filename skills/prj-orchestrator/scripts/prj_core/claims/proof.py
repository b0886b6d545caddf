"""Proving a fix by running it. The pipeline and all three modes use this, and no model can overrule it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ..errors import NotAllowed
from ..git.diffs import FileDiff
from ..languages import paths
from ..model.pulls import PullRequest
from ..model.results import FAILED, PASSED, WHOLE_SUITE, SuiteResult
from ..policy.comparison import compare
from ..review.project_checks import Judged, judge_fix
from ..testing.pull_tests import PullTests
from ..text import some_of
from . import ClaimTest
from .checklist import Item, ItemResult
from .excerpts import stable_output
from .objections import objections
from .scope import check_scope


@dataclass(frozen=True)
class FixProof:
    start: str  # the tree that the fix was made on, with the fix's own test
    files: Sequence[FileDiff]  # the fix, without that test
    results: Sequence[ItemResult]
    broken: tuple[str, ...] = ()  # the project's tests that pass without the fix, and not with it
    mended: tuple[str, ...] = ()  # the project's tests that fail without the fix, and pass with it

    @property
    def objection(self) -> str:
        """Why the fix is rejected, or "" if it is proven."""
        return next((result.finding for result in self.results if not result.passes), "")


def prove_fix(
    tests: PullTests,
    before: str,
    after: str,
    test: ClaimTest | None = None,
    *,
    pull: PullRequest,
    own_tests: Collection[str] = (),
    commands: Sequence[str] = (),
    is_tidying: bool = False,
) -> FixProof:
    """Runs the checks, cheapest first, up to the first failure. `before` is a commit; `after` is a commit or a tree.

    Every fix must break nothing, pass the checks that CI enforces on `pull`, and not edit CI. Unless `is_tidying`, it
    must not edit tests either. If given, `test` must fail before the fix, pass after it, and need every hunk.
    `own_tests` are other test files that the fix may add, and `commands` must pass with it.
    """
    mirror = tests.change.mirror
    added = {path: mirror.read_file(after, path) for path in own_tests} | (test.files if test else {})
    start = mirror.with_files(before, added) if added else before
    trial = _Trial(tests, pull, before, start, after, test or ClaimTest())
    checks: list[Callable[[], ItemResult | None]] = [
        *([trial.red_then_green] if test else []),
        *([lambda: trial.commands_pass(commands)] if commands else []),
        trial.passes_enforced_checks,
        trial.no_regressions,
        *([trial.every_hunk_needed] if test else []),
    ]
    results = list(objections(trial.files, is_tidying=is_tidying))
    try:
        for check in checks:
            if all(result.passes for result in results) and (result := check()):
                results.append(result)
    except NotAllowed as refusal:
        results.append(ItemResult(Item.TEST_VALIDITY, False, str(refusal)))
    return FixProof(start, trial.files, results, trial.broken, trial.mended)


class _Trial:
    def __init__(
        self, tests: PullTests, pull: PullRequest, before: str, start: str, after: str, test: ClaimTest
    ) -> None:
        self._pull = pull
        self._tests, self._change, self._mirror = tests, tests.change, tests.change.mirror
        self._before, self._start, self._after, self._test = before, start, after, test
        self.files = self._mirror.diff(start, after, context=0)
        self._touched = tuple(path for file in self.files for path in (file.path, file.old_path))
        # The fix may touch a suite that the PR does not, and then both sides must run that one too.
        self._suites = replace(
            tests, also_changed=(*tests.also_changed, *self._mirror.changed_paths(tests.change.head, after))
        )
        self.broken: tuple[str, ...] = ()
        self.mended: tuple[str, ...] = ()

    def red_then_green(self) -> ItemResult:
        if not any(self._red.tests.get(name) == FAILED for name in self._targets):
            return ItemResult(Item.TEST_VALIDITY, False, "The test does not fail without the fix.")
        for attempt in range(2):
            if not self._is_green(result := self._run_test(self._after, attempt)):
                if self._test.whole_file and all(result.tests.get(name) == PASSED for name in self._targets):
                    return self._regressions_in_same_file(result)
                what = "still fails" if result.failed and result.exit_code else "no longer runs"
                finding = f"The test {'passes only some of the time' if attempt else what} with the fix."
                return ItemResult(Item.TEST_VALIDITY, False, finding, output=stable_output(result.output))
        finding = "The test fails without the fix and passes twice with it, and the fix itself changes no test or test configuration."
        return ItemResult(Item.TEST_VALIDITY, True, finding)

    def _regressions_in_same_file(self, result: SuiteResult) -> ItemResult:
        """Reports the existing tests that break: in the whole suite, or else in the file of the claim's test."""
        if not (by_suite := self.no_regressions()).passes:
            return by_suite
        change = compare(self._red, result)
        return _regression(f"It breaks {some_of((*change.broken, *change.lost))}.", stable_output(result.output))

    def commands_pass(self, commands: Sequence[str]) -> ItemResult:
        if all(self._tests.passes(self._after, command) for command in commands):
            return ItemResult(Item.TEST_VALIDITY, True, "Its checks pass with it.")
        return ItemResult(Item.TEST_VALIDITY, False, "With the fix in place, a check that should pass does not.")

    def passes_enforced_checks(self) -> ItemResult | None:
        """Checks the fix together with the test that it adds. Returns None if no enforced check covers its files."""
        if not (judged := self._judged(self._before, self._after)):
            return None
        if rejecting := [each for each in judged if each.errors]:
            return _regression(f"With it, {rejecting[0].first_problem}.")
        passed = ", ".join(dict.fromkeys(each.run.name for each in judged if not each.run.why_not))
        sentences = [f"It draws no new complaint from {passed}."] if passed else []
        sentences += [f"{each.first_problem}." for each in judged if each.run.why_not]
        return ItemResult(Item.REGRESSIONS, True, " ".join(dict.fromkeys(sentences)))

    def _judged(self, before: str, after: str) -> list[Judged]:
        """Runs the checks on both revisions merged into the base, as CI would."""
        return judge_fix(self._tests, self._pull, self._merged(before) or before, self._merged(after) or after)

    def no_regressions(self) -> ItemResult:
        tests = self._suites
        if all(paths.is_documentation(file.path) for file in self.files) and not self._can_run_suite():
            return ItemResult(Item.REGRESSIONS, True, "It changes only documents.")
        if tests.runner is None:
            return _regression("No test runner was found, so nothing shows that the fix breaks nothing.")
        if suite := tests.suite_not_run(self._touched):
            return _regression(
                f"The tests of {suite} cannot be run here, so nothing shows that the fix breaks nothing."
            )
        if (fixed := self._merged(self._after)) is None:
            return _regression("With the fix, the PR would conflict with its base.")
        before = tests.suite(self._merged(self._before) or self._before)
        after, comparison = tests.against(before, fixed)
        if after.not_tested:
            return _regression(f"The tests cannot be run with the fix: {after.not_tested}.")
        output, own_file = stable_output(after.output, 4000), tuple(f"{path}::" for path in self._test.files)
        # An earlier version of the claim's own test file may have had other tests.
        lost = tuple(name for name in comparison.lost if not name.startswith(own_file))
        self.broken = comparison.broken or lost
        if comparison.broken:
            on_base = tests.suite(self._change.base).passed
            own = tuple(name for name in comparison.broken if name in before.passed and name not in on_base)
            return _regression(f"It breaks {some_of(comparison.broken)}.", output, own)
        if lost:
            return _regression(f"With it, {some_of(lost)} no longer ran.", output)
        if not after.passed or after.stopped or after.tests.get(WHOLE_SUITE) == FAILED:
            return _regression(
                "The suite does not run to its end here, so nothing shows that the fix breaks nothing.", output
            )
        self.mended = tuple(name for name in before.failed if after.tests.get(name) == PASSED)
        count = len([name for name in after.passed if name != WHOLE_SUITE])
        left = f" ({len(comparison.already_failing)} failed before, and still do)" if comparison.already_failing else ""
        finding = f"`{tests.runner.command}` has no new failure{f', and {count} passed' if count else ''}{left}."
        return ItemResult(Item.REGRESSIONS, True, finding)

    def every_hunk_needed(self) -> ItemResult:
        return check_scope(self._mirror, self._start, self._after, self.files, self._fails)

    def _fails(self, tree: str) -> bool:
        """Whether the tree fails the claim's test, a linter or the suite. A hunk may be needed for any of these."""
        if not self._is_green(self._run_test(tree)) or any(each.errors for each in self._judged(self._after, tree)):
            return True
        return bool(self._suites.against(self._suites.suite(self._after), tree)[1].broken)

    def _can_run_suite(self) -> bool:
        return self._tests.runner_if_allowed is not None and bool(self._tests.suite(self._change.base).passed)

    def _run_test(self, revision: str, attempt: int = 0) -> SuiteResult:
        return self._tests.run(revision, self._test.command, attempt=attempt)

    @cached_property
    def _red(self) -> SuiteResult:
        return self._run_test(self._start)

    @cached_property
    def _targets(self) -> Sequence[str]:
        """The tests that the fix must make pass. Leaves out tests that also fail on the base, unless all do."""
        red = self._red
        if self._test.ids:
            # An earlier release stored some ids without their file.
            return [
                name if name in red.tests else next((each for each in red.failed if each.endswith(f" {name}")), name)
                for name in self._test.ids
            ]
        on_base = self._run_test(self._change.base).failed if len(red.failed) > 1 else []
        return [name for name in red.failed if name not in on_base] or red.failed

    def _is_green(self, result: SuiteResult) -> bool:
        """Whether the target tests pass and no other test broke. A skipped or missing test has not passed."""
        change = compare(self._red, result)
        # The failure may not be a single test, but a module that did not load, or the run as a whole.
        placeholders = [name for name in self._targets if name not in result.tests]
        has_run = not placeholders or (
            not result.failed and bool(change.gained or placeholders == [WHOLE_SUITE]) and bool(result.passed)
        )
        if self._test.files and result.passed == [WHOLE_SUITE]:
            return False
        return (
            has_run
            and all(result.tests.get(name, PASSED) == PASSED for name in self._targets)
            and not (change.broken or change.lost)
        )

    def _merged(self, revision: str) -> str | None:
        """Returns the revision merged into the base, as the review tests it, or None if the fix causes a conflict."""
        change = self._change
        if change.merge.conflicts or change.fork_point == change.base:
            return revision
        merge = self._mirror.merge(change.base, self._mirror.scratch_commit(revision, self._before))
        return None if merge.conflicts else merge.tree


def _regression(finding: str, output: str = "", opposed_by: tuple[str, ...] = ()) -> ItemResult:
    return ItemResult(Item.REGRESSIONS, False, finding, output=output, opposed_by=opposed_by)
