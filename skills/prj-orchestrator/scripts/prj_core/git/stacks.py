"""Which open PRs contain the commits of which others."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from ..queue.state import State
from .mirror import Mirror

Graph = Mapping[str, Collection[str]]  # commit -> its parents


class Held(NamedTuple):
    pr: int
    head_sha: str
    others: set[int]  # the PRs whose commits that head contains


def find_held(mirror: Mirror, state: State, base_ref: str, base: str) -> list[Held]:
    """Finds the open PRs into this branch that contain other PRs' commits.

    Fetches nothing, so a PR that the mirror lacks is known only by its head.
    """
    summaries, notes = state.open_summaries(), state.notes
    heads = {number: each.head_sha for number, each in summaries.items() if each.head_sha}
    on_base = [number for number in heads if summaries[number].base_ref == base_ref]
    if len(heads) < 2 or not mirror.resolve([base]):
        return []
    # A squash merge leaves a PR's own commits out of the base. Exclude them, so that no open PR is credited with them.
    landed = [base, *map(notes.base_tips.get, (base_ref, notes.default_branch)), *state.merged_heads(base_ref)]
    wanted = [*(heads[number] for number in on_base), *(f"^{commit}" for commit in landed if commit)]
    rows = mirror.git("rev-list", "--parents", "--ignore-missing", "--stdin", stdin="\n".join(wanted).encode())
    graph = {commit: parents for commit, *parents in map(str.split, rows.splitlines())}
    found = attribute(graph, heads, {number: summaries[number].holds for number in on_base})
    return [Held(number, heads[number], others) for number, others in found.items() if others]


def attribute(graph: Graph, heads: Mapping[int, str], known: Mapping[int, Collection[int]]) -> dict[int, set[int]]:
    """Returns, for each PR in `known`, the PRs whose commits it contains: those already known, plus those in the graph.

    A PR contains another if that PR's head is in its history. Other commits that two PRs share belong to the older PR.
    """
    at_commit = defaultdict(set)
    for number, head in heads.items():
        at_commit[head].add(number)
    commits = {number: _history(graph, heads[number]) for number in known}
    owners: dict[str, int] = {}
    held = {}
    for number in sorted(known):
        below = commits[number] - {heads[number]}
        others = {*known[number], *(other for commit in below for other in at_commit.get(commit, ()))}
        rest = commits[number].difference(*(commits.get(other, ()) for other in others))
        held[number] = (others | {owners.setdefault(commit, number) for commit in rest}) - {number}
    return held


def note_held(state: State, held: Iterable[Held]) -> None:
    """Records which PRs each head contains. The record lasts until that PR gets a push, even if the others are rewritten."""
    for each in held:
        if (entry := state.entry(each.pr)).head_sha == each.head_sha and not each.others <= set(entry.related.holds):
            state.put(entry.with_related(holds=tuple(sorted({*entry.related.holds, *each.others}))))


def _history(graph: Graph, head: str) -> set[str]:
    found, pending = set(), [head]
    while pending:
        if (commit := pending.pop()) in graph and commit not in found:
            found.add(commit)
            pending += graph[commit]
    return found
