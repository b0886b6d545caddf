"""Finds weak tests by mutation: small edits to the PR's code with which all the tests still pass."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ..languages.behaviour import ToolCall
from ..languages.mutants import Bench, Kind, Mutant, Mutator, spliced
from ..languages.registry import command_for_tests, file_named_by, language_of_source
from ..model.artifacts import Finding, Severity, finding
from ..model.edits import Edit
from ..model.results import STEP, SuiteResult
from ..model.reviews import ProofLevel, SuiteStatus
from ..testing.coverage import coverage_of
from ..testing.pull_tests import PullTests
from ..text import code, cut, printable
from . import budget
from .aims import aims_of
from .case import Case
from .local_tests import Ran
from .mutation import hunks, mutants_of, one_a_line, undoings
from .result import Review

WEAK_TEST = "weak-test"
_MOST_SHOWN = 3
# Limits per second of budget. They are counts, so that a busy machine tries the same mutants.
_SCREENED_A_SECOND, _RUNS_A_SECOND = 20, 1
_GRACE_SECONDS = 2
_REMEDIES = {Kind.BOUNDARY: " None is at that boundary.", Kind.GUARD: " None has a value that needs it."}


def add_weak_tests(case: Case, review: Review) -> Review:
    """Adds a finding for each mutant that no test notices. Needs a sandbox, since mutated code can do harm."""
    if not (
        case.probe_seconds and review.tested and review.tests_status is SuiteStatus.PASS and case.tests.is_isolated
    ):
        return review
    if aims_of(case.pull, case.change.files, ()).intends_no_change:
        return review  # the gaps in the tests were there before
    # A test that the PR adds, and that is skipped here, may be the one that would notice.
    runs = [each for each in review.tested.runs if set(each.runs.head[0].skipped) <= each.runs.base[0].tests.keys()]
    seconds = budget.MUTANTS * case.probe_seconds / max(1, len(runs))
    found = [each for ran in runs for each in _find(case.tests, ran, seconds, is_needed=review.proof.is_needed)]
    proof = review.proof
    if found and proof.level is ProofLevel.PROVEN:
        proof = replace(proof, level=ProofLevel.EXERCISED, note="A test needs this change, but none pins all of it.")
    return review.adding(found[:_MOST_SHOWN])._replace(proof=proof)


def _find(whole: PullTests, ran: Ran, seconds: float, *, is_needed: bool) -> Iterator[Finding]:
    tests, head = ran.tests, ran.runs.head[0]
    edits = {edit.path: edit for edit in tests.edits.code if edit.added and whole.view_of(edit.path) is tests}
    search = _Search(tests, head, edits, seconds)
    unnoticed, undecided = list[Mutant](), dict[Mutant, Sequence[str]]()
    # Undo hunks only if a test needs the change and there are several. Otherwise the proof has already covered it.
    if is_needed and sum(len(list(hunks(edit))) for edit in tests.edits.code) > 1:
        gaps = coverage_of(tests.edits, head.traces or {}).gaps
        for path, edit in edits.items():
            unrun = [gap.line for gap in gaps if gap.file == path]
            undecided |= dict.fromkeys(undoings(edit, _mutator_of(path), unrun), ())
    for mutator in dict.fromkeys(filter(None, map(_mutator_of, edits))):
        own = {path: edit for path, edit in edits.items() if _mutator_of(path) is mutator}
        undone = [each for each in undecided if mutator.screens_undoings and each.path in own]
        mutants = [*undone, *mutants_of(list(own.values()), mutator, is_needed=is_needed)]
        if mutants := mutants[: round(_SCREENED_A_SECOND * seconds) + 1]:
            screened = mutator.screen(mutants, own, search.bench)
            unnoticed += screened.unnoticed
            undecided = {each: files for each, files in undecided.items() if each not in mutants}
            undecided |= {each: files for each, files in screened.undecided.items() if not each.kind.must_never_differ}
    for mutant in search.confirmed(unnoticed, undecided):
        yield _finding(mutant, edits[mutant.path])


def _mutator_of(path: str) -> Mutator | None:
    mutator = language.mutate if (language := language_of_source(path)) else None
    return mutator if mutator and path.endswith(mutator.suffixes) else None


@dataclass
class _Search:
    """The runs of one runner's tests, and the time that they have taken."""

    tests: PullTests
    head: SuiteResult
    edits: Mapping[str, Edit]
    seconds: float  # the budget, on top of one run of the whole suite
    spent: float = 0
    count: int = 0

    @property
    def bench(self) -> Bench:
        files = self._nearest if self.head.seconds > self.seconds / 2 else []
        return Bench(self.head, files or self._files_of(self.head.passed), self._command_for, self._run_tool)

    def confirmed(self, unnoticed: list[Mutant], undecided: Mapping[Mutant, Sequence[str]]) -> list[Mutant]:
        """Returns the best mutants that the whole suite misses. Undecided mutants first get a run each."""
        for mutant in sorted(undecided, key=lambda each: each.kind):
            best, only = one_a_line([*unnoticed, mutant])[:_MOST_SHOWN], undecided[mutant] or self._nearest
            if mutant not in best or not self._can_afford(0 if self._can_select(only) else self.head.seconds):
                continue
            unnoticed += [mutant] if self._pass_with([mutant], only) else []
        best = one_a_line(unnoticed or ([] if self.count else sorted(undecided, key=lambda each: each.kind)[:1]))[
            :_MOST_SHOWN
        ]
        if not best or self._pass_with(best):
            return best
        # A test that the screening left out has noticed one of them.
        return [each for each in best if self._can_afford(self.head.seconds) and self._pass_with([each])]

    def _can_afford(self, seconds: float) -> bool:
        return self.count < _RUNS_A_SECOND * self.seconds and self.spent + seconds < self.seconds

    def _pass_with(self, mutants: Sequence[Mutant], only: Sequence[str] = ()) -> bool:
        """Whether the tests pass with these mutants. A hang or a failed build is no pass. Linters are ignored."""
        files = {
            path: spliced(edit.new, [(each.start, each.end, _text_of(each)) for each in own]).encode()
            for path, edit in self.edits.items()
            if (own := [each for each in mutants if each.path == path])
        }
        only = only if self._can_select(only) else ()
        timeout = (min(self.seconds, 2 * self.head.seconds) if only else 2 * self.head.seconds) + _GRACE_SECONDS
        result = self.tests.mixed(self.tests.merged, files, only, timeout=timeout)
        self.count, self.spent = self.count + 1, self.spent + result.seconds
        wanted = [name for name in self.head.passed if not only or file_named_by(name) in only]
        return bool(wanted) and not result.stopped and all(each in result.passed for each in wanted if STEP not in each)

    def _run_tool(self, call: ToolCall, files: Mapping[str, str]) -> str:
        tests = self.tests
        tree = tests.change.mirror.with_files(tests.merged, {path: text.encode() for path, text in files.items()})
        done = tests.run_tool(tree, call, event="mutants", timeout=self.seconds + _GRACE_SECONDS)
        self.spent += done.seconds
        return done.output

    def _command_for(self, files: Sequence[str]) -> str:
        """Returns the command for these test files, or else all the steps, each run even if an earlier one fails."""
        runner = self.tests.runner
        assert runner
        steps = (runner.recipe and runner.recipe.steps) or [runner.command]
        return (self._can_select(files) and command_for_tests(runner, files)) or "\n".join(
            f"({each}\n)" for each in steps
        )

    def _can_select(self, files: Sequence[str]) -> bool:
        runner = self.tests.runner
        return bool(runner and files and all(map(file_named_by, files)) and command_for_tests(runner, files))

    @property
    def _nearest(self) -> list[str]:
        """The test files that the PR edits."""
        return [
            path for path in self._files_of(self.head.passed) if any(each.path == path for each in self.tests.files)
        ]

    def _files_of(self, names: Sequence[str]) -> list[str]:
        return sorted(set(map(file_named_by, names)) - {""})


def _text_of(mutant: Mutant) -> str:
    """Returns the replacement text. Arithmetic is put in brackets, since the new operator may bind more loosely."""
    return f"({mutant.new})" if mutant.kind is Kind.ARITHMETIC else mutant.new


def _finding(mutant: Mutant, edit: Edit) -> Finding:
    edited = f"{code(mutant.old, 80)} becomes {code(mutant.new, 80)}"
    if mutant.kind is Kind.UNDO:
        edited = "this part of the change is undone"
    elif mutant.kind is Kind.REMOVAL:
        edited = f"{code(mutant.old, 80)} is left out"
    old, new = edit.new.split("\n"), spliced(edit.new, [(mutant.start, mutant.end, mutant.new)]).split("\n")
    first, after = mutant.line - 1, len(old) - mutant.line - mutant.old.rstrip("\n").count("\n")
    diff = [sign + line for sign, lines in (("-", old), ("+", new)) for line in lines[first : len(lines) - after]]
    claim = f"No test notices when {edited}.{_REMEDIES.get(mutant.kind, '')}"
    return finding(WEAK_TEST, Severity.MINOR, mutant.path, mutant.line, claim, printable(cut("\n".join(diff), 1000)))
