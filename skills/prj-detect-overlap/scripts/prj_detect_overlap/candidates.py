"""The few PRs that are worth a close look, and what their fingerprints alone show. No I/O."""

from __future__ import annotations

from collections.abc import Mapping

from prj_core.phases import Decision
from prj_core.state import State

from .catalog import Card
from .footprints import is_bookkeeping
from .likeness import Index, Likeness
from .merit import is_available
from .pairs import Pair, Stack

NEAREST = 10
_MOST_TWINS = 5
_MOST_STACKED = 20
_MOST_READY = 30
_MOST_LOGGED = 3  # ready PRs that share only a changelog or a lock file, where a conflict is just a note


def is_ready(state: State, number: int) -> bool:
    """And free to be pointed at, by the test that the pointer must pass when it is recorded."""
    has_verdict = state.raw_entries[str(number)].get("decision") == Decision.READY_TO_MERGE
    return has_verdict and is_available(state.entry(number))


def must_see(own: Card, cards: Mapping[int, Card], state: State) -> set[int]:
    """PRs that matter whatever their score: the same patch, a stack, and ready PRs that could conflict."""
    files = {path for path in own.footprint.files if not is_bookkeeping(path)}
    bookkeeping = set(own.footprint.files) - files
    commits, functions = set(own.footprint.commits), set(own.footprint.functions)
    twins, stacked, ready, logged = [], [], [], []
    for card in cards.values():
        theirs = card.footprint
        if card is own:
            continue
        if theirs.patch and theirs.patch == own.footprint.patch:
            twins.append(card)
        elif _targets(own, card) or _targets(card, own) or not commits.isdisjoint(theirs.commits):
            stacked.append(card)
        elif card.base_ref == own.base_ref and is_ready(state, card.number):
            if not files.isdisjoint(theirs.files):
                ready.append(card)
            elif not bookkeeping.isdisjoint(theirs.files):
                logged.append(card.number)
    twins.sort(
        key=lambda card: (
            card.base_ref != own.base_ref,
            "duplicate_of" in state.raw_entries[str(card.number)],
            not card.footprint.brings_test,
            card.number,
        )
    )
    stacked.sort(key=lambda card: (abs(len(card.footprint.commits) - len(commits)), card.number))
    ready.sort(key=lambda card: (functions.isdisjoint(card.footprint.functions), card.number))
    chosen = (*twins[:_MOST_TWINS], *stacked[:_MOST_STACKED], *ready[:_MOST_READY])
    return {card.number for card in chosen}.union(sorted(logged)[-_MOST_LOGGED:])


def with_leaders(numbers: set[int], cards: Mapping[int, Card], state: State) -> set[int]:
    """A known duplicate stands for its group, and the PR to compare with is the one that it points at."""
    targets = (state.raw_entries[str(number)].get("duplicate_of") for number in numbers)
    return numbers | {target for target in targets if target and target in cards}


def first_look(own: Card, other: Card, likeness: Likeness, index: Index) -> Pair:
    ours, theirs = own.footprint, other.footprint
    return Pair(
        other,
        likeness.score,
        files=sorted(set(ours.files).intersection(theirs.files)),
        substance=sorted(set(ours.substance).intersection(theirs.substance)),
        functions=sorted(set(ours.functions).intersection(theirs.functions)),
        issues=sorted(map(int, index.shared("issues", own.number, other.number))),
        lines=len(index.shared("lines", own.number, other.number)),
        words=index.shared("words", own.number, other.number)[:4],
        text_words=index.shared("text", own.number, other.number)[:4],
        has_other_base=own.base_ref != other.base_ref,
        stack=_stack(own, other),
    )


def _targets(child: Card, parent: Card) -> bool:
    return bool(child.base_ref) and child.base_ref == parent.description.branch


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
