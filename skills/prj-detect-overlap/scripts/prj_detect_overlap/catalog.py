"""Every open PR's fingerprint: kept on disk between runs, and in one index for as long as the process lives."""

from __future__ import annotations

import json
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from prj_core import clock
from prj_core.changes import pull_ref
from prj_core.context import Context
from prj_core.errors import PrjError
from prj_core.files import read_json, write_atomic
from prj_core.mirror import Mirror, MissingRef
from prj_core.phases import Phase
from prj_core.state import State

from .footprints import Description, Footprint, describe
from .likeness import Index
from .reading import read_footprints

_FOLDER = "overlap-2"  # the number rises when fingerprints are taken differently
_RETRY_SECONDS = 3600

RawEntry = Mapping[str, Any]


@dataclass(frozen=True)
class Card:
    number: int
    base_ref: str
    footprint: Footprint
    description: Description
    retry_at: str | None = None  # set when its commits could not be read


class Catalog:
    def __init__(self) -> None:
        self.cards: dict[int, Card] = {}
        self.index = Index()
        self.lock = threading.Lock()

    def update(self, ctx: Context, state: State, own: int, base: str) -> None:
        """Costs no I/O for a PR that has not changed. `own` is the PR at hand, whose base is at `base`."""
        entries = {int(key): raw for key, raw in state.raw_entries.items() if raw["phase"] != Phase.ARCHIVED}
        for number in self.cards.keys() - entries.keys():
            del self.cards[number]
            self.index.remove(number)
        now = clock.now()
        unread = []
        for number, raw in entries.items():
            if number not in self.cards and (stored := _load(ctx, number)):
                self._put(stored)
            card = self.cards.get(number)
            if (
                card is None
                or (card.footprint.head, card.base_ref) != (raw.get("head_sha") or "", raw.get("base_ref", ""))
                or (card.retry_at and not clock.is_waiting(card.retry_at, now))
                or (number == own and card.footprint.base != base)
            ):
                unread.append(number)
            elif card.description.reading != raw.get("fingerprint", ""):
                self._keep(ctx, replace(card, description=_description(ctx, number, raw)))
        self._read(ctx, state, {number: entries[number] for number in unread}, {entries[own].get("base_ref", ""): base})

    def catch_up(self, ctx: Context, state: State, numbers: Iterable[int], base_ref: str, base: str) -> bool:
        """Rereads those whose base has moved, and may have taken in some of their commits. False when none has."""
        cards = (self.cards[number] for number in numbers)
        behind = [card.number for card in cards if card.base_ref == base_ref and card.footprint.base not in ("", base)]
        self._read(ctx, state, {number: state.raw_entries[str(number)] for number in behind}, {base_ref: base})
        return bool(behind)

    def _read(self, ctx: Context, state: State, entries: Mapping[int, RawEntry], known: Mapping[str, str]) -> None:
        if not entries:
            return
        tips = {**state.data.get("base_tips", {}), **known}
        by_base: defaultdict[str, dict[int, str]] = defaultdict(dict)
        for number, raw in entries.items():
            by_base[raw.get("base_ref", "")][number] = raw.get("head_sha") or ""
        for base_ref, heads in by_base.items():
            branch = f"refs/heads/{base_ref}"
            wanted = {pull_ref(number): head for number, head in heads.items() if head}
            tip = tips.get(base_ref, branch)
            present = _fetched(ctx.mirror, wanted | {branch: tip}) if base_ref else {}
            readable = [head for head in heads.values() if head in present]
            found = read_footprints(ctx.mirror, present[tip], readable) if tip in present else {}
            for number, head in heads.items():
                retry_at = None if head in found else clock.stamp(_RETRY_SECONDS)
                description = _description(ctx, number, entries[number])
                self._keep(ctx, Card(number, base_ref, found.get(head) or Footprint(head), description, retry_at))

    def _put(self, card: Card) -> None:
        self.cards[card.number] = card
        self.index.put(card.number, card.footprint.terms | card.description.terms)

    def _keep(self, ctx: Context, card: Card) -> None:
        self._put(card)
        data = vars(card) | {"footprint": vars(card.footprint), "description": vars(card.description)}
        write_atomic(ctx.workspace.cache / _FOLDER / f"{card.number}.json", json.dumps(data), durable=False)


_CATALOGS: dict[tuple[Path, Path], Catalog] = {}


@contextmanager
def open_catalog(ctx: Context) -> Iterator[Catalog]:
    """A drain's workers share one, in turns."""
    catalog = _CATALOGS.setdefault((ctx.workspace.queue, ctx.workspace.scratch), Catalog())
    with catalog.lock:
        yield catalog


def _load(ctx: Context, number: int) -> Card | None:
    """A dry run reads the real cache too. A damaged file is taken again."""
    workspace = ctx.workspace._replace(scratch=ctx.workspace.tree) if ctx.dry_run else ctx.workspace
    data = read_json(workspace.cache / f"{_FOLDER}/{number}.json")
    with suppress(TypeError, KeyError):
        parts = {"footprint": Footprint(**data["footprint"]), "description": Description(**data["description"])}
        return Card(**data | parts)
    return None


def _description(ctx: Context, number: int, raw: RawEntry) -> Description:
    pull, reading = ctx.stored_pull(number), raw.get("fingerprint", "")
    return describe(pull, reading) if pull else Description(reading)


def _fetched(mirror: Mirror, wanted: Mapping[str, str]) -> dict[str, str]:
    """Resolves the commits, fetching by ref those that are missing. A ref that is gone is found by halving."""
    names = list(set(wanted.values()))
    present = mirror.resolve(names)
    missing = sorted(ref for ref, commit in wanted.items() if commit not in present)
    batches = [missing] if missing else []
    while batches:
        refs = batches.pop()
        try:
            mirror.fetch(refs)
        except MissingRef:
            if half := len(refs) // 2:
                batches += [refs[:half], refs[half:]]
        except PrjError:
            break  # each of those PRs is compared with this one when its own turn comes
    return mirror.resolve(names) if missing else present
