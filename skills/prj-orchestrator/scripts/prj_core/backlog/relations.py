"""How open PRs relate to each other, from the queue and the stored overlap.md files alone. No git, no API."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache

from ..languages import paths
from ..model.overlaps import Link, OverlapVerdict, StoredGroup, StoredOverlap
from ..queue.entries import PrEntry
from ..queue.phases import Phase
from ..queue.state import State
from ..text import one_line, some_of
from ..workspace import Workspace

_NAMED = 3


@dataclass(frozen=True)
class Group:
    members: tuple[int, ...]  # ascending, and including the recommended PR
    recommended: int
    why: str  # plain sentences
    issue: int | None = None
    still_needed: tuple[int, ...] = ()  # members that do something else as well

    @property
    def settles(self) -> tuple[int, ...]:
        """The members that can be closed once the recommended PR is merged."""
        return tuple(each for each in self.members if each != self.recommended and each not in self.still_needed)


@dataclass(frozen=True)
class MergeSlot:
    pr: int
    note: str = ""  # plain sentences, which may name a file; empty if it needs no other PR and has no conflict


def stored_overlap(workspace: Workspace, entry: PrEntry) -> StoredOverlap:
    """Loads the PR's overlap.md. If the file is missing, outdated or damaged, the PR counts as independent."""
    found = StoredOverlap.load(workspace.pr_dir(entry.pr_number), entry.head_sha)
    return found or StoredOverlap(OverlapVerdict.INDEPENDENT)


def duplicate_groups(workspace: Workspace, state: State) -> list[Group]:
    """Returns the groups of PRs that do the same thing, largest first. A PR may be in several groups."""
    entries = {entry.pr_number: entry for entry in state.open_entries()}
    followers: dict[int, list[int]] = defaultdict(list)
    for number, entry in sorted(entries.items()):
        for leader in (entry.related.recommended or entry.related.duplicate_of, *entry.related.also_recommended):
            if leader is not None and leader != number and leader in entries:
                followers[leader].append(number)

    overlap_of = cache(lambda number: stored_overlap(workspace, entries[number]))

    def does_more(number: int) -> bool:
        has_more = overlap_of(number).unaccounted or overlap_of(number).groups[1:]
        return bool(has_more) and not entries[number].related.duplicate_of

    groups = []
    for leader, numbers in followers.items():
        won = [each for each in overlap_of(leader).groups if each.recommended == leader]
        # A PR that a maintainer has called a duplicate is in no stored group, so it joins the first group.
        unlisted = {number for number in numbers if not any(number in each.group for each in won)}
        for index, stored in enumerate(won or [StoredGroup()]):
            if rivals := [each for each in numbers if each in stored.group or (each in unlisted and not index)]:
                why = stored.why_recommended or joined_reasons({pr: overlap_of(pr).why for pr in rivals})
                needed = tuple(filter(does_more, rivals))
                members = tuple(sorted([leader, *rivals]))
                groups.append(Group(members, leader, why or "They make the same change.", stored.issue, needed))
    return sorted(groups, key=lambda group: (-len(group.members), group.recommended))


def joined_reasons(reasons: Mapping[int, str]) -> str:
    """Joins the reasons for a recommendation. A reason that applies to only some rivals names those rivals."""
    rivals: dict[str, list[int]] = defaultdict(list)
    for number, reason in reasons.items():
        if reason:
            rivals[reason].append(number)
    sentences = [
        reason if len(numbers) == len(reasons) else f"Against {_names(numbers)}, {reason[0].lower()}{reason[1:]}"
        for reason, numbers in rivals.items()
    ]
    return " ".join(sentences[:_NAMED])


def merge_order(workspace: Workspace, state: State) -> list[MergeSlot]:
    """Orders the ready PRs: first those that merge cleanly in sequence, then those that must wait or be rebased."""
    entries = {entry.pr_number: entry for entry in state.open_entries()}
    ready = {number for number, entry in entries.items() if entry.phase is Phase.READY_TO_MERGE}
    parents: dict[int, set[int]] = {number: set() for number in ready}
    conflicts: dict[int, dict[int, tuple[str, ...]]] = {number: {} for number in ready}

    def current(links: Iterable[Link]) -> list[Link]:
        return [link for link in links if link.pr in ready and entries[link.pr].head_sha == link.head_sha]

    for number, entry in entries.items():
        overlap = stored_overlap(workspace, entry)
        for link in current(overlap.children):
            parents[link.pr].add(number)
        if number in ready:
            # A link to a parent survives a push to that parent.
            parents[number] |= entries.keys() & {*entry.depends_on, *(link.pr for link in overlap.parents)}
            for link in current(overlap.conflicts):
                conflicts[number][link.pr] = conflicts[link.pr][number] = link.files
    return _in_order(parents, conflicts)


def _in_order(parents: Mapping[int, set[int]], conflicts: Mapping[int, dict[int, tuple[str, ...]]]) -> list[MergeSlot]:
    """Orders the PRs greedily. Among those whose parents are already ordered, the one with fewest conflicts is next."""
    placed: dict[int, MergeSlot] = {}
    delayed: set[int] = set()
    reached: defaultdict[str, set[int]] = defaultdict(set)
    children: dict[int, list[int]] = defaultdict(list)
    for number, its_parents in parents.items():
        for parent in its_parents:
            children[parent].append(number)

    def urgency(number: int) -> tuple[bool, int, int]:
        waits = any(parent in delayed or parent not in parents for parent in parents[number])
        return waits or any(other in placed for other in conflicts[number]), len(conflicts[number]), number

    def has_parents_placed(number: int) -> bool:
        return all(parent in placed or parent not in parents for parent in parents[number])

    queue = sorted(urgency(number) for number in parents if has_parents_placed(number))
    while len(placed) < len(parents):
        # Branches that target each other form a cycle, which the oldest PR breaks.
        queued = heapq.heappop(queue) if queue else urgency(min(parents.keys() - placed.keys()))
        is_delayed, _, number = current = urgency(queued[2])
        if number in placed:
            continue
        if current > queued:
            heapq.heappush(queue, current)
            continue
        earlier = {other: files for other, files in conflicts[number].items() if other in placed}
        placed[number] = MergeSlot(number, _note(parents[number], parents[number] - parents.keys(), earlier))
        _spread_changelog_conflicts(number, conflicts, reached)
        if is_delayed:
            delayed.add(number)
        for child in filter(has_parents_placed, children[number]):
            heapq.heappush(queue, urgency(child))
    return list(placed.values())


def _spread_changelog_conflicts(
    first: int, conflicts: Mapping[int, dict[int, tuple[str, ...]]], reached: defaultdict[str, set[int]]
) -> None:
    """Makes changelog conflicts transitive, since each PR's entry is tested against only a few others."""
    for path in {path for files in conflicts[first].values() for path in files if paths.is_changelog(path)}:
        pending = [] if first in reached[path] else [first]
        reached[path].add(first)
        while pending:
            found = {other for other, files in conflicts[pending.pop()].items() if path in files} - reached[path]
            reached[path] |= found
            pending += found
            for other in found:
                conflicts[other].setdefault(first, (path,))


def _note(parents: set[int], unready: set[int], conflicts: Mapping[int, tuple[str, ...]]) -> str:
    sentences = []
    if unready:
        sentences.append(f"Builds on {_names(sorted(unready))}, not ready yet.")
    elif parents:
        sentences.append(f"Builds on {_names(sorted(parents))}: merge in this order.")
    if conflicts:
        files = sorted({one_line(path, 80) for each in conflicts.values() for path in each})
        where = f" in {', '.join(files[:_NAMED])}" if files else ""
        sentences.append(f"Conflicts with {_names(sorted(conflicts))}{where}, so it will need a rebase.")
    return " ".join(sentences)


def _names(numbers: list[int]) -> str:
    return some_of([f"PR {number}" for number in numbers])
