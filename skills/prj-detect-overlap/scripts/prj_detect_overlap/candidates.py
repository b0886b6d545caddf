"""Picks the few PRs that are worth a close look, and compares them by fingerprint alone. No I/O."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from itertools import islice

from prj_core.queue.phases import Decision, Phase
from prj_core.queue.state import State

from .eligibility import is_available
from .footprints import Card, is_bookkeeping, may_collide, may_collide_unseen
from .pairs import Pair, Stack
from .similarity import Similarity

NEAREST = 10
MOST_IN_A_GROUP = 30
_MOST_TWINS = 5
_MOST_STACKED = 20
_MOST_READY = 30
_MOST_CONTENDERS = 10
_MOST_ELSEWHERE = 5  # contenders that change the same passages under another file name
MOST_LOGGED = 3  # ready PRs that share only a changelog or a lock file, where a conflict is just a note


def is_ready(state: State, number: int) -> bool:
    """Whether the PR is ready, and others may wait for it or duplicate it. That is rechecked when a link is saved."""
    has_verdict = state.summary(number).decision == Decision.READY_TO_MERGE
    return has_verdict and is_available(state.entry(number))


def is_contender(state: State, number: int) -> bool:
    """Whether the PR is ready, or can become ready without another overlap check.

    It will not look for conflicts again, so the PR being checked must find any conflict between the two.
    """
    entry = state.summary(number)
    will_be_compared = entry.phase == Phase.DISCOVERED or entry.draft or entry.duplicate_of or entry.waits_for
    return not will_be_compared


def first_contenders(numbers: Iterable[int], state: State) -> list[int]:
    return list(islice((each for each in numbers if is_contender(state, each)), _MOST_ELSEWHERE))


def newest_ready(numbers: Iterable[int], base_ref: str, state: State, most: int) -> list[int]:
    on_base = (each for each in sorted(numbers, reverse=True) if state.summary(each).base_ref == base_ref)
    return list(islice((each for each in on_base if is_ready(state, each)), most))


def must_see(own: Card, others: Iterable[Card], state: State) -> set[int]:
    """PRs that matter whatever their score: the same patch, a stack, and contenders that could conflict."""
    files = {path for path in own.footprint.files if not is_bookkeeping(path)}
    commits = set(own.footprint.commits)
    twins, stacked, ready, contenders = [], [], [], []
    for card in others:
        theirs = card.footprint
        if theirs.patch and theirs.patch == own.footprint.patch:
            twins.append(card)
        elif _targets(own, card) or _targets(card, own) or not commits.isdisjoint(theirs.commits):
            stacked.append(card)
        elif card.trunk != own.trunk or (files.isdisjoint(theirs.files) and not _may_conflict(own, card)):
            continue
        elif is_ready(state, card.number):
            ready.append(card)
        elif is_contender(state, card.number) and _may_conflict(own, card):
            contenders.append(card)
    twins.sort(
        key=lambda card: (
            card.base_ref != own.base_ref,
            bool(state.summary(card.number).duplicate_of),
            not card.footprint.brings_test,
            card.number,
        )
    )
    stacked.sort(key=lambda card: (abs(len(card.footprint.commits) - len(commits)), card.number))
    ready.sort(key=lambda card: (not _may_conflict(own, card), card.number))
    sites = set(own.footprint.sites)
    contenders.sort(key=lambda card: (-len(sites.intersection(card.footprint.sites)), -card.number))
    chosen = (*twins[:_MOST_TWINS], *stacked[:_MOST_STACKED], *ready[:_MOST_READY], *contenders[:_MOST_CONTENDERS])
    return {card.number for card in chosen}


def with_leaders(numbers: set[int], open_prs: Collection[int], state: State) -> set[int]:
    """Adds the PRs that `numbers` duplicate or recommend, since a group's leader is the PR to compare with."""
    related = [state.entry(number).related for number in numbers]
    targets = {target for each in related for target in (each.duplicate_of, each.recommended, *each.also_recommended)}
    return numbers | {target for target in targets if target and target in open_prs}


def followers(numbers: Collection[int], state: State) -> set[int]:
    """The other members of the groups that `numbers` lead."""
    members = (each.pr_number for each in state.pointing_at(numbers) if each.is_open and each.related.recommended)
    return set(islice(members, MOST_IN_A_GROUP))


def first_look(own: Card, other: Card, likeness: Similarity) -> Pair:
    ours, theirs = own.footprint, other.footprint
    return Pair(
        other,
        likeness.score,
        likeness.content,
        files=sorted(set(ours.files).intersection(theirs.files)),
        substance=sorted(set(ours.substance).intersection(theirs.substance)),
        functions=sorted(set(ours.functions).intersection(theirs.functions)),
        issues=sorted(map(int, likeness.shared.get("issues", ()))),
        lines=len(likeness.shared.get("rewritten", ())),
        words=likeness.shared.get("words", ())[:4],
        text_words=likeness.shared.get("text", ())[:4],
        has_other_base=own.base_ref != other.base_ref,
        has_other_trunk=own.trunk != other.trunk,
        stack=_stack(own, other),
    )


def _may_conflict(own: Card, other: Card) -> bool:
    return may_collide(own.footprint, other.footprint) or may_collide_unseen(own.footprint, other.footprint)


def _targets(child: Card, parent: Card) -> bool:
    return bool(child.base_ref) and child.base_ref == parent.branch


def _stack(own: Card, other: Card) -> Stack | None:
    ours, theirs = own.footprint, other.footprint
    if _targets(own, other):
        return Stack.PARENT
    if _targets(other, own):
        return Stack.CHILD
    if ours.head == theirs.head or own.base_ref != other.base_ref:
        return None
    if theirs.head in ours.commits:
        return Stack.PARENT
    if ours.head in theirs.commits:
        return Stack.CHILD
    shares_commits = not set(ours.commits).isdisjoint(theirs.commits)
    return Stack.SIBLING if shares_commits and ours.patch != theirs.patch else None
