"""How alike two PRs are: for each kind of term, a cosine similarity in which rare terms weigh most. No I/O."""

from __future__ import annotations

from collections.abc import Mapping
from math import log, sqrt
from typing import NamedTuple

from .terms import Terms

# Fitted to four projects' labelled duplicates, then rounded: the manual's figures page has the method.
WEIGHTS = {
    "rewritten": 4,
    "issues": 4,
    "words": 2,
    "surroundings": 2,
    "files": 2,
    "text": 2,
    "topic": 2,
    "vocabulary": 2,
    "edits": 1,
    "title": 1,
}
_OWN_SHARE = 0.55  # above a half, so that a larger PR that contains this one still scores high
_DISTANCE_POWER = 0.15  # duplicates come in bursts, after the release or the report that prompts them
_SAME_AUTHOR = 0.5  # one person's PRs share wording and files, whatever they are for

TermCounts = Mapping[str, Mapping[str, int]]  # by kind and term, how many open PRs have it


class Similarity(NamedTuple):
    pr: int
    score: float  # 0 to 1, for ranking
    content: float  # the score before distance and authorship lower it
    shared: Terms  # rarest first


class Scorer:
    """Scores other PRs against one. `holders` must cover the terms of every PR that is scored."""

    def __init__(self, number: int, terms: Terms, holders: TermCounts, population: int) -> None:
        self._number = number
        self._terms = terms
        self._holders = holders
        self._rarity = _Rarity(population)
        # Added to both lengths; otherwise sharing one much-edited file would count as much as sharing a rare one.
        self._padding = self._rarity[2]
        self.weights = {
            kind: {term: self._rarity[holders[kind][term]] for term in terms[kind]}
            for kind in WEIGHTS
            if terms.get(kind)
        }
        self.totals = {kind: sum(weights.values()) for kind, weights in self.weights.items()}
        self._best = sum(self._part(kind, total, total) for kind, total in self.totals.items())

    def weigh(self, number: int, terms: Terms) -> Similarity:
        parts, shared = 0.0, {}
        for kind, weights in self.weights.items():
            if common := [term for term in terms.get(kind, ()) if term in weights]:
                total = sum(map(self._rarity.__getitem__, map(self._holders[kind].__getitem__, terms[kind])))
                parts += self._part(kind, sum(map(weights.__getitem__, common)), total)
                shared[kind] = sorted(common, key=lambda term: (-weights[term], -len(term), term))
        score = content = (parts / self._best) ** 2 if parts else 0.0
        if not self._has_same("patch", terms):
            score *= closeness(self._number, number) * (_SAME_AUTHOR if self._has_same("author", terms) else 1)
        return Similarity(number, round(score, 4), round(content, 4), shared)

    def _part(self, kind: str, shared: float, total: float) -> float:
        """One kind's share of the score. The square root lets several agreeing kinds outweigh one chance match."""
        length = (self.totals[kind] + self._padding) ** _OWN_SHARE * (total + self._padding) ** (1 - _OWN_SHARE)
        return WEIGHTS[kind] * sqrt(shared / length)

    def _has_same(self, kind: str, terms: Terms) -> bool:
        return bool(terms.get(kind)) and terms[kind] == self._terms.get(kind)


def closeness(first: int, second: int) -> float:
    """1 for PRs with neighbouring numbers, and a little under half for those a thousand apart."""
    return float((4 / (abs(first - second) + 3)) ** _DISTANCE_POWER)


class _Rarity(dict[int, float]):
    """The squared inverse document frequency of a term, by how many PRs hold it."""

    def __init__(self, population: int) -> None:
        self._population = population

    def __missing__(self, holders: int) -> float:
        self[holders] = weight = log(1 + self._population / holders) ** 2
        return weight
