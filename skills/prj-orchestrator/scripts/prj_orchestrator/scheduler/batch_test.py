"""The action that tests PRs together: for their first verdicts, once they are ready, and when the base has moved."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from prj_core import clock
from prj_core.backlog.relations import merge_order
from prj_core.claims.superseded import changes_nothing, overlaps_base_changes
from prj_core.context import Context
from prj_core.errors import Outdated
from prj_core.git.changes import Change, load_change
from prj_core.git.mirror import Mirror, MissingRef
from prj_core.languages import paths
from prj_core.languages.registry import can_be_imported
from prj_core.model.recipes import Runner
from prj_core.model.results import SuiteResult
from prj_core.model.reviews import EvidenceSource, StoredReview, SuiteStatus
from prj_core.policy.comparison import compare
from prj_core.policy.readiness import WHOLE
from prj_core.queue import lifecycle
from prj_core.queue.entries import PrEntry
from prj_core.queue.phases import REFRESH, RETEST, TOGETHER, Phase
from prj_core.queue.state import State
from prj_core.review.first_review import note_batch
from prj_core.review.loading import check_loading
from prj_core.review.project_checks import judge_checks
from prj_core.review.weakened_tests import TEST_CONFIG
from prj_core.runtime.outcome import Outcome
from prj_core.testing.batches import Batch, BatchResult
from prj_core.testing.requests import RunRequest
from prj_core.testing.selection import run_selected
from prj_core.testing.suites import Suites
from prj_core.text import plural

from .priorities import is_batch_due


class _Tried(NamedTuple):
    entries: Sequence[PrEntry]
    base: str
    result: BatchResult
    doubtful: frozenset[int] = frozenset()  # PRs that the new base may have made redundant, faulty or less well tested


def run_batches(ctx: Context) -> Outcome:
    state = ctx.store.read()
    if waiting := [entry for entry in state.open_entries() if entry.awaits_batch]:
        return _first_batches(ctx, waiting)
    places = {slot.pr: place for place, slot in enumerate(merge_order(ctx.workspace, state))}
    tried = []
    for base_ref, batch in state.ready_batches().items():
        if is_batch_due(batch, state.notes, base_ref, clock.now()):
            tip = state.notes.base_tips.get(base_ref)
            entries = [state.entry(each.pr) for each in sorted(batch, key=lambda each: places[each.pr])]
            tried.append(_test_together(ctx, state, entries, tip or entries[0].verdict.tested_base))
    passed = sorted(number for each in tried for number in each.result.passed)
    pairs = sorted(
        {(number, clash.pr) for each in tried for number, found in each.result.clashes.items() for clash in found}
    )
    clashes = [list(pair) for pair in pairs if pair[0] < pair[1]]
    summary = f"{len(passed)} of {plural(sum(len(each.entries) for each in tried), 'ready PR')} passed in a batch"
    summary += "".join(f"; {first} and {second} fail together" for first, second in clashes[:5])
    return Outcome(summary, result={"passed": passed, "clashes": clashes}, change_state=partial(_record, tried))


def _first_batches(ctx: Context, waiting: Sequence[PrEntry]) -> Outcome:
    """Runs the whole suite on the waiting PRs together, then resumes their reviews.

    The review of a PR that did not pass in the batch runs the whole suite on that PR alone.
    """
    groups: defaultdict[Runner, dict[int, PrEntry]] = defaultdict(dict)
    for entry in waiting:
        with suppress(Outdated, MissingRef):
            tests = ctx.case(entry).tests
            if tests.change.base == entry.verdict.tested_base and (alone := run_selected(tests)):
                groups[alone.runner][entry.pr_number] = entry
    passed = []
    for runner, entries in groups.items():
        heads = {number: entries[number].head_sha for number in sorted(entries)}
        result = Batch(ctx.suites, runner, heads, is_trusted=all(map(ctx.trusts_author_of, heads)), fewest=2).run()
        for number, entry in entries.items():
            tests, run = ctx.case(entry).tests, result.runs.get(number)
            # Its own new tests must have passed there too, and no other member may have made a test vanish.
            found = compare(alone.result, run) if run and (alone := run_selected(tests)) else None
            has_passed = bool(found and not (found.lost or found.broken))
            note_batch(tests, result.passed[number] if has_passed else 0)
            passed += [number] if has_passed else []

    def release(state: State) -> None:
        state.clear_alert(TOGETHER.skill)
        for entry in waiting:
            state.change(entry.pr_number, lambda current: current.with_progress(batch_by=None))

    summary = f"{len(passed)} of {plural(sum(map(len, groups.values())), 'waiting PR')} passed the whole suite together"
    return Outcome(summary, result={"passed": passed, "released": len(waiting)}, change_state=release)


def _test_together(ctx: Context, state: State, entries: Sequence[PrEntry], base: str) -> _Tried:
    eligible = [entry for entry in entries if _may_join(ctx, entry)]
    if not eligible:
        return _Tried(entries, base, BatchResult())
    for entry in eligible:
        with suppress(Outdated, MissingRef):  # it is left out below
            load_change(ctx.mirror, state, entry)
    present = ctx.mirror.resolve([base, *(entry.head_sha for entry in eligible)])
    eligible = [entry for entry in eligible if entry.head_sha in present and base in present]
    diffs = {each.pr_number: Change(ctx.mirror, base, each.head_sha).files for each in eligible}
    changed = {number: [path for file in own for path in (file.path, file.old_path)] for number, own in diffs.items()}
    # A batch says nothing of a suite that no longer runs, so a PR that needs one is left to its own retest.
    eligible = [
        each
        for each in eligible
        if all(run.passed and not run.stopped for run in _base_runs(ctx.suites, base, changed[each.pr_number]))
    ]
    if not eligible or not (
        runner := ctx.suites.runner_of(base, {path for each in eligible for path in changed[each.pr_number]})
    ):
        return _Tried(entries, base, BatchResult())
    heads = {entry.pr_number: entry.head_sha for entry in eligible}
    known = {
        (each.pr_number, clash.pr) for each in eligible for clash in each.related.clashes if each.pr_number < clash.pr
    }
    is_trusted = all(ctx.trusts_author_of(entry.pr_number) for entry in eligible)
    result = Batch(ctx.suites, runner, heads, is_trusted=is_trusted).run(sorted(known))
    moved = ((each, Change(ctx.mirror, base, each.head_sha)) for each in eligible if each.verdict.tested_base != base)
    doubtful = (
        each.pr_number
        for each, change in moved
        if changes_nothing(change)
        or overlaps_base_changes(change, each.verdict.tested_base)
        or _may_have_lost_tests(ctx.suites, ctx.mirror, each.verdict.tested_base, base, changed[each.pr_number])
    )
    rejected = (
        number
        for commit, numbers in result.merges.items()
        if any(state.entry(each).verdict.tested_base != base for each in numbers)
        for number in _rejected(ctx, state, Change(ctx.mirror, base, commit), {each: changed[each] for each in numbers})
    )
    return _Tried(entries, base, result, frozenset({*doubtful, *rejected}))


def _rejected(ctx: Context, state: State, merged: Change, changed: Mapping[int, Sequence[str]]) -> Collection[int]:
    """The PRs that may be at fault when a file in their combined merge does not load, or fails an enforced check."""
    case = ctx.case(state.entry(min(changed, key=ctx.trusts_author_of)))  # use the least trusted PR's case
    case = replace(case, change=merged, pull=replace(case.pull, checks=()), has_acked_dependencies=False)
    tests = case.tests
    faulty = {error.file for each in judge_checks(tests, case.pull) if each.blocks for error in each.errors}
    for part in tests.by_runner:
        own = [file for file in tests.files if tests.view_of(file.path) is part]
        loadable = [file.path for file in own if paths.is_product_code(file.path) and can_be_imported(file.path)]
        faulty |= {found.file or "" for found in check_loading(part, own, loadable).findings}
    is_elsewhere = faulty - {file.path for file in tests.files}  # as when a caller on the base no longer type-checks
    return [number for number, own in changed.items() if is_elsewhere or faulty.intersection(own)]


def _may_have_lost_tests(suites: Suites, mirror: Mirror, old: str, new: str, changed: Sequence[str]) -> bool:
    """Whether too few tests pass on the new base, and some that a verdict relied on may have stopped passing."""
    now = _base_runs(suites, new, changed)
    if now and all(len(run.passed) >= WHOLE * len(run.tests) for run in now):
        return False
    then = _base_runs(suites, old, changed) if mirror.resolve([old]) else []
    passed_then, passed_now = ({name for run in runs for name in run.passed} for runs in (then, now))
    return not (now and then and passed_then <= passed_now)


def _base_runs(suites: Suites, base: str, changed: Sequence[str]) -> list[SuiteResult]:
    """Returns the base's test results, one for each runner that the changed paths need."""
    runners = suites.runners_for(base, suites.map_of(base).seeing(changed))
    return [suites.run(RunRequest.of_base(runner)) for runner in runners]


def _may_join(ctx: Context, entry: PrEntry) -> bool:
    """Whether the PR may join a batch: its tests passed locally, and it does not change how tests are run."""
    review = StoredReview.load(ctx.workspace.pr_dir(entry.pr_number), entry.head_sha) or StoredReview()
    has_passed = review.tests_status is SuiteStatus.PASS and review.tests.source is EvidenceSource.LOCAL
    is_plain = all(each.category != TEST_CONFIG for each in (*review.findings, *review.changes))
    return has_passed and is_plain and ctx.sandbox.may_run(trusted=ctx.trusts_author_of(entry.pr_number))


def _record(tried: Sequence[_Tried], state: State) -> None:
    state.clear_alert(TOGETHER.skill)
    for each in tried:
        for begun in each.entries:
            entry = state.entry(begun.pr_number)
            if entry.phase is Phase.READY_TO_MERGE and entry.progress.round == begun.progress.round:
                state.put(_with_batch_result(entry, each, state))


def _with_batch_result(entry: PrEntry, tried: _Tried, state: State) -> PrEntry:
    number, has_moved = entry.pr_number, entry.verdict.tested_base != tried.base
    heads = {each.pr_number: each.head_sha for each in tried.entries}
    found = tried.result.clashes.get(number, ())
    clashes = tuple(sorted(each for each in found if state.summary(each.pr).head_sha == heads[each.pr]))
    if clashes != entry.related.clashes:
        entry = lifecycle.add_errand(entry.with_related(clashes=clashes), REFRESH)
    if has_moved:
        entry = entry.with_verdict(retested_at=clock.stamp())
    if number in tried.result.passed and number not in tried.doubtful:
        return entry.with_verdict(batch=tried.result.passed[number], tested_base=tried.base)
    entry = entry.with_verdict(batch=1)
    return lifecycle.add_errand(entry, RETEST) if has_moved else entry
