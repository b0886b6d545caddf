"""prj-detect-overlap: scores a PR against every open PR, tests the closest pairs, and writes overlap.md."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING

from prj_core import clock
from prj_core.backlog.relations import stored_overlap
from prj_core.context import Context
from prj_core.errors import BadArgs
from prj_core.github import commands
from prj_core.github.issues import read_issues
from prj_core.model.overlaps import OverlapVerdict
from prj_core.model.reviews import StoredReview
from prj_core.queue.entries import PrEntry
from prj_core.queue.phases import COMPARE, TO_REVIEW, Phase
from prj_core.queue.state import State
from prj_core.review.first_review import as_reviewed
from prj_core.runtime.outcome import Outcome
from prj_core.runtime.skill import Request, Skill
from prj_core.testing.pull_tests import PullTests
from prj_core.text import plural
from prj_core.workspace import Workspace

from . import candidates, report
from .duplicate_links import settle
from .duplicate_proof import find_cover
from .footprints import Card
from .group_finder import MOST_RUN, GroupFinder
from .group_ranking import Group
from .pair_evidence import PairExaminer
from .pair_trials import PairTrials
from .search import closest_pairs
from .verdict import OverlapResult, rule

if TYPE_CHECKING:
    from prj_core.claims.parts import Fails


def _run(ctx: Context, request: Request) -> Outcome:
    entry = request.entry
    number = entry.pr_number
    if entry.seen.draft:
        raise BadArgs(f"PR #{number} is a draft. It is compared with the others once its author marks it ready.")
    base = ctx.change(entry).base
    state = ctx.store.read()
    own, pairs, compared = closest_pairs(ctx.workspace, ctx.mirror, ctx.log, state, number, base)

    is_early = not (request.by_hand or StoredReview.load(ctx.workspace.pr_dir(number), entry.head_sha))
    patch = own.footprint.patch
    is_postponed = is_early and any(pair.is_suspect or pair.other.footprint.patch == patch for pair in pairs)
    if not request.by_hand:  # compare a pair only once both PRs are reviewed, so that their test runs are reused
        pairs = [replace(pair, is_early=is_early or not _was_reviewed(ctx.workspace, pair.number)) for pair in pairs]

    trials = PairTrials(ctx.suites, base, cache(ctx.trusts_author_of), partial(_tests_of, ctx, state))
    pairs = PairExaminer(state, own, trials, ctx.agent, ctx.workspace, ctx.log).examine(pairs)
    maintainers, pull = ctx.config.maintainer_logins, ctx.stored_pull(number)
    groups: list[Group] = []
    if order := commands.ruling(pull, maintainers, commands.DUPLICATE_OF) if pull else None:
        ruling = OverlapResult(OverlapVerdict.REDUNDANT, order.number, ordered_by=order.comment.author.name)
    else:
        groups = GroupFinder(state, ctx.workspace, trials, maintainers, ctx.log, ctx.case).find(own, pairs)
        cover = find_cover(own, pairs, groups, trials, partial(_issue_test, ctx, entry, trials), ctx.log)
        ready = {each for each in (number, *(pair.number for pair in pairs)) if candidates.is_ready(state, each)}
        waiting = {pair.number for pair in pairs if state.summary(pair.number).waits_for}
        ruling = rule(number, pairs, ready, groups, cover, waiting)

    overlap = report.build(own, pairs, ruling, groups)
    summary, fields = _summary(ruling, compared), overlap.stored()
    files = {overlap.FILE: report.render(overlap, own.footprint.head, compared)}
    if entry.phase in (Phase.DISCOVERED, Phase.PLEASE_ADVISE):
        # Run by hand out of turn. Moving the PR on would skip triage or the maintainer's answer.
        return Outcome(summary, result=fields, files=files if entry.phase is Phase.DISCOVERED else {})
    has_changed = (entry.related.duplicate_of, entry.related.waits_for) != (ruling.duplicate_of, ruling.waits_for)
    behind = sorted({each for group in groups for each in _outdated_members(ctx.workspace, state, group)} - {number})
    target = state.get(ruling.duplicate_of or ruling.waits_for or 0)
    return Outcome(
        summary,
        result=fields,
        files=files,
        withdraw=has_changed,
        update=lambda current: current.with_related(
            duplicate_of=ruling.duplicate_of, waits_for=ruling.waits_for, awaits_comparison=is_postponed
        ),
        step=None if request.mode == COMPARE.mode else TO_REVIEW,
        change_state=lambda current: settle(current, number, ruling, target, clock.stamp(), behind),
    )


def _was_reviewed(workspace: Workspace, number: int) -> bool:
    """Whether the PR was reviewed on any head. Requiring the current head would unlink its duplicates on each push."""
    return (workspace.pr_dir(number) / StoredReview.FILE).exists()


def _tests_of(ctx: Context, state: State, number: int) -> PullTests:
    entry = state.entry(number)
    return as_reviewed(ctx.case(entry), StoredReview.load(ctx.workspace.pr_dir(number), entry.head_sha))


def _issue_test(ctx: Context, entry: PrEntry, trials: PairTrials, number: int, other: Card) -> Fails | None:
    """The issue's reproduction as a test, for two PRs that are both shown to fix it."""
    from prj_core.claims.issues import fails_issue

    case, issue = ctx.case(entry), next(read_issues(ctx.workspace.tree, [number]))
    return fails_issue(case, issue, trials.base, case.change.merged, trials.span(other)[1])


def _outdated_members(workspace: Workspace, state: State, group: Group) -> Iterator[int]:
    """The group's members whose overlap.md lacks this group, or names another PR to take."""
    winner = group.recommended.pr if group.recommended else None
    wanted = set(group.numbers) if len(group.numbers) <= MOST_RUN else set()
    for number in group.members:
        stored = stored_overlap(workspace, state.entry(number)).groups
        if not any(each.recommended == winner and wanted <= set(each.group) for each in stored):
            yield number


def _summary(ruling: OverlapResult, compared: int) -> str:
    if ruling.duplicate_of:
        return f"redundant: take PR {ruling.duplicate_of}"
    if ruling.waits_for:
        return f"conflicting: waits for PR {ruling.waits_for}"
    return f"{ruling.verdict}, against {plural(compared, 'other open PR')}"


SKILL = Skill(
    "prj-detect-overlap",
    "Finds a PR's duplicates, stack and conflicts among the open PRs.",
    _run,
    modes=(COMPARE.mode or "",),
    asks_model=True,
)
