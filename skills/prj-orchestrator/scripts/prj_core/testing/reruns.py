"""Running the suite on a PR and on its base until `blame.fate_of` can decide every failing test."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from ..languages.registry import file_named_by
from ..model.results import FAILED, PASSED, WHOLE_SUITE, SuiteResult, short_name, without_case
from ..policy.blame import Fate, Observation, fate_of
from ..policy.failures import failure_of

_MOST_SELECTED = 100
_MANY_FAILURES, _MOST_WITNESSES = 20, 5


class Runs(Protocol):
    def head(self, count: int, only: Sequence[str] = ()) -> SuiteResult:
        """Returns the PR's run with this number, counting from 0."""

    def base(self, count: int, only: Sequence[str] = (), *, is_shared: bool = False) -> SuiteResult:
        """Returns the base's run. All PRs share number 0; later ones are fresh for this PR, unless `is_shared`."""


@dataclass
class Examination:
    base: list[SuiteResult]  # runs of the whole suite
    head: list[SuiteResult]
    tests: dict[Fate, list[str]] = field(default_factory=lambda: defaultdict(list))

    @property
    def fullest(self) -> SuiteResult:
        return max(self.head, key=lambda run: len(run.passed))

    @property
    def blamed(self) -> list[str]:
        return [*self.tests[Fate.BROKEN], *self.tests[Fate.FAILS_DIFFERENTLY]]

    @property
    def unsettled(self) -> list[str]:
        """The tests that never passed with the PR, but are not blamed on it."""
        return [*self.tests[Fate.UNSETTLED], *self.tests[Fate.NOT_RERUN]]

    @property
    def is_cut_short(self) -> bool:
        """Whether the latest run was stopped or unusable, so that no more can be compared."""
        return bool(self.head[-1].not_tested or self.head[-1].stopped or has_broken(self.base[-1], self.base[0]))


def examine(runs: Runs, *, edits_tests: bool = False) -> Examination:
    """Reruns only the undecided tests. If they behave differently alone, reruns the whole suite instead."""
    base, head = runs.base(0), runs.head(0)
    # A test that failed before the run was stopped can still be blamed, if it fails alone too.
    finished = _before_the_stop(head) if head.stopped else None
    if finished and any(base.tests.get(name) == PASSED for name in finished.failed):
        found = _examined(runs, Examination([base], [finished]), edits_tests)
        if found.blamed and not found.is_cut_short:
            return found
    return _examined(runs, Examination([base], [head]), edits_tests)


def _before_the_stop(run: SuiteResult) -> SuiteResult:
    cut_short = {WHOLE_SUITE, *run.unfinished}
    tests = {name: status for name, status in run.tests.items() if name not in cut_short}
    return replace(run, tests=tests, stopped="")


def _examined(runs: Runs, found: Examination, edits_tests: bool) -> Examination:
    first = found.head[0]
    old_names = _old_names(found.base[0], first, edits_tests=edits_tests)
    base = _Side(found.base, first, {name: old_names.get(name, name) for name in first.failed})
    head = _Side(found.head, first, {name: name for name in first.failed})
    may_select, witnesses = True, _witnesses(found.base[0], first)
    # If a new test fails with the same error as old tests on the base, this machine is the cause, not the PR.
    errors = {failure_of(found.base[0], name).error for name in found.base[0].failed} - {""}
    added = (name for name in first.failed if base.names[name] not in found.base[0].tests)
    stopped = {name for name in added if failure_of(first, name).error in errors}
    while True:
        found.tests.clear()
        for name in first.failed:
            found.tests[Fate.UNSETTLED if name in stopped else fate_of(base.seen(name), head.seen(name))].append(name)
        if found.is_cut_short or not (undecided := [*found.tests[Fate.RUN_BASE], *found.tests[Fate.RUN_HEAD]]):
            return found
        pending = witnesses.intersection(undecided)
        if not pending and witnesses.intersection(found.blamed):
            for name in undecided:
                was_red = found.base[0].tests.get(base.names[name]) == FAILED
                found.tests[Fate.ALREADY_FAILING if was_red else Fate.NOT_RERUN].append(name)
            del found.tests[Fate.RUN_BASE], found.tests[Fate.RUN_HEAD]
            return found
        on_base, on_head = (
            [name for name in found.tests[fate] if name in pending or not pending]
            for fate in (Fate.RUN_BASE, Fate.RUN_HEAD)
        )
        side, doubted = (base, on_base) if on_base else (head, on_head)
        only = side.selection(doubted) if may_select else []
        # One fresh run shows the base's state now. Further ones only look for a flake, so other PRs' runs can be
        # reused.
        is_shared = all(len(seen := base.seen(name)) > 1 and seen[0] == seen[-1] for name in doubted)
        count = side.count = side.count + 1
        result = runs.base(count, only, is_shared=is_shared) if side is base else runs.head(count, only)
        if not side.add(result, doubted):
            may_select, base.partial, head.partial = False, [], []


def _witnesses(base: SuiteResult, head: SuiteResult) -> set[str]:
    """Picks a few new failures in one file to rerun first. They are enough to blame the PR, and quick to run."""
    failing = [name for name in head.failed if base.tests.get(name) != FAILED]
    new = [name for name in failing if not name.startswith("(")]
    if not new or (new == failing and len(new) <= _MANY_FAILURES):
        return set()
    sizes = Counter(map(file_named_by, head.tests))  # some runners can only rerun a whole file
    file = file_named_by(min(new, key=lambda name: (base.tests.get(name) != PASSED, sizes[file_named_by(name)])))
    return set([name for name in new if file_named_by(name) == file][:_MOST_WITNESSES])


@dataclass
class _Side:
    """The runs of the base, or of the PR."""

    whole: list[SuiteResult]
    first: SuiteResult  # the PR's first run
    names: dict[str, str]  # each test that fails in `first` -> its name on this side
    partial: list[tuple[SuiteResult, set[str]]] = field(default_factory=list)  # each with the tests that it covers
    count: int = 0

    def seen(self, name: str) -> list[Observation]:
        # Placeholder ids (a step, an unloadable file, the whole run) appear only on failure.
        is_placeholder = _is_placeholder(name, self.first)
        runs = [(run, max(1, len(self.first.passed))) for run in self.whole]
        runs += [(run, 1) for run, names in self.partial if name in names]
        return [
            _seen(run, self.names[name], PASSED if is_placeholder and len(run.passed) >= enough else "")
            for run, enough in runs
        ]

    def selection(self, doubted: Sequence[str]) -> list[str]:
        """Returns the tests to rerun, or their files if they are many or do not load. Empty means the whole suite."""
        wanted: Sequence[str] = [self.names[name] for name in doubted]
        present: Collection[str] = self.whole[0].tests
        if len(wanted) > _MOST_SELECTED or any(_is_placeholder(name, self.first) for name in doubted):
            wanted, present = sorted(set(map(file_named_by, wanted))), set(map(file_named_by, present))
        if not all(wanted) or len(wanted) > _MOST_SELECTED or any(name.startswith("(") for name in doubted):
            return []
        return [name for name in wanted if name in present] or [
            name for name in self.whole[0].passed[:1] if not name.startswith("(")
        ]

    def add(self, run: SuiteResult, doubted: Sequence[str]) -> bool:
        """Records a run. Returns False if tests that were run alone behaved differently than in the whole suite."""
        if run.command == self.whole[0].command:
            self.whole.append(run)
            return True
        self.partial.append((run, set(doubted)))
        pairs = [(_seen(run, self.names[name]), _seen(self.whole[0], self.names[name])) for name in doubted]
        if self.whole[0] is self.first:  # on the PR, compare only statuses: its messages may hold random values
            return all(alone.status == in_suite.status for alone, in_suite in pairs)
        return all(_is_alike(*pair) for pair in pairs)


def has_broken(now: SuiteResult, earlier: SuiteResult) -> bool:
    """Whether the base's tests ran earlier, but do not now. The machine or a registry is then at fault."""
    return bool(now.stopped or now.not_tested or (earlier.passed and not now.passed))


def _seen(run: SuiteResult, name: str, absent: str = "") -> Observation:
    status = run.tests.get(name, absent)
    return Observation(status, failure_of(run, name) if status == FAILED else None)


def _is_alike(one: Observation, other: Observation) -> bool:
    return one.status == other.status and not (one.way and other.way and not one.way.is_like(other.way))


def _is_placeholder(name: str, first: SuiteResult) -> bool:
    return name.startswith("(") or name in first.unloadable


def _old_names(base: SuiteResult, head: SuiteResult, *, edits_tests: bool) -> dict[str, str]:
    """Maps new names to old for failing tests that were renamed or renumbered, by matching their failures."""

    def is_same(old: str, new: str) -> bool:
        if old in base.unloadable or new in head.unloadable:
            return base.messages.get(old) == head.messages.get(new)
        before, after = failure_of(base, old), failure_of(head, new)
        if without_case(old) == without_case(new):  # cases fail on the same line, so compare their messages
            return (edits_tests or len(base.tests) != len(head.tests)) and before.words == after.words
        is_renamed = old not in head.tests and new not in base.tests
        return is_renamed and (short_name(old) == short_name(new) or before.is_like(after))

    kept = {
        name
        for name in base.failed
        if name in head.failed and failure_of(base, name).words == failure_of(head, name).words
    }
    free = [name for name in base.failed if name not in kept and not name.startswith("(")][:500]
    pairs = {}
    for new in [name for name in head.failed if name not in kept and not name.startswith("(")][:500]:
        if alike := [old for old in free if is_same(old, new)]:
            pairs[new] = max(alike, key=lambda old: short_name(old) == short_name(new))
            free.remove(pairs[new])
    return pairs
