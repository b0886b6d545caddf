"""Turns the items of `prj today` into steps, each bound to the commits that the person is shown."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from prj_core import clock
from prj_core.backlog.facts import PrFacts
from prj_core.backlog.ranking import Move, TodoItem
from prj_core.backlog.relations import stored_overlap
from prj_core.backlog.today import as_item, read_tasks
from prj_core.claims.fix_history import FixHistory
from prj_core.context import Context
from prj_core.github.commands import REJECT, ruling
from prj_core.github.holds import find_hold
from prj_core.model.pulls import PullRequest
from prj_core.queue.entries import HELD, PrEntry
from prj_core.queue.lifecycle import VERDICT_KEY
from prj_core.queue.state import State
from prj_core.queue.waits import wait_of
from prj_core.records import digest
from prj_core.runtime.outbox import read_receipts
from prj_core.text import cut, one_line

from ..wording import render

_PATCH_CHARS = 20_000


class Act(StrEnum):
    MERGE = "merge"
    MERGE_FIX = "merge-fix"
    CLOSE = "close"


@dataclass(frozen=True)
class OtherPull:
    repo: str
    pr: int
    head_sha: str
    url: str


@dataclass(frozen=True)
class Step:
    action: Act
    pr: int
    head_sha: str
    base_ref: str
    title: str
    url: str
    item: int  # the main PR of its `prj today` item. Steps that close duplicates follow that PR's step
    why: str = ""
    other: OtherPull | None = None  # the fix PR to merge, or the PR that replaces the one being closed
    text: str = ""  # the fix's patch, or the closing comment
    discussion: str = ""  # see `discussion_of`


@dataclass(frozen=True)
class Plan:
    named: tuple[int, ...] = ()
    merge_method: str = ""
    steps: tuple[Step, ...] = ()


@dataclass(frozen=True)
class Left:
    """A PR that has no step, and why."""

    pr: int
    why: str


def discussion_of(pull: PullRequest, maintainers: tuple[str, ...]) -> str:
    """A hash that changes when a person comments, gives a command, sets a hold or reopens the PR."""
    said = [(each.id, each.body) for each in (*pull.comments, *pull.orders) if not (each.ours or each.author.is_robot)]
    return digest(said, [each.id for each in pull.events if each.label is None], bool(find_hold(pull, maintainers)))


def plan_steps(
    ctx: Context, named: Sequence[int], unfinished: Sequence[Step], *, with_doubts: bool
) -> tuple[list[Step], list[Left]]:
    """Returns the steps for the `named` PRs, or for all of today's list, and the PRs that get no step.

    `unfinished` are an interrupted plan's steps. They come first, and may no longer be on today's list.
    `with_doubts` adds the ready PRs that a person should read before merging.
    """
    state = ctx.store.read()
    for number in named:  # a named PR may be merged although its base has moved, since the gate retests it
        state.put(state.entry(number).with_verdict(awaits_retest=False))
    steps = {each.pr: each for each in unfinished if _is_current(each, state) and _is_wanted(each.item, named)}
    why_not = {number: wait_of(state.entry(number)).why for number in named}
    for part in (part for task in read_tasks(ctx.workspace, state, ctx.config, clock.now()) for part in task.parts):
        leader, item = part.facts.pr, as_item(part, ctx.config)
        why_not |= {each.pr: f"It is closed once #{leader} is merged." for each in part.others if each.pr in named}
        if not _is_wanted(leader, named) or leader in steps:
            continue
        why_not[leader] = f"{part.move}: `{item.command}`"
        if part.can_be_done and (with_doubts or part.move is not Move.REVIEW):
            steps |= {each.pr: each for each in _steps(ctx, state, part, item.reason) if each.pr not in steps}
    for number, lower in _stacked(ctx, state, list(steps.values())):
        why_not[number] = f"It goes into the branch of #{lower}, which this plan merges. Retarget it afterwards."
        steps = {pr: each for pr, each in steps.items() if each.item != number}
    return list(steps.values()), [Left(number, why) for number, why in why_not.items() if number not in steps]


def _is_wanted(number: int, named: Sequence[int]) -> bool:
    return not named or number in named


def _is_current(step: Step, state: State) -> bool:
    entry = state.get(step.pr)
    return entry is not None and entry.is_open and entry.head_sha == step.head_sha


def _stacked(ctx: Context, state: State, steps: Sequence[Step]) -> list[tuple[int, int]]:
    """Returns (PR, parent) for each PR that targets the branch of another PR in the plan.

    If it were merged after its parent, its commits would never reach the parent's base.
    """
    pulls = [ctx.pull(state.entry(each.pr)) for each in steps if each.action is Act.MERGE]
    branches = {
        pull.head_ref: pull.number for pull in pulls if not pull.is_fork and pull.head_ref != state.notes.default_branch
    }
    return [(pull.number, branches[pull.base_ref]) for pull in pulls if pull.base_ref in branches]


def _steps(ctx: Context, state: State, part: TodoItem, why: str) -> Iterator[Step]:
    entry = part.facts.entry
    if part.move is Move.MERGE_FIX:
        yield _merge_fix_step(ctx, part.facts, why)
    elif part.move is Move.CLOSE:
        yield _close_step(ctx, entry, entry.pr_number, state.get(entry.related.duplicate_of or 0))
    else:
        yield replace(_step(ctx, Act.MERGE, entry), why=why)
        losers = (each.entry for each in part.others if HELD not in each.entry.verdict.obstacles)
        for each in losers:
            yield _close_step(ctx, each, entry.pr_number, entry, stored_overlap(ctx.workspace, each).why)


def _step(ctx: Context, action: Act, entry: PrEntry) -> Step:
    number, title = entry.pr_number, one_line(entry.seen.title, 160)
    return Step(action, number, entry.head_sha, entry.seen.base_ref, title, _url(ctx, number), item=number)


def _url(ctx: Context, number: int) -> str:
    return f"{ctx.config.repo.url}/pull/{number}"


def _merge_fix_step(ctx: Context, facts: PrFacts, why: str) -> Step:
    """Returns the step that merges one fix PR. Only one, since each fix was proven alone on this head.

    The step shows the patch, since a model or a stranger may have written it.
    """
    history, fix = FixHistory(ctx.workspace.pr_dir(facts.pr), facts.entry), facts.waiting_fix
    assert fix
    offer = next((offer for offer, pull in history.opened if pull.url == fix.url), None)
    patch = f"Read the patch at {fix.url}/files."
    if offer and ctx.mirror.is_whole([offer.commit]):
        patch = cut(ctx.mirror.diff_text(offer.head_sha, offer.commit), _PATCH_CHARS)
    other = OtherPull(fix.repo, fix.number, offer.commit if offer else "", fix.url)
    return replace(_step(ctx, Act.MERGE_FIX, facts.entry), why=why, other=other, text=patch)


def _close_step(ctx: Context, entry: PrEntry, item: int, rival: PrEntry | None, why_rival: str = "") -> Step:
    pull, maintainers = ctx.pull(entry), ctx.config.maintainer_logins
    other = rival and OtherPull(ctx.config.repo.slug, rival.pr_number, rival.head_sha, _url(ctx, rival.pr_number))
    order, verdict = (
        ruling(pull, maintainers, REJECT),
        read_receipts(ctx.workspace.pr_dir(pull.number)).get(VERDICT_KEY),
    )
    link = (order and order.comment.url) or (verdict and verdict.url)
    comment = render("do-closing.md", entry=entry, rival=other, is_merged=item != pull.number, why=why_rival, link=link)
    step = _step(ctx, Act.CLOSE, entry)
    return replace(step, item=item, other=other, text=comment, discussion=discussion_of(pull, maintainers))
