"""The checks that are settled by running things. They come first, and no model can overrule them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from prj_core.claims import Claim
from prj_core.claims.excerpts import stable_output
from prj_core.context import Context
from prj_core.ecosystems.results import FAILED, PASSED, WHOLE_SUITE, SuiteResult
from prj_core.evidence.comparison import compare
from prj_core.git.changes import Change
from prj_core.git.diffs import FileDiff, Hunk
from prj_core.text import plural

from .checklist import Finding
from .reading import objections, only_explains, without_hunk

_NEAR = 8  # lines between a comment and the change that it explains


class Machine:
    def __init__(self, ctx: Context, change: Change, claim: Claim) -> None:
        self._mirror, self._suites = ctx.mirror, ctx.suites
        self._change, self._claim = change, claim
        self._runner = ctx.suites.runner(change.base)
        self.start = ctx.mirror.with_files(claim.head_sha, claim.test_files)
        self.files = ctx.mirror.diff(self.start, claim.fix_commit, context=0)
        self.mended: tuple[str, ...] = ()

    def check(self) -> list[Finding]:
        """Cheapest first, and no further than the first that fails."""
        findings = list(objections(self.files))
        for check in (self._red_then_green, self._no_regressions, self._every_hunk_needed):
            if all(finding.passes for finding in findings):
                findings.append(check())
        return findings

    def _test(self, revision: str, attempt: int = 0) -> SuiteResult:
        return self._suites.run_command(revision, self._claim.test_command, attempt=attempt, base=self._change.base)

    @cached_property
    def _red(self) -> SuiteResult:
        return self._test(self.start)

    @cached_property
    def _targets(self) -> Sequence[str]:
        """A command that runs a whole suite need not mend what fails on the base too."""
        if self._claim.test_ids:
            # An earlier release stored some ids without their file.
            return [
                name
                if name in self._red.tests
                else next((each for each in self._red.failed if each.endswith(f" {name}")), name)
                for name in self._claim.test_ids
            ]
        on_base = self._test(self._change.base).failed if len(self._red.failed) > 1 else []
        return [name for name in self._red.failed if name not in on_base] or self._red.failed

    def _is_green(self, result: SuiteResult) -> bool:
        """A test that is skipped, or has gone, has not passed."""
        change = compare(self._red, result)
        # What failed may be no single test, but a module that did not load, or the run as a whole.
        stand_ins = [name for name in self._targets if name not in result.tests]
        has_run = not stand_ins or (
            not result.failed and bool(change.gained or stand_ins == [WHOLE_SUITE]) and bool(result.passed)
        )
        if self._claim.test_files and result.passed == [WHOLE_SUITE]:
            return False
        return (
            has_run
            and all(result.tests.get(name, PASSED) == PASSED for name in self._targets)
            and not (change.broken or change.lost)
        )

    def _red_then_green(self) -> Finding:
        if not any(self._red.tests.get(name) == FAILED for name in self._targets):
            return Finding("test_validity", False, "The test does not fail without the fix.")
        for attempt in range(2):
            if not self._is_green(result := self._test(self._claim.fix_commit, attempt)):
                what = (
                    "passes only some of the time"
                    if attempt
                    else "still fails"
                    if result.failed and result.exit_code
                    else "no longer runs"
                )
                return Finding(
                    "test_validity", False, f"The test {what} with the fix.", output=stable_output(result.output)
                )
        return Finding(
            "test_validity",
            True,
            "The test fails without the fix and passes twice with it, and no test or test configuration is changed.",
        )

    def _merged(self, commit: str) -> str | None:
        """As the review does, the suite is run on the PR merged into its base. None for a conflict that the fix brings."""
        if self._change.merge.conflicts:
            return commit
        merge = self._mirror.merge(self._change.base, commit)
        return None if merge.conflicts else merge.tree

    def _no_regressions(self) -> Finding:
        if self._runner is None:
            return Finding(
                "regressions", False, "No test runner was found, so nothing shows that the fix breaks nothing."
            )
        if (fixed := self._merged(self._claim.fix_commit)) is None:
            return Finding("regressions", False, "With the fix, the PR would conflict with its base.")
        before = self._suites.run(self._merged(self._claim.head_sha) or "", self._runner)
        after, comparison = self._suites.run_against(before, fixed, self._runner)
        output = stable_output(after.output, 4000)
        if comparison.broken:
            on_base = self._suites.run(self._change.base, self._runner).passed
            own = tuple(name for name in comparison.broken if name in before.passed and name not in on_base)
            return Finding(
                "regressions", False, f"It breaks {_names(comparison.broken)}.", output=output, opposed_by=own
            )
        if lost := [name for name in comparison.lost if name not in self._replaced_tests(before)]:
            return Finding("regressions", False, f"With it, {_names(lost)} no longer ran.", output=output)
        if not after.passed or after.stopped or after.tests.get(WHOLE_SUITE) == FAILED:
            return Finding(
                "regressions",
                False,
                "The suite does not run to its end here, so nothing shows that the fix breaks nothing.",
                output=output,
            )
        self.mended = tuple(name for name in before.failed if after.tests.get(name) == PASSED)
        count = len([name for name in after.passed if name != WHOLE_SUITE])
        left = f" ({len(comparison.already_failing)} failed before, and still do)" if comparison.already_failing else ""
        return Finding(
            "regressions",
            True,
            f"{self._runner.command} has no new failure{f', and {count} passed' if count else ''}{left}.",
        )

    def _replaced_tests(self, before: SuiteResult) -> list[str]:
        """Those of an earlier version of the claim's own test file."""
        return [
            name for name in before.passed if self._claim.test_files and name.startswith(f"{self._claim.test_path}::")
        ]

    def _every_hunk_needed(self) -> Finding:
        hunks = [(file, hunk) for file in self.files for hunk in file.hunks]
        if len(hunks) == 1:
            return Finding("scope", True, "It is one hunk, and the test fails without it.")
        needed: list[tuple[FileDiff, Hunk]] = []
        spare: list[tuple[FileDiff, Hunk]] = []
        remarks: list[tuple[FileDiff, Hunk]] = []
        for file, hunk in hunks:
            fixed = self._mirror.read_file(self._claim.fix_commit, file.path) or b""
            reverted = without_hunk(self._mirror.read_file(self.start, file.path), fixed, hunk)
            if only_explains(file.path, hunk, fixed, reverted):
                remarks.append((file, hunk))
            else:
                (needed if self._fails_with({file.path: reverted}) else spare).append((file, hunk))
        spare += [
            (file, hunk)
            for file, hunk in remarks
            if not any(file is other and _are_near(hunk, each) for other, each in needed)
        ]
        if spare:
            places = _names([_place(file, hunk) for file, hunk in spare])
            return Finding("scope", False, f"The change at {places} is not needed: the tests pass without it.")
        aside = f", apart from {plural(len(remarks), 'comment')} beside them" if remarks else ""
        return Finding("scope", True, f"Each of its hunks was reverted in turn, and a test failed each time{aside}.")

    def _fails_with(self, files: dict[str, bytes | None]) -> bool:
        """A hunk may be there to keep another test passing, so the suite is asked before it is called spare."""
        tree = self._mirror.with_files(self._claim.fix_commit, files)
        if not self._is_green(self._test(tree)):
            return True
        assert self._runner is not None
        return bool(
            self._suites.run_against(self._suites.run(self._claim.fix_commit, self._runner), tree, self._runner)[
                1
            ].broken
        )


def _are_near(first: Hunk, second: Hunk) -> bool:
    return (
        max(first.new_start - second.new_start - second.new_count, second.new_start - first.new_start - first.new_count)
        <= _NEAR
    )


def _place(file: FileDiff, hunk: Hunk) -> str:
    return f"{file.path}:{max(1, hunk.new_start)}"


def _names(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
