"""An inverted index from terms to PRs. It is a database, so that a search need not load the whole backlog."""

from __future__ import annotations

import heapq
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from math import sqrt
from typing import TYPE_CHECKING, Any

from .similarity import WEIGHTS, Scorer, Similarity, closeness
from .terms import Terms

if TYPE_CHECKING:
    import sqlite3

# A kind is stored as its position here. The kinds after WEIGHTS are for look-up, and are not scored.
_KINDS = {
    kind: at for at, kind in enumerate([*WEIGHTS, "author", "patch", "commit", "path", "branch", "base", "passage"])
}
_SHORTLIST = 40
_VISITS = 1000  # postings read per kind, so that a search's cost does not grow with the backlog
_PARAMETERS = 900  # per statement, within the limit of the oldest SQLite that Python supports
_TABLES = (
    "members (pr INTEGER PRIMARY KEY, terms TEXT)",
    "postings (kind INTEGER, term TEXT, pr INTEGER, size INTEGER, PRIMARY KEY (kind, term, pr)) WITHOUT ROWID",
    "counts (kind INTEGER, term TEXT, holders INTEGER, PRIMARY KEY (kind, term)) WITHOUT ROWID",
)


class Index:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        for table in _TABLES:
            database.execute(f"CREATE TABLE IF NOT EXISTS {table}")

    def put(self, members: Mapping[int, Terms]) -> None:
        stored = self._terms(members)
        changed = {number: terms for number, terms in members.items() if stored.get(number) != terms}
        self.remove(changed)
        rows = sorted(_postings(changed))
        run = self._database.executemany
        run("INSERT INTO members VALUES (?, ?)", ((number, json.dumps(terms)) for number, terms in changed.items()))
        run("INSERT INTO postings VALUES (?, ?, ?, ?)", rows)
        run(
            "INSERT INTO counts VALUES (?, ?, ?)"
            " ON CONFLICT (kind, term) DO UPDATE SET holders = holders + excluded.holders",
            ((*key, count) for key, count in Counter(row[:2] for row in rows).items()),
        )

    def remove(self, numbers: Iterable[int]) -> None:
        stored = self._terms(numbers)
        rows = list(_postings(stored))
        run = self._database.executemany
        run("DELETE FROM members WHERE pr = ?", zip(stored))
        run("DELETE FROM postings WHERE kind = ? AND term = ? AND pr = ?", (row[:3] for row in rows))
        run("UPDATE counts SET holders = holders - 1 WHERE kind = ? AND term = ?", (row[:2] for row in rows))
        run("DELETE FROM counts WHERE kind = ? AND term = ? AND holders = 0", (row[:2] for row in rows))

    def holders(self, kind: str, terms: Iterable[str]) -> set[int]:
        return {number for (number,) in self._rows("pr FROM postings", kind, terms)}

    def sharers(self, number: int, kind: str) -> list[int]:
        """The PRs that share this PR's rarer terms of one kind, those that share the most first."""
        holders = self._counts(kind, self._terms([number])[number].get(kind, ()))
        rarest = _rarest(holders, self._population())
        shared = Counter(other for (other,) in self._rows("pr FROM postings", kind, rarest))
        return sorted(shared.keys() - {number}, key=lambda other: (-shared[other], other))

    def nearest(self, number: int, also: Iterable[int] = ()) -> list[Similarity]:
        """Returns the most similar PRs, best first, and the older on a tie. The PRs in `also` are always scored."""
        own = self._terms([number])[number]
        population = self._population()
        holders = {kind: self._counts(kind, own.get(kind, ())) for kind in WEIGHTS}
        scorer = Scorer(number, own, holders, population)
        rarest = {kind: _rarest(holders[kind], population) for kind in scorer.weights}
        others = self._terms({*self._shortlist(number, scorer, rarest), *also} - {number})
        for kind in scorer.weights:
            unknown = set().union(*(terms.get(kind, ()) for terms in others.values())) - holders[kind].keys()
            holders[kind] |= self._counts(kind, unknown)
        found = [scorer.weigh(other, terms) for other, terms in others.items()]
        return sorted(found, key=lambda each: (-each.score, each.pr))

    def _shortlist(self, number: int, scorer: Scorer, rarest: Mapping[str, Iterable[str]]) -> list[int]:
        """Picks the PRs to score in full, by a rough score on rare terms. If few match, adds nearby PR numbers."""
        rough: defaultdict[int, float] = defaultdict(float)
        for kind, weights in scorer.weights.items():
            shared: defaultdict[tuple[int, int], float] = defaultdict(float)
            for term, other, size in self._rows("term, pr, size FROM postings", kind, rarest[kind]):
                shared[other, size] += weights[term]
            for (other, size), amount in shared.items():
                sizes = len(weights) / max(size, len(weights) / 4)
                rough[other] += WEIGHTS[kind] * sqrt(amount / scorer.totals[kind] * sqrt(sizes))
        rough.pop(number, None)
        if len(rough) < _SHORTLIST:
            for side in ("< ? ORDER BY pr DESC", "> ? ORDER BY pr"):
                rows = self._database.execute(f"SELECT pr FROM members WHERE pr {side} LIMIT {_SHORTLIST}", (number,))
                rough |= {other: 0.0 for (other,) in rows if other not in rough}
        return heapq.nsmallest(
            _SHORTLIST, rough, key=lambda pr: (-(rough[pr] ** 2) * closeness(number, pr), abs(number - pr), pr)
        )

    def _population(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM members").fetchone()[0])

    def _counts(self, kind: str, terms: Iterable[str]) -> dict[str, int]:
        return dict(self._rows("term, holders FROM counts", kind, terms))

    def _terms(self, numbers: Iterable[int]) -> dict[int, Terms]:
        rows = select_in(self._database, "pr, terms FROM members WHERE pr", numbers)
        return {number: json.loads(terms) for number, terms in rows}

    def _rows(self, what: str, kind: str, terms: Iterable[str]) -> Iterator[Any]:
        return select_in(self._database, f"{what} WHERE kind = {_KINDS[kind]} AND term", terms)


def select_in(database: sqlite3.Connection, query: str, values: Iterable[int | str]) -> Iterator[Any]:
    """Runs `SELECT {query} IN (values)` in chunks, so `query` must end with the column to match."""
    listed = list(values)
    for start in range(0, len(listed), _PARAMETERS):
        part = listed[start : start + _PARAMETERS]
        yield from database.execute(f"SELECT {query} IN ({','.join('?' * len(part))})", part).fetchall()


def _postings(members: Mapping[int, Terms]) -> Iterator[tuple[int, str, int, int]]:
    for number, by_kind in members.items():
        for kind, terms in by_kind.items():
            yield from ((_KINDS[kind], term, number, len(terms)) for term in terms)


def _rarest(holders: Mapping[str, int], population: int) -> Iterator[str]:
    """Yields the rarest terms first, skipping those that most PRs of a long backlog have."""
    visits, most = 0, max(population // 2, _SHORTLIST)
    for term in sorted((term for term in holders if holders[term] <= most), key=lambda term: (holders[term], term)):
        yield term
        if (visits := visits + holders[term]) > _VISITS:
            return
