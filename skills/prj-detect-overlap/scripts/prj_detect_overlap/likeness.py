"""Which PRs are most alike: per kind of term, a cosine in which rare terms weigh most. No I/O."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from math import log, sqrt
from typing import NamedTuple

from .footprints import Terms

# The diff counts for seven tenths, and what the author says of it for three.
WEIGHTS = {"edits": 2, "places": 2, "lines": 1, "rewritten": 1, "words": 1, "title": 1, "text": 1, "issues": 1}
_OWN_SHARE = 0.6  # of the length that a cosine divides by: a PR that holds this one and more is still near
_SHORTLIST = 40
_SCANS = 2
_VISITS = 1500  # per kind, which keeps a search's cost level however long the backlog is


class Likeness(NamedTuple):
    pr: int
    score: float  # 0 to 1
    parts: Mapping[str, float]  # by kind


class Index:
    def __init__(self) -> None:
        self._terms: dict[int, dict[str, list[str]]] = {}
        self._counts: dict[str, Counter[str]] = {kind: Counter() for kind in WEIGHTS}
        # Who holds each term. A heartbeat searches once or twice, and a scan costs it less than building this.
        self._holders: dict[str, defaultdict[str, list[int]]] = {}
        self._searches = 0

    def put(self, number: int, terms: Terms) -> None:
        self.remove(number)
        self._terms[number] = own = {kind: terms.get(kind, "").split() for kind in WEIGHTS}
        for kind, counts in self._counts.items():
            counts.update(own[kind])
        self._post(number)

    def remove(self, number: int) -> None:
        for kind, terms in self._terms.pop(number, {}).items():
            self._counts[kind].subtract(terms)
            for term in terms if self._holders else ():
                self._holders[kind][term].remove(number)

    def nearest(self, number: int, also: Iterable[int] = ()) -> list[Likeness]:
        """Nearest first, and the older on a tie. The PRs in `also` are scored however far away they are."""
        self._searches += 1
        if self._searches == _SCANS + 1:
            self._holders = {kind: defaultdict(list) for kind in WEIGHTS}
            for each in self._terms:
                self._post(each)
        rarity = _Rarity(len(self._terms))
        own = {
            kind: {term: rarity[self._counts[kind][term]] for term in terms}
            for kind, terms in self._terms[number].items()
        }
        totals = {kind: sum(weights.values()) for kind, weights in own.items()}
        found = []
        for other in {*self._shortlist(number, own, totals), *also} - {number}:
            parts = {}
            for kind, terms in self._terms[other].items():
                if shared := sum(filter(None, map(own[kind].get, terms))):
                    total = sum(map(rarity.__getitem__, map(self._counts[kind].__getitem__, terms)))
                    parts[kind] = shared / (totals[kind] ** _OWN_SHARE * total ** (1 - _OWN_SHARE))
            possible = sum(weight for kind, weight in WEIGHTS.items() if own[kind] or self._terms[other][kind])
            # A mean of roots, so that several kinds in agreement outweigh one that matches by chance.
            score = (sum(WEIGHTS[kind] * sqrt(part) for kind, part in parts.items()) / (possible or 1)) ** 2
            found.append(Likeness(other, round(score, 4), parts))
        return sorted(found, key=lambda each: (-each.score, each.pr))

    def shared(self, kind: str, first: int, second: int) -> list[str]:
        """Rarest first."""
        common = set(self._terms[first][kind]).intersection(self._terms[second][kind])
        return sorted(common, key=lambda term: (self._counts[kind][term], -len(term), term))

    def _shortlist(self, number: int, own: Mapping[str, Mapping[str, float]], totals: Mapping[str, float]) -> list[int]:
        """A rough score from the rarest terms alone."""
        rough: defaultdict[int, float] = defaultdict(float)
        for kind, weights in own.items():
            rarest, visits = [], 0
            for term in sorted(weights, key=weights.__getitem__, reverse=True):
                rarest.append(term)
                if (visits := visits + self._counts[kind][term]) > _VISITS:
                    break
            shared: defaultdict[int, float] = defaultdict(float)
            holders = self._holders.get(kind) or self._scan(kind, set(rarest))
            for term in rarest:
                for other in holders[term]:
                    shared[other] += weights[term]
            for other, amount in shared.items():
                sizes = len(weights) / max(len(self._terms[other][kind]), len(weights) / 4)
                rough[other] += WEIGHTS[kind] * amount / totals[kind] * sqrt(sizes)
        rough.pop(number, None)
        return heapq.nsmallest(_SHORTLIST, rough, key=lambda other: (-rough[other], other))

    def _post(self, number: int) -> None:
        for kind, holders in self._holders.items():
            for term in self._terms[number][kind]:
                holders[term].append(number)

    def _scan(self, kind: str, wanted: set[str]) -> defaultdict[str, list[int]]:
        holders: defaultdict[str, list[int]] = defaultdict(list)
        for number, terms in self._terms.items() if wanted else ():
            for term in wanted.intersection(terms[kind]):
                holders[term].append(number)
        return holders


class _Rarity(dict[int, float]):
    """The squared inverse document frequency of a term, by how many PRs hold it."""

    def __init__(self, population: int) -> None:
        self._population = population

    def __missing__(self, holders: int) -> float:
        self[holders] = weight = log(1 + self._population / holders) ** 2
        return weight
