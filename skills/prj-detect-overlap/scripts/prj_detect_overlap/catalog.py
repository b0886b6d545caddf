"""Every open PR's fingerprint, kept in step with the queue."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from prj_core import clock
from prj_core.git.mirror import Mirror
from prj_core.model.pulls import read_stored
from prj_core.queue.state import State
from prj_core.workspace import Workspace

from . import terms
from .footprint_reader import fetch_and_read
from .footprints import Card, Fingerprint, Footprint, own_branch
from .index import Index, select_in
from .terms import Terms, hashed

if TYPE_CHECKING:
    import sqlite3

_RETRY_SECONDS = 3600
_BATCH = 500  # PRs read and saved at a time, so that an interrupted first run keeps its progress
_ANY_PATH = "/"  # stands for the files of a PR that has too many to list
_CARDS = """CREATE TABLE IF NOT EXISTS cards
    (pr INTEGER PRIMARY KEY, head TEXT, base_ref TEXT, base TEXT, page TEXT, retry_at TEXT, branch TEXT, footprint TEXT)"""
_DIFF_TERMS = "CREATE TABLE IF NOT EXISTS diff_terms (pr INTEGER PRIMARY KEY, terms TEXT)"


class _Stamp(NamedTuple):
    """The state of the PR that a card was made from."""

    head: str
    base_ref: str
    base: str
    page: str  # the entry's fingerprint, since a title or a body can change without a push
    retry_at: str | None  # set when its commits could not be read


class FingerprintCatalog:
    def __init__(self, database: sqlite3.Connection, mirror: Mirror, workspace: Workspace, state: State) -> None:
        self._database = database
        self._mirror = mirror
        self._workspace = workspace
        self._entries = state.open_summaries()
        self._state = state
        self._trunks: dict[str, str] = {}
        self.index = Index(database)
        self.numbers = set(self._entries)
        for table in (_CARDS, _DIFF_TERMS):
            database.execute(table)

    def update(self, own: int, base: str) -> None:
        """Rereads only the PRs that changed. `own` is the PR being checked, and `base` its base branch's tip."""
        rows = self._database.execute(f"SELECT pr, {', '.join(_Stamp._fields)} FROM cards")
        stamps = {number: _Stamp(*rest) for number, *rest in rows}
        self._forget(stamps.keys() - self.numbers)
        now = clock.now()
        unread, edited = [], []
        for number in sorted(self.numbers):
            entry, stamp = self._entries[number], stamps.get(number)
            if (
                stamp is None
                or (stamp.head, stamp.base_ref) != (entry.head_sha, entry.base_ref)
                or (stamp.retry_at and not clock.is_waiting(stamp.retry_at, now))
                or (number == own and stamp.base != base)
            ):
                unread.append(number)
            elif stamp.page != entry.fingerprint:
                edited.append(number)
        self._store(self._fingerprints(edited), {number: stamps[number].retry_at for number in edited})
        self._read(unread, {self._entries[own].base_ref: base})

    def catch_up(self, numbers: Iterable[int], base_ref: str, base: str) -> bool:
        """Rereads the PRs whose base has moved, since it may now have their commits. Returns whether there were any."""
        cards = self.cards(numbers).values()
        behind = [card.number for card in cards if card.base_ref == base_ref and card.footprint.base not in ("", base)]
        self._read(behind, {base_ref: base})
        return bool(behind)

    def cards(self, numbers: Iterable[int]) -> dict[int, Card]:
        rows = select_in(self._database, "pr, base_ref, footprint, branch FROM cards WHERE pr", numbers)
        return {
            number: Card(number, base_ref, Footprint(*json.loads(data)), branch, self._trunk(base_ref))
            for number, base_ref, data, branch in rows
        }

    def kin(self, card: Card) -> set[int]:
        """The PRs that share this PR's patch or a commit, and those stacked directly above or below it."""
        keys = _keys(card)
        wanted = {"patch": keys["patch"], "commit": keys["commit"], "branch": keys["base"], "base": keys["branch"]}
        return {number for kind, values in wanted.items() for number in self.index.holders(kind, values)}

    def touching(self, files: Iterable[str]) -> set[int]:
        return self.index.holders("path", map(hashed, [*files, _ANY_PATH]))

    def _trunk(self, base_ref: str) -> str:
        if base_ref not in self._trunks:
            branch, visited = base_ref, set()
            while branch not in visited and (parents := self.index.holders("branch", [hashed(branch)])):
                visited.add(branch)
                branch = self._entries[min(parents)].base_ref
            self._trunks[base_ref] = branch
        return self._trunks[base_ref]

    def _fingerprints(self, numbers: Iterable[int]) -> dict[int, Fingerprint]:
        cards = self.cards(numbers)
        rows = select_in(self._database, "pr, terms FROM diff_terms WHERE pr", cards)
        return {number: Fingerprint(cards[number].footprint, json.loads(found)) for number, found in rows}

    def _read(self, numbers: Iterable[int], known_tips: Mapping[str, str]) -> None:
        tips = {**self._state.notes.base_tips, **known_tips}
        by_base: defaultdict[str, list[int]] = defaultdict(list)
        for number in numbers:
            by_base[self._entries[number].base_ref].append(number)
        for base_ref, group in by_base.items():
            for start in range(0, len(group), _BATCH):
                heads = {number: self._entries[number].head_sha for number in group[start : start + _BATCH]}
                found = fetch_and_read(self._mirror, base_ref, tips.get(base_ref), heads)
                self._store(
                    {number: found.get(head) or Fingerprint(Footprint(head), {}) for number, head in heads.items()},
                    {number: clock.stamp(_RETRY_SECONDS) for number, head in heads.items() if head not in found},
                )

    def _store(self, fingerprints: Mapping[int, Fingerprint], retry_at: Mapping[int, str | None]) -> None:
        members = {}
        with self._database as database:
            for number, (footprint, of_diff) in fingerprints.items():
                entry, pull = self._entries[number], read_stored(self._workspace.pr_dir(number))
                card = Card(number, entry.base_ref, footprint, own_branch(pull))
                page = entry.fingerprint
                stamp = _Stamp(footprint.head, card.base_ref, footprint.base, page, retry_at.get(number))
                row = (number, *stamp, card.branch, json.dumps(footprint))
                database.execute("REPLACE INTO cards VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
                database.execute("REPLACE INTO diff_terms VALUES (?, ?)", (number, json.dumps(of_diff)))
                members[number] = terms.combined(of_diff, terms.of_page(pull) if pull else {}) | _keys(card)
            self.index.put(members)
        self._trunks.clear()

    def _forget(self, numbers: set[int]) -> None:
        with self._database as database:
            for table in ("cards", "diff_terms") if numbers else ():
                database.executemany(f"DELETE FROM {table} WHERE pr = ?", zip(numbers))
            self.index.remove(numbers)


def _keys(card: Card) -> Terms:
    footprint = card.footprint
    found = {
        "patch": [footprint.patch],
        "commit": footprint.commits,
        "path": [*footprint.files, _ANY_PATH] if footprint.is_cut_short else footprint.files,
        "branch": [card.branch],
        "base": [card.base_ref],
    }
    return {kind: sorted({hashed(value) for value in values if value}) for kind, values in found.items()}
