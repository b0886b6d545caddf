"""Experiments on PRs with one base: trial merges, patch comparison, and running each one's tests on the other."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import cache
from typing import NamedTuple

from prj_core.git.changes import Change
from prj_core.git.diffs import FileDiff
from prj_core.git.mirror import Merge, Mirror
from prj_core.languages import paths
from prj_core.languages.registry import selects_by_file
from prj_core.model.recipes import Runner
from prj_core.model.results import SETUP, WHOLE_SUITE, SuiteResult
from prj_core.policy.comparison import compare
from prj_core.testing.pull_tests import PullTests
from prj_core.testing.requests import Origin, RunRequest
from prj_core.testing.suites import Suites, experiment_seconds

from .footprint_reader import diff_with_headings
from .footprints import Card, may_fix_more, substance
from .shared_aims import Section

_MOST_TESTS = 200


class NewTests(NamedTuple):
    new: Sequence[str] = ()  # the new tests that pass with the PR
    needing: Sequence[str] = ()  # those that fail on the base with only the PR's test files added


class PairTrials:
    """Runs the experiments. `trusts(pr)` says if its author is trusted; `reviewed(pr)` gives its review's runs."""

    def __init__(
        self, suites: Suites, base: str, trusts: Callable[[int], bool], reviewed: Callable[[int], PullTests]
    ) -> None:
        self.mirror = suites.revisions.mirror
        self._suites = suites
        self._trusts = trusts
        self._reviewed = cache(reviewed)
        self.base = base
        self._changes: dict[str, Change] = {}
        self._commit = cache(self.mirror.scratch_commit)
        self._new_tests: dict[str, NewTests] = {}
        self._code: dict[str, list[FileDiff]] = {}

    def merged(self, card: Card) -> Merge:
        return self._change(card).merge

    def is_testable(self, card: Card) -> bool:
        """Whether it merges into the base, ignoring conflicts in a changelog."""
        return self._change(card).is_testable

    def span(self, card: Card) -> tuple[str, str]:
        """The revisions before and after its change: on the base, or on its fork point if it conflicts there."""
        change = self._change(card)
        return (self.base, change.merged) if change.is_testable else (change.fork_point, change.head)

    def conflicts(self, own: Card, other: Card) -> Sequence[str] | None:
        """The conflicts from merging both in turn. None if either already conflicts with the base, changelogs aside."""
        first, second = self._commit_after_merge(own), other.footprint
        if first is None:
            return None
        conflicts = self.mirror.merge(first, second.head).conflicts
        return None if conflicts and second.fork_point != self.base and not self.is_testable(other) else conflicts

    def displaced(self, cards: Sequence[Card]) -> set[int]:
        """The PRs that edit a file which the base has since moved, so that other PRs have it under another name."""
        behind = [card for card in cards if card.footprint.fork_point != self.base]
        edits = ((card.number, f"{self.base}:{path}") for card in behind for path in card.footprint.edited)
        return {
            number for number, name in edits if not (found := self.mirror.objects.find(name)) or found.kind != "blob"
        }

    def is_same_patch(self, own: Card, other: Card) -> bool:
        """Whether both PRs make the same edits in the same places, judged by their patches and merged trees."""
        if not own.footprint.patch or own.footprint.patch != other.footprint.patch:
            return False
        ours, theirs = self.merged(own), self.merged(other)
        if self._differ_in_what_may_be_code(own, other):
            return False
        if not (self.is_testable(own) and self.is_testable(other)):
            return _with_context(self.mirror, own) == _with_context(self.mirror, other)
        essential = substance([*self._changed(self.base, ours.tree), *self._changed(self.base, theirs.tree)])
        return set(essential).isdisjoint(self._changed(ours.tree, theirs.tree))

    def can_cross_test(self, *cards: Card) -> bool:
        return any(card.footprint.brings_test and self._runner(*cards, card) for card in cards)

    def passes_new_tests(self, card: Card, *, of: Card) -> bool | None:
        """Whether `card` passes `of`'s new tests that fail on the base. None if it has none, or they cannot run."""
        if not self.is_proven(of) or (passed := self.passed(card, of=of)) is None:
            return None
        return passed.issuperset(self.tests_of(of).needing)

    def passed(self, card: Card, *, of: Card) -> set[str] | None:
        """The new tests of `of` that `card` passes. None if there are none, or the two cannot be run."""
        if not (tests := self.tests_of(of).new) or not (runner := self._runner(card, of)):
            return None
        if card.number == of.number:
            return set(tests)
        return set(tests) & set(self._run(self._tested(card), of, tests, runner, card).passed)

    def tests_of(self, card: Card) -> NewTests:
        head = card.footprint.head
        if head not in self._new_tests:
            runner = self._runner(card) if card.footprint.brings_test else None
            self._new_tests[head] = self._find_tests(card, runner) if runner else NewTests()
        return self._new_tests[head]

    def lost(self, card: Card) -> set[str]:
        """The tests that pass on the base, and that it deletes or skips."""
        if not any(map(paths.is_test, card.footprint.files)) or not (runner := self._runner(card)):
            return set()
        return set(compare(self._on_base(runner), self._own_run(card, runner)).lost)

    def failure_check(self, card: Card, of: Card, tests: Collection[str]) -> Callable[[str], bool]:
        """Returns a function that tells whether a tree derived from `card` fails one of these tests."""
        return lambda tree: not self._passing(tree, card, of).issuperset(tests)

    def places(self, card: Card) -> frozenset[Section]:
        return frozenset(
            Section(file.path, hunk.heading.strip()) for file in self._code_of(card) for hunk in file.hunks
        )

    def tests_needing(self, card: Card, places: Collection[Section]) -> set[str]:
        """The PR's new tests that fail once its edits in these places are undone."""
        from prj_core.claims.scope import without_hunk

        mirror, tree = self.mirror, self._tested(card)
        undone: dict[str, bytes | None] = {}
        for file in self._code_of(card):
            before, content = mirror.read_file(self.base, file.old_path), mirror.read_file(tree, file.path)
            for hunk in reversed(file.hunks):
                if Section(file.path, hunk.heading.strip()) in places:
                    undone[file.path] = content = without_hunk(before, content or b"", hunk)
        return set(self.tests_of(card).new) - self._passing(mirror.with_files(tree, undone), card, card)

    def is_proven(self, card: Card) -> bool:
        return bool(self.tests_of(card).needing)

    def passes_suite(self, card: Card) -> bool | None:
        """Whether the PR passes the suite. None when the runs show nothing."""
        if not (runner := self._runner(card)):
            return None
        before = self._on_base(runner)
        if not before.passed:
            return None
        after, comparison = self._suites.run_against(before, self._request(card, runner))
        is_partial = not (comparison.broken or all(self._on_base(each).passed for each in runner.parts))
        return (
            None if after.not_tested or is_partial else not comparison.broken and bool(after.passed or comparison.flaky)
        )

    def _differ_in_what_may_be_code(self, own: Card, other: Card) -> bool:
        ours, theirs = may_fix_more(own.footprint), may_fix_more(other.footprint)
        if not (ours and theirs):
            return False
        return not {*ours, *theirs}.isdisjoint(self._changed(self.merged(own).tree, self.merged(other).tree))

    def _runner(self, *cards: Card) -> Runner | None:
        """Returns the runner for the last PR's suites, or None if any of the PRs cannot be tested."""
        may_run = self._suites.sandbox.may_run(trusted=self._origin(*cards).is_trusted)
        changed = cards[-1].footprint.files
        return self._suites.runner_of(self.base, changed) if may_run and all(map(self.is_testable, cards)) else None

    def _origin(self, *cards: Card) -> Origin:
        return Origin(all(self._trusts(card.number) for card in cards), cards[-1].footprint.head)

    def _own_run(self, card: Card, runner: Runner) -> SuiteResult:
        tests = self._reviewed(card.number)
        is_the_same = (tests.change.head, tests.runner_if_allowed) == (card.footprint.head, runner)
        return tests.head(0) if is_the_same else self._suites.run(self._request(card, runner))

    def _request(self, card: Card, runner: Runner) -> RunRequest:
        return RunRequest(self._tested(card), runner, self._origin(card))

    def _on_base(self, runner: Runner) -> SuiteResult:
        return self._suites.run(RunRequest.of_base(runner))

    def _code_of(self, card: Card) -> list[FileDiff]:
        if (head := card.footprint.head) not in self._code:
            start, end = self.span(card)
            files = diff_with_headings(self.mirror, start, self.mirror.scratch_commit(end))
            self._code[head] = [file for file in files if file.path in card.footprint.substance]
        return self._code[head]

    def _passing(self, tree: str, card: Card, of: Card) -> set[str]:
        runner = self._runner(card, of)
        assert runner
        timeout = experiment_seconds(self._on_base(runner))
        return set(self._run(tree, of, self.tests_of(of).new, runner, card, timeout).passed)

    def _find_tests(self, card: Card, runner: Runner) -> NewTests:
        with_change, base = self._own_run(card, runner), self._on_base(runner)
        without = self._run(self.base, card, with_change.passed, runner, card)
        # Tests that already fail on the base show no shared aim: any PR may fix them in passing.
        not_new = {*without.passed, *base.failed}
        needing = [name for name in with_change.passed if name not in not_new and SETUP not in without.tests]
        if selects_by_file(runner) and without.command != runner.command:
            needing = [name for name in needing if name.partition("::")[0] in card.footprint.files]
        needing = [name for name in needing if name != WHOLE_SUITE] or needing
        return NewTests(sorted({*needing, *compare(base, with_change).gained}), needing)

    def _run(
        self, revision: str, of: Card, tests: Sequence[str], runner: Runner, card: Card, timeout: float = 0
    ) -> SuiteResult:
        """Runs `tests` on `revision` with `of`'s test files.

        For some runners it selects whole files, because they run nothing if a named test is missing.
        """
        selection = sorted(set(tests))
        if selects_by_file(runner):
            files = {name.partition("::")[0] for name in tests}
            selection = sorted(files.intersection(of.footprint.files))
        only = selection if WHOLE_SUITE not in tests and len(selection) <= _MOST_TESTS else ()
        tree = self._with_tests(revision, of)
        return self._suites.run(RunRequest(tree, runner, self._origin(card, of), only, timeout=timeout))

    def _with_tests(self, revision: str, card: Card) -> str:
        mirror, tree = self.mirror, self._tested(card)
        tests = filter(paths.is_test, card.footprint.files)
        return mirror.with_files(revision, {path: mirror.read_file(tree, path) for path in tests})

    def _commit_after_merge(self, card: Card) -> str | None:
        """The commit that the base would be at after merging this PR."""
        head = card.footprint.head
        if card.footprint.fork_point == self.base:
            return head
        return self._commit(self._tested(card), self.base, head) if self.is_testable(card) else None

    def _change(self, card: Card) -> Change:
        return self._changes.setdefault(card.footprint.head, Change(self.mirror, self.base, card.footprint.head))

    def _tested(self, card: Card) -> str:
        return self._change(card).merged

    def _changed(self, old: str, new: str) -> list[str]:
        return self.mirror.changed_paths(old, new)


def _with_context(mirror: Mirror, card: Card) -> list[tuple[str, list[str]]]:
    footprint = card.footprint
    diffs = mirror.diff(footprint.fork_point, footprint.head)
    essential = set(substance(diff.path for diff in diffs))
    return [(diff.path, hunk.lines) for diff in diffs if diff.path in essential for hunk in diff.hunks]
