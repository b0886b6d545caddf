"""Testing PRs merged into one tree. It blames nobody: a PR that seems to fail alone is left to its own review."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from ..git.changes import Change
from ..languages import paths
from ..model.recipes import Runner
from ..model.results import SuiteResult
from ..policy.bisection import find_cause
from ..policy.blame import HEAD_RUNS
from ..policy.comparison import Comparison, compare
from ..queue.entries import Clash
from .requests import Attempt, Origin, RunRequest
from .suites import Suites

_MOST_CAUSES = 5  # each costs a bisection
_MOST_BATCHES = 5


@dataclass
class BatchResult:
    passed: dict[int, int] = field(default_factory=dict)  # PR -> the size of the batch that it passed in
    merges: dict[str, list[int]] = field(default_factory=dict)  # each commit that passed, and the PRs in it
    clashes: dict[int, list[Clash]] = field(default_factory=dict)
    runs: dict[int, SuiteResult] = field(default_factory=dict)  # PR -> the run that it passed in

    def add_clash(self, first: int, second: int, test: str, *, needs_others: bool = False) -> None:
        for one, other in ((first, second), (second, first)):
            self.clashes.setdefault(one, []).append(Clash(other, test, needs_others))


class Batch:
    """Tests PRs together. `heads` are in merge order. A batch of fewer than `fewest` PRs is not run."""

    def __init__(
        self, suites: Suites, runner: Runner, heads: Mapping[int, str], *, is_trusted: bool, fewest: int = 1
    ) -> None:
        self._mirror = suites.revisions.mirror
        self._suites = suites
        self._runner = runner
        self._base = runner.base
        self._is_trusted = is_trusted
        self._heads = heads
        self._fewest = fewest
        self._commits: dict[tuple[str, int], str | None] = {}
        self._causes_left = _MOST_CAUSES
        self._result = BatchResult()

    def run(self, suspects: Collection[tuple[int, int]] = ()) -> BatchResult:
        """Tests the batches. `suspects` are pairs that clashed before. A PR not in the result was not shown to pass."""
        before = self._suites.run(RunRequest.of_base(self._runner))
        waiting = list(self._heads) if before.passed and not before.stopped else []
        for pair in suspects:
            if set(pair) <= set(waiting) and (tests := self._steady_failures(pair)) and not self._fails_alone(pair):
                self._result.add_clash(*pair, min(tests))
        for _ in range(_MOST_BATCHES):
            waiting = self._test(waiting) if waiting else []
        return self._result

    def _test(self, waiting: Sequence[int]) -> list[int]:
        """Tests one batch. Returns the PRs left for a later batch, since they conflict or clash with a member."""
        order, later = self._fitting(waiting)
        if (
            len(order) >= self._fewest and self._run(order).not_tested
        ):  # changed dependencies may need their own author's trust
            order, _ = self._fitting([number for number in order if not self._changes_dependencies(number)])
        while len(order) >= self._fewest and (failing := self._failures(order)):
            only = self._test_to_bisect_with(order, failing)  # this also confirms the failure with a second run
            if not (only or (failing := self._steady_failures(order, runs=2))):
                break
            if not self._causes_left:
                return []
            self._causes_left -= 1
            cause = find_cause(order, partial(self._fails_any, failing, only))
            if cause.partner is not None and (tests := self._steady_failures(cause.failing, only=only)):
                self._result.add_clash(cause.partner, cause.pr, min(tests), needs_others=len(cause.failing) > 2)
                later.append(cause.pr)
            order, _ = self._fitting([number for number in order if number != cause.pr])
        if len(order) >= self._fewest and self._passes(order, attempt := 1 if self._failures(order) else 0):
            self._result.passed |= dict.fromkeys(order, len(order))
            self._result.runs |= dict.fromkeys(order, self._run(order, attempt))
            self._result.merges[self._commit(order) or self._base] = order
        return later

    def _test_to_bisect_with(self, order: Sequence[int], failing: Collection[str]) -> Sequence[str]:
        """Returns one test that also fails when run alone, to bisect with. Empty means to use the whole suite."""
        on_base = RunRequest.of_base(self._runner)
        known = self._suites.run(on_base).tests
        named = sorted(
            (name for name in failing if not name.startswith("(")), key=lambda name: (name not in known, name)
        )
        if not (only := named[:1]) or (
            only[0] in known and only[0] not in self._suites.run(replace(on_base, only=only)).passed
        ):
            return []
        return only if only[0] in self._failures(order, only=only) else []

    def _fitting(self, numbers: Sequence[int]) -> tuple[list[int], list[int]]:
        fitted: list[int] = []
        left, commit = [], self._base
        for number in numbers:
            clashes = any(clash.pr in fitted for clash in self._result.clashes.get(number, ()))
            if not clashes and (merged := self._merge(commit, number)):
                fitted, commit = [*fitted, number], merged
            else:
                left.append(number)
        return fitted, left

    def _fails_any(self, tests: set[str], only: Sequence[str], numbers: Sequence[int]) -> bool:
        return not tests.isdisjoint(self._failures(numbers, only=only))

    def _fails_alone(self, numbers: Sequence[int]) -> bool:
        return any(self._failures([number]) for number in numbers)

    def _steady_failures(self, numbers: Sequence[int], runs: int = HEAD_RUNS, only: Sequence[str] = ()) -> set[str]:
        failing = self._failures(numbers, only=only)
        for attempt in range(1, runs):
            failing &= self._failures(numbers, attempt, only) if failing else set()
        return failing

    def _passes(self, numbers: Sequence[int], attempt: int) -> bool:
        """Whether nothing fails, and every test that no longer runs is one that some member drops by itself."""
        run, found = self._run(numbers, attempt), self._compare(numbers, attempt)
        if found.broken or run.not_tested or run.stopped:
            return False
        if not (lost := set(found.lost)):
            return True
        likeliest_first = sorted(numbers, key=lambda each: not any(map(paths.is_test, self._changed_paths(each))))
        for number in likeliest_first:
            lost -= set(self._compare([number]).lost)
            if not lost:
                return True
        return False

    def _failures(self, numbers: Sequence[int], attempt: int = 0, only: Sequence[str] = ()) -> set[str]:
        return set(self._compare(numbers, attempt, only).broken)

    def _compare(self, numbers: Sequence[int], attempt: int = 0, only: Sequence[str] = ()) -> Comparison:
        """Compares with the base. PRs that cannot be merged, or a run that a limit stopped, show no difference."""
        before = self._suites.run(RunRequest.of_base(self._runner))
        after = self._run(numbers, attempt, only) if numbers and self._commit(numbers) else before
        return compare(before, before if after.stopped else after)

    def _run(self, numbers: Sequence[int], attempt: int = 0, only: Sequence[str] = ()) -> SuiteResult:
        tree = self._mirror.tree_of(self._commit(numbers) or self._base)
        # Tests may read the history, so it ends in a real commit. A PR by itself then reuses its review's run.
        origin = Origin(self._is_trusted, self._heads[max(numbers)])
        return self._suites.run(RunRequest(tree, self._runner, origin, only, attempt=Attempt(repeat=attempt)))

    def _commit(self, numbers: Sequence[int]) -> str | None:
        commit: str | None = self._base
        for number in numbers:
            commit = commit and self._merge(commit, number)
        return commit

    def _merge(self, commit: str, number: int) -> str | None:
        if (commit, number) not in self._commits:
            change = Change(self._mirror, commit, self._heads[number])
            merged = self._mirror.scratch_commit(change.merged, commit, change.head) if change.is_testable else None
            self._commits[commit, number] = merged
        return self._commits[commit, number]

    def _changes_dependencies(self, number: int) -> bool:
        return any(paths.lists_dependencies(path) or paths.is_lock_file(path) for path in self._changed_paths(number))

    def _changed_paths(self, number: int) -> list[str]:
        return self._mirror.changed_paths(self._base, self._commit([number]) or self._base)
