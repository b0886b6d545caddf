"""Searching the catalog for the PRs that are worth a close look."""

from __future__ import annotations

from importlib.util import find_spec
from typing import NamedTuple

from prj_core.errors import Misconfigured
from prj_core.git.mirror import Mirror
from prj_core.queue.state import State
from prj_core.runlog import RunLog
from prj_core.workspace import Workspace

from . import candidates
from .catalog import FingerprintCatalog
from .footprints import Card, is_bookkeeping
from .pairs import Pair


class Found(NamedTuple):
    own: Card
    pairs: list[Pair]  # nearest first
    compared: int  # how many other PRs are open


def closest_pairs(workspace: Workspace, mirror: Mirror, log: RunLog, state: State, number: int, base: str) -> Found:
    if find_spec("_sqlite3") is None:
        raise Misconfigured("This Python was built without sqlite3. Use one that has it, as `uv run` does.")
    from .database import use_database

    return use_database(
        workspace,
        log,
        lambda database: _closest(FingerprintCatalog(database, mirror, workspace, state), state, number, base),
    )


def _closest(catalog: FingerprintCatalog, state: State, number: int, base: str) -> Found:
    catalog.update(number, base)
    own = catalog.cards([number])[number]
    chosen = _must_see(catalog, state, own)
    scored = catalog.index.nearest(number, chosen)
    chosen |= {likeness.pr for likeness in scored[: candidates.NEAREST] if likeness.score}
    chosen = candidates.with_leaders(chosen, catalog.numbers, state)
    chosen = (chosen | candidates.followers(chosen | {number}, state)) - {number}
    if catalog.catch_up(chosen, own.base_ref, base) or chosen - {each.pr for each in scored}:
        scored = catalog.index.nearest(number, chosen)
    cards = catalog.cards(chosen)
    pairs = [candidates.first_look(own, cards[each.pr], each) for each in scored if each.pr in chosen]
    return Found(own, pairs, len(catalog.numbers) - 1)


def _must_see(catalog: FingerprintCatalog, state: State, own: Card) -> set[int]:
    bookkeeping = set(filter(is_bookkeeping, own.footprint.files))
    same_files = (
        catalog.numbers if own.footprint.is_cut_short else catalog.touching(set(own.footprint.files) - bookkeeping)
    )
    sharing_only_bookkeeping = catalog.touching(bookkeeping) - same_files - {own.number}
    others = {*catalog.kin(own), *(each for each in same_files if candidates.is_contender(state, each))} - {own.number}
    chosen = candidates.must_see(own, catalog.cards(others).values(), state)
    elsewhere = (each for each in catalog.index.sharers(own.number, "passage") if each not in same_files)
    chosen.update(candidates.first_contenders(elsewhere, state))
    chosen.update(catalog.index.sharers(own.number, "issues")[: candidates.NEAREST])
    return chosen.union(candidates.newest_ready(sharing_only_bookkeeping, own.base_ref, state, candidates.MOST_LOGGED))
